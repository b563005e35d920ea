// One node: its history, its recommended links, its neighbours and its related nodes, side by side.

import { historyPanel } from "../explore/history.js";
import { recommendedPanel } from "../explore/recommended.js";
import { get, graphPath, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, remember } from "../lib/routes.js";
import { select } from "../parts/controls.js";
import {
  bySize,
  canRelate,
  exploreLink,
  label,
  nodeLink,
  reference,
  shownAttributes,
  typeTag,
} from "../parts/nodes.js";
import { card, empty, failure, heading, panel } from "../parts/panel.js";
import { picker } from "../parts/picker.js";
import { ranking } from "../parts/ranking.js";

const [MOST_BROWSED_TYPES, SIMILAR] = [9, 8];
const ORIGINS = { inferred: "added since training", untrained: "has no edges to learn from" };

export function exploreView(page) {
  const search = picker(page, "Search by name or id", (node) => go(exploreLink(page.graph, node)));
  return page.params.get("node") ? nodeView(page, search) : browseView(page, search);
}

function browseView(page, search) {
  const { graph, params, signal } = page;
  const busiest = bySize(graph).flatMap((relation) => [relation.source_type, relation.target_type]);
  const only = params.get("browse");
  const types = only ? [only] : [...new Set(busiest)].slice(0, MOST_BROWSED_TYPES);
  const panels = types.map((type) => {
    const { element, load } = panel({ title: type }, signal);
    const call = get(graphPath(graph.name, "/nodes"), { type, k: only ? 100 : 12 });
    load(call, ({ items }) =>
      h(
        "div",
        { class: "chain roomy" },
        items.map((node) => nodeLink(graph, node, "tag")),
      ),
    );
    return element;
  });
  return [
    heading("Explore", "Search for a node, or start from one of the best-linked.", search),
    h(
      "div",
      { class: "columns top-aligned" },
      h("div", { class: "stack" }, panels),
      !only && recommendedPanel(page, null),
    ),
  ];
}

async function nodeView(page, search) {
  const { graph, queries, params, signal } = page;
  let node;
  try {
    ({ node } = await send(get(graphPath(graph.name, "/nodes/history"), { node: params.get("node"), k: 1 }), signal));
  } catch (error) {
    return [heading("Explore", null, search), failure(error, () => go(location.hash))];
  }
  const standing = h("span");
  const noteStanding = ({ origin, stale }) => {
    const notes = [ORIGINS[origin], stale && "the model is behind the graph: train again"].filter(Boolean);
    standing.replaceChildren(...notes.flatMap((note) => [" ", h("span", { class: "badge" }, note)]));
  };
  const facts = [typeTag(node.type), " ", h("code", {}, reference(node)), standing];
  const attributes = shownAttributes(node).map(([name, text]) => h("div", {}, h("dt", {}, name), h("dd", {}, text)));
  const types = graph.node_types.map((each) => each.type);
  const near = queries.neighbors.includes(node.type) ? queries.neighbors : [];
  const related = types.filter((type) => canRelate(queries, node.type, type));
  const similar = [
    similarPanel(page, node, "neighbors", near, { title: "Neighbours", hint: "Closest vectors" }, noteStanding),
    similarPanel(page, node, "related", related, { title: "Related", hint: "By telling paths" }, noteStanding),
  ];
  return [
    heading(label(node), facts, search),
    attributes.length > 0 && h("dl", { class: "facts", "aria-label": "Attributes" }, attributes),
    h(
      "div",
      { class: "columns three" },
      historyPanel(page, node),
      recommendedPanel(page, node),
      h("div", { class: "stack" }, similar),
    ),
  ];
}

/** `types` are those that the model can list for this node. */
function similarPanel(page, node, route, types, words, onReply) {
  const { graph, params, signal } = page;
  if (!types.length) return card(words, empty("Not trained", `The live model has none for ${node.type} nodes.`));
  const first = [params.get(route), node.type, types[0]].find((type) => types.includes(type));
  const choose = (type) => {
    remember({ [route]: type });
    ask(type);
  };
  const { element, load } = panel({ ...words, controls: select(types, first, choose, `${words.title}: type`) }, signal);
  const ask = (type) =>
    load(get(graphPath(graph.name, `/${route}`), { node: reference(node), type, k: SIMILAR }), (reply) => {
      onReply(reply);
      return ranking(page, reply);
    });
  ask(first);
  return element;
}
