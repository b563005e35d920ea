// Line charts: a training's loss, and a model's score over time.

import { h, svg } from "../lib/dom.js";
import { score } from "../lib/format.js";

const [HEIGHT, LEFT, MARGIN, FOOT] = [160, 52, 10, 24];

/** Each line has `points` of `x` and `y`, which may have an `interval`, and may have a `kind`. */
export function lineChart({ lines, ends, summary, width = 420, fromZero = false }) {
  const points = lines.flatMap((line) => line.points);
  const heights = points.flatMap((point) => [point.y, ...(point.interval ?? [])]);
  const [low, high] = [fromZero ? 0 : Math.min(...heights), Math.max(...heights)];
  const [first, last] = [Math.min, Math.max].map((end) => end(...points.map((point) => point.x)));
  const x = (value) => LEFT + (width - LEFT - MARGIN) * (last > first ? (value - first) / (last - first) : 0.5);
  const y = (value) => MARGIN + ((HEIGHT - MARGIN - FOOT) * (high - value)) / (high - low || 1);
  const rules = [low, (low + high) / 2, high].map((value) => [
    svg("line", { class: "rule", x1: LEFT, x2: width, y1: y(value), y2: y(value) }),
    svg("text", { class: "end", x: LEFT - 8, y: y(value) }, score(value)),
  ]);
  const drawn = lines.map(({ points, kind }) => {
    const edge = (end) =>
      points.filter((point) => point.interval).map((point) => `${x(point.x)},${y(point.interval[end])}`);
    return svg(
      "g",
      { class: kind },
      svg("polygon", { points: [...edge(0), ...edge(1).reverse()].join(" ") }),
      svg("polyline", { points: points.map((point) => `${x(point.x)},${y(point.y)}`).join(" ") }),
      svg("circle", { cx: x(points.at(-1).x), cy: y(points.at(-1).y), r: 3.5 }),
    );
  });
  const feet = [
    svg("text", { class: "start", x: LEFT, y: HEIGHT - 8 }, ends[0]),
    svg("text", { class: "end", x: width, y: HEIGHT - 8 }, ends[1]),
  ];
  const attributes = { class: "lines", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": summary };
  return svg("svg", attributes, rules, drawn, feet);
}

export const legend = (lines) =>
  h("div", { class: "row legend" }, ...lines.map(({ name, kind }) => h("small", { class: kind }, name)));
