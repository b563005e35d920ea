// Ask for the API key.

import { currentKey, setKey } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, field } from "./controls.js";

export async function askForKey() {
  const box = h("input", { type: "password", autocomplete: "off", pattern: "[ -~]*", title: "Printable ASCII" });
  box.value = currentKey();
  const hint = "It stays in this tab until you close it. Save an empty key to forget it now.";
  if (await ask("API key", field("Key", box, hint), "Save")) setKey(box.value.trim());
}
