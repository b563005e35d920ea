// Horizontal bars from a common zero.

import { h } from "../lib/dom.js";
import { score, withInterval } from "../lib/format.js";

/** Each row has a `label` and a `value`, and may have a `note`, a `kind` and an `interval`. */
export function bars(rows, format = score) {
  const values = rows.flatMap((row) => [row.value, ...(row.interval ?? [])]);
  const low = Math.min(0, ...values);
  const range = Math.max(0, ...values) - low || 1;
  const drawn = rows.map(({ label, value, note, interval, kind = value < 0 ? "negative" : "" }) => {
    const style = { "--from": (Math.min(0, value) - low) / range, "--share": Math.abs(value) / range };
    const span = interval && { "--from": (interval[0] - low) / range, "--share": (interval[1] - interval[0]) / range };
    const whisker = span && h("span", { class: "whisker", style: span });
    return h(
      "li",
      { class: kind, style },
      h("div", { class: "label" }, label, note && h("small", {}, note)),
      h("span", { class: "score" }, format(value)),
      h("span", { class: "track", title: interval && withInterval(value, interval) }, whisker),
    );
  });
  return h("ul", { class: "bars" }, drawn);
}
