// The rules that can be tried on a list: a basket, filters and caps. They are the query's own parameters.

import { get, graphPath, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { button, checkboxes, chip, field, group, input, select } from "../parts/controls.js";
import { attributesOf, label, reference, waysFrom } from "../parts/nodes.js";
import { picker } from "../parts/picker.js";

export const RULES = ["history", "where", "max_per", "min_edges", "exclude_linked"];

const TESTS = { number: ["<", "<=", "=", "!=", ">=", ">"], time: [">=", "<"], text: ["=", "!="], boolean: ["=", "!="] };
const EXAMPLES = { number: "5", time: "2024-01-31", boolean: "true" };

const names = new Map();

/** `rules` has a list for each of RULES, and is changed in place. `hop` says what is being listed. */
export function rulesForm(page, hop, rules, hasNode, onChange) {
  const { graph } = page;
  const [chips, basket] = [h("div", { class: "chain" }), h("div", { class: "chain" })];
  const attributes = attributesOf(graph, hop.target_type).filter(({ kind }) => kind in TESTS);

  function set(name, values) {
    rules[name] = values;
    drawChips();
    onChange();
  }

  const without = (name, value) => rules[name].filter((each) => each !== value);
  const add = (name, value) => set(name, [...without(name, value), value]);
  const chipsOf = (name, text) => rules[name].map((value) => chip(text(value), () => set(name, without(name, value))));

  function drawChips() {
    const cap = (value) => value.replace(/^(.*):(\d+)$/s, "at most $2 for each $1");
    fill(chips, chipsOf("where", String), chipsOf("max_per", cap));
    fill(
      basket,
      chipsOf("history", (node) => names.get(`${graph.name} ${node}`) ?? node),
    );
  }

  function putInBasket(node) {
    names.set(`${graph.name} ${reference(node)}`, label(node));
    add("history", reference(node));
  }

  for (const node of rules.history.filter((each) => !names.has(`${graph.name} ${each}`))) {
    send(get(graphPath(graph.name, "/nodes/history"), { node, k: 1 }), page.signal).then(
      (reply) => names.set(`${graph.name} ${node}`, label(reply.node)) && drawChips(),
      () => {}, // The list itself says which nodes are unknown.
    );
  }

  const linkedTypes = waysFrom(graph, hop.target_type).map((way) => way.target_type);
  const groups = [
    ...new Set([...linkedTypes, ...attributes.filter(({ kind }) => kind !== "time").map(({ name }) => name)]),
  ];
  const cappable = groups.filter((name) => name !== hop.source_type);
  const others = waysFrom(graph, hop.source_type).filter(
    (way) => way.target_type === hop.target_type && way.edge_type !== hop.edge_type,
  );
  const leaveOut = checkboxes([...new Set(others.map((way) => way.edge_type))], rules.exclude_linked, (types) =>
    set("exclude_linked", types),
  );
  const least = input(rules.min_edges[0] ?? "", (text) => set("min_edges", text ? [text] : []), {
    type: "number",
    min: 0,
  });
  drawChips();
  const more = h(
    "div",
    { class: "fields" },
    attributes.length > 0 &&
      group(
        "Only where",
        testForm(attributes, (test) => add("where", test)),
      ),
    cappable.length > 0 &&
      group(
        "At most",
        capForm(cappable, (cap) => add("max_per", cap)),
      ),
    field("Fewest edges", least),
    hasNode && others.length > 0 && group("Leave out what it has", leaveOut),
  );
  const open = rules.min_edges.length + rules.exclude_linked.length > 0;
  return [
    h(
      "div",
      { class: "row" },
      picker(page, "Add to the basket", putInBasket, { type: hop.target_type, clears: true }),
      basket,
    ),
    h("details", { open }, h("summary", {}, "Filters and caps"), more),
    chips,
  ];
}

/** Enter in the box adds the rule, as its button does. */
function adder(name, box, controls, onAdd) {
  const add = () => box.value.trim() && onAdd(box.value.trim());
  box.addEventListener("keydown", (event) => event.key === "Enter" && add());
  return h("div", { class: "joined" }, controls, button("Add", add, { "aria-label": `Add the ${name}` }));
}

function testForm(attributes, onAdd) {
  const [tests, box] = [h("select", { "aria-label": "Test", class: "narrow" }), h("input", { "aria-label": "Value" })];
  function follow(name) {
    const { kind } = attributes.find((each) => each.name === name);
    fill(tests, ...TESTS[kind].map((test) => h("option", {}, test)));
    box.placeholder = EXAMPLES[kind] ?? "";
  }
  const choice = select(
    attributes.map((each) => each.name),
    null,
    follow,
    "Attribute",
  );
  follow(choice.value);
  return adder("filter", box, [choice, tests, box], (value) => onAdd(choice.value + tests.value + value));
}

function capForm(groups, onAdd) {
  const box = h("input", { type: "number", min: 1, value: 2, class: "narrow", "aria-label": "Most items" });
  const choice = select(
    groups.map((name) => [name, `for each ${name}`]),
    null,
    () => {},
    "Cap by",
  );
  return adder("cap", box, [box, choice], (count) => onAdd(`${choice.value}:${count}`));
}
