"""A weighted sample of the connected pairs, which stands in for all of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Doubles, Ints
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.path_sums import walk_ends
from hinsight_core.graph.walking import UNLIMITED
from hinsight_core.prep.costs import Costs, level
from hinsight_core.prep.counts import Budget, Counter, is_round_trip, ways

_WALKS_PER_ESTIMATE = 4


class Sample(NamedTuple):
    sources: Ints
    targets: Ints
    counts: Doubles  # (pairs, meta-paths)
    weights: Doubles  # How many pairs each stands for.


def cycle_counts(costs: Costs, metapath: MetaPath, budget: float, rng: np.random.Generator) -> Doubles:
    """How many walks lead from each row back to itself, in one direction of `metapath`.

    Past `budget`, the dearest rows are estimated from a few random walks: they have many, and few of those return.
    """
    graph, walks = costs.graph, costs.walks.along(metapath.hops)
    if metapath.source_type != metapath.target_type:
        return np.zeros(len(walks))
    if len(metapath) == 2 and is_round_trip(graph.schema, metapath):
        return costs.walks.along(metapath.hops[:1])
    rows = np.flatnonzero(walks).astype(np.int32)
    steps = costs.of_pairs(metapath, rows, rows)
    order = np.argsort(steps, kind="stable")
    cheap, dear = np.split(rows[order], [int(steps[order].cumsum().searchsorted(budget))])
    cycles, counter = np.zeros(len(walks)), Counter(graph, [metapath])
    cheap.sort()
    cycles[cheap] = counter.between(cheap, cheap, Budget(UNLIMITED))[:, 0] / len(counter.ways[0])
    if len(dear):
        starts = np.repeat(dear, _WALKS_PER_ESTIMATE)
        returns = walk_ends(costs.walks, metapath, starts, rng) == starts
        # Never all of them, which would rule out that the row has other walks.
        cycles[dear] = np.minimum(walks[dear] * returns.reshape(len(dear), -1).mean(axis=1), walks[dear] - 1)
    return cycles


def sample_pairs(
    costs: Costs,
    metapaths: Sequence[MetaPath],
    cycles: Sequence[Doubles],
    size: int,
    budget: float,
    rng: np.random.Generator,
) -> Sample:
    """Draw up to `size` walks, an equal number for each meta-path, and count the paths between their ends.

    A meta-path with fewer walks than its share has each drawn once, so on a small graph every weight is 1.
    """
    graph = costs.graph
    drawn = [_draw(costs, *each, size // len(metapaths), rng) for each in zip(metapaths, cycles, strict=True)]
    sources, targets = (np.concatenate([each[end] for each in drawn]) for end in (0, 1))
    rates = np.array([rate for _, _, rate in drawn])
    if metapaths[0].source_type == metapaths[0].target_type:
        differ = sources != targets
        sources, targets = np.minimum(sources, targets)[differ], np.maximum(sources, targets)[differ]
        # A meta-path that is its own reverse offers each path from both ends.
        rates *= [2 / len(ways(graph.schema, metapath)) for metapath in metapaths]
    keys, times = np.unique(sources.astype(np.int64) << 32 | targets, return_counts=True)
    sources, targets = (keys >> 32).astype(np.int32), keys.astype(np.int32)

    # Pairs of hubs are dear to count and stand for little, so only some are kept, and those weigh more.
    steps = np.sum([costs.of_pairs(metapath, sources, targets) for metapath in metapaths], axis=0)
    chances = np.minimum(1, level(steps, budget) / steps)
    kept = rng.random(len(chances)) < chances
    sources, targets = sources[kept], targets[kept]
    counts = Counter(graph, metapaths).between(sources, targets, Budget(UNLIMITED))
    return Sample(sources, targets, counts, times[kept] / chances[kept] / (counts @ rates))


def _draw(
    costs: Costs, metapath: MetaPath, cycles: Doubles, size: int, rng: np.random.Generator
) -> tuple[Ints, Ints, float]:
    """The ends of evenly spread walks, and the chance that any one walk had."""
    walks = costs.walks.along(metapath.hops)
    # Leaving out rows that reach only themselves finds the few shared addresses among a million private ones.
    rows = np.flatnonzero(walks > cycles).astype(np.int32)
    if not len(rows):
        return NO_ROWS, NO_ROWS, 0.0
    ends = np.cumsum(walks[rows])
    takes_all = ends[-1] <= size
    ranks = np.arange(ends[-1]) if takes_all else (np.arange(size) + rng.random(size)) * (ends[-1] / size)
    places = np.minimum(ends.searchsorted(ranks, side="right"), len(rows) - 1)
    sources = rows[places]
    draws = ranks - (ends[places] - walks[sources]) if takes_all else rng
    return sources, walk_ends(costs.walks, metapath, sources, draws), len(ranks) / ends[-1]
