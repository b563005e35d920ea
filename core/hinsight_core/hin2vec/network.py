"""The edges that HIN2Vec learns from, with the nodes of all types numbered in one run."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Floats, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, offsets_of, walked
from hinsight_core.graph.graph import Graph


class Network(NamedTuple):
    first_node: Longs  # (node types + 1,)
    starts: Longs  # (nodes + 1,): where each node's edges begin.
    edges: Ints  # (edges, 2): hop and target, sorted by both within a node.
    strengths: Floats  # (edges,): 1 for an edge of its type's typical weight.
    degrees: Floats  # (nodes,): the sum of a node's strengths.
    typical_weights: Floats  # (hops,): 0 for a hop that is not learned from.


def build_network(graph: Graph, hops: Collection[int], damp_weights: bool) -> Network:
    """The walked edges along `hops` of a graph that has no patch."""
    schema, adjacency = graph.schema, graph.adjacency
    first_node = offsets_of([len(graph.nodes[name]) for name in schema.node_types])
    first_of = dict(zip(schema.node_types, first_node.tolist(), strict=False))
    typical_weights = np.zeros(2 * len(schema.relations), np.float32)
    sizes = np.zeros(first_node[-1], np.int64)
    for number in hops:
        hop = schema.hops[number]
        start, end = adjacency.starts[adjacency.first_row[2 * number : 2 * number + 2]]
        if end > start:
            weights = adjacency.values[start:end]
            typical = np.exp(np.log(weights).mean(dtype=float)) if damp_weights else weights.mean(dtype=float)
            typical_weights[[number, hop.reverse]] = weights[0] if weights.min() == weights.max() else typical
            sizes[first_of[hop.source_type] :][: len(graph.degrees(number))] += graph.degrees(number)

    starts = offsets_of(sizes)
    edges, strengths = np.empty((starts[-1], 2), np.int32), np.empty(starts[-1], np.float32)
    network = Network(first_node, starts, edges, strengths, np.zeros(len(sizes), np.float32), typical_weights)
    filled = starts[:-1].copy()
    for number in np.flatnonzero(typical_weights).tolist():
        hop = schema.hops[number]
        ends = first_of[hop.source_type], len(graph.nodes[hop.source_type]), first_of[hop.target_type]
        _append_hop(network, filled, adjacency, number, *ends, damp_weights)
    return network


@inlined
def strength(weight: float, typical: float, damped: bool) -> float:
    """Weights compare only within an edge type, so each is measured against its type's typical one."""
    ratio = np.float64(weight) / typical
    return float(max(np.log1p(ratio) / np.log(2.0) if damped and ratio != 1 else ratio, 1e-6))


@kernel
def _append_hop(
    network: Network,
    filled: Longs,
    adjacency: Adjacency,
    hop: int,
    first_source: int,
    source_count: int,
    first_target: int,
    damped: bool,
) -> None:
    for row in range(source_count):
        targets, weights = walked(adjacency, hop, row)
        node = first_source + row
        for at in range(len(targets)):
            edge = filled[node] + at
            network.edges[edge, 0], network.edges[edge, 1] = hop, first_target + targets[at]
            network.strengths[edge] = strength(weights[at], network.typical_weights[hop], damped)
            network.degrees[node] += network.strengths[edge]
        filled[node] += len(targets)
