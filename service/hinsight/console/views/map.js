// The vectors in two dimensions.

import { Scatter } from "../charts/scatter.js";
import { get, graphPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { remember } from "../lib/routes.js";
import { nodeLink, reference, tint, typeTag } from "../parts/nodes.js";
import { empty, heading, panel } from "../parts/panel.js";
import { picker } from "../parts/picker.js";
import { ranking } from "../parts/ranking.js";

function viewOf(params) {
  const [x, y, zoom] = (params.get("view") ?? "").split("_").map(Number);
  return [x, y, zoom].every(Number.isFinite) && zoom > 0 ? { x, y, zoom } : { x: 0, y: 0, zoom: 1 };
}

export function mapView(page) {
  const { graph, queries, params, signal } = page;
  const types = queries.neighbors;
  if (!types.length) return empty("No vectors", "The live model was trained without HIN2Vec.");
  const only = new Set(params.getAll("type"));
  const buttons = types.map((type) =>
    h("button", { type: "button", class: "tag", style: tint(type), onclick: () => toggle(type) }, type),
  );
  const count = h("small");
  const map = panel({ waiting: "Laying the vectors out…" }, signal);
  const side = panel({ title: "Neighbours" }, signal);
  let scatter = null;

  function toggle(type) {
    if (!only.delete(type)) only.add(type);
    params.delete("view");
    remember({ type: [...only], view: null });
    layOut();
  }

  function layOut() {
    types.forEach((type, at) => {
      buttons[at].ariaPressed = String(only.has(type));
      buttons[at].classList.toggle("off", only.size > 0 && !only.has(type));
    });
    map.load(get(graphPath(graph.name, `/models/${graph.live_model}/map`), { type: [...only] }), ({ points }, turn) => {
      fill(count, `The ${counted(points.length, "best-linked node")}. Choose a type to lay it out alone.`);
      if (!points.length) return empty("Nothing to place", "No node of these types has a trained vector.");
      scatter = new Scatter(points, viewOf(params), (point) => choose(reference(point)), noteView, turn);
      if (params.get("node")) choose(params.get("node"), !params.has("view"));
      return scatter.element;
    });
  }

  function noteView({ x, y, zoom }) {
    remember({ view: x || y || zoom !== 1 ? [x, y, zoom].map((value) => Number(value.toFixed(4))).join("_") : null });
  }

  function choose(node, mayMove = true) {
    params.set("node", node);
    remember({ node });
    side.load(get(graphPath(graph.name, "/neighbors"), { node }), (reply) => {
      const isPlaced = scatter?.mark(node, reply.items, mayMove) ?? true;
      const title = h(
        "div",
        { class: "split" },
        h("strong", {}, nodeLink(graph, reply.node)),
        typeTag(reply.node.type),
      );
      const note = !isPlaced && h("small", {}, "It is not on this map. Those of its neighbours that are have a ring.");
      return h("div", { class: "stack tight" }, title, note, ranking(page, reply));
    });
  }

  fill(side.element.querySelector(".body"), empty("Choose a point", "Drag to pan, and scroll to zoom."));
  layOut();
  return [
    heading(
      "Map",
      "Nodes with similar vectors lie together.",
      picker(page, "Find a node", (node) => choose(reference(node))),
    ),
    h("div", { class: "chain roomy" }, buttons, count),
    h("div", { class: "columns map" }, map.element, side.element),
  ];
}
