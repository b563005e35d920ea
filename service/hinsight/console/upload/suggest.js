// A first guess at what a table's columns mean, for the user to correct.

import { isNumber } from "./peek.js";

const ID = /(^|_)(id|ids|key|uuid|sku|isbn|asin)$|^(user|item|product|movie|customer)id$/;
const END = /^(source|target|from|to|src|dst|dest|user|customer|item|product)$/;
const WEIGHT = /(^|_)(rating|score|weight|count|plays|quantity|qty|amount|stars|clicks)$/;
const TIME = /(^|_)(timestamp|time|date|year|at|ts)$/;
const NAME = /(^|_)(name|title|label)$/;
const VERBS = [
  [/rating|stars|review/, "rated"],
  [/purchase|order|sale|transaction/, "bought"],
  [/tag/, "tagged"],
  [/play|listen/, "played"],
  [/click/, "clicked"],
  [/view/, "viewed"],
];
const STANDARD = {
  source: ["source", "source_node"],
  target: ["target", "dest_node"],
  source_type: ["source_type", "source_class"],
  target_type: ["target_type", "dest_class"],
  edge_type: ["edge_type", "edge_class"],
};

const snake = (text) =>
  text
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1_$2")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, "_")
    .replace(/^_|_$/g, "");

const singular = (word) =>
  word.replace(/ies$/, (end) => (/movies$/.test(word) ? "ie" : "y")).replace(/(?<![su])s$/, "");
const stem = (file) => snake(file.name.split(".")[0]);

/** Whether the server takes this column for the role without being told. */
export const isStandard = (role, column) => (STANDARD[role] ?? [role]).includes(snake(column));

export function graphName(file, taken) {
  const base =
    stem(file)
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, "")
      .slice(0, 56) || "graph";
  let name = base;
  for (let number = 2; taken.includes(name); number++) name = `${base}-${number}`;
  return name;
}

export class Guesser {
  constructor(file, { columns, rows }, knownTypes) {
    Object.assign(this, { file, columns, rows, knownTypes });
  }

  kind() {
    const hasName = this.#matching(NAME).length > 0 && !this.#standard("source");
    const [id, ...otherIds] = this.#matching(ID);
    const isKeyed = id && (this.#standard("type") || this.#isUnique(id));
    return hasName && isKeyed && (!otherIds.length || this.rows.length) ? "names" : "edges";
  }

  edges() {
    const unfit = [...this.#matching(WEIGHT), ...this.#matching(TIME)];
    let ids = this.columns.filter((column) => ID.test(snake(column)) || END.test(snake(column)));
    // An order's own id is not an end of its edge.
    if (ids.length > 2 && (this.#isUnique(ids[0]) || /^(order_|transaction_)?id$/.test(snake(ids[0]))))
      ids = ids.slice(1);
    const rest = this.columns.filter((column) => !unfit.includes(column));
    const ranked = [
      ...new Set([...ids, ...rest.filter((column) => !NAME.test(snake(column))), ...rest, ...this.columns]),
    ];
    const source = this.#standard("source") ?? ranked[0];
    const target = this.#standard("target") ?? ranked.find((column) => column !== source) ?? source;
    const weight = this.#matching(WEIGHT).find((column) =>
      this.#cells(column).every((cell) => !cell || isNumber(cell)),
    );
    return {
      source_column: source,
      target_column: target,
      weight_column: this.#standard("weight") ?? weight ?? "",
      source_type: this.typeOf(source),
      target_type: this.typeOf(target),
      edge_type: this.edgeType(source, target, weight),
      source_type_column: this.#standard("source_type") ?? "",
      target_type_column: this.#standard("target_type") ?? "",
      edge_type_column: this.#standard("edge_type") ?? "",
      split: this.separator(target),
    };
  }

  names() {
    const id = this.#standard("id") ?? this.#matching(ID)[0] ?? this.columns[0];
    return {
      id_column: id,
      name_column: this.#standard("name") ?? this.#matching(NAME)[0] ?? this.columns.find((each) => each !== id) ?? id,
      type: this.typeOf(id),
      type_column: this.#standard("type") ?? "",
    };
  }

  typeOf(column) {
    // To guess one type for two nameless columns would make user 1 and movie 1 the same node.
    if (isNumber(column)) return "";
    if (/^(source|target|from|to|src|dst|dest)(_id)?$/.test(snake(column))) return "node";
    const word = snake(column).replace(/_?ids?$|_(key|uuid)$/, (end, key, at, all) => (ID.test(all) ? "" : end));
    const type = singular(word || stem(this.file)) || "node";
    return this.knownTypes.find((known) => singular(snake(known)) === type) ?? type;
  }

  edgeType(source, target, weight) {
    const [from, to, subject] = [this.typeOf(source), this.typeOf(target), stem(this.file)];
    if (singular(subject) === from && to && from !== to) return `has_${to}`;
    const verb = VERBS.find(([clue]) => clue.test(subject) || clue.test(snake(weight ?? "")));
    return verb?.[1] ?? (subject.slice(0, 64) || "linked");
  }

  separator(column) {
    const cells = this.#cells(column);
    return ["|", ";"].find((mark) => cells.filter((cell) => cell.includes(mark)).length > cells.length / 5) ?? "";
  }

  #matching(pattern) {
    return this.columns.filter((column) => pattern.test(snake(column)));
  }

  #standard(role) {
    return this.columns.find((column) => isStandard(role, column));
  }

  #cells(column) {
    const at = this.columns.indexOf(column);
    return this.rows.map((row) => row[at]);
  }

  #isUnique(column) {
    return new Set(this.#cells(column)).size === this.rows.length;
  }
}
