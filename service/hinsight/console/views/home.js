// The first page: a place to drop a file, and the graphs there are.

import { get, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { compact } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { assignColors, typeTag } from "../parts/nodes.js";
import { card, empty } from "../parts/panel.js";
import { dropzone } from "../upload/dropzone.js";
import { sendToUpload } from "../upload/queue.js";

const MOST_TYPES = 8;

export async function homeView({ signal }) {
  const call = get("v1/graphs");
  const { graphs } = await send(call, signal);
  const none = empty("No graphs yet", "Two columns are enough to start one, such as a customer and a product.");
  return [
    h(
      "div",
      { class: "welcome" },
      h("h1", {}, "From a table to recommendations, with the reasons"),
      h("p", { class: "muted" }, "Upload who did what, train with one click, and ask why."),
    ),
    dropzone((files) => sendToUpload(undefined, files)),
    card({ title: "Graphs", call }, graphs.length ? h("div", { class: "tiles" }, graphs.map(tile)) : none),
  ];
}

function tile(graph) {
  const types = graph.node_types.map((each) => each.type);
  assignColors(types);
  const state = h(
    "span",
    { class: graph.live_model ? "badge live" : "badge" },
    graph.live_model ? "live" : "not trained",
  );
  const counts = graph.counted_revision ? `${compact(graph.nodes)} nodes · ${compact(graph.edges)} edges` : "Counting…";
  return h(
    "a",
    { class: "tile", href: link(graph.name, "schema") },
    h("div", { class: "split" }, h("strong", { class: "clipped" }, graph.name), state),
    h("small", {}, counts),
    h("div", { class: "chain" }, types.slice(0, MOST_TYPES).map(typeTag)),
  );
}
