"""What is being chosen now. It reads the events themselves, so a hit that no training has seen can come first."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, NamedTuple, Self

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints, Longs, stored
from hinsight_core.compiled import kernel
from hinsight_core.graph.lanes import offsets_of
from hinsight_core.graph.timelines import Timelines
from hinsight_core.graph.walking import Scratch, add_to_frontier, collect_frontier, scratch_for
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.ranking.candidates import Shares, look_up
from hinsight_core.ranking.durations import in_words, recency
from hinsight_core.ranking.history import events_before, first_from, past, timed_hops
from hinsight_core.ranking.query import Query, Snapshot
from hinsight_core.ranking.signals.protocol import Ballot, Evidence, Feature, Inputs
from hinsight_core.selection import best

WINDOWS = (6, 24, 100, 400, 1600)  # Events are counted over the log's span divided by each of these.

_OTHERS = "count", "first", "last", "eighth last", "since the node's last", "before the node's last"
_PRIORS = (0.1, 0.3, 0.3, 0.1, 0.0)
_PARTS = 8, 64  # The lifetimes of a count are the time that the latest events cover, divided by these.
_VOTES = 2.0
_LISTED = 256
_SEATS = 12
_FEWEST_TO_TREND = 3
_MOST_TASTED = 16


class Counts(NamedTuple):
    """Of the latest events along a hop, by target. Each event counts for less the older it is."""

    rows: Ints
    values: Doubles


def decayed_counts(snapshot: Snapshot, hop: int, parts: int = _PARTS[0]) -> Counts:
    def count() -> Counts:
        latest = snapshot.latest(hop)
        return Counts(*_decayed(latest.targets, latest.times, parts, *scratch_for(snapshot.most_rows)))

    return snapshot.kept(("decayed counts", hop, parts), count)


@stored("signal.trending", "span hops")
@dataclass(frozen=True)
class Trending:
    span: int
    hops: tuple[int, ...]  # The timed hops that leave a target, the ranked one's reverse first.

    name: ClassVar = "trending"
    labels: ClassVar = {name: "Trending"}
    contexts: ClassVar = "taste for the known", "taste for the new", "taste for the hot"

    @cached_property
    def features(self) -> list[Feature]:
        features = [Feature(self.name, f"share 1/{parts}", 0.5) for parts in _PARTS]
        for hop in self.hops:
            counts = zip(WINDOWS, _PRIORS, strict=True)
            features += [
                Feature(self.name, f"hop {hop} last 1/{parts}", prior / len(self.hops)) for parts, prior in counts
            ]
            # The count of all time is popularity, and is explained as that.
            features += [
                Feature("popularity" if name == "count" else self.name, f"hop {hop} {name}") for name in _OTHERS
            ]
        return features

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> dict[int, Self]:
        fitted = {}
        for hop in inputs.hops if inputs.span else ():
            hops = tuple(each.number for each in timed_hops(inputs.graph, hop.reverse, hop.target_type)[:3])
            # The scorer has learned what counts over these windows mean.
            fitted[hop.number] = earlier.get(hop.number) or cls(inputs.span, hops)
        return fitted

    def read(self, query: Query) -> Evidence:
        snapshot, hop = query.snapshot, query.hop
        width, shares = (
            len(WINDOWS) + len(_OTHERS),
            snapshot.kept((self.name, hop.number), lambda: _shares(snapshot, hop.number)),
        )
        history = query.history(hop.number)
        last = int(history.last_times[0]) if len(history.rows) else snapshot.now

        def compute(rows: Ints, out: Floats) -> None:
            look_up(*shares, rows, query.scratch.sums, out)
            for at, back in enumerate(self.hops):
                _compute(
                    snapshot.timelines,
                    back,
                    snapshot.until,
                    snapshot.now,
                    last,
                    self.span,
                    rows,
                    out[len(_PARTS) + at * width :],
                )

        def nominate(_: int) -> Ballot:
            seats = [shares.rows[start : min(start + _SEATS, end)] for start, end in pairwise(shares.starts.tolist())]
            return Ballot(shares.rows, np.sqrt(shares.values) * np.float32(_VOTES), np.concatenate(seats))

        def describe(row: int) -> str | None:
            times = events_before(snapshot.timelines, hop.reverse, row, snapshot.until)[1]
            for window in (self.span // parts for parts in WINDOWS[2::-1]):
                count = len(times) - int(times.searchsorted(snapshot.now - window))
                is_rising = count * self.span > 2 * len(times) * window
                if count >= _FEWEST_TO_TREND and is_rising and row in shares.rows:
                    return f"Trending: chosen {count:,} times in the last {in_words(window, rounding_up=True)}"
            return None

        tastes = _tastes(snapshot.timelines, hop.reverse, history.rows, history.last_times, self.span)
        return Evidence(compute, nominate, tastes, describe=describe)


def _shares(snapshot: Snapshot, hop: int) -> Shares:
    """The most chosen targets for each lifetime, the most first."""
    tops = [best(*decayed_counts(snapshot, hop, parts), _LISTED) for parts in _PARTS]
    values = np.concatenate([top.scores / top.scores.max(initial=1e-300) for top in tops], dtype=np.float32)
    return Shares(offsets_of([len(top.rows) for top in tops]), np.concatenate([top.rows for top in tops]), values)


@kernel
def _decayed(
    targets: Ints, times: Longs, parts: int, sums: Doubles, touched: Ints, rows: Ints, values: Doubles
) -> tuple[Ints, Doubles]:
    count, weight = 0, 1.0
    # A few events with a wrong date must not set the scale.
    lifetime = max(times[-1] - times[len(times) // 20], 1) / parts if len(times) else 1.0
    for at in range(len(times) - 1, -1, -1):
        if at + 1 < len(times) and times[at] != times[at + 1]:
            weight = np.exp(np.float32((times[at] - times[-1]) / lifetime))
        if weight < 1e-4:
            break
        count = add_to_frontier(sums, touched, count, targets[at], weight)
    collect_frontier(Scratch(sums, touched, rows, values), 0, count)
    return rows[0, :count].copy(), values[0, :count].copy()


@kernel
def _compute(
    timelines: Timelines, back: int, until: int, now: int, last: int, span: int, rows: Ints, out: Floats
) -> None:
    timelines = borrowed(timelines)
    for at in range(len(rows)):
        times = past(timelines, back, rows[at], until)[1]
        if len(times):
            first = 0
            for window in range(len(WINDOWS)):
                first += first_from(times[first:], now - span // WINDOWS[window])
                out[window, at] = np.log(np.float32(1 + len(times) - first))
            out[len(WINDOWS), at] = np.log(np.float32(1 + len(times)))
            out[len(WINDOWS) + 1, at] = np.maximum(recency(now - times[0], span), 0)
            out[len(WINDOWS) + 2, at] = recency(now - times[-1], span)
            out[len(WINDOWS) + 3, at] = recency(now - times[-8], span) if len(times) >= 8 else 0
            # What was a hit while the node was about, it has already passed over.
            place = first_from(times, last + 1)
            out[len(WINDOWS) + 4, at] = np.log(np.float32(1 + len(times) - place))
            out[len(WINDOWS) + 5, at] = np.log(
                np.float32(1 + place - first_from(times[:place], last - span // WINDOWS[1]))
            )


@kernel
def _tastes(timelines: Timelines, back: int, rows: Ints, chosen_at: Longs, span: int) -> tuple[float, float, float]:
    """How known, how new and how hot a node's latest targets were when it chose them."""
    timelines, count, known, new, hot = borrowed(timelines), min(len(rows), _MOST_TASTED), 0.0, 0.0, 0.0
    for at in range(count):
        times = past(timelines, back, rows[at], chosen_at[at])[1]
        if len(times):
            known += np.log1p(len(times)) / count
            new += float(recency(chosen_at[at] - times[0], span)) / count
            hot += np.log1p(len(times) - first_from(times, chosen_at[at] - span // WINDOWS[1])) / count
    return known, new, hot
