"""Read a graph as it is stored now: find nodes, and list edges."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.serving.describing import describe_node
from hinsight.serving.replies import NodeReply
from hinsight_core.graph.adjacency import EdgeList
from hinsight_core.graph.building import edge_changes
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.nodes import Node


def find_nodes(graph: Graph, text: str, node_type: str | None, limit: int) -> list[NodeReply]:
    """Nodes whose id or name holds `text` in any case: exact matches, then prefixes, then the rest, busiest first."""
    found = []
    for name in graph.nodes if node_type is None else {node_type} & graph.nodes.keys():
        nodes = graph.nodes[name]
        closeness = np.maximum(_closeness(nodes.id_column(), text), _closeness(nodes.name_column(), text))
        closeness[nodes.erased] = 0
        rows = np.flatnonzero(closeness)
        degrees = sum((graph.degrees(hop.number)[rows] for hop in graph.schema.hops_from[name]), np.zeros(len(rows)))
        top = np.lexsort((-degrees, -closeness[rows]))[:limit]
        found += [(-closeness[rows[at]], -degrees[at], Node(name, int(rows[at]))) for at in top]
    return [describe_node(graph, node) for *_, node in sorted(found)[:limit]]


def _closeness(texts: pa.Array, text: str) -> np.ndarray:
    """3 for a text that is equal, 2 for one that starts with `text`, 1 for one that holds it, and else 0."""
    if not text:
        return np.ones(len(texts), np.int64)
    lower, wanted = pc.utf8_lower(texts.fill_null("")), pc.utf8_lower(pa.scalar(text)).as_py()
    at = pc.find_substring(lower, wanted).to_numpy()
    return np.asarray((at >= 0).astype(np.int64) + (at == 0) + pc.equal(lower, wanted).to_numpy(zero_copy_only=False))


def edges_of(graph: Graph, node: Node | None) -> Iterator[pa.Table]:
    """Each edge once, as changes that set it: those of one node, or else all."""
    for position, relation in enumerate(graph.schema.relations):
        if node is None:
            yield from edge_changes(graph, relation, graph.edges(relation))
            continue
        rows, parts = np.array([node.row], np.int32), []
        if node.type == relation.source_type:
            parts.append(graph.hop_edges(2 * position, rows))
        if node.type == relation.target_type and not relation.mutual:
            incoming = graph.hop_edges(2 * position + 1, rows).reversed()
            parts.append(incoming.where(incoming.sources != node.row) if relation.directed else incoming)
        yield from edge_changes(graph, relation, EdgeList.joined(parts))
