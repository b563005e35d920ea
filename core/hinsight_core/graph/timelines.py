"""Every event of a graph, from both ends and in the order of time. An event is one time at which an edge was written.

Events have the lanes of their edges. A graph without times has none, and pays nothing for them.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Bools, Floats, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, ordered_by, pair_order
from hinsight_core.graph.changes import NO_TIME
from hinsight_core.graph.lanes import END, PAGE_ROWS, START, Lanes, lane_entries, lane_row, look_up, offsets_of
from hinsight_core.graph.schema import Relation, Schema
from hinsight_core.intrinsics.borrowing import borrowed

Timelines = Lanes


class EventList(NamedTuple):
    sources: Ints
    targets: Ints
    times: Longs

    def where(self, chosen: np.ndarray | slice) -> "EventList":
        """The events that a mask, a slice or a list of positions picks."""
        return EventList(self.sources[chosen], self.targets[chosen], self.times[chosen])

    def reversed(self) -> "EventList":
        return EventList(self.targets, self.sources, self.times)

    def both_ways(self) -> "EventList":
        return EventList.joined([self, self.where(self.sources != self.targets).reversed()])

    def oldest_first(self) -> "EventList":
        """Sorted by time, and then by source and target."""
        order = pair_order(self.sources, self.targets)
        return self.where(order[np.argsort(self.times[order], kind="stable")])

    @staticmethod
    def joined(lists: Sequence["EventList"]) -> "EventList":
        return EventList(*(np.concatenate(column) for column in zip(NO_EVENTS, *lists, strict=True)))


NO_EVENTS = EventList(NO_ROWS, NO_ROWS, np.empty(0, np.int64))


@inlined
def events(timelines: Timelines, hop: int, row: int) -> tuple[Ints, Longs]:
    """The targets and times of the events of the edges that can be walked from `row`, by time and then by target."""
    return lane_row(timelines, 2 * hop, row)


def lane_events(timelines: Timelines, lane: int, rows: Ints) -> EventList:
    """The events of `rows`, row after row."""
    return EventList(*lane_entries(timelines, lane, rows))


def build_timelines(schema: Schema, adjacency: Adjacency, events: Mapping[Relation, EventList]) -> Timelines:
    """From each relation's events, given once each and in any order. Those of edges that are absent are left out."""

    def lanes() -> Iterator[EventList]:
        for position, relation in enumerate(schema.relations):
            given = events.get(relation, NO_EVENTS)
            given = given.both_ways() if relation.mutual else given
            forth = [of_edges(adjacency, lane, given).oldest_first() for lane in (4 * position, 4 * position + 1)]
            for each in (*forth, *(NO_EVENTS if relation.mutual else each.reversed() for each in forth)):
                yield each.where(ordered_by(each.sources, np.arange(len(each.times), dtype=np.int32)))

    return Lanes.from_entries(lanes(), sum(2 * len(each.times) for each in events.values()), np.int64)


def of_edges(adjacency: Adjacency, lane: int, events: EventList) -> EventList:
    """Those of `events` whose edge is in `lane`."""
    if not len(events.times):
        return events
    is_found, _ = look_up(adjacency, lane, events.sources, events.targets)
    return events if is_found.all() else events.where(is_found)


@kernel
def counts_before(timelines: Timelines, lane: int, row_count: int, time: int) -> Ints:
    """How many events each row has before `time`."""
    timelines, counts = borrowed(timelines), np.empty(row_count, np.int32)
    for row in range(row_count):
        times = lane_row(timelines, lane, row)[1]
        counts[row] = len(times) if len(times) == 0 or times[-1] < time else np.searchsorted(times, time)
    return counts


@kernel
def newest_times(timelines: Timelines, lane: int, row_count: int) -> Longs:
    """The time of each row's newest event, or NO_TIME."""
    timelines, newest = borrowed(timelines), np.empty(row_count, np.int64)
    for row in range(row_count):
        times = lane_row(timelines, lane, row)[1]
        newest[row] = times[-1] if len(times) else NO_TIME
    return newest


@kernel
def fill_last_times(
    adjacency: Adjacency, timelines: Timelines, hop: int, row_count: int, last: Longs, out: Longs
) -> None:
    """Write the newest time of each walked edge to `out`. `last` holds NO_TIME for each target row."""
    adjacency, timelines, filled = borrowed(adjacency), borrowed(timelines), 0
    for row in range(row_count):
        targets, times = lane_row(timelines, 2 * hop, row)
        for at in range(len(targets)):
            last[targets[at]] = times[at]
        for target in lane_row(adjacency, 2 * hop, row)[0]:
            out[filled], last[target] = last[target], NO_TIME
            filled += 1


def cut(adjacency: Adjacency, timelines: Timelines, time: int, most_rows: int) -> tuple[Adjacency, Timelines]:
    """A built graph's lanes before `time`. The events are not copied: a patch ends each of their rows early."""
    starts = np.zeros_like(adjacency.starts)
    targets, weights = np.empty_like(adjacency.targets), np.empty_like(adjacency.values)
    _cut_edges(adjacency, timelines, time, np.zeros(most_rows, np.bool_), starts, targets, weights)
    edges = Lanes.built(adjacency.first_row, starts, targets[: starts[-1]], weights[: starts[-1]])

    row_counts = np.diff(timelines.first_row)
    first_page = offsets_of(-(-row_counts // PAGE_ROWS))
    bounds = np.full((first_page[-1] * PAGE_ROWS, 2), -1, np.int64)
    for lane in np.flatnonzero(row_counts).tolist():
        rows = bounds[first_page[lane] * PAGE_ROWS :][: row_counts[lane]]
        rows[:, START] = timelines.starts[timelines.first_row[lane] : timelines.first_row[lane + 1]]
        rows[:, END] = rows[:, START] + counts_before(timelines, lane, len(rows), time)
    pages = np.arange(first_page[-1], dtype=np.int32)
    return edges, Lanes(*timelines[:4], first_page, pages, bounds, timelines.targets, timelines.values)


@kernel
def _cut_edges(
    adjacency: Adjacency, timelines: Timelines, time: int, is_late: Bools, starts: Longs, targets: Ints, weights: Floats
) -> None:
    adjacency, timelines, filled = borrowed(adjacency), borrowed(timelines), 0
    for lane in range(len(adjacency.first_row) - 1):
        for row in range(adjacency.first_row[lane + 1] - adjacency.first_row[lane]):
            met, times = lane_row(timelines, lane, row)
            if len(times) and times[-1] >= time:
                for at in range(len(met) - 1, -1, -1):
                    is_late[met[at]] = times[at] >= time
            row_targets, row_weights = lane_row(adjacency, lane, row)
            for at in range(len(row_targets)):
                if is_late[row_targets[at]]:
                    is_late[row_targets[at]] = False
                else:
                    targets[filled], weights[filled] = row_targets[at], row_weights[at]
                    filled += 1
            starts[adjacency.first_row[lane] + row + 1] = filled
