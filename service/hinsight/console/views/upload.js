// Take files one after another, and say what to do next.

import { get, graphPath, post, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, link } from "../lib/routes.js";
import { action } from "../parts/controls.js";
import { card, heading } from "../parts/panel.js";
import { Draft } from "../upload/draft.js";
import { dropzone, sendToUpload, takeFiles } from "../upload/dropzone.js";
import { report } from "../upload/report.js";
import { graphName } from "../upload/suggest.js";

let lastStored = null;

export async function uploadView({ graph, signal }) {
  // First, so that the files still wait if this needs a key.
  const taken = graph ? [] : (await send(get("v1/graphs"), signal)).graphs.map((each) => each.name);
  const stored = lastStored?.graph === graph?.name ? lastStored : null;
  const [file, ...rest] = takeFiles(graph?.name);
  lastStored = null;
  if (!file) {
    const text = "Every further table, such as genres, brands or names, gives the model more to go on.";
    const title = graph ? heading("Add to the graph", text) : heading("Start a graph");
    return [stored && storedCard(graph, stored, signal), title, dropzone(graph?.name)];
  }

  function onStored(result) {
    lastStored = result;
    sendToUpload(result.graph, rest);
  }

  const isAgain = stored?.file === file;
  const kind = isAgain ? { edges: "names", names: "edges" }[stored.kind] : undefined;
  const draft = new Draft({ file, kind, graph, name: graph?.name ?? graphName(file, taken), taken, signal, onStored });
  const onclick = () => sendToUpload(graph?.name, rest);
  const skip = h(
    "button",
    { type: "button", onclick },
    rest.length ? `Skip to ${rest[0].name}` : "Choose another file",
  );
  const done = stored ? `${stored.file.name} is stored. ` : "";
  return [
    heading("Say what the columns mean", `${done}Check the suggestions below, then upload.`, skip),
    draft.element,
  ];
}

function storedCard(graph, stored, signal) {
  const errors = h("div");
  async function train() {
    const model = await send(post(graphPath(graph.name, "/models")), signal);
    go(link(graph.name, "models", { model: model.id }));
  }
  function useAgain() {
    lastStored = stored;
    sendToUpload(graph.name, [stored.file]);
  }
  const hasMore = stored.kind === "names" && stored.reply.read_as.ignored_columns.length > 0;
  const controls = [
    hasMore && h("button", { type: "button", onclick: useAgain }, "Take edges from it too"),
    h("a", { class: "button", href: link(graph.name, "schema") }, "See the schema"),
    graph.edge_types.length > 0 && action("Train a model", train, errors, { class: "primary" }),
  ];
  const options = { title: `Stored ${stored.file.name}`, hint: `Revision ${stored.reply.revision}`, controls };
  return card({ ...options, call: stored.call }, h("div", { class: "stack tight" }, report(stored.reply), errors));
}
