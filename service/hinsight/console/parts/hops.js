// The ways in which a model can recommend for a node type.

import { bySize } from "./nodes.js";

/** Each has the parameters of a `links` query and a `title`. The largest edge type comes first. */
export function hopsFrom(graph, model, type) {
  const { links, ignore_edge_types: ignored } = model.config;
  const isRanked = ({ edge_type }) =>
    links && !ignored.includes(edge_type) && (links.edge_types?.includes(edge_type) ?? true);
  return bySize(graph)
    .filter(isRanked)
    .flatMap(({ edge_type, source_type, target_type, directed }) => {
      const forth = { edge_type, type: target_type, title: `${edge_type} → ${target_type}` };
      const back = { edge_type, type: source_type, title: `${edge_type} ← ${source_type}` };
      if (directed) back.direction = "in";
      return [source_type === type && forth, target_type === type && (directed || source_type !== type) && back];
    })
    .filter(Boolean);
}
