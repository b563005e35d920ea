// Questions that wait for an answer, and notices that outlast a view.

import { currentKey, setKey } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button, field } from "./controls.js";

/** Resolves to whether the user agreed. */
export function ask(title, content, agree, kind = "primary") {
  const cancel = button("Cancel", () => dialog.close());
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

export async function askForKey() {
  const box = h("input", { type: "password", autocomplete: "off", pattern: "[ -~]*", title: "Printable ASCII" });
  box.value = currentKey();
  const hint = "It stays in this tab until you close it. Save an empty key to forget it now.";
  if (await ask("API key", field("Key", box, hint), "Save")) setKey(box.value.trim());
}

/** Tell the outcome of work that ended while its view was not shown. `href` leads back there. */
export function announce(text, href, isFailure) {
  const close = () => notice.remove();
  const actions = [h("a", { href, onclick: close }, "Show"), button("×", close, { "aria-label": "Dismiss" })];
  const notice = h("div", { class: isFailure ? "notice bad" : "notice" }, h("p", {}, text), actions);
  document.querySelector("#notices").append(notice);
}
