// What a node is linked to, newest first, with what it liked told from what it did not.

import { get, graphPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { day, moment, whole } from "../lib/format.js";
import { remember } from "../lib/routes.js";
import { button, select } from "../parts/controls.js";
import { attributeLine, edgeTitle, nodeLink, reference, waysFrom } from "../parts/nodes.js";
import { empty, panel } from "../parts/panel.js";

const PAGE = 15;

export function historyPanel({ graph, params, signal }, node) {
  const ways = new Map(waysFrom(graph, node.type).map((way) => [edgeTitle(way), way]));
  let title = ways.has(params.get("history")) ? params.get("history") : "";
  let offset = Number(params.get("offset")) || 0;
  const choices = [["", "All links"], ...ways.keys()];
  const controls = ways.size > 1 && select(choices, title, (chosen) => turnTo(chosen, 0), "Links to show");
  const { element, load } = panel({ title: "History", hint: "Its links, newest first", controls }, signal);

  function turnTo(...place) {
    [title, offset] = place;
    remember({ history: title, offset: offset || null });
    ask();
  }

  function ask() {
    const { edge_type, direction } = ways.get(title) ?? {};
    const asked = { node: reference(node), edge_type, direction, k: PAGE, offset: offset || null };
    load(get(graphPath(graph.name, "/nodes/history"), asked), ({ items, total }) => {
      if (!items.length) return empty("No links", "It has no edge of this kind.");
      return [h("ol", { class: "history" }, items.map(entry)), total > PAGE && pager(items.length, total)];
    });
  }

  function pager(count, total) {
    const turn = (text, to, disabled) =>
      button(text, () => turnTo(title, to), { class: "why", disabled, "aria-label": text });
    return h(
      "div",
      { class: "split pager" },
      turn("Newer", Math.max(0, offset - PAGE), !offset),
      h("small", {}, `${whole(offset + 1)}–${whole(offset + count)} of ${whole(total)}`),
      turn("Older", offset + PAGE, offset + count >= total),
    );
  }

  function entry(item, at, items) {
    const { edge_type, direction, weight, disliked, time } = item;
    const dayOf = (each) => (each.time ? day(each.time) : "No date");
    const startsDay = at ? dayOf(item) !== dayOf(items[at - 1]) : time;
    const verb = { out: `${edge_type} →`, in: `← ${edge_type}` }[direction] ?? edge_type;
    const mark = disliked
      ? h("span", { class: "badge failed" }, "disliked")
      : weight === 0 && h("span", { class: "badge" }, "not counted");
    return h(
      "li",
      { class: (disliked || weight === 0) && "unliked" },
      startsDay && h("h3", {}, dayOf(item)),
      h(
        "div",
        { class: "entry", title: time && moment(time) },
        h(
          "small",
          { class: "verb" },
          verb,
          weight !== 1 && weight !== 0 && h("b", {}, ` ${Number(weight.toPrecision(4))}`),
        ),
        h("div", { class: "words" }, nodeLink(graph, item), attributeLine(item)),
        mark,
      ),
    );
  }

  ask();
  return element;
}
