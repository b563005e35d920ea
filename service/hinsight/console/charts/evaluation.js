// The ranker beside its baselines, on edges that were held out.

import { fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { select } from "../parts/controls.js";
import { relationChain } from "../parts/nodes.js";
import { card, empty } from "../parts/panel.js";
import { bars } from "./bars.js";

const METHODS = { ranker: "Ranker", hin2vec: "HIN2Vec alone", prep: "PReP alone", popularity: "Most popular" };
const METRICS = {
  ndcg10: ["NDCG@10", "How near the top of the first ten the held-out edges come."],
  recall10: ["Recall@10", "The share of held-out edges that are among the first ten."],
  recall100: ["Recall@100", "The share of held-out edges that are among the first hundred."],
  map: ["Mean average precision", "How high the held-out edges rank among the first hundred."],
  coverage: ["Coverage", "The share of candidates that reach the first ten of any evaluated node."],
};

export function evaluationCard(model) {
  const title = "Against the baselines";
  const entries = (model.evaluation ?? []).filter((entry) => entry.nodes > 0);
  entries.sort((one, other) => other.nodes - one.nodes);
  if (!entries.length) {
    return card({ title }, empty("Not evaluated", "The model ranks no edge type that has enough edges to hold out."));
  }
  const body = h("div", { class: "stack" });

  function show(metric) {
    const charts = entries.map((entry) => comparison(entry, metric));
    const meaning = h("p", { class: "muted" }, `${METRICS[metric][1]} Higher is better.`);
    fill(body, meaning, h("div", { class: "tiles" }, charts));
  }

  show("ndcg10");
  const choices = Object.entries(METRICS).map(([metric, [name]]) => [metric, name]);
  return card({ title, controls: select(choices, "ndcg10", show, "Metric") }, body);
}

function comparison(entry, metric) {
  const { source_type, nodes, methods } = entry;
  const rows = Object.entries(METHODS)
    .filter(([method]) => methods[method]?.[metric] != null)
    .map(([method, label]) => ({ label, value: methods[method][metric], kind: method === "ranker" ? "" : "baseline" }));
  const lift = methods.ranker?.[metric] / methods.popularity?.[metric];
  const verdict = Number.isFinite(lift) ? `${lift.toFixed(lift < 10 ? 1 : 0)}× the most popular, on ` : "On ";
  return h(
    "figure",
    { class: "comparison" },
    h("figcaption", {}, relationChain(entry)),
    bars(rows, (value) => value.toFixed(3)),
    h("small", {}, verdict + counted(nodes, `${source_type} node`)),
  );
}
