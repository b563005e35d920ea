// A control for each parameter of an upload, made from the service's own description of it.

import { get, send } from "../lib/api.js";
import { checkboxes, field, group, input, select, textList } from "../parts/controls.js";

const NOT_OFFERED = ["dry_run", "if_revision", "filename", "partial"];
const COLUMN_LISTS = ["attributes", "text"];
const NONE = "\0none";
const TITLES = {
  source_column: "From column",
  source_type: "From type",
  source_type_column: "Column of from types",
  target_column: "To column",
  target_type: "To type",
  target_type_column: "Column of to types",
  edge_type_column: "Column of edge types",
  type: "Node type",
  type_column: "Column of node types",
  text: "Words to learn from",
  missing: "Values that mean nothing",
  split: "Split targets at",
  mode: "Stored edges",
  duplicates: "Repeated rows",
  negative: "Edge types that are dislikes",
  directed: "Edge types with a direction",
  mutual: "Edge types that go both ways",
  header: "A row names the columns",
  decimal: "Decimal mark",
};

export const words = (name) => name.replaceAll("_", " ");
export const titleOf = (name) => TITLES[name] ?? words(name).replace(/^./, (first) => first.toUpperCase());
export const listed = (value) => (value == null ? [] : [value].flat());

let described = null;

/** Resolves to the parameters of `preview`, `edges` and `nodes`, each a map from a name to its JSON schema. */
export async function describeParameters() {
  described ??= await send(get("openapi.json"));
  const resolve = (schema) => {
    const one = schema.anyOf?.find((each) => each.type !== "null") ?? schema;
    return one.$ref ? described.components.schemas[one.$ref.split("/").at(-1)] : one;
  };
  const of = (route) =>
    described.paths[`/v1/graphs/{graph}/${route}`].post.parameters
      .filter((each) => each.in === "query" && !NOT_OFFERED.includes(each.name))
      .map(({ name, description, schema }) => [name, { ...resolve(schema), description }]);
  return Object.fromEntries(["preview", "edges", "nodes"].map((route) => [route, new Map(of(route))]));
}

/** `onChange` gets undefined for the server's default. `choices` narrows a free text to a list. */
export function parameterField(parameter) {
  const element = fieldFor(parameter);
  element.dataset.parameter = parameter.name;
  return element;
}

function fieldFor({ name, schema, value, columns, choices, title = titleOf(name), onChange }) {
  const hint = schema.description?.replaceAll("`", "");
  if (schema.type === "array") {
    const values = listed(value);
    // `price=UnitPrice` keeps a column under another name.
    const renamed = (column) => values.find((each) => each.endsWith(`=${column}`)) ?? column;
    const control = COLUMN_LISTS.includes(name)
      ? checkboxes([...new Set([...columns.map(renamed), ...values])], values, onChange)
      : textList(values, onChange, { "aria-label": title, placeholder: "Type one, then Enter" });
    return group(title, control, hint);
  }
  const offered = offeredValues(name, schema, columns, choices);
  if (!offered) {
    const type = ["number", "integer"].includes(schema.type) ? "number" : "text";
    const attributes = { type, step: "any", "aria-label": title };
    const box = input(value ?? "", (text) => onChange(text || undefined), attributes);
    return field(title, box, hint);
  }
  const shown = value === "" ? NONE : String(value ?? "");
  const all = [["", "Default"], ...offered];
  if (!all.some(([each]) => each === shown)) all.push([shown, shown]);
  const choose = (chosen) => onChange(chosen === NONE ? "" : chosen || undefined);
  return field(title, select(all, shown, choose, title), hint);
}

function offeredValues(name, schema, columns, choices) {
  if (schema.type === "boolean") return Object.entries({ true: "Yes", false: "No" });
  if (name.endsWith("_column") && columns.length) {
    return [
      ...(["time_column", "name_column"].includes(name) ? [[NONE, "None"]] : []),
      ...columns.map((column) => [column, column]),
    ];
  }
  if (choices?.length) return choices.map((each) => [each, each]);
  return (schema.enum ?? (schema.const && [schema.const]))?.map((each) => [each, words(each)]);
}
