// Where files are dropped or chosen.

import { h } from "../lib/dom.js";

export function dropzone(onFiles) {
  const take = (files) => files.length && onFiles([...files]);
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
    h("span", {}, "Order lines, ratings, follows or a catalogue: any table, with its own column names."),
    h("small", {}, "CSV, TSV, JSON, Parquet or Excel, gzipped or not. Nothing is stored until you confirm."),
  );
  return zone;
}
