"""SimRank on the graph that a meta-path induces, estimated from seeded walks.

One move follows the whole meta-path, taking a random edge at each hop. Two nodes score the mean of DECAY ** moves until
walks from them first meet. A move depends only on the walk's number, the time and the node, so a node has the same
walks in every query: scores are symmetric, repeatable, and the same in a list as for a pair.
"""

import numpy as np

from hinsight_core.arrays import Doubles, Ints
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, walked
from hinsight_core.graph.borrowing import borrowed
from hinsight_core.graph.counting import Routes
from hinsight_core.prep.baselines import weights_from
from hinsight_core.prep.counts import Budget, Counter

DECAY = 0.8
WALKS = 256
MOVES = 16

_HOP_STEPS = 6
_NODES_FOR_WEIGHTS = 128


def simrank(counter: Counter, sources: Ints, targets: Ints, budget: Budget) -> Doubles:
    """(pairs, meta-paths)"""
    walkers = len(targets) + 1 + np.count_nonzero(np.diff(sources))
    budget.spend(int(walkers) * WALKS * MOVES * _HOP_STEPS * sum(map(len, counter.metapaths)))
    values = np.empty((len(sources), len(counter.metapaths)))
    for column, ways in enumerate(counter.ways):
        values[:, column] = _pair_scores(counter.graph.adjacency, Routes.of([ways]), sources, targets)
    return values


def simrank_weights(counter: Counter, built: Adjacency) -> dict[str, Doubles]:
    """The Mean and SD weights, from all pairs among some nodes of the graph as it was built."""
    row_count = counter.graph.nodes[counter.metapaths[0].source_type].built
    rows = np.random.default_rng(0).choice(row_count, min(row_count, _NODES_FOR_WEIGHTS), replace=False)
    moments = []
    for ways in counter.ways:
        routes, trails = Routes.of([ways]), np.empty((len(rows), WALKS, MOVES), np.int32)
        for row, trail in zip(rows.tolist(), trails, strict=True):
            _walk(built, routes, row, trail)
        values = np.array([_meeting(trail, other) for at, trail in enumerate(trails) for other in trails[:at]])
        # Where no two walks met, the measure is taken to be just too small to see.
        values[0] = values[0] if values.any() else 1 / WALKS
        moments.append((values.mean(), (values**2).mean()))
    return weights_from(*np.array(moments).T)


@kernel
def _pair_scores(adjacency: Adjacency, routes: Routes, sources: Ints, targets: Ints) -> Doubles:
    scores, trails = np.ones(len(sources)), np.empty((2, WALKS, MOVES), np.int32)
    for pair in range(len(sources)):
        if pair == 0 or sources[pair] != sources[pair - 1]:
            _walk(adjacency, routes, np.int64(sources[pair]), trails[0])
        if sources[pair] != targets[pair]:
            _walk(adjacency, routes, np.int64(targets[pair]), trails[1])
            scores[pair] = _meeting(trails[0], trails[1])
    return scores


@kernel
def _walk(adjacency: Adjacency, routes: Routes, start: int | np.int64, trail: Ints) -> None:
    """Fill `trail` (WALKS, MOVES) with where each walk stands after each move, or -1 after a dead end."""
    adjacency = borrowed(adjacency)
    # Walks are the inner loop, since they do not wait for each other's reads from memory.
    for move in range(MOVES):
        for walk in range(WALKS):
            row = start if move == 0 else trail[walk, move - 1]
            state = _scrambled(np.uint64((row * WALKS + walk) * MOVES + move))
            route = _below(state, len(routes.lengths))
            for at in range(routes.lengths[route]):
                if row >= 0:
                    targets, state = walked(adjacency, routes.hops[route, at], int(row))[0], _scrambled(state)
                    row = targets[_below(state, len(targets))] if len(targets) else -1
            trail[walk, move] = row


@kernel
def _meeting(one: Ints, other: Ints) -> float:
    total = 0.0
    for walk in range(WALKS):
        worth = 1.0
        for move in range(MOVES):
            worth *= DECAY
            if one[walk, move] == other[walk, move]:
                total += worth if one[walk, move] >= 0 else 0.0
                break
    return total / WALKS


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
