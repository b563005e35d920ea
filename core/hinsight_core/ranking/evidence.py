"""Everything that speaks for each target, for one seeker. Training and queries both read it from here.

It is a function of the present edges and of tables that are fixed at training, so a fresh edge, a new node and a
visitor's history all take the same route.
"""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Floats, Ints
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, degree, walked
from hinsight_core.graph.borrowing import borrowed
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.walking import most_rows, scratch_for
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.ranking.als import dot
from hinsight_core.ranking.ease import ease_scores
from hinsight_core.ranking.paths import arrivals, walk
from hinsight_core.ranking.pool import POOL_SIZE, nominate
from hinsight_core.ranking.signals import CONTEXTS, FEATURES, PATH_WEIGHTS, Signals, Traits

MOST_EDGES_READ = 1024  # Of a seeker with more, an even spread of this many stands for all.

_MOST_VECTORS_READ = 128
_FIXED_FEATURES, _PATH_FEATURES = len(FEATURES), len(PATH_WEIGHTS)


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


class _Taste(NamedTuple):
    ease: Floats  # (2, head)
    factors: Floats
    vectors: Floats  # (2, d): the direction of the seeker's own vector, and that of the mean of its linked ones.
    peaks: Floats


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
        self.pool, peaks = self._nominate(POOL_SIZE)
        if self.row_count <= POOL_SIZE:
            self.pool = self.without_linked(np.arange(self.row_count, dtype=np.int32))
        factors = signals.factors.folded_in(read, stride)
        self._taste = _Taste(self._ease, factors, self._taste_vectors(read), peaks)
        self.context = _context(len(links.targets), links.row, self._taste)

    def nominees(self, size: int) -> Ints:
        """The pool and the next best, none of them linked."""
        return self._nominate(size)[0] if self.row_count > POOL_SIZE else self.pool

    def without_linked(self, rows: Ints) -> Ints:
        return rows[~np.isin(rows, self.links.targets) & (rows != self.itself)]

    def features(self, rows: Ints) -> Floats:
        """(rows, features), for distinct `rows`. A row that nothing speaks for has zeros."""
        signals, adjacency = self.signals, self._graph.adjacency
        arrived = arrivals(adjacency, signals.routes, self._frontiers, rows, self._scratch.sums)
        vectors = self._read(signals.hop.target_type, rows)
        known = signals.hop.reverse, signals.ease.places, signals.factors.rows, signals.traits
        return _features(adjacency, *known, self._taste, rows, vectors, arrived)

    def _nominate(self, size: int) -> tuple[Ints, Floats]:
        signals, taken = self.signals, self.links.targets
        voters = signals.routes, self._frontiers, signals.ease.head, signals.traits.popularity, self._ease[0]
        return nominate(*voters, taken, self.itself, size, self._scratch)

    def _read(self, node_type: str, rows: Ints) -> Floats:
        return self._vectors.of(node_type, rows) if self._vectors else np.empty((len(rows), 0), np.float32)

    def _taste_vectors(self, read: Ints) -> Floats:
        hop, row = self.signals.hop, self.links.row
        own = self._read(hop.source_type, NO_ROWS if row < 0 else np.array([row], np.int32))
        return _directions(own, self._read(hop.target_type, read[:: len(read) // _MOST_VECTORS_READ + 1]))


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
def _directions(own: Floats, linked: Floats) -> Floats:
    """Without a vector of its own, a seeker points the way of its linked ones."""
    found = np.zeros((2, linked.shape[1]), np.float32)
    for row in range(len(linked)):
        _add_direction(linked[row], found[1])
    directions = np.zeros_like(found)
    _add_direction(own[0] if len(own) else found[1], directions[0])
    _add_direction(found[1], directions[1])
    return directions


@inlined
def _add_direction(vector: Floats, total: Floats) -> None:
    scale = np.float32(1 / np.sqrt(dot(vector, vector) + 1e-20))
    for at in range(len(vector)):
        total[at] += scale * vector[at]


@kernel
def _context(edges: int, row: int, taste: _Taste) -> Floats:
    context = np.empty(CONTEXTS, np.float32)
    context[0], context[1] = np.log1p(edges), row < 0
    context[2] = np.log(taste.peaks[-1] + 0.01)
    context[3] = np.log(dot(taste.factors, taste.factors) + 0.01)
    return context


@inlined
def _root(value: float) -> float:
    return float(np.sign(value) * np.sqrt(abs(value)))


@kernel
def _features(
    adjacency: Adjacency,
    back: int,
    places: Ints,
    factors: Floats,
    traits: Traits,
    taste: _Taste,
    rows: Ints,
    vectors: Floats,
    arrived: Floats,
) -> Floats:
    adjacency, factors, vectors, taste = borrowed(adjacency), borrowed(factors), borrowed(vectors), borrowed(taste)
    features = np.zeros((len(rows), _FIXED_FEATURES + _PATH_FEATURES * len(arrived)), np.float32)
    taste_square = dot(taste.factors, taste.factors)
    for at in range(len(rows)):
        row, vector = rows[at], vectors[at]
        if row < len(places):
            if places[row] >= 0:
                features[at, 0] = _root(taste.ease[0, places[row]])
                features[at, 1] = _root(taste.ease[0, places[row]] / max(taste.peaks[-1], 1e-3))
                features[at, 2] = _root(taste.ease[1, places[row]])
            product = dot(factors[row], taste.factors)
            features[at, 3] = _root(product)
            features[at, 4] = product / np.sqrt(dot(factors[row], factors[row]) * taste_square + 1e-12)
        length = np.sqrt(dot(vector, vector))
        features[at, 5] = dot(vector, taste.vectors[0]) / (length + 1e-12)
        features[at, 6] = dot(vector, taste.vectors[1]) / (length + 1e-12)
        features[at, 7] = length
        edges, others = degree(adjacency, back, row), 0
        for hop in traits.other_hops:
            others += degree(adjacency, hop, row)
        features[at, 8], features[at, 9] = np.log(np.float32(1 + edges)), edges / (edges + 1)
        features[at, 10] = np.log(np.float32(1 + others))
        features[at, 11] = traits.appeal[row] if row < len(traits.appeal) else 0
        features[at, 12] = traits.visibility[row] if row < len(traits.visibility) else 0
    for path in range(len(arrived)):
        column, scale = _FIXED_FEATURES + _PATH_FEATURES * path, 1 / np.sqrt(taste.peaks[path])
        for at in range(len(rows)):
            root = np.sqrt(arrived[path, at])
            features[at, column], features[at, column + 1] = min(root * scale, 2.0), np.sqrt(root)
    return features
