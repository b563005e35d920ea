"""Everything that speaks for each target, for one seeker. Training and queries both read it from here.

It is a function of the present edges and of tables that are fixed at training, so a fresh edge, a new node and a
visitor's history all take the same route.
"""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Floats, Ints
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, degree, walked
from hinsight_core.graph.borrowing import borrowed
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.walking import most_rows, scratch_for
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.prefetching import prefetch_row
from hinsight_core.ranking.directions import directions_of, products
from hinsight_core.ranking.ease import ease_scores
from hinsight_core.ranking.paths import arrivals, walk
from hinsight_core.ranking.pool import POOL_SIZE, nominate
from hinsight_core.ranking.products import dot
from hinsight_core.ranking.signals import CONTEXTS, FEATURES, Signals, Traits
from hinsight_core.selection import best

MOST_EDGES_READ = 1024  # Of a seeker with more, an even spread of this many stands for all.

_AHEAD = 6
_FIXED_FEATURES = len(FEATURES)
_NO_DIRECTIONS = np.empty((2, 0), np.float32)


class Links(NamedTuple):
    """A seeker's walked edges along the ranked hop."""

    row: int  # -1 for a visitor, who has no other edges and no vector.
    targets: Ints  # Sorted.
    weights: Floats


@kernel
def _edges_of(adjacency: Adjacency, hop: int, row: int) -> tuple[Ints, Floats]:
    return walked(adjacency, hop, row)


def links_of(graph: Graph, hop: int, row: int) -> Links:
    return Links(row, *_edges_of(graph.adjacency, hop, row))


class Evidence:
    """Belongs to the thread that made it."""

    def __init__(self, signals: Signals, graph: Graph, vectors: NodeVectors | None, links: Links) -> None:
        self.signals, self.links, self._graph, self._vectors = signals, links, graph, vectors
        hop, self._scratch = signals.hop, scratch_for(most_rows(graph))
        self.row_count = len(graph.nodes[hop.target_type])
        self.itself = links.row if hop.source_type == hop.target_type else -1
        stride = len(links.targets) // MOST_EDGES_READ + 1
        read, leanings = _spread(links.targets, links.weights, stride)
        self._frontiers = walk(graph.adjacency, signals.routes, hop.number, links.row, links.targets, self._scratch)
        self._ease = ease_scores(signals.ease, read, stride, leanings)
        self.pool, self._peaks = self._nominate(POOL_SIZE)
        if self.row_count <= POOL_SIZE:
            self.pool = self._free_rows()
        self._factors = signals.factors.folded_in(read, stride)
        self._directions = directions_of(vectors, hop, links.row, read) if vectors else _NO_DIRECTIONS
        if vectors and signals.nominates_by_vector:
            self.pool = np.union1d(self._nominate(POOL_SIZE // 2)[0], self._nearest(vectors, POOL_SIZE // 2))
        self.context = _context(len(links.targets), links.row, self._peaks, self._factors)

    def nominees(self, size: int) -> Ints:
        """The pool and the next best, none of them linked."""
        return self._nominate(size)[0] if self.row_count > POOL_SIZE else self.pool

    def features(self, rows: Ints) -> Floats:
        """(rows, features), for distinct `rows`. A row that nothing speaks for has zeros."""
        signals, adjacency = self.signals, self._graph.adjacency
        arrived = arrivals(adjacency, signals.routes, self._frontiers, rows, self._scratch.sums)
        if self._vectors:
            likeness = products(self._vectors, signals.hop.target_type, rows, self._directions)
        else:
            likeness = np.zeros((len(rows), 3), np.float32)
        features = np.zeros((len(rows), len(signals.names)), np.float32)
        _add_likeness(
            signals.ease.places,
            self._ease,
            signals.factors.rows,
            self._factors,
            self._peaks,
            rows,
            likeness,
            arrived,
            features,
        )
        _add_traits(adjacency, signals.hop.reverse, signals.traits, rows, features)
        return features

    def _free_rows(self) -> Ints:
        is_free = np.arange(self.row_count) != self.itself
        is_free[self.links.targets] = False
        return np.flatnonzero(is_free).astype(np.int32)

    def _nearest(self, vectors: NodeVectors, size: int) -> Ints:
        rows = self._free_rows()
        return best(rows, products(vectors, self.signals.hop.target_type, rows, self._directions[:1])[:, 0], size).rows

    def _nominate(self, size: int) -> tuple[Ints, Floats]:
        signals, taken = self.signals, self.links.targets
        voters = signals.routes, self._frontiers, signals.ease.head, signals.traits.popularity, self._ease[0]
        return nominate(*voters, taken, self.itself, size, self._scratch)


@kernel
def _spread(targets: Ints, weights: Floats, stride: int) -> tuple[Ints, Floats]:
    """Every `stride`-th target, and how far the logarithm of its weight stands out, in standard deviations."""
    count = (len(targets) + stride - 1) // stride
    read, leanings, total, square = np.empty(count, np.int32), np.empty(count, np.float32), 0.0, 0.0
    for at in range(count):
        read[at], leanings[at] = targets[at * stride], np.log(weights[at * stride])
        total += leanings[at]
    for at in range(count):
        leanings[at] -= total / count
        square += leanings[at] * leanings[at]
    for at in range(count):
        leanings[at] /= np.sqrt(square / count + 1e-3)
    return read, leanings


@kernel
def _context(edges: int, row: int, peaks: Floats, factors: Floats) -> Floats:
    context = np.zeros(CONTEXTS, np.float32)
    context[0], context[1] = np.log1p(edges), row < 0
    context[2], context[3] = np.log(peaks[-1] + 0.01), np.log(dot(factors, factors) + 0.01)
    return context


@inlined
def _root(value: np.float32) -> np.float32:
    return np.float32(np.copysign(np.sqrt(abs(value)), value))


@kernel
def _add_likeness(
    places: Ints,
    ease: Floats,
    factors: Floats,
    own_factors: Floats,
    peaks: Floats,
    rows: Ints,
    likeness: Floats,
    arrived: Floats,
    features: Floats,
) -> None:
    """The features that depend on the seeker."""
    factors, tiny = borrowed(factors), np.float32(1e-12)
    own_square, ease_scale = dot(own_factors, own_factors), np.float32(1 / np.sqrt(max(peaks[-1], 1e-3)))
    for at in range(len(rows)):
        row = rows[at]
        prefetch_row(factors, rows[min(at + _AHEAD, len(rows) - 1)])
        if row < len(places):
            if places[row] >= 0:
                features[at, 0] = _root(ease[0, places[row]])
                features[at, 1] = features[at, 0] * ease_scale
                features[at, 2] = _root(ease[1, places[row]])
                features[at, 3] = _root(ease[2, places[row]])
            product, square = dot(factors[row], own_factors), dot(factors[row], factors[row])
            features[at, 4], features[at, 5] = _root(product), product / np.sqrt(square * own_square + tiny)
            features[at, 6] = np.sqrt(square)
        length = likeness[at, 2]
        features[at, 7], features[at, 8] = likeness[at, 0] / (length + tiny), likeness[at, 1] / (length + tiny)
        features[at, 9] = length
    for path in range(len(arrived)):
        for at in range(len(rows)):
            features[at, _FIXED_FEATURES + path] = np.sqrt(min(arrived[path, at] / peaks[path], np.float32(4)))


@kernel
def _add_traits(adjacency: Adjacency, back: int, traits: Traits, rows: Ints, features: Floats) -> None:
    """The features of the targets alone."""
    adjacency, traits = borrowed(adjacency), borrowed(traits)
    for at in range(len(rows)):
        row = rows[at]
        edges, others = degree(adjacency, back, row), 0
        for hop in traits.other_hops:
            others += degree(adjacency, hop, row)
        features[at, 10], features[at, 11] = np.log(np.float32(1 + edges)), edges / (edges + 1)
        features[at, 12] = np.log(np.float32(1 + others))
        features[at, 13] = traits.appeal[row] if row < len(traits.appeal) else 0
        features[at, 14] = traits.visibility[row] if row < len(traits.visibility) else 0
