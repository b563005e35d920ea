// Where files are dropped or chosen. They wait here for the upload view.

import { h } from "../lib/dom.js";
import { go, link } from "../lib/routes.js";

let waiting = { graph: undefined, files: [] };

export function sendToUpload(graph, files) {
  waiting = { graph, files };
  go(link(graph, "upload"));
}

export const takeFiles = (graph) => (waiting.graph === graph ? waiting.files.splice(0) : []);

export function dropzone(graph) {
  const take = (files) => files.length && sendToUpload(graph, [...files]);
  const box = h("input", { type: "file", multiple: true, class: "unseen", onchange: () => take(box.files) });
  const zone = h(
    "label",
    {
      class: "dropzone",
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => take(event.dataTransfer.files),
    },
    box,
    h("strong", {}, "Drop a file here, or ", h("u", {}, "choose one")),
    h("span", {}, "Ratings, purchases, follows, tags or names: any table, with its own column names."),
    h("small", {}, "CSV, TSV, JSON, Parquet or Excel, gzipped or not. Nothing is stored until you confirm."),
  );
  return zone;
}
