"""The newest events of a relation, kept current as events come and go."""

from typing import NamedTuple

import numpy as np

from hinsight_core.graph.lane_editing import Edits
from hinsight_core.graph.timelines import NO_EVENTS, EventList, Timelines, lane_events, newest_times

LATEST_EVENTS = 20_000


class Latest(NamedTuple):
    """The end of the order by time, source and target. It is longer than is read, so that deletions seldom empty it."""

    events: EventList
    is_whole: bool

    @staticmethod
    def of(timelines: Timelines, lane: int, row_count: int, mutual: bool) -> "Latest":
        if timelines.is_unused(lane):
            return Latest(NO_EVENTS, True)
        # A mutual relation has each event twice.
        wanted = (_kept() + 1) * (1 + mutual)
        newest = newest_times(timelines, lane, row_count)
        events = lane_events(timelines, lane, np.flatnonzero(_are_among_largest(newest, wanted)).astype(np.int32))
        events = events.where(_are_among_largest(events.times, wanted))
        events = events.where(events.sources <= events.targets) if mutual else events
        return _trimmed(events.oldest_first(), True)

    def edited(self, edits: Edits) -> "Latest | None":
        """After `edits`, or None if too few events are left to tell."""
        events = self.events
        if not self.is_whole:
            source, target, time = (column[0] for column in events)
            is_later = (edits.rows > source) | ((edits.rows == source) & (edits.targets >= target))
            edits = edits.where((edits.values > time) | ((edits.values == time) & is_later))
        if not len(edits.rows):
            return self
        start = int(np.searchsorted(events.times, edits.values.min()))
        tail = EventList.joined([events.where(slice(start, None)), EventList(*edits[:3])]).oldest_first()
        # An edit that removes an event now stands next to it, and one that adds an event is alone.
        is_twin = np.zeros(len(tail.times) + 1, np.bool_)
        is_twin[1:-1] = np.all([column[1:] == column[:-1] for column in tail], axis=0)
        events = EventList.joined([events.where(slice(start)), tail.where(~(is_twin[1:] | is_twin[:-1]))])
        return _trimmed(events, self.is_whole) if self.is_whole or len(events.times) >= LATEST_EVENTS else None

    @property
    def read(self) -> EventList:
        return self.events.where(slice(-LATEST_EVENTS, None))


def _kept() -> int:
    return LATEST_EVENTS + LATEST_EVENTS // 4


def _trimmed(events: EventList, is_whole: bool) -> Latest:
    return Latest(events.where(slice(-_kept(), None)), is_whole and len(events.times) <= _kept())


def _are_among_largest(times: np.ndarray, count: int) -> np.ndarray:
    least = np.partition(times, -count)[-count] if len(times) > count else times.min(initial=0)
    return np.asarray(times >= least)
