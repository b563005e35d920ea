"""Node visibility: fitted on every pair without listing one, and inferred for nodes whose edges have changed."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Doubles, Floats, Ints
from hinsight_core.compiled import kernel
from hinsight_core.graph.adjacency import Adjacency, as_built, offsets_of, walked
from hinsight_core.graph.changes import NO_TIME
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.path_sums import PathSums
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.prep.config import PrepConfig
from hinsight_core.prep.counts import ways
from hinsight_core.prep.model import PairModel, Side

_MOST_ROUNDS = 40
_TOLERANCE = 1e-3
_LIFETIME = 0.25  # An edge counts e times less once this share of its type's edges is newer.
_RECENCY_POWER = 0.2  # More would suit the coming weeks better, and a whole year's tastes worse.
_MOST_RANKED = 100_000


class VisibilityFit(NamedTuple):
    sides: tuple[Side, ...]
    total: float  # Of all visibilities: their part of the objective.
    masses: Doubles  # For each meta-path, the sum over all pairs of count / (visibility * visibility).
    rates: Doubles  # What a unit of that is worth where there is one pattern.
    objective: list[float]


def fit_visibility(
    graph: Graph, metapaths: Sequence[MetaPath], cycles: Sequence[Doubles], connected: Doubles, config: PrepConfig
) -> VisibilityFit:
    """Lower the objective of the one-pattern model, less its constant, until the visibilities settle."""
    outward = [[ways(graph.schema, metapath) for metapath in metapaths]]
    if metapaths[0].source_type != metapaths[0].target_type:
        outward.append([(metapath.reversed(graph.schema),) for metapath in metapaths])
    pair_ends = connected.sum() * 2 / len(outward)
    sizes = [len(graph.nodes[side[0][0].source_type]) for side in outward]
    values = [np.full(size, max(1, pair_ends / size) if config.visibility else 1.0) for size in sizes]
    objective: list[float] = []
    while True:
        path_sums = [PathSums(graph, 1 / each) for each in values[::-1]]
        seen = [[_summed(sums, each) for each in side] for sums, side in zip(path_sums, outward, strict=True)]
        if len(outward) == 1:
            for column, each in enumerate(outward[0]):
                seen[0][column] = np.maximum(seen[0][column] - len(each) * cycles[column] / values[0], 0)
        masses = np.array([np.sum(each / values[0]) for each in seen[0]]) * len(outward) / 2
        # Every connected pair has a path, whatever rounding and estimated cycles leave of it.
        masses = np.maximum(masses, 1 / (values[0].max() * values[-1].max()))
        rates = connected / masses if config.selectivity else np.full(len(masses), connected.sum() / masses.sum())
        total = float(sum(each.sum() for each in values))
        objective.append(total - float(connected @ np.log(rates)) + float(connected.sum()))
        if not config.visibility or len(objective) == _MOST_ROUNDS:
            break
        updated = [_updated(old, columns, rates, pair_ends) for old, columns in zip(values, seen, strict=True)]
        if max(np.abs(np.log(new / old)).max() for new, old in zip(updated, values, strict=True)) < _TOLERANCE:
            break
        values = updated
    sides = (
        _side(*each, rates if config.visibility else None) for each in zip(values, path_sums, outward, strict=True)
    )
    return VisibilityFit(tuple(sides), total, masses, rates, objective)


def _summed(sums: PathSums, metapaths: Sequence[MetaPath]) -> Doubles:
    return reduce(np.add, (sums.along(metapath.hops) for metapath in metapaths))


def _updated(values: Doubles, seen: Sequence[Doubles], rates: Doubles, pair_ends: float) -> Doubles:
    """The minimum of an upper bound on the objective, and then the best common scale."""
    values = np.maximum(1, np.cbrt(values * sum(rate * each for rate, each in zip(rates, seen, strict=True))))
    return values * float(max(pair_ends / values.sum(), 1 / values.min()))


def _side(values: Doubles, sums: PathSums, outward: Sequence[Sequence[MetaPath]], rates: Doubles | None) -> Side:
    by_hop: dict[int, Doubles] = {}
    for rate, each in zip(rates, outward, strict=True) if rates is not None else ():
        for way in each:
            by_hop[way.numbers[0]] = by_hop.get(way.numbers[0], 0) + rate * sums.along(way.hops[1:])
    exposures = [np.append(each, each.sum() / max(1, np.count_nonzero(each))) for each in by_hop.values()]
    return Side(
        values.astype(np.float32),
        np.array(list(by_hop), np.int32),
        offsets_of([len(each) for each in exposures]),
        np.concatenate([np.empty(0), *exposures], dtype=np.float32),
    )


def favour_recent(graph: Graph, side: Side) -> Side:
    """Divide each visibility by a root of how recent the node's timed edges are, compared with the usual.

    What has gone out of use then ranks lower. Weighing the paths themselves by their age ranks worse.
    """
    recent, edges = np.zeros((2, len(side.visibilities)))
    for hop in filter(graph.is_timed, side.hops.tolist()):
        times, rows = graph.last_times(hop), np.repeat(np.arange(len(edges), dtype=np.int32), graph.degrees(hop))
        times, rows = times[times != NO_TIME], rows[times != NO_TIME]
        ranked = np.sort(times[:: len(times) // _MOST_RANKED + 1])
        weights = np.exp(ranked.searchsorted(times) / len(ranked) / _LIFETIME)
        recent += np.bincount(rows, weights / weights.mean(), len(edges))
        edges += np.bincount(rows, minlength=len(edges))
    # One usual edge more, so that a node with few is moved little.
    visibilities = np.maximum(side.visibilities / ((recent + 1) / (edges + 1)) ** _RECENCY_POWER, 1)
    return side._replace(visibilities=visibilities.astype(np.float32))


class Visibilities:
    """The visibilities in one view of a graph: as fitted, but inferred for each node whose edges have changed.

    Those that queries have used are brought up to date with each view, at the cost of the nodes that it touches.
    """

    def __init__(self, graph: Graph, previous: "Visibilities | None" = None) -> None:
        self.graph = graph
        self._used: dict[tuple[tuple[str, str], str], tuple[Side, Floats]] = {}
        if previous and previous._used and (touched := graph.touched_since(previous.graph)) is not None:
            for (types, name), (side, values) in list(previous._used.items()):
                self._used[types, name] = side, self._updated(name, side, values, touched.get(name, NO_ROWS))

    def of(self, pair: PairModel, node_type: str) -> Floats:
        """One for each row of one of the pair's types."""
        if (pair.types, node_type) not in self._used:
            side = pair.sides[pair.types.index(node_type)]
            changed = np.unique(np.concatenate([NO_ROWS, *map(self.graph.changed_rows, side.hops.tolist())]))
            self._used[pair.types, node_type] = side, self._updated(node_type, side, side.visibilities, changed)
        return self._used[pair.types, node_type][1]

    def _updated(self, node_type: str, side: Side, values: Floats, rows: Ints) -> Floats:
        added = len(self.graph.nodes[node_type]) - len(values)
        if added or len(rows):
            values = np.concatenate([values, np.ones(added, np.float32)])
            _infer(self.graph.adjacency, as_built(self.graph.adjacency), side, rows, values)
        return values


@kernel
def _infer(adjacency: Adjacency, built: Adjacency, side: Side, rows: Ints, values: Floats) -> None:
    """A changed node keeps its fitted value in proportion to the root of its exposure."""
    adjacency, built, side = borrowed(adjacency), borrowed(built), borrowed(side)
    for row in rows:
        fitted = np.float64(side.visibilities[row]) if row < len(side.visibilities) else 1.0
        now, before = _exposure(adjacency, side, row), _exposure(built, side, row)
        squared = now * fitted**2 / before if before > 0 and fitted > 1 else now
        values[row] = fitted if now == before else max(1.0, np.sqrt(squared))


@kernel
def _exposure(adjacency: Adjacency, side: Side, row: int) -> float:
    total = 0.0
    for place in range(len(side.hops)):
        for target in walked(adjacency, side.hops[place], row)[0]:
            total += side.exposures[min(side.starts[place] + target, side.starts[place + 1] - 1)]
    return total
