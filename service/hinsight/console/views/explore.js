// One node: its recommended links, its neighbours and its related nodes, side by side.

import { get, graphPath, post, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { go, remember } from "../lib/routes.js";
import { select } from "../parts/controls.js";
import { hopsFrom } from "../parts/hops.js";
import { bySize, exploreLink, label, nodeLink, reference, typeTag } from "../parts/nodes.js";
import { card, empty, failure, heading, panel } from "../parts/panel.js";
import { picker } from "../parts/picker.js";
import { ranking } from "../parts/ranking.js";

const [MOST_BROWSED_TYPES, MOST_LINKED] = [9, 10];
const ORIGINS = { inferred: "added since training", untrained: "has no edges to learn from" };

export function exploreView(page) {
  const search = picker(page, "Search by name or id", (node) => go(exploreLink(page.graph, node)));
  return page.params.get("node") ? nodeView(page, search) : browseView(page, search);
}

function browseView({ graph, params, signal }, search) {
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
    h("div", { class: "columns" }, panels),
  ];
}

async function nodeView(page, search) {
  const { graph, model, params, signal } = page;
  const node = params.get("node");
  const [, type, id] = node.match(/^([^:]*):?(.*)$/s);
  let found;
  try {
    found = model.config.hin2vec
      ? await send(get(graphPath(graph.name, "/vectors"), { node }), signal)
      : await lookUp(page, type, id);
  } catch (error) {
    return [heading("Explore", null, search), failure(error, () => go(location.hash))];
  }
  const notes = [ORIGINS[found.origin], found.stale && "the model is behind the graph: train again"];
  const facts = [
    typeTag(type),
    " ",
    h("code", {}, reference(found)),
    notes.map((note) => note && [" ", h("span", { class: "badge" }, note)]),
  ];
  const linked = h("div", { class: "chain roomy linked" });
  const panels = [
    linksPanel(page, found, linked),
    similarPanel(page, found, "neighbors", "hin2vec", { title: "Neighbours", hint: "Closest vectors, by cosine" }),
    similarPanel(page, found, "related", "prep", { title: "Related", hint: "Joined by the most telling paths" }),
  ];
  return [heading(label(found), facts, search), linked, h("div", { class: "columns three" }, panels)];
}

async function lookUp({ graph, signal }, type, id) {
  const { items } = await send(get(graphPath(graph.name, "/nodes"), { type, q: id }), signal);
  return items.find((item) => item.id === id) ?? { type, id };
}

function linksPanel(page, node, linked) {
  const { graph, model, params, signal } = page;
  const hops = hopsFrom(graph, model, node.type);
  const words = { title: "Recommended", hint: "Likeliest new links" };
  if (!hops.length) return card(words, empty("Not ranked", `The live model ranks no edge type of ${node.type} nodes.`));
  const first = hops.find((hop) => hop.title === params.get("links")) ?? hops[0];
  const controls = select(
    hops.map((hop) => hop.title),
    first.title,
    choose,
    "Edge type to recommend",
  );
  const { element, load } = panel({ ...words, controls }, signal);

  function choose(title) {
    remember({ links: title });
    ask(hops.find((hop) => hop.title === title));
  }

  function ask({ edge_type, type, direction }) {
    const call = get(graphPath(graph.name, "/links"), {
      node: reference(node),
      edge_type,
      type,
      direction,
      explain: true,
    });
    load(call, async (reply, turn) => {
      const known = await alreadyLinked(page, node, { edge_type, type }, turn);
      if (!turn.aborted) fill(linked, known);
      return ranking(graph, reply);
    });
  }

  ask(first);
  return element;
}

/** What the node is linked to now, closest first: the context that makes a recommendation understandable. */
async function alreadyLinked({ graph, model }, node, { edge_type, type }, signal) {
  if (!model.config.hin2vec) return null;
  const json = {
    nodes: [reference(node)],
    type,
    linked_to: [{ node: reference(node), edge_type }],
    k: MOST_LINKED + 1,
  };
  const { results } = await send(post(graphPath(graph.name, "/neighbors"), { json }), signal);
  const tags = (results[0]?.items ?? []).map((item) => nodeLink(graph, item, "tag"));
  const more = tags.length > MOST_LINKED && h("small", {}, "and more");
  return tags.length > 0 && [h("small", {}, `Already linked by ${edge_type}`), tags.slice(0, MOST_LINKED), more];
}

function similarPanel({ graph, model, params, signal }, node, route, part, words) {
  if (!model.config[part]) return card(words, empty("Not trained", `The live model was trained without ${part}.`));
  const first = params.get(route) ?? node.type;
  const types = graph.node_types.map((each) => each.type);
  const choose = (type) => {
    remember({ [route]: type });
    ask(type);
  };
  const { element, load } = panel({ ...words, controls: select(types, first, choose, `${words.title}: type`) }, signal);
  const ask = (type) =>
    load(get(graphPath(graph.name, `/${route}`), { node: reference(node), type }), (reply) => ranking(graph, reply));
  ask(first);
  return element;
}
