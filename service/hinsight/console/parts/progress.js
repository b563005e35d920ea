// A training's progress. The API reports only the latest loss, so the curve is of what this page has seen.

import { lossChart } from "../charts/loss.js";
import { h } from "../lib/dom.js";
import { percent, score } from "../lib/format.js";

const seen = new Map();

const stagesOf = ({ id, attempts }) => seen.get(`${id} ${attempts}`) ?? [];

/** A stage may come twice, once with edges held out and once without, and each has its own curve. */
export function noteProgress(model) {
  const { progress } = model;
  if (model.status !== "running" || !progress) return;
  const stages = stagesOf(model);
  seen.set(`${model.id} ${model.attempts}`, stages);
  if (stages.at(-1)?.name !== progress.stage) stages.push({ name: progress.stage, steps: [] });
  const { steps } = stages.at(-1);
  if (progress.loss != null && progress.fraction !== steps.at(-1)?.fraction) steps.push(progress);
}

export function lossCharts(model) {
  const drawn = stagesOf(model).filter(({ steps }) => steps.length > 2);
  return drawn.length > 0 && h("div", { class: "tiles" }, drawn.map(lossChart));
}

export function progressBar({ progress }) {
  const loss = progress?.loss == null ? "" : ` · loss ${score(progress.loss)}`;
  const stage = h("span", {}, progress ? `Working on: ${progress.stage}${loss}` : "Waiting for a worker…");
  return [
    h("div", { class: "split" }, stage, h("strong", {}, percent(progress?.fraction ?? 0))),
    h("progress", { value: progress?.fraction ?? 0, "aria-label": "Training" }),
  ];
}
