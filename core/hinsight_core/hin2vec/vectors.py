"""The vector of any node of a graph that has changed since its model was trained."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Bools, Floats, Ints, Longs
from hinsight_core.compiled import kernel
from hinsight_core.graph.adjacency import Adjacency, offsets_of, walked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.nodes import Node
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec.embedding import Embedding
from hinsight_core.hin2vec.network import strength
from hinsight_core.hin2vec.popularity import recent_degrees
from hinsight_core.matrix import Matrix, add_row, products, read_rows
from hinsight_core.selection import rows_where, union

Origin = Literal["trained", "inferred", "untrained"]

# Of a longer row of edges, an even spread of this many is read.
_MOST_EDGES = 1024
_MOST_SECOND_EDGES = 16
_LOWEST_DEGREE_POWER = 0.75


class _Layout(NamedTuple):
    """By the position of a node type in the schema: its trained nodes, and the learned hops that leave it."""

    first_node: Longs
    node_count: Longs
    first_hop: Longs  # (types + 1,): into `hops` and `hop_targets`.
    hops: Longs
    hop_targets: Longs
    typical_weights: Floats
    damped: bool
    popularity_axis: Floats


class NodeVectors:
    """Trained vectors never change. Any other node points the way of its content and its trained neighbours."""

    def __init__(self, embedding: Embedding, graph: Graph) -> None:
        self.embedding, self.graph = embedding, graph
        self._log_degrees: dict[int, Floats] = {}

    @property
    def dimensions(self) -> int:
        return self.embedding.dimensions

    def of(self, node_type: str, rows: Ints, last_end: bool = False) -> Floats:
        """The served vectors, (len(rows), d), or those for a meta-path's last end. An untrained node has zeros."""
        rows = np.ascontiguousarray(rows, np.int32)
        found, missing = read_rows(self.embedding.matrix(node_type, last_end), rows)
        if len(missing):
            found[missing] = self._inferred(node_type, rows[missing], last_end)
        return found

    def products(self, node_type: str, rows: Ints, others: Floats, last_end: bool = False) -> Floats:
        """(rows, others + 1): the dot product of each row's vector with each of `others`, and lastly its length."""
        found, missing = products(self.embedding.matrix(node_type, last_end), rows, others)
        if len(missing):
            inferred = Matrix.of(self._inferred(node_type, rows[missing], last_end))
            found[missing] = products(inferred, np.arange(len(missing), dtype=np.int32), others)[0]
        return found

    def logits(self, hop: Hop, row: int | None, history: Ints, rows: Ints) -> Floats:
        """The log-odds that `hop` joins `row` to each of `rows`. A visitor is the mean of its `history` of targets."""
        if row is None:
            query = self.of(hop.target_type, history).sum(axis=0) / np.float32(max(len(history), 1))
            query -= (query @ self.embedding.popularity_axis) * self.embedding.popularity_axis
        else:
            own = self.of(hop.source_type, np.array([row], np.int32))[0]
            query = self.embedding.gated(own, MetaPath((hop,)), self.graph.schema)
        return self.corrected(self.products(hop.target_type, rows, query[None], last_end=True)[:, 0], hop, rows)

    def corrected(self, gated_products: Floats, last_hop: Hop, rows: Ints) -> Floats:
        """Turn the products of `rows` with a gated vector into log-odds against negatives that are drawn evenly.

        The model's own logit is against its negatives, so a node that was often drawn as one scores too low. Flatter
        negatives do not end that: the start knows no degrees, and regularization keeps descent from learning them.
        """
        if last_hop.number not in self._log_degrees:
            degrees = recent_degrees(self.graph, last_hop) + 1
            self._log_degrees[last_hop.number] = np.log(degrees * len(degrees) / degrees.sum())
        config, log_degrees = self.embedding.config, self._log_degrees[last_hop.number][rows]
        power = max(config.negative_power, _LOWEST_DEGREE_POWER)
        return np.asarray(gated_products + power * log_degrees + config.logit_offset, np.float32)

    def origin(self, node: Node) -> Origin:
        if self.is_trained(node):
            return "trained"
        return "inferred" if self.of(node.type, np.array([node.row], np.int32)).any() else "untrained"

    def is_trained(self, node: Node) -> bool:
        first, last = self.embedding.spans.get(node.type, (0, 0))
        return first + node.row < last and bool(self.embedding.lengths[first + node.row] > 0)

    def are_trained(self, node_type: str, rows: Ints) -> Bools:
        lengths = self.embedding.matrix(node_type).lengths
        known = rows < len(lengths)
        known[known] = lengths[rows[known]] > 0
        return known

    def untrained_rows(self, node_type: str) -> Ints:
        lengths = self.embedding.matrix(node_type).lengths
        added = np.arange(len(lengths), len(self.graph.nodes[node_type]), dtype=np.int32)
        return np.append(rows_where(lengths == 0), added)

    def changed_rows(self, node_type: str, earlier: "NodeVectors", touched: Mapping[str, Ints]) -> Ints:
        """The rows whose inferred vector may not be the `earlier` one, given the rows that were `touched` since."""

        def untrained(node_type: str, rows: Ints) -> Ints:
            return np.asarray(rows[~self.are_trained(node_type, rows)])

        changed = [touched.get(node_type, NO_ROWS)]
        for hop in self.graph.schema.hops_from[node_type]:
            if self.embedding.learned_from(hop.number) and hop.target_type in touched:
                # An untrained node stands in for its trained neighbours. A new hub is touched often, but its spread
                # of them seldom changes.
                between = untrained(hop.target_type, touched[hop.target_type])
                if len(between):
                    then, now = (each._passed_on(hop.target_type, between) for each in (earlier, self))
                    changed.append(self.graph.hop_edges(hop.reverse, between[(then != now).any(axis=1)]).targets)
        return untrained(node_type, union(*changed))

    def _passed_on(self, node_type: str, rows: Ints) -> Floats:
        sums = np.zeros((len(rows), self.dimensions), np.float32)
        position = self.graph.schema.node_types.index(node_type)
        _add_second_neighbors(self.embedding.matrix(), self._layout, self.graph.adjacency, position, rows, sums)
        return sums

    def _inferred(self, node_type: str, rows: Ints, last_end: bool) -> Floats:
        embedding = self.embedding
        found = embedding.content.vectors(self.graph, node_type, rows)
        if found is None:
            found = np.zeros((len(rows), self.dimensions), np.float32)
        elif embedding.rotation is not None:
            # Not BLAS, whose rounding of a row depends on how many come with it.
            found = np.einsum("ij,jk->ik", found, embedding.rotation)
        if node_type in embedding.spans:
            position, length = self.graph.schema.node_types.index(node_type), embedding.typical_lengths[node_type]
            _infer(embedding.matrix(None, last_end), self._layout, self.graph.adjacency, position, rows, length, found)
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
            embedding.popularity_axis,
        )


@kernel
def _infer(
    matrix: Matrix, layout: _Layout, adjacency: Adjacency, node_type: int, rows: Ints, length: float, found: Floats
) -> None:
    """Add the directions of each row's neighbours to `found`, and scale the sum to `length`."""
    for at in range(len(rows)):
        row, vector = rows[at], found[at]
        if not _add_neighbors(matrix, layout, adjacency, node_type, row, np.int64(_MOST_EDGES), vector):
            # A new user of a new item is placed by what the item is linked to.
            most = np.int64(_MOST_SECOND_EDGES)
            for place in range(layout.first_hop[node_type], layout.first_hop[node_type + 1]):
                targets = walked(adjacency, layout.hops[place], row)[0]
                for edge in range(0, len(targets), len(targets) // most + 1):
                    _add_neighbors(matrix, layout, adjacency, layout.hop_targets[place], targets[edge], most, vector)
        # A node is not popular because its neighbours are.
        popularity, square = np.float32(0), 0.0
        for dimension in range(len(vector)):
            popularity += vector[dimension] * layout.popularity_axis[dimension]
        for dimension in range(len(vector)):
            vector[dimension] -= popularity * layout.popularity_axis[dimension]
            square += np.float64(vector[dimension]) ** 2
        scale = length / np.sqrt(square) if square > 0 else 0.0
        for dimension in range(len(vector)):
            vector[dimension] *= scale


@kernel
def _add_second_neighbors(
    matrix: Matrix, layout: _Layout, adjacency: Adjacency, node_type: int, rows: Ints, sums: Floats
) -> None:
    for at in range(len(rows)):
        _add_neighbors(matrix, layout, adjacency, node_type, rows[at], np.int64(_MOST_SECOND_EDGES), sums[at])


@kernel
def _add_neighbors(
    matrix: Matrix, layout: _Layout, adjacency: Adjacency, node_type: int, row: int, most: np.int64, vector: Floats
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
            if matrix.lengths[node] > 0:
                has_any = True
                share = min(strength(weights[edge], layout.typical_weights[hop], layout.damped), 1e12)
                add_row(matrix, node, np.float32(stride * share / matrix.lengths[node]), vector)
    return has_any
