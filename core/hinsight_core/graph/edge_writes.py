"""What the writes to one relation leave of its edges and events.

An edge has the weight of its last write, and each distinct time that it was written at. It goes with its last event.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Floats, Ints, Longs
from hinsight_core.graph.adjacency import EdgeList, last_of_each_pair, pair_order
from hinsight_core.graph.changes import NO_TIME
from hinsight_core.graph.timelines import NO_EVENTS, EventList

DELETED = np.float32(np.nan)

_NEVER, _NONE = np.int32(np.iinfo(np.int32).max), np.int32(np.iinfo(np.int32).min)


class Writes(NamedTuple):
    """Rows that set or delete edges or events, in the order of their `positions` among all changes."""

    sources: Ints
    targets: Ints
    weights: Floats  # DELETED for a deletion.
    times: Longs | None  # None stands for NO_TIME throughout.
    positions: Ints

    @staticmethod
    def at(
        position: int, sources: Ints, targets: Ints, weights: Floats | np.float32, times: Longs | None = None
    ) -> "Writes":
        count = len(sources)
        return Writes(sources, targets, np.full(count, weights, np.float32), times, np.full(count, position, np.int32))

    @staticmethod
    def in_order(parts: Sequence["Writes"]) -> "Writes":
        if len(parts) == 1:
            return parts[0]
        sources, targets, weights, positions = (np.concatenate([each[at] for each in parts]) for at in (0, 1, 2, 4))
        times = np.concatenate([each.all_times for each in parts]) if any(each.is_timed for each in parts) else None
        return Writes(sources, targets, weights, times, positions).where(np.argsort(positions, kind="stable"))

    @property
    def is_timed(self) -> bool:
        return self.times is not None and bool(self.times.max(initial=NO_TIME) > NO_TIME)

    @property
    def all_times(self) -> Longs:
        return np.full(len(self.sources), NO_TIME) if self.times is None else self.times

    def where(self, chosen: np.ndarray) -> "Writes":
        times = None if self.times is None else self.times[chosen]
        return Writes(self.sources[chosen], self.targets[chosen], self.weights[chosen], times, self.positions[chosen])

    def lower_first(self) -> "Writes":
        """The one spelling of each mutual edge."""
        return self._replace(
            sources=np.minimum(self.sources, self.targets), targets=np.maximum(self.sources, self.targets)
        )


NO_WRITES = Writes.at(0, NO_ROWS, NO_ROWS, DELETED)


class Expiries(NamedTuple):
    """At each of the ascending `positions`, the events before its horizon are deleted."""

    positions: Ints
    horizons: Longs

    def merged(self, positions: Ints, horizons: Longs) -> "Expiries":
        positions, horizons = np.append(self.positions, positions), np.append(self.horizons, horizons)
        order = np.argsort(positions)
        return Expiries(positions[order], horizons[order])

    @property
    def horizon(self) -> int:
        return int(self.horizons.max(initial=NO_TIME))

    def of(self, positions: Ints, times: Longs) -> Ints:
        """The position at which each event expires, given where it was written."""
        # levels[k][i] is the highest of 2 ** k horizons from i on. A last one that no event outlives ends the search.
        levels = [np.append(self.horizons, np.iinfo(np.int64).max)]
        while 1 << len(levels) <= len(self.horizons):
            ahead = np.arange(len(levels[0])) + (1 << len(levels) - 1)
            levels.append(np.maximum(levels[-1], levels[-1].take(ahead, mode="clip")))
        at = np.searchsorted(self.positions, positions)
        for power in reversed(range(len(levels))):
            at += (levels[power][at] <= times) * (1 << power)
        return np.asarray(np.append(self.positions, _NEVER)[at])


NO_EXPIRIES = Expiries(NO_ROWS, NO_EVENTS.times)


def resolve(writes: Writes, expiries: Expiries = NO_EXPIRIES) -> tuple[EdgeList, EventList]:
    """Each edge that is written, with its last weight or DELETED, and the events that are left. Both are by pair."""
    if not writes.is_timed:
        return last_of_each_pair(EdgeList(*writes[:3])), NO_EVENTS
    order = np.argsort(writes.all_times, kind="stable").astype(np.int32)
    writes = writes.where(order[pair_order(writes.sources[order], writes.targets[order])])
    sources, targets, weights, times, positions = *writes[:3], writes.all_times, writes.positions
    is_first = np.ones(len(times), np.bool_)
    is_first[1:] = (sources[1:] != sources[:-1]) | (targets[1:] != targets[:-1])
    firsts, pairs = np.flatnonzero(is_first), np.cumsum(is_first, dtype=np.int32) - np.int32(1)

    def highest(values: Ints, counts: np.ndarray) -> Ints:
        """For each pair, the highest of the `values` that count."""
        return np.asarray(np.maximum.reduceat(np.where(counts, values, _NONE), firsts))

    is_set, has_time = ~np.isnan(weights), times != NO_TIME
    is_set &= positions > highest(positions, ~is_set & ~has_time)[pairs]
    is_event = is_set & has_time

    # An event lasts until the next row with its pair and time, or until it expires.
    ends = np.full(len(times), _NEVER)
    np.copyto(ends[:-1], positions[1:], where=~is_first[1:] & (times[1:] == times[:-1]))
    old = np.flatnonzero(is_event & (times < expiries.horizon))
    ends[old] = np.minimum(ends[old], expiries.of(positions[old], times[old]))

    last_set, last_end = highest(positions, is_set), highest(ends, is_event)
    is_left = (last_end == _NEVER) | (last_end < last_set)
    is_final = is_set & (positions == last_set[pairs]) & is_left[pairs]
    final_weights = np.full(len(firsts), DELETED)
    final_weights[pairs[is_final]] = weights[is_final]
    events = EventList(sources, targets, times).where(is_event & (ends == _NEVER))
    return EdgeList(sources[firsts], targets[firsts], final_weights), events
