// The files that wait for one graph. They outlive the view, so that leaving it loses no work and breaks off no upload.

import { get, send } from "../lib/api.js";
import { currentRoute, go, link } from "../lib/routes.js";
import { announce } from "../parts/dialogs.js";
import { Draft } from "./draft.js";

const queues = new Map();

/** Without a name, the files of a graph that is yet to be made. */
export function queueOf(graph) {
  if (!queues.has(graph)) queues.set(graph, new Queue(graph));
  return queues.get(graph);
}

export function sendToUpload(graph, files) {
  queueOf(graph).add(files);
  go(link(graph, "upload"));
}

export const forgetUploads = (graph) => queues.delete(graph);

const nameAfter = (file) =>
  file.name
    .split(".")[0]
    .replace(/[^\w-]+/g, "-")
    .replace(/^-|-$/g, "")
    .slice(0, 64) || "graph";

class Queue {
  files = [];
  draft = null;
  /** The mappings that were stored, and not yet left behind by a new drop. */
  stored = [];
  taken = [];

  constructor(graph) {
    this.name = graph;
    this.isNew = graph === undefined;
  }

  get #address() {
    return link(this.isNew ? undefined : this.name, "upload");
  }

  get #isShown() {
    const { graph, view } = currentRoute();
    return link(graph, view) === this.#address;
  }

  add(files) {
    this.stored = [];
    this.files.push(...files);
    if (!this.draft) this.next();
  }

  next() {
    this.draft?.discard();
    const file = this.files.shift();
    if (this.isNew) this.name = file && (this.name ?? nameAfter(file));
    this.draft = file ? new Draft(file, this) : null;
  }

  async listGraphs() {
    if (this.isNew) this.taken = (await send(get("v1/graphs"))).graphs.map((each) => each.name);
  }

  /** The graph exists now, so the files belong to its own view. */
  noteWrite() {
    if (!this.isNew) return;
    const wasShown = this.#isShown;
    const waiting = queues.get(this.name);
    this.files.push(...[waiting?.draft?.file, ...(waiting?.files ?? [])].filter(Boolean));
    waiting?.draft?.discard();
    queues.delete(undefined);
    queues.set(this.name, this);
    this.isNew = false;
    if (wasShown) location.replace(this.#address);
  }

  join(draft) {
    this.noteWrite();
    draft.settle();
  }

  finish(mappings) {
    const { name } = this.draft.file;
    this.stored.push(...mappings);
    this.next();
    if (this.#isShown) dispatchEvent(new Event("hashchange"));
    else announce(`${name} is stored in ${this.name}.`, this.#address);
  }

  fail(error) {
    if (!this.#isShown) announce(`${this.draft.file.name} was refused. ${error.message}`, this.#address, true);
  }
}

addEventListener("beforeunload", (event) => {
  if ([...queues.values()].some((queue) => queue.draft?.element.inert)) event.preventDefault();
});
