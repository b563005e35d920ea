// Take files one after another, and say what to do next.

import { graphPath, post, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, link } from "../lib/routes.js";
import { button } from "../parts/controls.js";
import { action, heading } from "../parts/panel.js";
import { watchTraining } from "../parts/progress.js";
import { dropzone } from "../upload/dropzone.js";
import { queueOf, sendToUpload } from "../upload/queue.js";

export function uploadView({ graph, signal }) {
  const queue = queueOf(graph?.name);
  const { draft, files, stored } = queue;
  if (draft) {
    function skip() {
      if (draft.element.inert) return;
      queue.next();
      go(location.hash);
    }
    const done = stored.length ? `${stored.at(-1).draft.file.name} is stored. ` : "";
    const skipping = button(files.length ? `Skip to ${files[0].name}` : "Choose another file", skip);
    return [
      heading("Check what the file holds", `${done}Accept the suggestions or change them, then upload.`, skipping),
      draft.element,
    ];
  }
  const zone = dropzone((dropped) => sendToUpload(graph?.name, dropped));
  if (!graph) return [heading("Start a graph"), zone];
  const text = "Every further table, such as genres, brands or names, gives the model more to go on.";
  const errors = h("div");
  const actions = stored.length > 0 && nextSteps(graph, signal, errors);
  return [heading("Add to the graph", text, actions), errors, stored.map((each) => each.element), zone];
}

function nextSteps(graph, signal, errors) {
  async function train() {
    const model = await send(post(graphPath(graph.name, "/models")), signal);
    watchTraining(graph, model);
    go(link(graph.name, "models", { model: model.id }));
  }
  return [
    h("a", { class: "button", href: link(graph.name, "schema") }, "See the schema"),
    graph.edge_types.length > 0 && action("Train a model", train, errors, { class: "primary" }),
  ];
}
