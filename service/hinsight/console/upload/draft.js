// One file on its way in: its mapping is checked with a dry run after each change, until the user stores it.

import { graphPath, post, send, turns } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { action, ask, checkbox, field, input, select } from "../parts/controls.js";
import { curlLine } from "../parts/curl.js";
import { card, failure, loading } from "../parts/panel.js";
import { lacksType, mappingForm, parametersOf, showPreview } from "./mapping.js";
import { peek } from "./peek.js";
import { remedies, report } from "./report.js";
import { Guesser } from "./suggest.js";

const PAUSE_MS = 250;
const KINDS = [
  ["edges", "Edges between nodes"],
  ["names", "Names of nodes"],
];
const DELIMITERS = [
  ["", "Detect"],
  [",", "Comma"],
  [";", "Semicolon"],
  ["\t", "Tab"],
  ["|", "Pipe"],
  [" ", "Space"],
  "::",
];
const SPELLED = { comma: ",", semicolon: ";", tab: "\t", pipe: "|", space: " " };

export class Draft {
  #reading = {};
  #missing = new Set();
  #directions = new Map();
  #form = h("div", { class: "stack" });
  #preview = h("div", { class: "scroller" });
  #verdict = h("div", { class: "stack tight verdict", "aria-live": "polite" });
  #options = h("details");

  /** `graph` is null for a new graph, whose `name` the user may change to any that is not `taken`. */
  constructor({ file, kind, graph, name, taken, signal, onStored }) {
    Object.assign(this, { file, kind, graph, name, taken, signal, onStored, nextTurn: turns(signal) });
    this.store = action("Upload", () => this.#store(), h("div"), { class: "primary", disabled: true });
    this.element = h(
      "div",
      { class: "stack" },
      card({}, this.#form),
      card({ title: "How it reads" }, h("div", { class: "split" }, this.#verdict, this.store)),
    );
    this.#inspect();
  }

  async #inspect() {
    const turn = this.nextTurn();
    this.store.disabled = true;
    fill(this.#verdict, loading("Reading the file…"));
    try {
      const table = await peek(this.file, this.#reading, this.name, turn);
      if (turn.aborted) return;
      this.table = table;
      this.guesser = new Guesser(this.file, table, this.graph?.node_types.map((each) => each.type) ?? []);
      this.#showForm(this.kind ?? this.guesser.kind());
    } catch (error) {
      if (turn.aborted) return;
      this.table = null;
      fill(this.#form, this.#title(), h("div", { class: "fields" }, this.#readingFields()));
      this.#refuse(error);
    }
  }

  #showForm(kind) {
    const focused = document.activeElement.ariaLabel;
    this.kind = kind;
    this.mapping = this.guesser[kind]();
    const { groups, extras } = mappingForm(kind, this.mapping, this.guesser, () => this.#check());
    const rename = (name) => {
      this.name = name.trim();
      this.#check();
    };
    const skipped = input([...this.#missing].filter(Boolean).join(", "), (text) => {
      const values = text.split(",").map((each) => each.trim());
      this.#missing = new Set([...values.filter(Boolean), ...(this.#missing.has("") ? [""] : [])]);
      this.#check();
    });
    const missing = field("Values that mean nothing", skipped, "Such as NA. Separate several by commas.");
    fill(
      this.#options,
      h("summary", {}, "More options"),
      h("div", { class: "fields" }, extras, missing, this.#readingFields()),
    );
    const purpose = field(
      "The file holds",
      select(KINDS, kind, (other) => this.#showForm(other), "The file holds"),
    );
    const name = !this.graph && field("Name of the new graph", input(this.name, rename, { maxlength: 64 }));
    fill(this.#form, this.#title(purpose, name), this.#preview, h("div", { class: "mapping" }, groups), this.#options);
    if (focused) [...this.#form.querySelectorAll("select")].find((each) => each.ariaLabel === focused)?.focus();
    this.#check(0);
  }

  #title(...fields) {
    const words = h("div", {}, h("h2", {}, this.file.name), h("small", {}, bytes(this.file.size)));
    return h("div", { class: "heading" }, words, h("div", { class: "row" }, fields));
  }

  #readingFields() {
    const setter = (name) => (value) => this.#apply(name, value);
    const { delimiter, encoding = "" } = this.#reading;
    const onchange = (event) => this.#apply("encoding", event.target.value.trim());
    return [
      field("Delimiter", select(DELIMITERS, delimiter, setter("delimiter"), "Delimiter")),
      field("Encoding", h("input", { value: encoding, placeholder: "Detect", onchange })),
      checkbox("The first row names the columns", this.table?.header ?? true, setter("header")),
    ];
  }

  #apply(name, value) {
    if (name === "missing") this.#missing.add(value);
    else if (name === "directed" || name === "mutual") this.#directions.set(value, name);
    else if (name === "header") this.#reading.header = String(value) === "true";
    else this.#reading[name] = name === "delimiter" ? (SPELLED[value] ?? value) : value;
    if (!this.table || ["header", "delimiter", "encoding"].includes(name)) this.#inspect();
    else this.#check(0);
  }

  #call(file, more = {}) {
    const { edge_type, edge_type_column } = this.mapping;
    const declared = (way) =>
      [...this.#directions.keys()].filter(
        (type) => this.#directions.get(type) === way && (edge_type_column || type === edge_type?.trim()),
      );
    const params = {
      ...parametersOf(this.mapping),
      ...(this.table.header ? {} : { header: false }),
      ...this.#reading,
      missing: [...this.#missing],
      directed: declared("directed"),
      mutual: declared("mutual"),
      ...more,
    };
    return post(graphPath(this.name, this.kind === "edges" ? "/edges" : "/nodes"), { params, file });
  }

  async #check(pause = PAUSE_MS) {
    const turn = this.nextTurn();
    if (!this.table) return;
    showPreview(this.#preview, this.table, this.mapping);
    fill(this.element.lastChild.querySelector("footer"), curlLine(this.#call(this.file)));
    this.store.disabled = true;
    this.#verdict.ariaBusy = "true";
    const isPartial = this.table.checked !== this.file;
    try {
      if (!this.name) throw new Error("Give the new graph a name.");
      if (lacksType(this.mapping)) throw new Error("Name each type, as in: a user, rated, a movie.");
      if (this.taken.includes(this.name))
        throw new Error("A graph has this name. Choose another, or open that graph to add to it.");
      await new Promise((resolve) => setTimeout(resolve, pause));
      const reply = await send(this.#call(this.table.checked, { dry_run: true }), turn);
      const part = isPartial && h("small", {}, "This is the start of the file. The rest is checked as it uploads.");
      fill(
        this.#verdict,
        report(reply, (name, value) => this.#apply(name, value)),
        part,
      );
      this.#verdict.ariaBusy = "false";
      this.store.disabled = false;
    } catch (error) {
      if (turn.aborted) return;
      this.#refuse(error);
      // The cut itself may be the fault, as within a quoted cell. An upload is all or nothing, so trying is safe.
      this.store.disabled = !(isPartial && error.status === 422);
    }
  }

  #refuse(error) {
    const retry = error.status !== undefined && (() => (this.table ? this.#check(0) : this.#inspect()));
    fill(
      this.#verdict,
      failure(
        error,
        retry,
        remedies(error, (name, value) => this.#apply(name, value)),
      ),
    );
    this.#verdict.ariaBusy = "false";
    if (this.table) showPreview(this.#preview, this.table, this.mapping, error.facts?.column);
  }

  async #store() {
    const warning = h("p", {}, "Stored edges of the same types are removed first. This cannot be undone.");
    if (this.graph && this.mapping.mode && !(await ask("Replace edges?", warning, "Replace", "danger"))) return;
    const call = this.#call(this.file);
    const bar = h("progress", { value: 0, "aria-label": "Upload" });
    const showShare = (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value"));
    fill(this.#verdict, h("p", {}, "Uploading and checking every row…"), bar);
    this.#form.inert = true;
    // No signal: leaving the view does not break off an upload.
    const reply = await send(call, undefined, showShare).catch((error) => {
      // The fault may lie past the start of the file, and a remedy for it can only be checked there.
      if (error.status === 422) this.table.checked = this.file;
      this.#refuse(error);
    });
    this.#form.inert = false;
    if (reply && !this.signal.aborted)
      this.onStored({ graph: this.name, file: this.file, kind: this.kind, call, reply });
  }
}
