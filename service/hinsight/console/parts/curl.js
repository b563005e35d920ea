// The curl line that repeats a call.

import { currentKey, urlOf } from "../lib/api.js";
import { h } from "../lib/dom.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function command(call) {
  const words = ["curl"];
  if (call.method !== "GET" && !call.file && !call.json) words.push("-X", call.method);
  words.push(quoted(urlOf(call)));
  if (currentKey()) words.push("-H", '"Authorization: Bearer $HINSIGHT_API_KEY"');
  if (call.json) words.push("-d", quoted(JSON.stringify(call.json)));
  if (call.file) words.push("--data-binary", quoted(`@./${call.file.name}`));
  return words.join(" ");
}

export function curlLine(call) {
  const code = h("code", {}, command(call));
  const button = h("button", { type: "button", class: "quiet", title: "Copy the curl line", onclick: copy }, "Copy");

  async function copy() {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    const isCopied = await navigator.clipboard?.writeText(code.textContent).then(
      () => true,
      () => false,
    );
    if (!isCopied) getSelection().selectAllChildren(code);
    button.textContent = isCopied ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }

  return h("div", { class: "curl" }, code, button);
}
