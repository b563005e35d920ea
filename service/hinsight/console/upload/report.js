// What the server made of a file, or why it refused it.

import { h } from "../lib/dom.js";
import { counted, whole } from "../lib/format.js";
import { button, scroller } from "../parts/controls.js";
import { relationChain, typeTag } from "../parts/nodes.js";
import { failure, warning } from "../parts/panel.js";
import { listed, titleOf, words } from "./parameters.js";

const [MOST_TYPES, MOST_CHOICES, SHOWN_ROWS] = [12, 12, 5];
const DELIMITER_NAMES = { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces" };

const notes = (...texts) => h("small", {}, texts.flat().filter(Boolean).join(" · "));

export function readingNote({ format, compression, sheet, encoding, delimiter, header, ignored_lines }) {
  return notes(
    format.toUpperCase(),
    compression,
    sheet && `sheet ${sheet}`,
    encoding,
    delimiter && `split at ${DELIMITER_NAMES[delimiter] ?? delimiter}`,
    header != null && (header ? "with a header" : "no header"),
    ignored_lines && `${counted(ignored_lines, "line")} ignored`,
  );
}

/** The first rows. Columns that are `used` stand out, and so does the `faulty` one. */
export function previewTable({ columns, rows }, used, faulty) {
  const kinds = columns.map(({ name }) => (name === faulty ? "faulty" : used.has(name) && "used"));
  const head = columns.map(({ name, kind }, at) => h("th", { class: kinds[at] }, name, h("small", {}, kind)));
  const line = (row) => h("tr", {}, ...row.map((cell, at) => h("td", { class: kinds[at] }, cell)));
  const body = h("tbody", {}, rows.slice(0, SHOWN_ROWS).map(line));
  return scroller(h("table", { class: "preview" }, h("thead", {}, h("tr", {}, head)), body));
}

/** `linkedTypes` are the node types that have edges, or are about to. `said` are notes that are in view already. */
export function report(reply, { linkedTypes, said = [] }) {
  const lines = reply.edge_types?.map(edgeLine) ?? Object.entries(reply.names).map(nameLine);
  const attributes = Object.entries(reply.attributes ?? {}).map(([name, kind]) => `${name} (${kind})`);
  const unlinked = reply.edge_types ? [] : reply.new_node_types.filter((type) => !linkedTypes.has(type));
  return [
    h("ul", { class: "findings" }, lines.slice(0, MOST_TYPES)),
    lines.length > MOST_TYPES && notes(`and ${lines.length - MOST_TYPES} more`),
    notes(
      `${counted(reply.rows, "row")} read`,
      Object.entries(reply.skipped_by).map(([reason, count]) => `${whole(count)} skipped: ${words(reason)}`),
      attributes.length && `attributes: ${attributes.join(", ")}`,
    ),
    reply.notes.filter((note) => !said.includes(note)).map((note) => h("p", { class: "muted" }, note)),
    reply.rows === 0 && warning("The file has no rows, so there is nothing to store."),
    unlinked.map((type) => warning(`No edge has a node of the type “${type}” yet. Check its spelling.`)),
  ];
}

function edgeLine(relation) {
  return h(
    "li",
    {},
    relationChain(relation),
    h("strong", {}, counted(relation.edges, "edge")),
    notes(
      relation.events && counted(relation.events, "timed event"),
      relation.dislikes && counted(relation.dislikes, "dislike"),
      relation.repeats && `${counted(relation.repeats, "repeat")} merged`,
      relation.self_loops && counted(relation.self_loops, "self-loop"),
      relation.zero_weight && `${counted(relation.zero_weight, "edge")} of weight 0`,
    ),
  );
}

const nameLine = ([type, count]) =>
  h("li", {}, typeTag(type), h("strong", {}, count ? counted(count, "name") : "attributes only"));

/** The server's message, the row at fault, and the means to mend it. */
export function refusal(error, retry, form) {
  const { row, parameter, choices, edge_types } = error.facts ?? {};
  const cells = row && h("code", { class: "row-at-fault" }, listed(row).join(" │ "));
  return failure(error, retry, cells, error.status < 500 && remedies(parameter, choices, edge_types, form));
}

/** Buttons for the values that would do, or else the parameter's own control. `form` reads and sets parameters. */
export function remedies(parameter, choices, edgeTypes, form) {
  if (!form.offers(parameter)) return null;
  if (["directed", "mutual"].includes(parameter) && edgeTypes?.length) return directions(edgeTypes, form);
  if (parameter === "skip_bad_rows") return button("Skip bad rows", () => form.choose(parameter, true));
  if (!choices?.length || choices.length > MOST_CHOICES) return form.field(parameter);
  return choices.map((choice) => button(remedyText(parameter, choice), () => form.choose(parameter, choice)));
}

function remedyText(parameter, choice) {
  if (parameter === "missing") return choice === "" ? "Skip rows with empty cells" : `Skip rows with “${choice}”`;
  const text = { true: "yes", false: "no", "": "none" }[choice] ?? DELIMITER_NAMES[choice] ?? choice;
  return `${titleOf(parameter)}: ${text}`;
}

function directions(edgeTypes, form) {
  const offer = (type, directed, mutual) =>
    h(
      "div",
      { class: "row" },
      button(directed, () => form.choose("directed", type)),
      button(mutual, () => form.choose("mutual", type)),
    );
  return h(
    "div",
    { class: "stack tight" },
    edgeTypes.length > 1 && offer("*", "All have a direction", "All go both ways"),
    edgeTypes.slice(0, MOST_TYPES).map((type) => offer(type, `“${type}” has a direction`, `“${type}” goes both ways`)),
  );
}
