// Concrete paths between two nodes, one to a row, fanning out from the ends.

import { svg } from "../lib/dom.js";
import { shortened } from "../lib/format.js";
import { edgeLabel, exploreLink, label, tint } from "../parts/nodes.js";

const [ROW, PILL_HEIGHT, PILL_WIDTH, LEAST_GAP, LEAST_WIDTH, LETTER] = [54, 40, 200, 96, 1100, 9];

export function pathsDrawing(graph, paths) {
  const longest = Math.max(...paths.map((path) => path.nodes.length));
  const width = Math.max(LEAST_WIDTH, longest * (PILL_WIDTH + LEAST_GAP) - LEAST_GAP);
  const height = ROW * paths.length + 10;
  const strongest = Math.max(...paths.map((path) => path.strength)) || 1;
  const column = (at, count) => PILL_WIDTH / 2 + 2 + ((width - PILL_WIDTH - 4) * at) / (count - 1);

  const rows = paths.map((path, row) => {
    const level = 10 + ROW * (row + 0.5);
    const places = path.nodes.map((node, at, { length }) => {
      const isEnd = at === 0 || at === length - 1;
      return { node, isEnd, x: column(at, length), y: isEnd ? 5 + height / 2 : level };
    });
    const style = { "stroke-width": 1 + 2.5 * Math.sqrt(path.strength / strongest) };
    return svg(
      "g",
      { class: "route", style },
      svg("title", {}, path.text),
      path.arrows.map((arrow, at) => edge(places[at], places[at + 1], level, arrow)),
      places.filter((place) => !place.isEnd).map((place) => pill(graph, place)),
    );
  });
  const ends = [paths[0].nodes[0], paths[0].nodes.at(-1)].map((node, at) =>
    pill(graph, { node, isEnd: true, x: column(at, 2), y: 5 + height / 2 }),
  );
  const attributes = { class: "paths", viewBox: `0 0 ${width} ${height}` };
  return svg("svg", attributes, rows, ends);
}

/** An edge bends only next to an end, so that its label has a level stretch to itself. */
function edge(from, to, level, arrow) {
  const [left, right] = [from.x + PILL_WIDTH / 2, to.x - PILL_WIDTH / 2];
  const bend = 0.4 * (right - left);
  const [start, stop] = [from.isEnd ? left + bend : left, to.isEnd ? right - bend : right];
  const curve = (x1, y1, x2, y2) => `C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2},${y2}`;
  const d = `M${left},${from.y} ${curve(left, from.y, start, level)} H${stop} ${curve(stop, level, right, to.y)}`;
  const text = shortened(edgeLabel(arrow), Math.floor((stop - start) / 5));
  return [svg("path", { d }), svg("text", { class: "edge-name", x: (start + stop) / 2, y: level - 11 }, text)];
}

function pill(graph, { node, isEnd, x, y }) {
  const box = { x: x - PILL_WIDTH / 2, y: y - PILL_HEIGHT / 2, width: PILL_WIDTH, height: PILL_HEIGHT, rx: 15 };
  return svg(
    "a",
    { class: isEnd ? "pill end" : "pill", href: exploreLink(graph, node), style: tint(node.type) },
    svg("title", {}, `${label(node)} (${node.type})`),
    svg("rect", box),
    wrapped(label(node)).map((line, at, { length }) => svg("text", { x, y: y + 15 * (at - (length - 1) / 2) }, line)),
  );
}

/** One line or two, broken at a space where there is one. */
function wrapped(text) {
  const most = Math.floor(PILL_WIDTH / LETTER);
  const characters = [...text];
  if (characters.length <= most) return [text];
  const space = characters.lastIndexOf(" ", most);
  const end = space > most / 2 ? space : most;
  return [characters.slice(0, end).join(""), shortened(characters.slice(end).join("").trim(), most)];
}
