// The loss of a training stage, as a line.

import { h, svg } from "../lib/dom.js";
import { percent, score } from "../lib/format.js";

const [WIDTH, HEIGHT, LEFT, MARGIN] = [420, 130, 52, 10];

/** `steps` are progress reports of one stage, each with a loss. */
export function lossChart({ name, steps }) {
  const losses = steps.map((step) => step.loss);
  const [low, high] = [Math.min(...losses), Math.max(...losses)];
  const [first, last] = [steps[0].fraction, steps.at(-1).fraction];
  const x = (fraction) => LEFT + ((WIDTH - LEFT - MARGIN) * (fraction - first)) / (last - first || 1);
  const y = (loss) => MARGIN + ((HEIGHT - 2 * MARGIN) * (high - loss)) / (high - low || 1);
  const rules = [low, (low + high) / 2, high].map((loss) => [
    svg("line", { class: "rule", x1: LEFT, x2: WIDTH, y1: y(loss), y2: y(loss) }),
    svg("text", { x: LEFT - 8, y: y(loss) }, score(loss)),
  ]);
  const summary = `From ${score(losses[0])} to ${score(losses.at(-1))}`;
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
    rules,
    svg("polyline", { points: steps.map((step) => `${x(step.fraction)},${y(step.loss)}`).join(" ") }),
    svg("circle", { cx: x(last), cy: y(losses.at(-1)), r: 3.5 }),
  );
  return h(
    "figure",
    { class: "loss" },
    h("figcaption", {}, `Loss of ${name}, from ${percent(first)} to ${percent(last)} of the training`),
    drawing,
  );
}
