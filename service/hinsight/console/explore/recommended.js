// Recommendations for a node, a basket or nobody in particular, under the rules that the user tries.

import { get, graphPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { remember } from "../lib/routes.js";
import { select, switcher } from "../parts/controls.js";
import { attributesOf, bySize, edgeTitle, reference } from "../parts/nodes.js";
import { card, empty, panel, warning } from "../parts/panel.js";
import { ranking } from "../parts/ranking.js";
import { RULES, rulesForm } from "./rules.js";

// The address calls the basket by its own name, since the history panel has `history`.
const inAddress = (rule) => (rule === "history" ? "basket" : rule);

/** The hops that the model ranks for the node, or else from each edge type's source. The largest come first. */
function hopsFor({ graph, queries }, node) {
  const isOf = (hop, { edge_type, source_type, target_type }) =>
    hop.edge_type === edge_type &&
    ((hop.source_type === source_type && hop.target_type === target_type) ||
      (node && hop.source_type === target_type && hop.target_type === source_type));
  const fitting = queries.links.filter((hop) => (node ? hop.source_type === node.type : hop.direction !== "in"));
  fitting.sort((one, other) => (one.direction === "in") - (other.direction === "in"));
  return [...new Set(bySize(graph).flatMap((relation) => fitting.filter((hop) => isOf(hop, relation))))];
}

/** Each has a name in the address, a title, and the parameters that it adds. */
function modesOf(hop, node) {
  const crowd = hop.timed
    ? ["trending", "Trending", { method: "trending" }]
    : ["popular", "Most popular", { method: "popularity" }];
  if (!node) return [crowd];
  const again = /bought|buy|purchas|order/i.test(hop.edge_type) ? "Buy again" : "Again";
  const repeats = [
    ["again", again, { only_linked: true }],
    ["both", "Both", { include_linked: true }],
  ];
  return [["new", "New", {}], ...(hop.timed ? repeats : []), crowd];
}

export function recommendedPanel(page, node) {
  const { graph, params, signal } = page;
  const hops = hopsFor(page, node);
  const words = node
    ? { title: "Recommended", hint: "Likeliest next links" }
    : { title: "For a visitor", hint: "What others choose, until the basket says more" };
  if (!hops.length)
    return node && card(words, empty("Not ranked", `The live model ranks no edge type of ${node.type} nodes.`));
  const titleOf = (hop) => (node ? edgeTitle(hop) : `${hop.source_type} ${edgeTitle(hop)}`);
  const rules = Object.fromEntries(RULES.map((rule) => [rule, params.getAll(inAddress(rule))]));
  let hop = hops.find((each) => titleOf(each) === params.get("links")) ?? hops[0];
  let mode = params.get("mode");
  const tools = h("div", { class: "stack tight toolbar" });
  const controls = select(hops.map(titleOf), titleOf(hop), chooseHop, "Edge type to recommend");
  const { element, load } = panel({ ...words, controls }, signal);
  element.firstChild.after(tools);

  function chooseHop(title) {
    hop = hops.find((each) => titleOf(each) === title);
    for (const rule of RULES) rules[rule] = [];
    drawTools();
    change({ links: title });
  }

  function change(choices = {}) {
    const chosen = Object.fromEntries(RULES.map((rule) => [inAddress(rule), rules[rule]]));
    remember({ ...chosen, ...choices, why: null });
    ask();
  }

  function drawTools() {
    const modes = modesOf(hop, node);
    if (!modes.some(([name]) => name === mode)) [[mode]] = modes;
    const choose = (chosen) => change({ mode: (mode = chosen) });
    fill(
      tools,
      modes.length > 1 && switcher(modes, mode, choose, "Kind of list"),
      rulesForm(page, hop, rules, Boolean(node), change),
    );
  }

  function ask() {
    const [, , more] = modesOf(hop, node).find(([name]) => name === mode);
    const asked = {
      node: node && reference(node),
      edge_type: hop.edge_type,
      type: hop.target_type,
      direction: hop.direction === "in" ? "in" : null,
      ...(!node && rules.history.length ? {} : more),
      ...rules,
      fields: attributesOf(graph, hop.target_type).length ? "*" : null,
    };
    load(get(graphPath(graph.name, "/links"), { ...asked, explain: asked.method ? null : true }), (reply) => [
      reply.unknown.length > 0 && warning(`Unknown, and so skipped: ${reply.unknown.join(", ")}`),
      ranking(page, reply),
    ]);
  }

  drawTools();
  ask();
  return element;
}
