// The form that queues a training. The request is made from all that the form shows, every time.

import { graphPath, post, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { currentRoute, remember } from "../lib/routes.js";
import { button, checkbox, checkboxes, field, group, input, refill } from "../parts/controls.js";
import { curlLine } from "../parts/curl.js";
import { action, card, warning } from "../parts/panel.js";
import { isPending, watchTraining } from "../parts/progress.js";

// The user's choices, as the address holds them. What is not there follows the live model.
const UNTOUCHED = { rank: null, learn: null, dimensions: null, activate: null, defaults: null };

/** Its `update` takes each new list of the graph's models. */
export function trainingForm(graph, signal, onQueued) {
  const edgeTypes = [...new Set(graph.edge_types.map((each) => each.edge_type))];
  const [form, notes, errors] = [h("div", { class: "stack" }), h("div", { class: "stack tight" }), h("div")];
  let listing = { models: [] };
  let live = null;
  let queued = null;
  let shown = null;

  function readChoices() {
    const { params } = currentRoute();
    const defaults = params.has("defaults");
    const base = defaults ? undefined : live?.config;
    const among = (name, otherwise) =>
      edgeTypes.filter(params.has(name) ? (type) => params.getAll(name).includes(type) : otherwise);
    return {
      defaults,
      rank: among("rank", (type) => base?.links !== null && (base?.links.edge_types?.includes(type) ?? true)),
      learn: among("learn", (type) => !base?.ignore_edge_types.includes(type)),
      dimensions: params.get("dimensions") ?? base?.hin2vec?.dimensions ?? "",
      activate: !params.has("activate"),
    };
  }

  function call() {
    const { defaults, rank, learn, dimensions, activate } = shown;
    const ranked = rank.filter((type) => learn.includes(type));
    const json = {
      defaults: defaults || undefined,
      hin2vec: dimensions === "" ? undefined : { dimensions: Number(dimensions) },
      links: ranked.length ? { edge_types: ranked.length < learn.length ? ranked : null } : null,
      ignore_edge_types: edgeTypes.filter((type) => !learn.includes(type)),
      activate,
    };
    return post(graphPath(graph.name, "/models"), { json });
  }

  function change(choices) {
    remember(choices);
    shown = readChoices();
    drawCall();
  }

  function drawForm() {
    shown = readChoices();
    const types = (name) =>
      checkboxes(edgeTypes, shown[name], (chosen) => change({ [name]: chosen.length ? chosen : [""] }));
    const placeholder = shown.defaults || !live ? "Default" : (live.config.hin2vec?.dimensions ?? "No vectors");
    const length = { type: "number", placeholder, "aria-label": "Vector length" };
    const startOver = (defaults) => () => {
      remember({ ...UNTOUCHED, defaults });
      drawForm();
    };
    const reset = shown.defaults
      ? ["Use the live model's options", startOver(null)]
      : ["Use the defaults", startOver("yes")];
    refill(
      form,
      group("Recommend links of", types("rank")),
      group("Learn from", types("learn")),
      field(
        "Vector length",
        input(shown.dimensions, (dimensions) => change({ dimensions }), length),
      ),
      checkbox("Go live when ready", shown.activate, (isOn) => change({ activate: isOn ? null : "no" })),
      live && h("div", {}, button(...reset)),
    );
    drawCall();
  }

  function drawCall() {
    const { models, kept, next_removed } = listing;
    fill(element.querySelector("footer"), curlLine(call()));
    const isUnderWay =
      queued?.request === JSON.stringify(call()) && isPending(models.find(({ id }) => id === queued.id) ?? queued);
    train.disabled = isUnderWay;
    const removed = models.find(({ id }) => id === next_removed);
    const running = models.find((model) => isPending(model) && model.id !== queued?.id);
    fill(
      notes,
      running && warning(`Model ${running.version} is still in training.`),
      removed && warning(`The service keeps ${kept} models, so another one removes model ${removed.version}.`),
    );
  }

  async function queue() {
    const request = call();
    const model = await send(request, signal);
    queued = { ...model, request: JSON.stringify(request) };
    watchTraining(graph, model);
    await onQueued(model);
  }

  function update(latest) {
    const before = live;
    listing = latest;
    live = latest.models.find((model) => model.live);
    if (!shown || before?.id !== live?.id) drawForm();
    else drawCall();
  }

  const train = action("Train", queue, errors, { class: "primary" });
  const open = Object.keys(UNTOUCHED).some((name) => currentRoute().params.has(name));
  const hint = graph.live_model ? "On today's graph, with the live model's options." : "The defaults need no tuning.";
  const options = h("details", { open }, h("summary", {}, "Options"), form);
  const element = card(
    { title: "Train a model", hint, controls: train },
    h("div", { class: "stack tight" }, errors, notes, options),
  );
  return { element, update };
}
