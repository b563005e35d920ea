// Horizontal bars from a common zero.

import { h } from "../lib/dom.js";
import { score } from "../lib/format.js";

/** Each row has a `label` and a `value`, and may have a `note` and a `kind`. */
export function bars(rows, format = score) {
  const values = rows.map((row) => row.value);
  const low = Math.min(0, ...values);
  const range = Math.max(0, ...values) - low || 1;
  const drawn = rows.map(({ label, value, note, kind = value < 0 ? "negative" : "" }) => {
    const style = { "--from": (Math.min(0, value) - low) / range, "--share": Math.abs(value) / range };
    return h(
      "li",
      { class: kind, style },
      h("div", { class: "label" }, label, note && h("small", {}, note)),
      h("span", { class: "score" }, format(value)),
      h("span", { class: "track" }),
    );
  });
  return h("ul", { class: "bars" }, drawn);
}
