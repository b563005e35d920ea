// Form controls, tables and dialogs.

import { fill, h } from "../lib/dom.js";
import { failure } from "./panel.js";

/** Each choice is a value, or a value and its label. */
export function select(choices, chosen, onChange, label) {
  const options = choices.map((choice) => {
    const [value, text] = Array.isArray(choice) ? choice : [choice, choice];
    return h("option", { value, selected: value === chosen }, text);
  });
  return h("select", { "aria-label": label, onchange: (event) => onChange(event.target.value) }, options);
}

export const input = (value, onChange, attributes = {}) =>
  h("input", { value, spellcheck: "false", ...attributes, oninput: (event) => onChange(event.target.value) });

export const field = (label, control, hint) =>
  h("label", { class: "field" }, h("span", {}, label), control, hint && h("small", {}, hint));

export function checkbox(label, checked, onChange) {
  const box = h("input", { type: "checkbox", checked, onchange: () => onChange(box.checked) });
  return h("label", { class: "check" }, box, label);
}

/** A button that runs `work` once at a time, and shows its failure in `errors`. */
export function action(label, work, errors, attributes = {}) {
  const button = h("button", { type: "button", ...attributes, onclick: run }, label);
  async function run() {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    fill(errors);
    await work().catch((error) => error.name === "AbortError" || fill(errors, failure(error)));
    button.ariaDisabled = null;
  }
  return button;
}

/** A heading that starts with "#" marks a column of numbers. */
export function table(headings, rows) {
  const kind = (at) => ({ class: headings[at].startsWith("#") && "number" });
  const head = h(
    "tr",
    {},
    headings.map((text, at) => h("th", kind(at), text.replace(/^#/, ""))),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, at) => h("td", kind(at), cell)),
    ),
  );
  return h("div", { class: "scroller" }, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

/** Resolves to whether the user agreed. */
export function ask(title, content, agree, kind = "primary") {
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const buttons = h("div", { class: "row end" }, cancel, h("button", { class: kind, value: "yes" }, agree));
  const form = h("form", { method: "dialog", class: "stack" }, h("h2", {}, title), content, buttons);
  const dialog = h("dialog", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
