// A training's progress. The API reports only the latest loss, so the curve is of what this page has seen.

import { lineChart } from "../charts/lines.js";
import { get, graphPath, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { percent, score } from "../lib/format.js";
import { currentRoute, link } from "../lib/routes.js";
import { announce } from "./dialogs.js";

export const isPending = (model) => model.status === "queued" || model.status === "running";

const WATCH_MS = 1000;
const seen = new Map();

const stagesOf = ({ id, attempts }) => seen.get(`${id} ${attempts}`) ?? [];

/** Stages run side by side, and report by turns. */
export function noteProgress(model) {
  const { progress } = model;
  if (model.status !== "running" || !progress) return;
  const stages = stagesOf(model);
  seen.set(`${model.id} ${model.attempts}`, stages);
  if (!stages.some(({ name }) => name === progress.stage)) stages.push({ name: progress.stage, steps: [] });
  const { steps } = stages.find(({ name }) => name === progress.stage);
  if (progress.loss != null && progress.fraction !== steps.at(-1)?.fraction) steps.push(progress);
}

export function lossCharts(model) {
  const drawn = stagesOf(model).filter(({ steps }) => steps.length > 2);
  return drawn.length > 0 && h("div", { class: "tiles" }, drawn.map(lossChart));
}

function lossChart({ name, steps }) {
  const lines = [{ points: steps.map((step) => ({ x: step.fraction, y: step.loss })) }];
  const ends = [steps[0], steps.at(-1)];
  const summary = `From ${score(ends[0].loss)} to ${score(ends[1].loss)}`;
  const chart = lineChart({ lines, summary, ends: ends.map((step) => percent(step.fraction)) });
  return h("figure", { class: "loss" }, h("figcaption", {}, `Loss of ${name}`), chart);
}

/** Tell how a training ends, wherever the user is by then. */
export async function watchTraining(graph, queued) {
  let model = queued;
  while (model && isPending(model)) {
    // Not a waiting request: a browser has few connections to one server.
    await new Promise((resolve) => setTimeout(resolve, WATCH_MS));
    model = await send(get(graphPath(graph.name, `/models/${model.id}`))).catch(
      (error) => error.status !== 404 && model,
    );
  }
  const route = currentRoute();
  if (!model || (route.graph === graph.name && route.view === "models")) return;
  const text = `Model ${model.version} of ${graph.name} ${model.error ? `failed. ${model.error}` : `is ${model.live ? "live" : model.status}.`}`;
  announce(text, link(graph.name, "models", { model: model.id }), Boolean(model.error));
}

export function progressBar({ progress }) {
  const loss = progress?.loss == null ? "" : ` · loss ${score(progress.loss)}`;
  const stage = h("span", {}, progress ? `Working on: ${progress.stage}${loss}` : "Waiting for a worker…");
  return [
    h("div", { class: "split" }, stage, h("strong", {}, percent(progress?.fraction ?? 0))),
    h("progress", { value: progress?.fraction ?? 0, "aria-label": "Training" }),
  ];
}
