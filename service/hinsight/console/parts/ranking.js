// Ranked lists of nodes, and the reasons for a link.

import { bars } from "../charts/bars.js";
import { h } from "../lib/dom.js";
import { percent, score } from "../lib/format.js";
import { currentRoute, remember } from "../lib/routes.js";
import { button } from "./controls.js";
import { attributeLine, canRelate, label, nodeLink, pairLink, pathChain, reference, tint } from "./nodes.js";
import { empty } from "./panel.js";

const MOST_SIGNALS = 6;
const MOST_PATHS = 3;

export function ranking({ graph, queries }, { node, items }) {
  if (!items.length) return empty("Nothing to list", "No node of this type qualifies.");
  const scores = items.map((item) => item.score);
  const [low, high] = [Math.min(0, ...scores), Math.max(0, ...scores)];
  const rows = items.map((item) => {
    const style = { ...tint(item.type), "--share": (item.score - low) / (high - low || 1) };
    const said = item.explanation?.reasons.map(sentence).join(" ");
    const words = h(
      "div",
      { class: "words" },
      nodeLink(graph, item),
      attributeLine(item),
      said && h("p", { class: "reason" }, said),
    );
    const line = [words, h("span", { class: "score" }, score(item.score))];
    const paths = node && canRelate(queries, node.type, item.type) && pairLink(graph, node, item);
    if (item.explanation) return h("li", { style }, explained(graph, item, line, paths));
    const compare = paths && h("a", { class: "why", href: paths, "aria-label": `Paths to ${label(item)}` }, "Paths");
    return h("li", { style }, h("div", { class: "line" }, line, compare));
  });
  return h("ol", { class: "ranking" }, rows);
}

const sentence = (text) => text.replace(/^./u, (first) => first.toUpperCase()).replace(/\.?$/, ".");

function explained(graph, item, line, pathsLink) {
  const { because, paths } = item.explanation;
  const opened = () => currentRoute().params.getAll("why");
  const isOpen = opened().includes(reference(item));
  const causes = because.map((cause) => ({ label: nodeLink(graph, cause), value: cause.share }));
  const signals = signalRows(item.explanation);
  const reasons = h(
    "div",
    { class: "reasons", hidden: !isOpen },
    causes.length > 0 && [h("h3", {}, "The links that speak for it"), bars(causes, percent)],
    signals.length > 0 && [h("h3", {}, "The score adds up from"), bars(signals)],
    paths.length > 0 && [
      h("h3", {}, "Reached through"),
      paths.slice(0, MOST_PATHS).map((path) => pathChain(graph, path)),
    ],
    pathsLink && h("a", { href: pathsLink }, "Draw the paths →"),
  );
  const why = button("Why?", toggle, {
    class: "why",
    "aria-expanded": String(isOpen),
    "aria-label": `Why ${label(item)}?`,
  });
  function toggle() {
    reasons.hidden = !reasons.hidden;
    why.ariaExpanded = String(!reasons.hidden);
    const others = opened().filter((each) => each !== reference(item));
    remember({ why: reasons.hidden ? others : [...others, reference(item)] });
  }
  return [h("div", { class: "line" }, line, why), reasons];
}

function signalRows({ signals, labels }) {
  const shares = Object.entries(signals).filter(([, value]) => value !== 0);
  shares.sort(([, one], [, other]) => Math.abs(other) - Math.abs(one));
  const rest = shares.length > MOST_SIGNALS ? shares.splice(MOST_SIGNALS - 1) : [];
  const rows = shares.map(([name, value]) => ({ label: h("span", { title: name }, labels[name] ?? name), value }));
  const sum = rest.reduce((total, [, value]) => total + value, 0);
  return rest.length ? [...rows, { label: `${rest.length} smaller signals`, value: sum }] : rows;
}
