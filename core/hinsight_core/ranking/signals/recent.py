"""Walks that follow time: what alike nodes chose of late, and what others chose next after the same thing.

Both go from the query node's latest targets to the nodes that chose them last. They read the events themselves, so
they know a target from its first few.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints, Longs, stored
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.schema import Hop
from hinsight_core.graph.timelines import Timelines
from hinsight_core.graph.walking import Scratch, add_to_frontier, collect_frontier, keep_largest
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.ranking.candidates import Shares, add_shares, look_up, peak_of
from hinsight_core.ranking.history import FAST, MEDIUM, SLOW, first_from, past, timed_hops
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.protocol import Ballot, Evidence, Feature, Inputs

NEIGHBORS, FOLLOWS = "recent_neighbors", "follows"

# The group and name of each walk, in the order in which the kernel takes them.
_WALKS = (
    (NEIGHBORS, "slow"),
    (NEIGHBORS, "fast"),
    (FOLLOWS, "after latest"),
    (FOLLOWS, "after recent"),
    (FOLLOWS, "around recent"),
)
_VOTES = 1.5
_MOST_STARTS = 64  # Of the history.
_NEIGHBOR_EVENTS = 3000  # That are read to find neighbours.
_NEIGHBORS = 200
_EVENTS_PER_NEIGHBOR = 40
_ANCHORS = 400  # Events whose surroundings are read.
_EVENTS_PER_ANCHOR = 10


@stored("signal.recent", "span hops")
@dataclass(frozen=True)
class RecentWalks:
    span: int
    hops: tuple[Hop, ...]  # Whose histories the walks start from.

    name: ClassVar = "recent"
    labels: ClassVar = {NEIGHBORS: "Chosen of late by people with similar recent choices", FOLLOWS: "Often comes next"}

    @cached_property
    def features(self) -> list[Feature]:
        prior = 1 / len(self.hops)
        return [Feature(group, f"hop {hop.number} {name}", prior) for hop in self.hops for group, name in _WALKS]

    @cached_property
    def contexts(self) -> list[str]:
        return [f"{feature.name} peak" for feature in self.features]

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> Mapping[int, Self]:
        if earlier or not inputs.span:
            return earlier
        return {
            hop.number: cls(inputs.span, timed_hops(inputs.graph, hop.number, hop.source_type, hop.target_type)[:3])
            for hop in inputs.hops
        }

    def read(self, query: Query) -> Evidence:
        snapshot, found, peaks = query.snapshot, [], []
        clock, scratch = (snapshot.until, snapshot.now, self.span), query.scratch
        for hop in self.hops:
            history = query.history(hop.number)
            ways = hop.reverse, query.hop.number, query.row
            walks = _walk(
                snapshot.timelines,
                ways,
                clock,
                history.rows,
                history.faded,
                query.links.targets,
                query.itself,
                *scratch,
            )
            found.append(Shares(*walks[:3]))
            peaks += walks[3].tolist()

        def compute(rows: Ints, out: Floats) -> None:
            for at, shares in enumerate(found):
                look_up(*shares, rows, query.scratch.sums, out[at * len(_WALKS) :])

        def nominate(_: int) -> Ballot:
            rows = np.concatenate([each.rows[: each.starts[-1]] for each in found])
            return Ballot(rows, _VOTES * np.concatenate([each.values[: each.starts[-1]] for each in found]))

        return Evidence(compute, nominate, peaks)


@kernel
def _walk(
    timelines: Timelines,
    ways: tuple[int, int, int],
    clock: tuple[int, int, int],
    history: Ints,
    faded: Floats,
    taken: Ints,
    itself: int,
    sums: Doubles,
    touched: Ints,
    rows: Ints,
    values: Doubles,
) -> tuple[Longs, Ints, Floats, Floats]:
    """`Shares` for each of `_WALKS`, and the logarithms of their peaks.

    `ways` are the hop back from the history, the ranked hop and the query node. `clock` is until, now and the span.
    """
    timelines, scratch = borrowed(timelines), borrowed(Scratch(sums, touched, rows, values))
    most = max(_NEIGHBORS * _EVENTS_PER_NEIGHBOR, 2 * (_ANCHORS + _MOST_STARTS) * _EVENTS_PER_ANCHOR)
    walks, starts = 5, history[:_MOST_STARTS]
    room = walks * min(most, len(sums))
    shares = Shares(np.zeros(walks + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
    peaks = np.empty(walks, np.float32)
    for walk in range(walks):
        weights = _normalised(faded[(SLOW, FAST, FAST, MEDIUM, MEDIUM)[walk], : len(starts)])
        if walk < 2:
            count = _neighbors(timelines, ways, clock, starts, weights, 30 if walk else 4, scratch)
        else:
            count = _surroundings(timelines, ways, clock[0], starts, weights, walk == 4, scratch)
        collect_frontier(scratch, 0, count)
        peak = peak_of(scratch.rows[0], scratch.values[0], count, taken, itself)
        add_shares(shares, walk, scratch.rows[0], scratch.values[0], count, peak)
        peaks[walk] = np.log(peak + 1e-4)
    return shares.starts, shares.rows, shares.values, peaks


@inlined
def _normalised(faded: Floats) -> Doubles:
    weights, total = np.empty(len(faded)), 1e-300
    for at in range(len(faded)):
        weights[at] = min(faded[at], 1) if faded[at] > 0.02 else 0
        total += weights[at]
    for at in range(len(faded)):
        weights[at] /= total
    return weights


@inlined
def _neighbors(
    timelines: Timelines,
    ways: tuple[int, int, int],
    clock: tuple[int, int, int],
    starts: Ints,
    weights: Doubles,
    parts: int,
    scratch: Scratch,
) -> int:
    """Sum the latest targets of the nodes that share most of `starts`, as STAN does (Garg et al., 2019).

    A node counts for less the longer ago it was active, with a lifetime of the span over `parts`.
    """
    (back, hop, row), (until, now, span), count = ways, clock, 0
    for at in range(len(starts)):
        if weights[at] > 0:
            others = past(timelines, back, starts[at], until)[0]
            weight, previous = weights[at] / (len(others) + 10.0) ** 0.25, -1
            for other in others[max(len(others) - int(_NEIGHBOR_EVENTS * weights[at]) - 1, 0) :]:
                if other != row and other != previous:
                    count = add_to_frontier(scratch.sums, scratch.touched, count, other, weight)
                previous = other
    collect_frontier(scratch, 1, count)
    others, likeness = scratch.rows[1], scratch.values[1]
    for at in range(count):
        times = past(timelines, hop, others[at], until)[1]
        fade = np.exp(np.float32(max((times[-1] - now) * parts / span, -20))) if len(times) else 0.0
        likeness[at] *= fade / np.sqrt(len(times) + 1)
    reached = 0
    for at in range(keep_largest(others, likeness, count, min(count, _NEIGHBORS), np.empty(256, np.int64))):
        targets = past(timelines, hop, others[at], until)[0]
        for target in targets[max(len(targets) - _EVENTS_PER_NEIGHBOR, 0) :]:
            reached = add_to_frontier(scratch.sums, scratch.touched, reached, target, likeness[at] + 1e-30)
    return reached


@inlined
def _surroundings(
    timelines: Timelines,
    ways: tuple[int, int, int],
    until: int,
    starts: Ints,
    weights: Doubles,
    with_earlier: bool,
    scratch: Scratch,
) -> int:
    """Sum what others chose soon after each of `starts`, or else at the same time and just before."""
    (back, hop, row), reached = ways, 0
    for at in range(len(starts)):
        if weights[at] > 0:
            others, anchors = past(timelines, back, starts[at], until)
            first = max(len(others) - int(_ANCHORS * weights[at]) - 1, 0)
            for anchor in range(first, len(others)):
                targets, times = past(timelines, hop, others[anchor], until)
                place, step = first_from(times, anchors[anchor] + 1) - with_earlier, -1 if with_earlier else 1
                weight, steps = weights[at] / (len(others) - first + 3), 1
                for _ in range(_EVENTS_PER_ANCHOR if others[anchor] != row else 0):
                    if not 0 <= place < len(times):
                        break
                    reached = add_to_frontier(scratch.sums, scratch.touched, reached, targets[place], weight / steps)
                    place += step
                    steps += 0 <= place < len(times) and times[place] != times[place - step]
    return reached
