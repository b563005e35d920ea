"""The vector of any node of a graph that has changed since its model was trained."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from hinsight_core.arrays import Floats, Ints, Longs
from hinsight_core.compiled import kernel
from hinsight_core.graph.adjacency import Adjacency, offsets_of, walked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.nodes import Node
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec.embedding import Embedding
from hinsight_core.hin2vec.network import strength

Origin = Literal["trained", "inferred", "untrained"]

# Of a longer row of edges, an even spread of this many is read.
_MOST_EDGES = 1024
_MOST_SECOND_EDGES = 16


class _Layout(NamedTuple):
    """By the position of a node type in the schema: its trained nodes, and the learned hops that leave it."""

    first_node: Longs
    node_count: Longs
    first_hop: Longs  # (types + 1,): into `hops` and `hop_targets`.
    hops: Longs
    hop_targets: Longs
    typical_weights: Floats
    damped: bool


class NodeVectors:
    """Trained vectors never change. Any other node points the way of the trained nodes that it is linked to."""

    def __init__(self, embedding: Embedding, graph: Graph) -> None:
        self.embedding, self.graph = embedding, graph

    @property
    def dimensions(self) -> int:
        return self.embedding.dimensions

    def of(self, node_type: str, rows: Ints) -> Floats:
        """The served vectors, (len(rows), d): zeros for an untrained node."""
        return self._read(self.embedding.vectors, node_type, rows)

    def as_last_end(self, node_type: str, rows: Ints) -> Floats:
        """The vectors for the last end of a meta-path, which differ only if the matrices are separate."""
        ends = self.embedding.end_vectors
        return self._read(self.embedding.vectors if ends is None else ends, node_type, rows)

    def logits(self, hop: Hop, row: int | None, history: Ints, rows: Ints) -> Floats:
        """The log-odds that `hop` joins `row` to each of `rows`, against a node of their type picked evenly.

        A visitor has no `row`, and is placed by its `history` of the hop's targets.
        """
        if row is None:
            own = self.of(hop.target_type, history).sum(axis=0) / np.float32(max(len(history), 1))
        else:
            own = self.of(hop.source_type, np.array([row], np.int32))[0]
        query = self.embedding.gated(own, MetaPath((hop,)), self.graph.schema)
        degrees = self.graph.degrees(hop.reverse)[rows]
        return np.asarray(self.as_last_end(hop.target_type, rows) @ query + 0.75 * np.log1p(degrees), np.float32)

    def origin(self, node: Node) -> Origin:
        if self.is_trained(node):
            return "trained"
        return "inferred" if self.of(node.type, np.array([node.row], np.int32)).any() else "untrained"

    def is_trained(self, node: Node) -> bool:
        first, last = self.embedding.spans.get(node.type, (0, 0))
        return first + node.row < last and bool(self.embedding.lengths[first + node.row] > 0)

    def are_trained(self, node_type: str, rows: Ints) -> np.ndarray:
        lengths = self.embedding.lengths[self.embedding.span(node_type)]
        known = rows < len(lengths)
        known[known] = lengths[rows[known]] > 0
        return known

    def inferable_rows(self, node_type: str) -> Ints:
        """The sorted rows without a trained vector whose learned edges have changed since the graph was built."""
        is_changed = np.zeros(len(self.graph.nodes[node_type]), np.bool_)
        for hop in self.graph.schema.hops_from[node_type]:
            if self.embedding.learned_from(hop.number):
                is_changed[self.graph.changed_rows(hop.number)] = True
        rows = np.flatnonzero(is_changed).astype(np.int32)
        return np.asarray(rows[~self.are_trained(node_type, rows)])

    def _read(self, matrix: Floats, node_type: str, rows: Ints) -> Floats:
        embedding, rows = self.embedding, np.ascontiguousarray(rows, np.int32)
        found = np.zeros((len(rows), self.dimensions), np.float32)
        if node_type not in embedding.spans:
            return found
        first, last = embedding.spans[node_type]
        if _copy_trained(matrix, embedding.lengths, first, last, rows, found):
            position, length = self.graph.schema.node_types.index(node_type), embedding.typical_lengths[node_type]
            _infer(matrix, embedding.lengths, self._layout, self.graph.adjacency, position, rows, length, found)
        return found

    @cached_property
    def _layout(self) -> _Layout:
        schema, embedding = self.graph.schema, self.embedding
        spans = np.array([embedding.spans.get(name, (0, 0)) for name in schema.node_types], np.int64)
        by_type = [[hop for hop in hops if embedding.learned_from(hop.number)] for hops in schema.hops_from.values()]
        hops = [hop for type_hops in by_type for hop in type_hops]
        return _Layout(
            spans[:, 0].copy(),
            spans[:, 1] - spans[:, 0],
            offsets_of([len(type_hops) for type_hops in by_type]),
            np.array([hop.number for hop in hops], np.int64),
            np.array([schema.node_types.index(hop.target_type) for hop in hops], np.int64),
            embedding.typical_weights,
            embedding.config.damp_weights,
        )


@kernel
def _copy_trained(matrix: Floats, lengths: Floats, first: int, last: int, rows: Ints, found: Floats) -> int:
    """Returns how many of `rows` have no trained vector."""
    missing = 0
    for at in range(len(rows)):
        node = first + rows[at]
        if node < last and lengths[node] > 0:
            for dimension in range(found.shape[1]):
                found[at, dimension] = matrix[node, dimension]
        else:
            missing += 1
    return missing


@kernel
def _infer(
    matrix: Floats,
    lengths: Floats,
    layout: _Layout,
    adjacency: Adjacency,
    node_type: int,
    rows: Ints,
    length: float,
    found: Floats,
) -> None:
    """Fill in the rows of `found` that have no trained vector."""
    for at in range(len(rows)):
        row, vector = rows[at], found[at]
        if row < layout.node_count[node_type] and lengths[layout.first_node[node_type] + row] > 0:
            continue
        if not _add_neighbors(matrix, lengths, layout, adjacency, node_type, row, np.int64(_MOST_EDGES), vector):
            # A new user of a new item is placed by what the item is linked to.
            most = np.int64(_MOST_SECOND_EDGES)
            for place in range(layout.first_hop[node_type], layout.first_hop[node_type + 1]):
                targets = walked(adjacency, layout.hops[place], row)[0]
                for edge in range(0, len(targets), len(targets) // most + 1):
                    other = targets[edge]
                    _add_neighbors(matrix, lengths, layout, adjacency, layout.hop_targets[place], other, most, vector)
        square = 0.0
        for dimension in range(len(vector)):
            square += np.float64(vector[dimension]) ** 2
        scale = length / np.sqrt(square) if square > 0 else 0.0
        for dimension in range(len(vector)):
            vector[dimension] *= scale


@kernel
def _add_neighbors(
    matrix: Floats,
    lengths: Floats,
    layout: _Layout,
    adjacency: Adjacency,
    node_type: int,
    row: int,
    most: np.int64,
    vector: Floats,
) -> bool:
    """Add the directions of a node's trained neighbours to `vector`. Returns whether it has any."""
    has_any = False
    for place in range(layout.first_hop[node_type], layout.first_hop[node_type + 1]):
        hop, target_type = layout.hops[place], layout.hop_targets[place]
        targets, weights = walked(adjacency, hop, row)
        # Trained nodes have the lowest rows, so a crowd of new ones does not hide them from the spread.
        count = np.searchsorted(targets, layout.node_count[target_type])
        stride = count // most + 1
        for edge in range(0, count, stride):
            node = layout.first_node[target_type] + targets[edge]
            if lengths[node] > 0:
                has_any = True
                share = min(strength(weights[edge], layout.typical_weights[hop], layout.damped), 1e12)
                factor = np.float32(stride * share / lengths[node])
                for dimension in range(len(vector)):
                    vector[dimension] += factor * matrix[node, dimension]
    return has_any
