// What the server made of a file, or why it refused it.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { relationChain, typeTag } from "../parts/nodes.js";

const MOST_TYPES = 12;
const DELIMITER_NAMES = { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces" };
const ADVICE = /\b(decimal|delimiter|directed|header|missing|mutual|quoted)=(\w*)/g;
const WORDING = {
  missing: () => "Skip rows with empty cells",
  directed: (value) => `“${value}” has a direction`,
  mutual: (value) => `“${value}” goes both ways`,
};

const notes = (...texts) => h("small", {}, texts.filter(Boolean).join(" · "));

/** `onDirection` is given while the direction of a new edge type can still be chosen. */
export function report(reply, onDirection) {
  const { format, compression, encoding, delimiter, header, ignored_lines } = reply.read_as;
  const lines =
    reply.edge_types?.map((each) => edgeLine(each, onDirection)) ?? Object.entries(reply.names).map(nameLine);
  return [
    h("ul", { class: "findings" }, lines.slice(0, MOST_TYPES)),
    lines.length > MOST_TYPES && notes(`and ${lines.length - MOST_TYPES} more`),
    notes(
      `${counted(reply.rows, "row")} of ${format.toUpperCase()}`,
      compression,
      encoding,
      delimiter && `split at ${DELIMITER_NAMES[delimiter] ?? delimiter}`,
      header != null && (header ? "with a header" : "no header"),
      reply.skipped && `${counted(reply.skipped, "missing value")} skipped`,
      ignored_lines && `${counted(ignored_lines, "line")} ignored`,
    ),
  ];
}

function edgeLine(relation, onDirection) {
  const other = relation.directed ? "mutual" : "directed";
  const canTurn = onDirection && relation.new && relation.source_type === relation.target_type;
  const onclick = () => onDirection(other, relation.edge_type);
  return h(
    "li",
    {},
    relationChain(relation),
    h("strong", {}, counted(relation.edges, "edge")),
    notes(
      canTurn && "an id is the same node at either end",
      relation.repeats && `${counted(relation.repeats, "repeat")} merged`,
      relation.self_loops && counted(relation.self_loops, "self-loop"),
      relation.zero_weight && `${counted(relation.zero_weight, "edge")} of weight 0`,
    ),
    canTurn && h("button", { type: "button", class: "why", onclick }, `Make it ${other}`),
  );
}

const nameLine = ([type, count]) => h("li", {}, typeTag(type), h("strong", {}, counted(count, "name")));

/** A button for each parameter that the server's message suggests. */
export function remedies(error, apply) {
  if (error.status !== 422) return [];
  return [...error.message.matchAll(ADVICE)].map(([, name, word]) => {
    const value = name === "directed" || name === "mutual" ? error.facts.edge_type : word;
    const text = WORDING[name]?.(value) ?? `Read with ${name}=${value}`;
    return h("button", { type: "button", onclick: () => apply(name, value) }, text);
  });
}
