"""An immutable typed graph: what a model is trained on, and what every query reads."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.errors import InvalidInput, NotFound, listing
from hinsight_core.graph.adjacency import (
    NO_EDGES,
    Adjacency,
    EdgeList,
    lane_edges,
    lane_sizes,
    offsets_of,
    pair_order,
)
from hinsight_core.graph.nodes import Node, Nodes
from hinsight_core.graph.schema import Relation, Schema

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Graph:
    schema: Schema
    nodes: dict[str, Nodes]
    adjacency: Adjacency

    @staticmethod
    def from_edges(schema: Schema, nodes: dict[str, Nodes], edges: Mapping[Relation, EdgeList]) -> "Graph":
        """Build from each relation's edges, which are given once each and in any order."""
        size = sum(2 * len(each.sources) for each in edges.values())
        targets, weights = np.empty(size, np.int32), np.empty(size, np.float32)
        row_sizes, filled = [], 0
        for relation in schema.relations:
            for hop_edges in by_hop(relation, edges.get(relation, NO_EDGES)):
                order = pair_order(hop_edges.sources, hop_edges.targets)
                is_walked = hop_edges.weights > 0
                lanes = (order, NO_ROWS) if is_walked.all() else (order[is_walked[order]], order[~is_walked[order]])
                for lane in lanes:
                    targets[filled : filled + len(lane)] = hop_edges.targets[lane]
                    weights[filled : filled + len(lane)] = hop_edges.weights[lane]
                    row_sizes.append(np.bincount(hop_edges.sources[lane]))
                    filled += len(lane)
        first_row = offsets_of([len(sizes) for sizes in row_sizes])
        starts = offsets_of(np.concatenate([NO_ROWS, *row_sizes]))
        no_patch = (np.zeros_like(first_row), NO_ROWS, offsets_of([]), NO_ROWS, NO_EDGES.weights)
        return Graph(schema, nodes, Adjacency(first_row, starts, targets[:filled], weights[:filled], *no_patch))

    def node(self, reference: str) -> Node:
        """Find the node written `type:id`."""
        node_type, node_id = split_reference(self.schema, reference)
        nodes = self.nodes[node_type]
        row = nodes.row(node_id)
        if row < 0:
            near = listing(map(repr, nodes.ids_near(node_id)))
            raise NotFound(f"No {node_type} has the id {node_id!r}. Ids are exact text; the nearest are {near}.")
        return Node(node_type, row)

    @cached_property
    def _degrees(self) -> dict[int, Ints]:
        return {}

    def degrees(self, hop: int) -> Ints:
        """How many edges can be walked along `hop` from each row of its source type."""
        if hop not in self._degrees:
            self._degrees[hop] = lane_sizes(self.adjacency, 2 * hop, self._source_rows(hop))
        return self._degrees[hop]

    def matrix(self, hop: int) -> "csr_array":
        """The weights of the edges that can be walked along `hop`: (source rows, target rows)."""
        from scipy.sparse import csr_array  # No query needs it.

        edges = lane_edges(self.adjacency, 2 * hop, self._source_rows(hop))
        starts = offsets_of(self.degrees(hop)).astype(np.int32)
        shape = len(starts) - 1, len(self.nodes[self.schema.hops[hop].target_type])
        return csr_array((edges.weights, edges.targets, starts), shape=shape)

    def hop_edges(self, hop: int, rows: Ints | None = None) -> EdgeList:
        """Every edge along `hop`, weight 0 included, from `rows` or else from all."""
        rows = self._source_rows(hop) if rows is None else rows
        walked, dormant = (lane_edges(self.adjacency, lane, rows) for lane in (2 * hop, 2 * hop + 1))
        return EdgeList.joined([walked, dormant]) if len(dormant.sources) else walked

    def edges(self, relation: Relation) -> EdgeList:
        """Each edge of `relation` once, weight 0 included."""
        edges = self.hop_edges(2 * self.schema.positions[relation.key])
        return edges.where(edges.sources <= edges.targets) if relation.mutual else edges

    def edge_count(self, relation: Relation) -> int:
        if relation.mutual:
            return len(self.edges(relation).sources)
        hop = 2 * self.schema.positions[relation.key]
        return int(self.degrees(hop).sum() + lane_sizes(self.adjacency, 2 * hop + 1, self._source_rows(hop)).sum())

    def without(self, edge_types: Collection[str]) -> "Graph":
        """The same nodes and hops, with no edges of `edge_types`."""
        if not edge_types:
            return self
        kept = (relation for relation in self.schema.relations if relation.edge_type not in edge_types)
        return Graph.from_edges(self.schema, self.nodes, {relation: self.edges(relation) for relation in kept})

    def changed_rows(self, hop: int) -> Ints:
        """The rows whose walked edges along `hop` may differ from when the graph was built."""
        first, last = self.adjacency.patch_first_row[2 * hop : 2 * hop + 2]
        return np.flatnonzero(self.adjacency.patch_slots[first:last] >= 0).astype(np.int32)

    def _source_rows(self, hop: int) -> Ints:
        return _rows(len(self.nodes[self.schema.hops[hop].source_type]))


def split_reference(schema: Schema, reference: str) -> tuple[str, str]:
    """The type and the id of a node written `type:id`."""
    node_type, colon, node_id = reference.partition(":")
    if not colon:
        raise InvalidInput(f"Write the node {reference!r} as type:id; the types are {listing(schema.node_types)}.")
    if node_type not in schema.hops_from:
        raise NotFound(f"No node type {node_type!r}; choose from {listing(schema.node_types)}.")
    return node_type, node_id


def by_hop(relation: Relation, edges: EdgeList) -> Iterator[EdgeList]:
    """The edges of `relation` as its hop forth and its hop back see them."""
    if relation.mutual:
        yield EdgeList.joined([edges, edges.where(edges.sources != edges.targets).reversed()])
        yield NO_EDGES
    else:
        yield edges
        yield edges.reversed()


def _rows(count: int) -> Ints:
    return np.arange(count, dtype=np.int32)
