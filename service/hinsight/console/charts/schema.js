// Node types as discs, and edge types as the lines between them.

import { svg } from "../lib/dom.js";
import { compact, shortened } from "../lib/format.js";
import { link } from "../lib/routes.js";
import { tint } from "../parts/nodes.js";

const [WIDTH, HEIGHT, MARGIN] = [880, 600, 75];
const MOST_LABELS = 30;

export function schemaDiagram(graph) {
  const discs = placed(graph);
  const mostEdges = Math.max(1, ...graph.edge_types.map((each) => each.edges));
  const ends = (relation) => JSON.stringify([relation.source_type, relation.target_type].sort());
  const lines = [...Map.groupBy(graph.edge_types, ends)].flatMap(([key, relations]) => {
    const [one, other] = JSON.parse(key).map((type) => discs.get(type));
    return relations.map((relation, at) => ({
      relation,
      ...(one === other ? loop(one, at, discs) : arc(one, other, at - (relations.length - 1) / 2)),
    }));
  });
  const strokes = lines.map(({ relation, d }) =>
    svg("path", { d, "stroke-width": 1.5 + 5 * Math.sqrt(relation.edges / mostEdges) }),
  );
  const spots = [...discs.values(), ...lines];
  const [top, bottom] = [Math.min(...spots.map(({ y }) => y)) - 75, Math.max(...spots.map(({ y }) => y)) + 75];
  const [left, right] = [Math.min(...spots.map(({ x }) => x)) - 75, Math.max(...spots.map(({ x }) => x)) + 75];
  const style = { "max-width": `${1.1 * (right - left)}px` };
  return svg(
    "svg",
    {
      class: "schema",
      style,
      viewBox: `${left} ${top} ${right - left} ${bottom - top}`,
      "aria-label": "Diagram of the schema",
    },
    strokes,
    [...discs.values()].map((each) => disc(graph, each)),
    lines.length <= MOST_LABELS && lines.map(caption),
  );
}

function disc(graph, { type, nodes, x, y, radius }) {
  return svg(
    "a",
    { href: link(graph.name, "explore", { browse: type }), style: tint(type) },
    svg("title", {}, type),
    svg("circle", { cx: x, cy: y, r: radius }),
    svg("text", { class: "name", x, y: y - 8 }, shortened(type, 14)),
    svg("text", { x, y: y + 10 }, nodes == null ? "" : compact(nodes)),
  );
}

function caption({ relation, x, y }) {
  const name = shortened(relation.edge_type, 20) + (relation.directed ? " →" : "");
  const width = 16 + 6.4 * Math.max(5, name.length);
  return svg(
    "g",
    { class: "caption" },
    svg("rect", { x: x - width / 2, y: y - 18, width, height: 36, rx: 8 }),
    svg("text", { class: "name", x, y: y - 7 }, name),
    svg("text", { x, y: y + 8 }, relation.edges == null ? "…" : compact(relation.edges)),
  );
}

function arc(one, other, lane) {
  const [dx, dy] = [other.x - one.x, other.y - one.y];
  const bulge = (lane * (46 + 40 * Math.abs(dy / Math.hypot(dx, dy)))) / Math.hypot(dx, dy);
  const along = 0.5 + (one.radius - other.radius) / (2 * Math.hypot(dx, dy));
  const [x, y] = [one.x + dx * along - dy * bulge, one.y + dy * along + dx * bulge];
  return { d: `M${one.x},${one.y} Q${x - dy * bulge},${y + dx * bulge} ${other.x},${other.y}`, x, y };
}

/** Loops take the directions that lie farthest from other types and from each other. */
function loop(owner, number, discs) {
  const others = [...discs.values()].filter((each) => each !== owner);
  const taken = others.map((each) => Math.atan2(each.y - owner.y, each.x - owner.x));
  const crowding = (angle) => Math.max(...taken.map((other) => Math.cos(angle - other))) + 0.8 * Math.cos(angle) ** 2;
  const angles = Array.from({ length: 24 }, (_, at) => ((at - 6) * Math.PI) / 12);
  for (let at = 0; at <= number; at++) {
    taken.push(angles.reduce((best, angle) => (crowding(angle) < crowding(best) - 1e-9 ? angle : best)));
  }
  const toward = (turn, reach) => {
    const angle = taken.at(-1) + turn;
    return [owner.x + reach * Math.cos(angle), owner.y + reach * Math.sin(angle)];
  };
  const reach = (owner.radius + 42) / 0.75 / Math.cos(0.6);
  const [x, y] = toward(0, owner.radius + 62);
  return { d: `M${owner.x},${owner.y} C${toward(-0.6, reach)} ${toward(0.6, reach)} ${owner.x},${owner.y}`, x, y };
}

function placed(graph) {
  const points = spreadOut(stepsBetween(graph));
  const most = Math.max(1, ...graph.node_types.map((each) => each.nodes));
  const size = Math.min(1, 3 / Math.sqrt(points.length));
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const span = (values) => Math.max(...values) - Math.min(...values);
  const fitted = (values, room) => {
    const scale = Math.min(300, (room - 2 * MARGIN) / span(values));
    return values.map((value) => room / 2 + scale * (value - Math.min(...values) - span(values) / 2));
  };
  const [across, down] = [fitted(xs, WIDTH), fitted(ys, HEIGHT)];
  return new Map(
    graph.node_types.map((each, at) => {
      const radius = size * (36 + 14 * Math.sqrt(each.nodes / most));
      return [each.type, { ...each, radius, x: across[at], y: down[at] }];
    }),
  );
}

/** How many edge types lie between each two node types. Types that nothing joins count as three apart. */
function stepsBetween(graph) {
  const types = graph.node_types.map((each) => each.type);
  const steps = types.map((one) => types.map((other) => (one === other ? 0 : Infinity)));
  for (const relation of graph.edge_types) {
    const [one, other] = [types.indexOf(relation.source_type), types.indexOf(relation.target_type)];
    if (one !== other) steps[one][other] = steps[other][one] = 1;
  }
  steps.forEach((onward, via) => {
    for (const row of steps) onward.forEach((rest, to) => (row[to] = Math.min(row[to], row[via] + rest)));
  });
  return steps.map((row) => row.map((count) => (Number.isFinite(count) ? count : 3)));
}

/** Stress majorisation from a circle, then turned so that the two farthest types lie level. */
function spreadOut(steps) {
  const points = steps.map((_, at, { length }) => [0, 1].map((axis) => Math.cos((7 * at) / length - 1.6 * axis)));
  for (let round = 0; round < 200 && points.length > 1; round++) {
    points.forEach(([x, y], one) => {
      let [sumX, sumY, total] = [0, 0, 0];
      points.forEach(([otherX, otherY], other) => {
        if (one === other) return;
        const [weight, stretch] = [steps[one][other] ** -2, steps[one][other] / Math.hypot(x - otherX, y - otherY)];
        sumX += weight * (otherX + stretch * (x - otherX));
        sumY += weight * (otherY + stretch * (y - otherY));
        total += weight;
      });
      points[one] = [sumX / total, sumY / total];
    });
  }
  const gaps = points.flatMap(([x, y], at) => points.slice(at).map(([toX, toY]) => [toX - x, toY - y]));
  const [dx, dy] = gaps.reduce((best, gap) => (Math.hypot(...gap) > Math.hypot(...best) ? gap : best), [0, 0]);
  const [cos, sin] = [Math.cos, Math.sin].map((ratio) => ratio(Math.atan2(dy, dx)));
  return points.map(([x, y]) => [x * cos + y * sin, y * cos - x * sin]);
}
