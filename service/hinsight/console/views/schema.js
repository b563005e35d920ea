// A graph's types, as a diagram and with their counts.

import { schemaDiagram } from "../charts/schema.js";
import { get, graphPath, remove, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, whole } from "../lib/format.js";
import { go, link } from "../lib/routes.js";
import { table } from "../parts/controls.js";
import { ask } from "../parts/dialogs.js";
import { attributesOf, bySize, relationChain, typeTag } from "../parts/nodes.js";
import { action, card, empty, heading } from "../parts/panel.js";
import { forgetUploads } from "../upload/queue.js";

const POLL_MS = 1500;

export function schemaView({ graph: first, signal }) {
  const call = get(graphPath(first.name));
  const [view, errors] = [h("div", { class: "stack" }), h("div")];

  async function removeGraph() {
    const warning = h("p", {}, "Its edges, names and models are removed. This cannot be undone.");
    if (!(await ask(`Delete ${first.name}?`, warning, "Delete", "danger"))) return;
    await send(remove(call.path), signal);
    forgetUploads(first.name);
    go("#/");
  }

  function show(graph) {
    const [nextView, nextStep] = graph.live_model ? ["explore", "Explore"] : ["models", "Train a model"];
    const actions = [
      action("Delete", removeGraph, errors, { class: "quiet" }),
      h("a", { class: "button", href: link(graph.name, "upload") }, "Add a file"),
      h("a", { class: "button primary", href: link(graph.name, nextView) }, nextStep),
    ];
    const totals = `${counted(graph.nodes, "node")} · ${counted(graph.edges, "edge")} · revision ${graph.revision}`;
    fill(
      view,
      heading(graph.name, isCounted(graph) ? totals : "Counting the latest upload…", actions),
      errors,
      types(graph, call),
    );
  }

  async function awaitCounts() {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const graph = await send(call, signal).catch(() => null);
    if (graph && isCounted(graph)) show(graph);
    else if (!signal.aborted) awaitCounts();
  }

  show(first);
  if (!isCounted(first)) awaitCounts();
  return view;
}

const isCounted = (graph) => graph.counted_revision >= graph.revision;
const count = (value) => (value == null ? "…" : whole(value));

const under = (facts) => h("small", { class: "under" }, facts.filter(Boolean).join(" · "));

const meaningOf = ({ events, negative, dislike_below, min_weight, retention_days }) => [
  events && counted(events, "timed event"),
  negative && "dislikes",
  dislike_below != null && `disliked under ${dislike_below}`,
  min_weight && `counts from ${min_weight}`,
  retention_days && `kept for ${counted(retention_days, "day")}`,
];

function types(graph, call) {
  if (!graph.node_types.length) return card({ call }, empty("The graph is empty", "Add a file of edges."));
  const nodeRows = graph.node_types
    .toSorted((one, other) => other.nodes - one.nodes)
    .map(({ type, nodes }) => [
      [typeTag(type), under(attributesOf(graph, type).map(({ name, kind }) => `${name} (${kind})`))],
      count(nodes),
    ]);
  const edgeRows = bySize(graph).map((relation) => [
    [relationChain(relation), under(meaningOf(relation))],
    count(relation.edges),
  ]);
  return h(
    "div",
    { class: "columns wide-first" },
    card({ title: "Schema", hint: "Choose a type to browse its nodes.", call }, schemaDiagram(graph)),
    card(
      {},
      h("div", { class: "stack" }, table(["Edge type", "#Edges"], edgeRows), table(["Node type", "#Nodes"], nodeRows)),
    ),
  );
}
