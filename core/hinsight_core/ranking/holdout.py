"""Hide some edges, so that the ranker learns from, and is judged on, links that no signal has seen."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from hinsight_core.graph.graph import Graph

HIDDEN_SHARE = 0.15


class Holdout(NamedTuple):
    """Two graphs of the same nodes and hops, whose edges add up to the whole."""

    seen: Graph
    hidden: Graph


def hold_out(graph: Graph, edge_types: Collection[str], rng: np.random.Generator) -> Holdout:
    seen, hidden = {}, {}
    for relation in graph.schema.relations:
        seen[relation] = edges = graph.edges(relation)
        if relation.edge_type in edge_types:
            is_hidden = (rng.random(len(edges.sources), np.float32) < HIDDEN_SHARE) & (edges.weights > 0)
            if relation.source_type == relation.target_type:
                is_hidden &= edges.sources != edges.targets
            seen[relation], hidden[relation] = edges.where(~is_hidden), edges.where(is_hidden)
    return Holdout(*(Graph.from_edges(graph.schema, graph.nodes, edges) for edges in (seen, hidden)))
