// A model beside its baselines: on what was held out of its training, and on the events written since.

import { bars } from "../charts/bars.js";
import { legend, lineChart } from "../charts/lines.js";
import { fill, h } from "../lib/dom.js";
import { counted, moment, withInterval } from "../lib/format.js";
import { currentRoute, remember } from "../lib/routes.js";
import { select } from "../parts/controls.js";
import { relationChain } from "../parts/nodes.js";
import { card, empty } from "../parts/panel.js";

export const METHODS = {
  ranker: "Ranker",
  hin2vec: "HIN2Vec alone",
  prep: "PReP alone",
  habits: "Own habits",
  trending: "Trending",
  popularity: "Most popular",
};
const METRICS = {
  ndcg10: ["NDCG@10", "How near the top of the first ten the held-out edges come. Whiskers are 95% intervals."],
  recall10: ["Recall@10", "The share of held-out edges that are among the first ten."],
  recall100: ["Recall@100", "The share of held-out edges that are among the first hundred."],
  map: ["Mean average precision", "How high the held-out edges rank among the first hundred."],
  coverage: ["Coverage", "The share of candidates that reach the first ten of any evaluated node."],
};

export function evaluationCard(model) {
  const title = "Against the baselines";
  const entries = (model.evaluation ?? []).filter((entry) => entry.nodes > 0);
  const sizeOf = ({ edge_type }) => Math.max(...entries.map((each) => (each.edge_type === edge_type ? each.nodes : 0)));
  entries.sort((one, other) => sizeOf(other) - sizeOf(one));
  if (!entries.length) {
    return card({ title }, empty("Not evaluated", "The model ranks no edge type that has enough edges to hold out."));
  }
  const body = h("div", { class: "stack" });

  function show(metric) {
    const charts = entries.flatMap((entry) =>
      ["methods", "repeats"].map((part) => entry[part] && chart(entry, part, metric)),
    );
    fill(
      body,
      h("p", { class: "muted" }, `${METRICS[metric][1]} Higher is better.`),
      h("div", { class: "tiles" }, charts),
    );
  }

  function choose(metric) {
    remember({ metric });
    show(metric);
  }

  const first = Object.keys(METRICS).find((each) => each === currentRoute().params.get("metric")) ?? "ndcg10";
  show(first);
  const choices = Object.entries(METRICS).map(([metric, [name]]) => [metric, name]);
  return card({ title, controls: select(choices, first, choose, "Metric") }, body);
}

function chart(entry, part, metric) {
  const methods = entry[part];
  const rows = Object.entries(METHODS)
    .filter(([method]) => methods[method]?.[metric] != null)
    .map(([method, label]) => ({
      label,
      value: methods[method][metric],
      interval: methods[method][`${metric}_interval`],
      kind: method === "ranker" ? "" : "baseline",
    }));
  const what =
    part === "repeats" ? "Repeats and new links" : `New links of ${counted(entry.nodes, `${entry.source_type} node`)}`;
  return h(
    "figure",
    { class: "comparison" },
    h("figcaption", {}, relationChain(entry)),
    bars(rows, (value) => value.toFixed(3)),
    h("small", {}, `${what}, ${entry.split === "latest" ? "among the latest events" : "hidden at random"}`),
  );
}

export function liveScoreCard({ live, live_score }) {
  const title = "Since it was trained";
  if (!live_score?.length) {
    return live && card({ title, hint: "No score yet. Events that are written from now on are scored here." });
  }
  const hint = "NDCG@10 on a sample of new events, each scored before the model saw it. The band is a 95% interval.";
  return card({ title, hint }, h("div", { class: "stack" }, live_score.map(liveChart)));
}

function liveChart(live) {
  const { series } = live;
  const points = (value, interval) => series.map((each, x) => ({ x, y: each[value], interval: each[interval] }));
  const lines = [
    {
      name: `${METHODS[live.baseline]} ${live.baseline_ndcg10.toFixed(3)}`,
      kind: "baseline",
      points: points("baseline_ndcg10"),
    },
    {
      name: `This model ${withInterval(live.ndcg10, live.ndcg10_interval)}`,
      points: points("ndcg10", "ndcg10_interval"),
    },
  ];
  const summary = `${lines[1].name}, on ${counted(live.events, "event")}`;
  const width = innerWidth < 600 ? 340 : 800;
  return h(
    "figure",
    { class: "comparison live-score" },
    h("figcaption", { class: "heading" }, relationChain(live), h("small", {}, counted(live.events, "event"))),
    series.length > 0 &&
      lineChart({ lines, summary, width, fromZero: true, ends: [series[0].start, series.at(-1).end].map(moment) }),
    legend(lines.toReversed()),
  );
}
