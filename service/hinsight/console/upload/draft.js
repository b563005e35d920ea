// One file on its way in: how the server reads it, and the mappings under which it is to be stored.

import { graphPath, post, send, turns } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { button, field, input, refill } from "../parts/controls.js";
import { ask } from "../parts/dialogs.js";
import { action, card, loading, warning } from "../parts/panel.js";
import { asQuery, Mapping } from "./mapping.js";
import { describeParameters, parameterField } from "./parameters.js";
import { previewTable, readingNote, refusal } from "./report.js";

const PAUSE_MS = 300;
const [MOST_PREVIEWED_BYTES, START_BYTES] = [32e6, 4e6];

export class Draft {
  /** The user's choices of how the file is read, which all its mappings share. */
  reading = {};
  /** What the preview chose, and an upload would not choose alike. */
  found = {};
  columns = [];
  #preview = null;
  #mappings = new Map();
  #life = new AbortController();
  #isReading = true;
  #top = h("div", { class: "stack tight" });
  #rows = h("div", { class: "stack tight" });
  #fields = h("div", { class: "fields" });
  #cards = h("div", { class: "stack" });
  #nameNote = h("div", { class: "row" });

  /** `queue` knows the graph, and is told of the outcome. */
  constructor(file, queue) {
    Object.assign(this, { file, queue, signal: this.#life.signal, nextTurn: turns(this.#life.signal) });
    this.store = action("Upload", () => this.#store(), h("div"), { class: "primary large", disabled: true });
    const options = h("details", {}, h("summary", {}, "How the file is read"), this.#fields);
    const byHand = Object.entries({ edges: "Add edges", nodes: "Add names or attributes" }).map(([route, text]) =>
      button(text, () => this.#addByHand(route), { class: "quiet" }),
    );
    this.element = h(
      "div",
      { class: "stack" },
      card(
        { label: "The file" },
        h("div", { class: "stack tight" }, this.#title(), this.#nameNote, this.#top, this.#rows, options),
      ),
      this.#cards,
      h("div", { class: "heading confirm" }, h("div", { class: "row" }, byHand), this.store),
    );
    addEventListener("keychange", () => this.element.inert || this.#read(0), { signal: this.signal });
    fill(this.#top, loading("Reading the file…"));
    this.#read(0);
  }

  get name() {
    return this.queue.name;
  }

  get nameFault() {
    if (!/^[\w.-]+$/.test(this.name)) return "Name the graph with letters, digits, dots, hyphens and underscores.";
    return this.queue.isNew && this.queue.taken.includes(this.name) && "A graph has this name. Choose another.";
  }

  get linkedTypes() {
    return new Set([...this.#mappings.values()].flatMap((mapping) => mapping.linkedTypes));
  }

  get #pending() {
    const pending = [...this.#mappings.values()].filter((each) => each.isTicked && each.state !== "stored");
    return pending.toSorted((one, other) => one.route.localeCompare(other.route));
  }

  discard() {
    this.#life.abort();
  }

  offers(name) {
    // What means nothing differs from column to column, so each mapping has its own.
    return name !== "missing" && this.described?.preview.has(name);
  }

  field(name, more = {}) {
    const onChange = (value) => {
      this.reading[name] = value;
      this.#read();
    };
    const [schema, choices] = [this.described.preview.get(name), name === "sheet" && this.#preview?.sheets];
    const suggested = this.#preview?.uploads.find(({ parameters }) => name in parameters)?.parameters[name];
    return parameterField({
      name,
      schema,
      value: this.reading[name] ?? suggested,
      columns: [],
      choices,
      onChange,
      ...more,
    });
  }

  choose(name, value) {
    this.reading[name] = value;
    this.#read(0);
  }

  checkAll(pause = 0) {
    const join = this.queue.taken.includes(this.name) && button("Add to that graph", () => this.queue.join(this));
    fill(this.#nameNote, this.nameFault && [warning(this.nameFault), join]);
    for (const mapping of this.#mappings.values()) mapping.check(pause);
  }

  /** Bring the Upload button and the marks on the columns in line with the mappings. */
  update() {
    const pending = this.#pending;
    this.store.disabled = this.#isReading || !pending.length || pending.some((each) => each.state !== "ready");
    if (!this.#preview) return;
    const isColumn = ([name]) => name.endsWith("_column") || ["attributes", "text"].includes(name);
    const used = pending.flatMap((each) => [
      ...Object.entries(each.parameters)
        .filter(isColumn)
        .flatMap(([, value]) => value),
      ...Object.values(each.reply?.read_as.columns ?? {}),
    ]);
    const faulty = pending.find((each) => each.faultyColumn)?.faultyColumn;
    fill(this.#rows, previewTable(this.#preview, new Set(used), faulty), readingNote(this.#preview.read_as));
  }

  /** From now on the file goes to a graph that exists, whose types the suggestions should use. */
  settle() {
    this.nameField?.remove();
    this.#read(0);
  }

  #title() {
    const rename = (name) => {
      this.queue.name = name.trim();
      this.checkAll(PAUSE_MS);
    };
    this.nameField = this.queue.isNew
      ? field("Name of the new graph", input(this.name, rename, { maxlength: 64 }))
      : null;
    const words = h("div", {}, h("h2", {}, this.file.name), h("small", {}, bytes(this.file.size)));
    return h("div", { class: "heading" }, words, this.nameField);
  }

  async #read(pause = PAUSE_MS) {
    const turn = this.nextTurn();
    this.#isReading = true;
    this.update();
    try {
      await new Promise((resolve) => setTimeout(resolve, pause));
      this.described ??= await describeParameters();
      await this.queue.listGraphs();
      this.#preview = await send(await this.#previewCall(), turn);
      this.#isReading = false;
      this.#showPreview();
    } catch (error) {
      if (turn.aborted) return;
      this.#cards.hidden = true;
      fill(this.#rows);
      this.#preview = null;
      refill(
        this.#top,
        refusal(error, () => this.#read(0), this),
      );
    }
    const names = [...(this.described?.preview.keys() ?? [])].filter((name) => name !== "sheet" && this.offers(name));
    refill(
      this.#fields,
      names.map((name) => this.field(name)),
    );
  }

  async #previewCall() {
    // Parquet and workbooks keep their index at the end, so their start alone is of no use.
    const partial = this.file.size > MOST_PREVIEWED_BYTES && !/^(PAR1|PK)/.test(await this.file.slice(0, 4).text());
    const params = { ...asQuery(this.reading), filename: this.file.name, partial: partial || null };
    const graph = this.nameFault ? crypto.getRandomValues(new Uint32Array(2)).join("-") : this.name;
    return post(graphPath(graph, "/preview"), { params, file: partial ? this.file.slice(0, START_BYTES) : this.file });
  }

  #showPreview() {
    const { columns, sheets, uploads, rows, read_as } = this.#preview;
    this.columns = columns.map((column) => column.name);
    this.found = { sheet: sheets.length > 1 ? read_as.sheet : null, header: read_as.header === false ? false : null };
    const sheet = sheets.length > 1 && this.field("sheet", { value: read_as.sheet });
    const advice = rows.length
      ? "No use for these columns suggests itself. Check how the file is read, or add edges below."
      : "The file has no rows, so there is nothing to store.";
    refill(this.#top, sheet && h("div", { class: "fields" }, sheet), !uploads.length && warning(advice));
    // A mapping that the user has changed outlives a new reading, whatever is suggested then.
    const before = this.#mappings;
    this.#mappings = new Map();
    for (const [route, suggestions] of Map.groupBy(uploads, (upload) => upload.route)) {
      suggestions.forEach((suggestion, at) => {
        const mapping = before.get(`${route} ${at}`) ?? new Mapping(this, route);
        this.#mappings.set(`${route} ${at}`, Object.assign(mapping, { suggestion }));
      });
    }
    for (const [key, mapping] of before) if (mapping.isTouched) this.#mappings.set(key, mapping);
    this.#showMappings();
  }

  #addByHand(route) {
    if (!this.#preview) return;
    this.#mappings.set(Symbol(route), new Mapping(this, route, true));
    this.#showMappings();
    this.#cards.lastChild.querySelector("select").focus();
  }

  #showMappings() {
    const mappings = [...this.#mappings.values()];
    this.#cards.hidden = false;
    refill(
      this.#cards,
      mappings.map((mapping) => mapping.element),
    );
    for (const mapping of mappings) mapping.draw();
    this.checkAll();
    this.update();
  }

  async #store() {
    const pending = this.#pending;
    const isReplacing = !this.queue.isNew && pending.some((each) => each.parameters.mode?.startsWith("replace"));
    const caution = h("p", {}, "Stored edges of the same types are removed first. This cannot be undone.");
    if (isReplacing && !(await ask("Replace edges?", caution, "Replace", "danger"))) return;
    this.element.inert = true;
    try {
      for (const mapping of pending) {
        // Someone may have made a graph of this name since it was checked.
        await mapping.store(this.queue.isNew ? { if_revision: 0 } : {});
        this.nameField?.remove();
        this.queue.noteWrite();
      }
      this.queue.finish([...this.#mappings.values()].filter((each) => each.state === "stored"));
    } catch (error) {
      this.queue.fail(error);
      if (error.status === 409 && this.queue.isNew) this.#read(0);
    }
    this.element.inert = false;
  }
}
