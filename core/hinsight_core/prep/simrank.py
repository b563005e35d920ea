"""SimRank on the graph that a meta-path induces, estimated from seeded walks.

One move follows the whole meta-path, taking a random edge at each hop. Two nodes score the mean of DECAY ** moves until
walks from them first meet. A move depends only on the walk's number, the time and the node, so a node has the same
walks in every query: scores are symmetric, repeatable, and the same in a list as for a pair.
"""

from collections.abc import Sequence

import numpy as np

from hinsight_core.arrays import Doubles, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, as_built, walked
from hinsight_core.graph.counting import Routes
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.prep.baselines import weights_from
from hinsight_core.prep.counts import Budget, Counter

DECAY = 0.8
WALKS = 256
MOVES = 16

_HOP_STEPS = 8
_PAIR_STEPS = 500
NODES_FOR_WEIGHTS = 256


def simrank(counter: Counter, sources: Ints, targets: Ints, budget: Budget) -> Doubles:
    """(pairs, meta-paths)"""
    rows, places = np.unique(np.concatenate([sources, targets]), return_inverse=True)
    budget.spend(simrank_steps(counter.metapaths, len(rows), len(sources)))
    values = _estimates(counter, counter.graph.adjacency, rows, places.reshape(2, -1))
    values[sources == targets] = 1
    return values


def simrank_steps(metapaths: Sequence[MetaPath], nodes: int, pairs: int) -> int:
    """What it takes to score `pairs` among `nodes`. No degree matters, since a walk reads one edge of a row."""
    return sum(nodes * WALKS * MOVES * len(metapath) * _HOP_STEPS + pairs * _PAIR_STEPS for metapath in metapaths)


def simrank_weights(graph: Graph, metapaths: Sequence[MetaPath]) -> dict[str, Doubles]:
    """The Mean and SD weights, from all pairs among some nodes of the graph as it was built."""
    row_count = graph.nodes[metapaths[0].source_type].built
    rows = np.random.default_rng(0).choice(row_count, min(row_count, NODES_FOR_WEIGHTS), replace=False)
    pairs = np.array(np.triu_indices(len(rows), 1))
    values = _estimates(Counter(graph, metapaths), as_built(graph.adjacency), rows.astype(np.int32), pairs)
    # Where no two walks met, the measure is taken to be just too small to see.
    values[0, ~values.any(axis=0)] = 1 / WALKS
    return weights_from(values.mean(axis=0), (values**2).mean(axis=0))


def _estimates(counter: Counter, adjacency: Adjacency, rows: Ints, pairs: Longs) -> Doubles:
    """`pairs` (2, pairs) are places in `rows`."""
    values = np.zeros((len(pairs[0]), len(counter.ways)))
    for column, ways in enumerate(counter.ways):
        _add_meetings(adjacency, Routes.of([ways]), np.repeat(rows, WALKS).reshape(-1, WALKS), pairs, column, values)
    return values


@kernel
def _add_meetings(
    adjacency: Adjacency, routes: Routes, stands: Ints, pairs: Longs, column: int, values: Doubles
) -> None:
    """`stands` (rows, WALKS) is where each walk is. Two that have met stay together, and earn a part at each move."""
    adjacency, routes, stands = borrowed(adjacency), borrowed(routes), borrowed(stands)
    for move in range(MOVES):
        for place in range(len(stands)):
            for walk in range(WALKS):
                if stands[place, walk] >= 0:
                    stands[place, walk] = _moved(adjacency, routes, stands[place, walk], walk, move)
        part = DECAY ** (move + 1.0) * (1 - DECAY if move < MOVES - 1 else 1) / WALKS
        for pair in range(pairs.shape[1]):
            one, other, together = stands[pairs[0, pair]], stands[pairs[1, pair]], 0
            for walk in range(len(one)):
                together += 1 if one[walk] == other[walk] else 0
            values[pair, column] += part * together


@inlined
def _moved(adjacency: Adjacency, routes: Routes, start: int, walk: int, move: int) -> int:
    """Where a move ends. A dead end is a negative number, shared only by walks that had already met."""
    state = _scrambled(np.uint64((start * WALKS + walk) * MOVES + move))
    route, row = _below(state, len(routes.lengths)), start
    for at in range(routes.lengths[route]):
        targets, state = walked(adjacency, routes.hops[route, at], row)[0], _scrambled(state)
        if len(targets) == 0:
            return -1 - start * MOVES - move
        row = targets[_below(state, len(targets))]
    return row


@inlined
def _scrambled(state: np.uint64) -> np.uint64:
    """SplitMix64."""
    state += np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inlined
def _below(state: np.uint64, count: int) -> np.int64:
    return np.int64((state >> np.uint64(32)) * np.uint64(count) >> np.uint64(32))
