// Models side by side: their options, and their scores on the same events.

import { get, graphPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, signed, withInterval } from "../lib/format.js";
import { scroller } from "../parts/controls.js";
import { relationChain } from "../parts/nodes.js";
import { METHODS } from "./evaluation.js";

const ALWAYS_SHOWN = ["hin2vec.dimensions", "links.edge_types", "ignore_edge_types"];
const TITLES = {
  "hin2vec.dimensions": "Vector length",
  "links.edge_types": "Recommends links of",
  ignore_edge_types: "Does not learn from",
};
const VERDICTS = { better: "live", worse: "failed", unclear: "" };

/** The first of `models` is the one that the others are measured against. */
export const comparisonCall = (graph, models) =>
  get(graphPath(graph.name, "/comparison"), { model: models.map((model) => model.id) });

export function comparisonTable(reply, models) {
  const row = (title, cells, kind) =>
    h("tr", { class: kind }, h("th", { scope: "row" }, title), ...cells.map((cell) => h("td", {}, cell)));
  const options = models.map((model) => new Map(flattened(model.config)));
  const optionRows = [...new Set(options.flatMap((each) => [...each.keys()]))].map((name) => {
    const cells = options.map((each) => (each.has(name) ? optionText(name, each.get(name)) : "–"));
    const differs = new Set(cells).size > 1;
    // A part that one model lacks has a row of its own, which says it all.
    const isImplied = name.includes(".") && new Set(cells.filter((cell) => cell !== "–")).size === 1 && differs;
    const isShown = ALWAYS_SHOWN.includes(name) || (differs && !isImplied && name !== "activate");
    return isShown && row(TITLES[name] ?? name, cells, differs && "differs");
  });
  const scoreRows = reply.edge_types.map(({ baseline, scores, events, ...relation }) => {
    const against = `${METHODS[baseline.method]} ${withInterval(baseline.ndcg10, baseline.ndcg10_interval)}`;
    const title = [relationChain(relation), h("small", {}, `NDCG@10 on ${counted(events, "event")} · ${against}`)];
    return row(
      title,
      models.map((model) => scoreCell(scores.find((each) => each.model === model.id))),
      "scores",
    );
  });
  const names = models.map((model) => h("th", { scope: "col" }, `Model ${model.version}`, model.live && " (live)"));
  const body = h(
    "tbody",
    {},
    scoreRows,
    row(
      "Revision",
      models.map((model) => model.revision),
    ),
    optionRows,
  );
  const table = h("table", { class: "side-by-side" }, h("thead", {}, h("tr", {}, h("td"), names)), body);
  return h("div", { class: "stack tight" }, h("p", { class: "muted" }, reply.detail), scroller(table));
}

function scoreCell(score) {
  if (!score) return "–";
  const { ndcg10, ndcg10_interval, difference, difference_interval, verdict } = score;
  const judged = verdict && [
    h("span", { class: `badge ${VERDICTS[verdict]}` }, verdict),
    h("small", {}, withInterval(difference, difference_interval, signed)),
  ];
  const [value, ...interval] = withInterval(ndcg10, ndcg10_interval).split(" ");
  const figure = h("div", { class: "ndcg" }, h("strong", {}, value), " ", h("small", {}, interval.join(" ")));
  return [figure, h("div", { class: "chain" }, judged)];
}

const isPart = (value) => value?.constructor === Object;

const flattened = (options, prefix = "") =>
  Object.entries(options).flatMap(([name, value]) =>
    isPart(value) ? [[prefix + name, "yes"], ...flattened(value, `${prefix}${name}.`)] : [[prefix + name, value]],
  );

function optionText(name, value) {
  if (value === null)
    return name === "links.edge_types" ? "all" : ["hin2vec", "prep", "links"].includes(name) ? "no" : "automatic";
  return Array.isArray(value) ? value.join(", ") || "none" : String(value);
}
