// The form that queues a training.

import { graphPath, post, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { action, checkbox, field, input } from "./controls.js";
import { curlLine } from "./curl.js";
import { card } from "./panel.js";

/** `base` is the live model's request, which an untouched form repeats. */
export function trainingCard(graph, base, signal, onQueued) {
  const edgeTypes = [...new Set(graph.edge_types.map((each) => each.edge_type))];
  const learned = new Set(edgeTypes.filter((type) => !base?.ignore_edge_types.includes(type)));
  const ranked = new Set(base?.links === null ? [] : (base?.links.edge_types ?? edgeTypes));
  let json = {};
  const call = () => post(graphPath(graph.name, "/models"), { json });

  function change(fields) {
    json = { ...base, ...json, ...fields };
    fill(element.querySelector("footer"), curlLine(call()));
  }

  function chooseTypes() {
    const chosen = edgeTypes.filter((type) => ranked.has(type) && learned.has(type));
    change({
      links: chosen.length ? { ...base?.links, edge_types: chosen.length < learned.size ? chosen : null } : null,
      ignore_edge_types: edgeTypes.filter((type) => !learned.has(type)),
    });
  }

  function choices(title, chosen) {
    const toggle = (type) => (isOn) => {
      chosen[isOn ? "add" : "delete"](type);
      chooseTypes();
    };
    const boxes = edgeTypes.map((type) => checkbox(type, chosen.has(type), toggle(type)));
    return h("fieldset", {}, h("legend", {}, title), h("div", { class: "row" }, boxes));
  }

  const resize = (text) => change({ hin2vec: { ...base?.hin2vec, dimensions: text ? Number(text) : undefined } });
  const options = h(
    "div",
    { class: "stack" },
    choices("Recommend links of", ranked),
    choices("Learn from", learned),
    field("Vector length", input(base?.hin2vec?.dimensions ?? "", resize, { type: "number", placeholder: "Default" })),
    checkbox("Go live when ready", base?.activate ?? true, (activate) => change({ activate })),
  );
  const errors = h("div");
  const train = action("Train", async () => onQueued(await send(call(), signal)), errors, { class: "primary" });
  const hint = base ? "Repeats the live model's settings on today's graph." : "The defaults need no tuning.";
  const element = card(
    { title: "Train a model", hint, controls: train, call: call() },
    errors,
    h("details", {}, h("summary", {}, "Options"), options),
  );
  return element;
}
