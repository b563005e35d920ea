// Ranked lists of nodes, and the reasons for a link.

import { h } from "../lib/dom.js";
import { score } from "../lib/format.js";
import { bars } from "../charts/bars.js";
import { edgeLabel, label, metapathParts, nodeLink, pairLink, pathChain, tint, typeTag } from "./nodes.js";
import { empty } from "./panel.js";

const MOST_SIGNALS = 6;
const MOST_PATHS = 3;
const SIGNAL_NAMES = new Map([
  ["ease", "Often linked together (EASE)"],
  ["als", "Shared tastes (ALS)"],
  ["hin2vec", "Similar vectors (HIN2Vec)"],
  ["prep", "Visibility (PReP)"],
  ["outside_pool", "Not on the shortlist"],
  ["popularity", "Popularity"],
]);

export function ranking(graph, { node, items }) {
  if (!items.length) return empty("Nothing to list", "No node of this type qualifies.");
  const scores = items.map((item) => item.score);
  const [low, high] = [Math.min(0, ...scores), Math.max(0, ...scores)];
  const rows = items.map((item, at) => {
    const style = { ...tint(item.type), "--share": (item.score - low) / (high - low || 1) };
    const line = [nodeLink(graph, item), h("span", { class: "score" }, score(item.score))];
    const paths = pairLink(graph, node, item);
    if (item.explanation) return h("li", { style }, explained(graph, item, line, paths, at === 0));
    const compare = h("a", { class: "why", href: paths, "aria-label": `Paths to ${label(item)}` }, "Paths");
    return h("li", { style }, h("div", { class: "line" }, line, compare));
  });
  return h("ol", { class: "ranking" }, rows);
}

function explained(graph, item, line, pathsLink, isOpen) {
  const paths = item.explanation.paths.slice(0, MOST_PATHS);
  const reasons = h(
    "div",
    { class: "reasons", hidden: !isOpen },
    paths.length > 0 && [h("h3", {}, "Reached through"), paths.map((path) => pathChain(graph, path))],
    h("h3", {}, "The score adds up from"),
    bars(signalRows(item.explanation.signals)),
    h("a", { href: pathsLink }, "Draw the paths →"),
  );
  const attributes = { type: "button", class: "why", "aria-expanded": String(isOpen), onclick: toggle };
  const button = h("button", { ...attributes, "aria-label": `Why ${label(item)}?` }, "Why?");
  function toggle() {
    reasons.hidden = !reasons.hidden;
    button.ariaExpanded = String(!reasons.hidden);
  }
  return [h("div", { class: "line" }, line, button), reasons];
}

function signalRows(signals) {
  const shares = Object.entries(signals).filter(([, value]) => value !== 0);
  shares.sort(([, one], [, other]) => Math.abs(other) - Math.abs(one));
  const rest = shares.length > MOST_SIGNALS ? shares.splice(MOST_SIGNALS - 1) : [];
  const rows = shares.map(([name, value]) => ({ label: signalLabel(name), value }));
  const sum = rest.reduce((total, [, value]) => total + value, 0);
  return rest.length ? [...rows, { label: `${rest.length} smaller signals`, value: sum }] : rows;
}

function signalLabel(name) {
  if (!name.startsWith("(")) return SIGNAL_NAMES.get(name) ?? name;
  const parts = metapathParts(name);
  const between = parts.slice(1, -1).filter((_, at) => at % 2);
  const words = between.length ? ["Paths through", between.map(typeTag)] : `Linked by ${edgeLabel(parts[1])}`;
  return h("span", { class: "chain", title: name }, words);
}
