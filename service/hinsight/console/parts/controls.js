// Form controls and tables.

import { fill, h } from "../lib/dom.js";

const choiceOf = (choice) => (Array.isArray(choice) ? choice : [choice, choice]);

/** Each choice is a value, or a value and its label. */
export function select(choices, chosen, onChange, label) {
  const options = choices
    .map(choiceOf)
    .map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { "aria-label": label, onchange: (event) => onChange(event.target.value) }, options);
}

/** A row of buttons of which one is pressed. */
export function switcher(choices, chosen, onChange, label) {
  const buttons = choices.map(choiceOf).map(([value, text]) => {
    function onclick(event) {
      for (const each of buttons) each.ariaPressed = String(each === event.currentTarget);
      onChange(value);
    }
    return h("button", { type: "button", "aria-pressed": String(value === chosen), onclick }, text);
  });
  return h("div", { class: "switcher", role: "group", "aria-label": label }, buttons);
}

export const input = (value, onChange, attributes = {}) =>
  h("input", { value, spellcheck: "false", ...attributes, oninput: (event) => onChange(event.target.value) });

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", ...attributes, onclick }, label);

export const field = (label, control, hint) =>
  h("label", { class: "field" }, h("span", {}, label), control, hint && h("small", {}, hint));

/** As `field`, for several controls. */
export const group = (label, controls, hint) =>
  h("fieldset", { class: "field" }, h("legend", {}, label), controls, hint && h("small", {}, hint));

export function checkbox(label, checked, onChange) {
  const box = h("input", { type: "checkbox", checked, onchange: () => onChange(box.checked) });
  return h("label", { class: "check" }, box, label);
}

/** A box for each choice. `onChange` gets those that are ticked, in the choices' order. */
export function checkboxes(choices, chosen, onChange) {
  const ticked = new Set(chosen);
  const toggle = (choice) => (isOn) => {
    ticked[isOn ? "add" : "delete"](choice);
    onChange(choices.filter((each) => ticked.has(each)));
  };
  return h(
    "div",
    { class: "row" },
    choices.map((choice) => checkbox(choice, ticked.has(choice), toggle(choice))),
  );
}

export const chip = (text, onRemove) =>
  h("span", { class: "chip" }, text, button("×", onRemove, { "aria-label": `Remove ${text}` }));

/** A list of texts: each is typed and added with Enter, or by leaving the box. */
export function textList(first, onChange, attributes) {
  let values = first;
  const chips = h("div", { class: "chain" });
  const onkeydown = (event) => event.key === "Enter" && add();
  const box = h("input", { spellcheck: "false", ...attributes, onchange: add, onkeydown });

  function add() {
    const text = box.value;
    box.value = "";
    if (text && !values.includes(text)) change([...values, text]);
  }

  function drop(value) {
    change(values.filter((each) => each !== value));
    box.focus();
  }

  function change(changed) {
    values = changed;
    draw();
    onChange(values);
  }

  const draw = () => fill(chips, ...values.map((value) => chip(value || "(empty)", () => drop(value))));
  draw();
  return h("div", { class: "stack tight" }, box, chips);
}

/** A heading that starts with "#" marks a column of numbers. */
export function table(headings, rows) {
  const kind = (at) => ({ class: headings[at].startsWith("#") && "number" });
  const head = headings.map((text, at) => h("th", kind(at), text.replace(/^#/, "")));
  const body = rows.map((cells) => h("tr", {}, ...cells.map((cell, at) => h("td", kind(at), cell))));
  return scroller(h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

export const scroller = (content) => h("div", { class: "scroller" }, content);

/** Draw `element` anew, and give the focus back to the control of the same name. */
export function refill(element, ...content) {
  const { ariaLabel: name, selectionStart } = element.contains(document.activeElement) ? document.activeElement : {};
  fill(element, content);
  const again = name && [...element.querySelectorAll("[aria-label]")].find((each) => each.ariaLabel === name);
  again?.focus();
  if (again && selectionStart != null) again.setSelectionRange(selectionStart, selectionStart);
}
