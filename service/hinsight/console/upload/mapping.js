// Which column means what: the form, and the parameters that it comes to.

import { fill, h } from "../lib/dom.js";
import { field, input, select } from "../parts/controls.js";
import { isStandard } from "./suggest.js";

const MODES = [
  ["", "Add to the edges"],
  ["replace", "Replace these edge types"],
  ["replace_sources", "Replace these sources' edges"],
];
const DUPLICATES = [
  ["", "Keep the highest weight"],
  ["sum", "Add the weights up"],
];

const ROLE_NAMES = {
  source: "From",
  source_type: "From type",
  target: "To",
  target_type: "To type",
  edge_type: "Edge type",
  weight: "Weight",
  id: "Id",
  name: "Name",
  type: "Type",
};

/** The mapping, without what the server assumes anyway and without constants that a column overrides. */
export function parametersOf(mapping) {
  const isNeeded = ([name, value]) =>
    name.endsWith("_column") ? !isStandard(name.replace(/_column$/, ""), value) : !mapping[`${name}_column`];
  return Object.fromEntries(Object.entries(mapping).filter(isNeeded));
}

export const lacksType = (mapping) =>
  Object.keys(mapping).some((name) => name.endsWith("type") && !mapping[name].trim() && !mapping[`${name}_column`]);

/** A form that edits `mapping` in place. A type follows its column until the user has named it. */
export function mappingForm(kind, mapping, guesser, onChange) {
  const { columns } = guesser;
  const boxes = {};
  const named = new Set();
  const setter = (name) => (value) => {
    mapping[name] = value;
    onChange();
  };

  function text(name, attributes) {
    const set = (value) => named.add(name) && setter(name)(value);
    return (boxes[name] = input(mapping[name] ?? "", set, attributes));
  }

  function follow() {
    const { source_column: source, target_column: target, id_column: id } = mapping;
    const guesses = id
      ? { type: guesser.typeOf(id) }
      : {
          source_type: guesser.typeOf(source),
          target_type: guesser.typeOf(target),
          edge_type: guesser.edgeType(source, target, mapping.weight_column),
          split: guesser.separator(target),
        };
    for (const [name, guess] of Object.entries(guesses)) {
      if (!named.has(name)) mapping[name] = boxes[name].value = guess;
    }
  }

  function column(role, title, choices = columns) {
    const choose = (value) => {
      mapping[`${role}_column`] = value;
      follow();
      onChange();
    };
    return field(title, select(choices, mapping[`${role}_column`], choose, `${ROLE_NAMES[role]} column`));
  }

  function type(role, title, list) {
    const box = text(role, { "aria-label": ROLE_NAMES[role], list, maxlength: 64 });
    const choices = [["", "Same for all rows"], ...columns.map((each) => [each, `From column ${each}`])];
    const choose = (value) => {
      box.hidden = Boolean(value);
      setter(`${role}_column`)(value);
    };
    box.hidden = Boolean(mapping[`${role}_column`]);
    const origin = select(choices, mapping[`${role}_column`], choose, `${ROLE_NAMES[role]} column`);
    return field(title, h("div", { class: "joined" }, box, origin));
  }

  const group = (title, ...fields) => h("fieldset", {}, h("legend", {}, title), fields);
  const known = h(
    "datalist",
    { id: "node-types" },
    guesser.knownTypes.map((value) => h("option", { value })),
  );
  if (kind === "names") {
    const node = group("Each row is about", column("id", "Column of ids"), type("type", "Node type", known.id));
    return { groups: [node, group("and calls it", column("name", "Column of names")), known], extras: [] };
  }
  // The server reads a column called "weight" unless it is given another.
  const weights = columns.some((each) => isStandard("weight", each)) ? columns : [["", "None: all are 1"], ...columns];
  const groups = [
    group("Each row links", column("source", "Column of ids"), type("source_type", "Node type", known.id)),
    group("by an edge", column("weight", "Column of weights", weights), type("edge_type", "Edge type")),
    group("to", column("target", "Column of ids"), type("target_type", "Node type", known.id)),
    known,
  ];
  const extras = [
    field(
      "Least weight that counts",
      text("min_weight", { type: "number", min: 0, step: "any" }),
      "Lower rows count as seen, not liked.",
    ),
    field("Split targets at", text("split"), "For cells such as Drama|Comedy."),
    field("Stored edges", select(MODES, mapping.mode, setter("mode"))),
    field("Repeated rows", select(DUPLICATES, mapping.duplicates, setter("duplicates"))),
  ];
  return { groups, extras };
}

/** The first rows, with each column's role above it. */
export function showPreview(element, { columns, rows }, mapping, faultyColumn) {
  const rolesOf = (column) => Object.keys(ROLE_NAMES).filter((role) => mapping[`${role}_column`] === column);
  const kinds = columns.map((column) => (column === faultyColumn ? "faulty" : rolesOf(column).length ? "used" : ""));
  const roles = (column) =>
    rolesOf(column)
      .map((role) => ROLE_NAMES[role])
      .join(", ") || "Not used";
  const head = columns.map((column, at) => h("th", { class: kinds[at] }, h("small", {}, roles(column)), column));
  const body = rows.slice(0, 4).map((row) =>
    h(
      "tr",
      {},
      row.map((cell, at) => h("td", { class: kinds[at] }, cell)),
    ),
  );
  fill(element, h("table", { class: "preview" }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}
