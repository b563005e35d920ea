"""Meta-path signals: walks from the query node over the present edges, at a cost that hubs cannot raise.

Each edge carries its row's value over the root of the row's degree. Where a hop has more edges than its budget, the
rows whose edges carry the most go first.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints, Longs, stored
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, degree, walked
from hinsight_core.graph.lanes import offsets_of
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.walking import Scratch, follow, keep_largest, ration
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.ranking.candidates import Shares, add_shares, look_up, peak_of
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.protocol import Ballot, Evidence, Feature, Inputs
from hinsight_core.ranking.signals.walk_planning import MOST_HOPS, MOST_PULLED_EDGES, Planner, Way, main_hops

_LEVELS = 256
# The columns of a plan. The first are the hops that are walked from the query node, and then -1.
_PULLED, _PULLED_BACK, _RETURNS, _BUDGET, _KEEP = range(MOST_HOPS, MOST_HOPS + 5)


@stored("signal.walks", "ways")
@dataclass(frozen=True)
class Walks:
    ways: tuple[Way, ...]

    name: ClassVar = "walks"
    contexts: ClassVar = ()

    @cached_property
    def metapaths(self) -> list[MetaPath]:
        """Those that are pulled come last."""
        return [way.metapath for way in self._sorted_ways]

    @cached_property
    def features(self) -> list[Feature]:
        return [Feature(str(each), "share", 2 / len(each)) for each in self.metapaths]

    @cached_property
    def labels(self) -> dict[str, str]:
        return {str(each): _label(each) for each in self.metapaths}

    @cached_property
    def _sorted_ways(self) -> list[Way]:
        return sorted(self.ways, key=lambda way: way.is_pulled)

    @cached_property
    def _plan(self) -> tuple[Longs, int]:
        """A row for each meta-path, and how many of them are not pulled."""
        plan = np.full((len(self.ways), _KEEP + 1), -1, np.int64)
        for row, (metapath, is_pulled, budget, keep, _) in zip(plan, self._sorted_ways, strict=True):
            last, pushed = metapath.hops[-1], len(metapath) - is_pulled
            row[:pushed] = metapath.numbers[:pushed]
            row[_RETURNS:] = last.source_type == metapath.source_type, budget, keep
            if is_pulled:
                row[_PULLED], row[_PULLED_BACK] = last.number, last.reverse
        return plan, sum(not way.is_pulled for way in self.ways)

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> Mapping[int, Self]:
        hops, fitted = main_hops(inputs.graph, inputs.hops), {}
        planner = Planner(inputs.graph, hops)
        for hop in inputs.hops:
            if not earlier:
                fitted[hop.number] = cls(planner.plan(hop, inputs.giveaways))
                continue
            # What a cart is worth before its purchase cannot be learned without times, so it keeps its prior weight.
            ends = hop.source_type, hop.target_type
            unlearned = [each for each in sorted(inputs.giveaways) if (each.source_type, each.target_type) == ends]
            unlearned = [each for each in unlearned if each.hops != (hop,) and set(each.hops) <= set(hops)]
            fitted[hop.number] = cls(earlier[hop.number].ways + tuple(planner.way(each, hop) for each in unlearned))
        return fitted

    def read(self, query: Query) -> Evidence:
        (plan, pushed), adjacency = self._plan, query.graph.adjacency
        # The ranked hop's links come first, as they are also the rows that are taken.
        given, targets = np.array([(query.hop.number, 0, len(query.links.targets))], np.int64), query.links.targets
        if query.other_links:
            links = {query.hop.number: query.links.targets} | query.other_links
            bounds = offsets_of([len(each) for each in links.values()])
            given, targets = (
                np.column_stack([list(links), bounds[:-1], bounds[1:]]),
                np.concatenate(list(links.values())),
            )
        starts, rows, values = _walk(adjacency, plan, query.row, query.itself, given, targets, *query.scratch)

        def compute(wanted: Ints, out: Floats) -> None:
            zeros = query.scratch.sums
            look_up(starts[: pushed + 1], rows, values, wanted, zeros, out)
            if pushed < len(plan):
                _pull(adjacency, plan, pushed, starts, rows, values, wanted, zeros, out)

        return Evidence(compute, lambda _: Ballot(rows[: starts[pushed]], values[: starts[pushed]]))


def _label(metapath: MetaPath) -> str:
    first, *later = metapath.hops
    if not later:
        return f"Already linked by {first.edge_type}" + " the other way" * (first.direction == "in")
    if len(later) == 2 and later[0].number == first.reverse and later[1].number == first.number:
        return f"Chosen by others with similar choices ({first.edge_type})"
    if len(later) == 2 and later[1].number == later[0].reverse:
        return f"Same {later[0].target_type} as an earlier choice ({later[0].edge_type})"
    if later[0].number == first.reverse:
        return f"Through others with the same {first.target_type} ({first.edge_type})"
    return "Through " + ", then ".join(hop.edge_type for hop in metapath.hops)


@kernel
def _walk(
    adjacency: Adjacency,
    plan: Longs,
    row: int,
    itself: int,
    given: Longs,
    given_targets: Ints,
    sums: Doubles,
    touched: Ints,
    rows: Ints,
    values: Doubles,
) -> tuple[Longs, Ints, Floats]:
    """`Shares` of where each meta-path ends or, if it is pulled, of where its last hop starts.

    Each of `given` is a hop, and the bounds of the `given_targets` that stand in for the edges of `row` along it.
    """
    adjacency, plan, scratch = borrowed(adjacency), borrowed(plan), borrowed(Scratch(sums, touched, rows, values))
    room, taken, levels = 0, given_targets[: given[0, 2]], np.empty(_LEVELS, np.int64)
    for path in range(len(plan)):
        room += plan[path, _BUDGET]
    shares = Shares(np.zeros(len(plan) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
    for path in range(len(plan)):
        way = plan[path]
        count = _begin(_first_targets(adjacency, way[0], row, given, given_targets), scratch, way[_BUDGET] // 4)
        for at in range(1, MOST_HOPS):
            if count and way[at] >= 0:
                is_last = at == MOST_HOPS - 1
                if is_last and count > way[_KEEP]:
                    count = keep_largest(scratch.rows[0], scratch.values[0], count, way[_KEEP], levels)
                barred = row if is_last and way[_RETURNS] else -1
                count = _step(adjacency, way[at], scratch, count, way[_BUDGET], barred, is_last, levels)
        if way[_PULLED] >= 0:
            peak = _as_profile(adjacency, way[_PULLED], scratch, count)
        else:
            peak = peak_of(scratch.rows[0], scratch.values[0], count, taken, itself)
        add_shares(shares, path, scratch.rows[0], scratch.values[0], count, peak)
    return shares.starts, shares.rows, shares.values


@inlined
def _first_targets(adjacency: Adjacency, hop: int, row: int, given: Longs, given_targets: Ints) -> Ints:
    for at in range(len(given)):
        if given[at, 0] == hop:
            return given_targets[given[at, 1] : given[at, 2]]
    return walked(adjacency, hop, row)[0] if row >= 0 else given_targets[:0]


@inlined
def _begin(targets: Ints, scratch: Scratch, most: int) -> int:
    count = 0
    for edge in range(0, len(targets), len(targets) // most + 1):
        scratch.rows[0, count], scratch.values[0, count] = targets[edge], 1.0
        count += 1
    return count


@inlined
def _step(
    adjacency: Adjacency, hop: int, scratch: Scratch, count: int, budget: int, barred: int, sharpen: bool, levels: Longs
) -> int:
    """Take frontier 0 along at most `budget` edges of `hop`, and return its new length."""
    rows, carried, sizes = scratch.rows[0], scratch.values[0], scratch.rows[1]
    for at in range(count):
        sizes[at] = 0 if rows[at] == barred else degree(adjacency, hop, rows[at])
        carried[at] = carried[at] / np.sqrt(sizes[at]) if sizes[at] else 0.0
    count = ration(rows, carried, sizes, count, budget, levels)
    # Squaring lets the nearest few outvote the many that are barely related.
    for at in range(count if sharpen else 0):
        carried[at] *= carried[at]
    return follow(adjacency, hop, scratch, 0, count, sizes)


@inlined
def _as_profile(adjacency: Adjacency, hop: int, scratch: Scratch, count: int) -> float:
    """Turn frontier 0 into what its edges along `hop` would carry, and return that vector's length."""
    values, square = scratch.values[0], 1e-300
    for at in range(count):
        values[at] /= np.sqrt(max(degree(adjacency, hop, scratch.rows[0, at]), 1))
        square += values[at] * values[at]
    return float(np.sqrt(square))


@kernel
def _pull(
    adjacency: Adjacency,
    plan: Longs,
    first: int,
    starts: Longs,
    rows: Ints,
    values: Floats,
    wanted: Ints,
    zeros: Doubles,
    out: Floats,
) -> None:
    """Take the last hop of each meta-path from `first` on, backwards from each of `wanted`."""
    adjacency = borrowed(adjacency)
    for path in range(first, len(plan)):
        for at in range(starts[path], starts[path + 1]):
            zeros[rows[at]] = values[at]
        for at in range(len(wanted) if starts[path] < starts[path + 1] else 0):
            others, total = walked(adjacency, plan[path, _PULLED_BACK], wanted[at])[0], 0.0
            stride = len(others) // MOST_PULLED_EDGES + 1
            for edge in range(0, len(others), stride):
                total += zeros[np.uint32(others[np.uint64(edge)])]
            out[path, at] = np.sqrt(min(total * stride / np.sqrt(max(len(others), 1)), 4))
        for at in range(starts[path], starts[path + 1]):
            zeros[rows[at]] = 0
