// A graph's types, as a diagram and with their counts.

import { schemaDiagram } from "../charts/schema.js";
import { get, graphPath, remove, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, whole } from "../lib/format.js";
import { go, link } from "../lib/routes.js";
import { action, ask, table } from "../parts/controls.js";
import { bySize, relationChain, typeTag } from "../parts/nodes.js";
import { card, empty, heading } from "../parts/panel.js";

const POLL_MS = 1500;

export function schemaView({ graph: first, signal }) {
  const call = get(graphPath(first.name));
  const [view, errors] = [h("div", { class: "stack" }), h("div")];

  async function removeGraph() {
    const warning = h("p", {}, "Its edges, names and models are removed. This cannot be undone.");
    if (!(await ask(`Delete ${first.name}?`, warning, "Delete", "danger"))) return;
    await send(remove(call.path), signal);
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

function types(graph, call) {
  if (!graph.node_types.length) return card({ call }, empty("The graph is empty", "Add a file of edges."));
  const nodeRows = graph.node_types
    .toSorted((one, other) => other.nodes - one.nodes)
    .map(({ type, nodes }) => [typeTag(type), count(nodes)]);
  const edgeRows = bySize(graph).map((relation) => [relationChain(relation), count(relation.edges)]);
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
