// How nodes, their types and the ways between them are shown.

import { h } from "../lib/dom.js";
import { link } from "../lib/routes.js";

const COLORS = 10;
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

/** Node types and arrows by turns. No type's name holds a bracket, so the brackets alone part them. */
export const metapathParts = (metapath) => metapath.split(/[()]/).slice(1, -1);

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

/** The graph's edge types, the largest first. */
export const bySize = (graph) => graph.edge_types.toSorted((one, other) => (other.edges ?? 0) - (one.edges ?? 0));
