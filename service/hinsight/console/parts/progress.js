// A training's progress. The API reports only the latest loss, so the curve is of what this page has seen.

import { lossChart } from "../charts/loss.js";
import { h } from "../lib/dom.js";
import { percent, score } from "../lib/format.js";

const MOST_STEPS = 2000;
const curves = new Map();

export function noteProgress({ id, attempts, progress, status }) {
  if (status !== "running" || progress?.loss == null) return;
  const key = `${id} ${attempts}`;
  if (!curves.has(key)) curves.set(key, []);
  const steps = curves.get(key);
  if (progress.fraction !== steps.at(-1)?.fraction) steps.push(progress);
  if (steps.length > MOST_STEPS)
    curves.set(
      key,
      steps.filter((_, at) => at % 2 === 0),
    );
}

export function lossCharts({ id, attempts }) {
  const stages = [...Map.groupBy(curves.get(`${id} ${attempts}`) ?? [], (step) => step.stage)];
  const charts = stages.filter(([, steps]) => steps.length > 1).map((stage) => lossChart(...stage));
  return charts.length > 0 && h("div", { class: "tiles" }, charts);
}

export function progressBar({ progress }) {
  const loss = progress?.loss == null ? "" : ` · loss ${score(progress.loss)}`;
  const stage = h("span", {}, progress ? progress.stage + loss : "Waiting for a worker…");
  return [
    h("div", { class: "split" }, stage, h("strong", {}, percent(progress?.fraction ?? 0))),
    h("progress", { value: progress?.fraction ?? 0, "aria-label": "Training" }),
  ];
}
