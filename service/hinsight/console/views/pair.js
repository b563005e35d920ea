// Two nodes: how relevant they are to each other, and through what.

import { bars } from "../charts/bars.js";
import { pathsDrawing } from "../charts/paths.js";
import { get, graphPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, score } from "../lib/format.js";
import { remember } from "../lib/routes.js";
import { select } from "../parts/controls.js";
import { canRelate, label, metapathChain, nodeLink, pairLink, pathChain, reference, reversed } from "../parts/nodes.js";
import { empty, heading, panel } from "../parts/panel.js";
import { picker } from "../parts/picker.js";

const MOST_PATHS = 10;
const MEASURES = [
  ["prep", "PReP"],
  ["pathcount", "Path count"],
  ["pathsim", "PathSim"],
  ["joinsim", "JoinSim"],
  ["simrank", "SimRank"],
];

export function pairView(page) {
  const { graph, queries, params, signal } = page;
  const asked = { source: params.get("source"), target: params.get("target"), measure: params.get("measure") };
  const { element, load, show } = panel({}, signal);

  function change(fields) {
    remember(Object.assign(asked, fields), true);
    ask();
  }

  function ask() {
    const nodes = [asked.source, asked.target].filter(Boolean);
    const [one, other = one] = nodes.map((node) => node.split(":")[0]);
    if (!nodes.length) {
      show(empty("Pick two nodes", "Search above, or choose Paths in any list under Explore."));
    } else if (!canRelate(queries, one, other)) {
      const partners = graph.node_types.map((each) => each.type).filter((type) => canRelate(queries, one, type));
      const offer = `The live model relates ${one} nodes to ${partners.join(", ") || "no other"} nodes.`;
      show(empty(nodes.length === 2 ? "These types are not related" : "Pick the other node", offer));
    } else if (nodes.length === 2) {
      load(get(graphPath(graph.name, "/relevance"), { ...asked, explain: true }), explain);
    } else {
      load(get(graphPath(graph.name, "/related"), { node: nodes[0], k: 6 }), suggest);
    }
  }

  function suggest({ node, items }) {
    const links = items.map((item) => h("a", { class: "button", href: pairLink(graph, node, item) }, label(item)));
    const text = items.length ? `Search above, or take one that is related to ${label(node)}.` : "Search above.";
    return empty("Pick the other node", text, h("div", { class: "row" }, links));
  }

  function explain(reply) {
    for (const [end, { firstChild: box }] of Object.entries(pickers)) {
      if (box !== document.activeElement) box.value = label(reply[end]);
    }
    return explanation(graph, reply, new Map(MEASURES).get(asked.measure ?? "prep"));
  }

  const pick = (end, title) =>
    picker(page, title, (node) => change({ [end]: reference(node) }), { value: asked[end] ?? "" });
  const pickers = { source: pick("source", "One node"), target: pick("target", "The other node") };
  const measure = select(MEASURES, asked.measure, (chosen) => change({ measure: chosen }), "Measure");
  ask();
  return [
    heading("Pair", "What joins two nodes, and how much each kind of path counts.", Object.values(pickers), measure),
    element,
  ];
}

/** For screens that are too narrow for the drawing. */
function pathList(graph, paths) {
  const rows = paths.map((path) => h("li", {}, pathChain(graph, path)));
  return h("ol", { class: "path-list" }, rows);
}

/** A term counts its meta-path from either end. It is shown as the drawing has it: from the source. */
function termLabel(metapath, source, paths) {
  const ways = [...new Set([metapath, reversed(metapath)])].filter((way) => way.startsWith(`(${source.type})`));
  if (ways.length === 1) return metapathChain(ways[0]);
  const drawn = ways.filter((way) => paths.some((path) => path.metapath === way));
  return [(drawn.length ? drawn : [metapath]).map(metapathChain), h("small", {}, "counted from either end:")];
}

function explanation(graph, { source, target, score: total, metapaths, paths = [] }, measure) {
  const terms = metapaths.filter((term) => term.count > 0 || term.contribution !== 0);
  terms.sort((one, other) => other.contribution - one.contribution);
  const rows = terms.map((term) => ({
    label: termLabel(term.metapath, source, paths),
    value: term.contribution,
    note:
      term.count > 0 &&
      (Number.isInteger(term.count) ? counted(term.count, "path") : `weighted count ${score(term.count)}`),
  }));
  const shown = paths.slice(0, MOST_PATHS);
  const unjoined = metapaths.length - terms.length;
  const verdict = h(
    "div",
    { class: "heading verdict" },
    h("h2", {}, nodeLink(graph, source), h("span", { class: "muted" }, " and "), nodeLink(graph, target)),
    h("p", { class: "total" }, h("small", {}, `Relevance by ${measure} `), h("strong", {}, score(total))),
  );
  if (!terms.length) {
    return [
      verdict,
      empty("No path joins them", `None of the ${counted(unjoined, "meta-path")} between these types does.`),
    ];
  }
  return h(
    "div",
    { class: "stack" },
    verdict,
    paths.length > 0 && [h("h3", {}, "The most telling paths"), pathsDrawing(graph, shown), pathList(graph, shown)],
    h("h3", {}, "The score adds up from"),
    h("div", { class: "contributions" }, bars(rows)),
    unjoined > 0 && h("small", {}, `Not shown: ${counted(unjoined, "meta-path")} with no path between them.`),
  );
}
