// How nodes, their types and the ways between them are shown.

import { h } from "../lib/dom.js";
import { day } from "../lib/format.js";
import { link } from "../lib/routes.js";

const [COLORS, MOST_IN_LINE] = [10, 3];
let knownTypes = [];

export function assignColors(types) {
  knownTypes = [...types];
}

export function colorOf(type) {
  if (!knownTypes.includes(type)) knownTypes.push(type);
  return `var(--type-${knownTypes.indexOf(type) % COLORS})`;
}

export const tint = (type) => ({ "--tint": colorOf(type) });
export const reference = (node) => `${node.type}:${node.id}`;
export const label = (node) => node.name ?? node.id;
export const exploreLink = (graph, node) => link(graph.name, "explore", { node: reference(node) });

export const pairLink = (graph, source, target) =>
  link(graph.name, "pair", { source: reference(source), target: reference(target) });

export const typeTag = (type) => h("span", { class: "tag", style: tint(type) }, type);

export function nodeLink(graph, node, kind = "node") {
  const title = [node.name, reference(node)].filter(Boolean).join("\n");
  return h("a", { class: kind, href: exploreLink(graph, node), title, style: tint(node.type) }, label(node));
}

export const edgeLabel = (arrow) =>
  arrow
    .replace(/^<-\[/, "← ")
    .replace(/\]->$/, " →")
    .replace(/^-\[|\]-$/g, "");

const step = (arrow) => h("span", { class: "step" }, edgeLabel(arrow));

/** An edge type, or one direction of it. */
export function relationChain({ source_type, edge_type, target_type, directed, direction = directed && "out" }) {
  const arrow = `${direction === "in" ? "<" : ""}-[${edge_type}]-${direction === "out" ? ">" : ""}`;
  return metapathChain(`(${source_type})${arrow}(${target_type})`);
}

/** Node types and arrows by turns. No name holds a square bracket, and no node type a round one. */
const metapathParts = (metapath) =>
  [...metapath.matchAll(/\(([^)]*)\)|<?-\[[^\]]*\]->?/g)].map(([arrow, type]) => type ?? arrow);

export function metapathChain(metapath) {
  const parts = metapathParts(metapath);
  return h(
    "span",
    { class: "chain" },
    parts.map((part, at) => (at % 2 ? step(part) : typeTag(part))),
  );
}

/** A concrete path. Its ends are left out, as the reader has them in view. */
export function pathChain(graph, path) {
  const inner = path.nodes.slice(1, -1).map((node, at) => [nodeLink(graph, node, "tag"), step(path.arrows[at + 1])]);
  return h("span", { class: "chain", title: path.text }, step(path.arrows[0]), inner);
}

/** A meta-path from its other end. */
export function reversed(metapath) {
  const turned = (arrow) =>
    arrow.startsWith("<") ? `${arrow.slice(1)}>` : arrow.endsWith(">") ? `<${arrow.slice(0, -1)}` : arrow;
  return metapathParts(metapath)
    .reverse()
    .map((part, at) => (at % 2 ? turned(part) : `(${part})`))
    .join("");
}

/** Each way that leads from a node type: an edge type, a direction if it has one, and the type that it leads to. */
export const waysFrom = (graph, type) =>
  bySize(graph).flatMap(({ edge_type, source_type, target_type, directed }) =>
    [
      source_type === type && { edge_type, target_type, direction: directed ? "out" : null },
      target_type === type &&
        (directed || source_type !== type) && {
          edge_type,
          target_type: source_type,
          direction: directed ? "in" : null,
        },
    ].filter(Boolean),
  );

export const edgeTitle = ({ edge_type, direction, target_type }) =>
  `${edge_type} ${{ out: "→", in: "←" }[direction] ?? "–"} ${target_type}`;

export const canRelate = (queries, one, other) =>
  queries.related.some(([first, second]) => (first === one && second === other) || (first === other && second === one));

export const attributesOf = (graph, type) =>
  Object.entries(graph.node_types.find((each) => each.type === type)?.attributes ?? {}).map(([name, kind]) => ({
    name,
    kind,
  }));

export const shownAttributes = (node) =>
  Object.entries(node.attributes ?? {})
    .filter(([, value]) => value != null && !Array.isArray(value) && value !== node.name)
    .map(([name, value]) => [name, /^\d{4}-\d\d-\d\dT\d\d:/.test(value) ? day(value) : String(value)]);

export function attributeLine(node) {
  const shown = shownAttributes(node)
    .filter(([, text]) => text.length <= 40)
    .slice(0, MOST_IN_LINE);
  return shown.length > 0 && h("small", { class: "attributes" }, shown.map((pair) => pair.join(": ")).join(" · "));
}

/** The graph's edge types, the largest first. */
export const bySize = (graph) => graph.edge_types.toSorted((one, other) => (other.edges ?? 0) - (one.edges ?? 0));
