// Two nodes: how relevant they are to each other, and through what.

import { bars } from "../charts/bars.js";
import { pathsDrawing } from "../charts/paths.js";
import { get, graphPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, score } from "../lib/format.js";
import { remember } from "../lib/routes.js";
import { select } from "../parts/controls.js";
import { label, metapathChain, nodeLink, pairLink, reference } from "../parts/nodes.js";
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
  const { graph, params, signal } = page;
  const asked = { source: params.get("source"), target: params.get("target"), measure: params.get("measure") };
  const { element, load } = panel({}, signal);

  function change(fields) {
    remember(Object.assign(asked, fields));
    if (asked.source && asked.target) {
      load(get(graphPath(graph.name, "/relevance"), { ...asked, explain: true }), explain);
    } else if (asked.source || asked.target) {
      load(get(graphPath(graph.name, "/related"), { node: asked.source ?? asked.target, k: 6 }), suggest);
    } else {
      fill(
        element.querySelector(".body"),
        empty("Pick two nodes", "Search above, or choose Paths in any list under Explore."),
      );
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

  const pick = (end, title) => picker(page, title, (node) => change({ [end]: reference(node) }), asked[end] ?? "");
  const pickers = { source: pick("source", "One node"), target: pick("target", "The other node") };
  const measure = select(MEASURES, asked.measure, (chosen) => change({ measure: chosen }), "Measure");
  change({});
  return [
    heading("Pair", "What joins two nodes, and how much each kind of path counts.", Object.values(pickers), measure),
    element,
  ];
}

function explanation(graph, { source, target, score: total, metapaths, paths = [] }, measure) {
  const terms = metapaths.filter((term) => term.count > 0 || term.contribution !== 0);
  terms.sort((one, other) => other.contribution - one.contribution);
  const rows = terms.map((term) => ({
    label: metapathChain(term.metapath),
    value: term.contribution,
    note:
      term.count > 0 &&
      (Number.isInteger(term.count) ? counted(term.count, "path") : `weighted count ${score(term.count)}`),
  }));
  const unjoined = metapaths.length - terms.length;
  const verdict = h(
    "div",
    { class: "split" },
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
    paths.length > 0 && [h("h3", {}, "The most telling paths"), pathsDrawing(graph, paths.slice(0, MOST_PATHS))],
    h("h3", {}, "The score adds up from"),
    h("div", { class: "contributions" }, bars(rows)),
    unjoined > 0 && h("small", {}, `Not shown: ${counted(unjoined, "meta-path")} with no path between them.`),
  );
}
