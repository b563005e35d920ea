"""The query node's own past with a target: how often and how lately it chose it, looked at it or heard from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hinsight_core.arrays import NO_ROWS, Doubles, Floats, Ints, stored
from hinsight_core.compiled import kernel
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.lanes import lane_sizes
from hinsight_core.graph.schema import Hop
from hinsight_core.ranking.candidates import is_free
from hinsight_core.ranking.durations import in_words, recency
from hinsight_core.ranking.history import FADES, SLOW, History, timed_hops
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.protocol import Ballot, Evidence, Feature, Inputs
from hinsight_core.ranking.wording import past_tense

_OF_A_HOP: tuple[str, ...] = (
    "seen",
    "count",
    "share of steps",
    "last",
    "steps back",
    "is due",
    "share since first",
    "faded share",
)
_OF_A_HOP += tuple(f"fade {fade}" for fade in FADES)
_OF_A_HISTORY = "steps", "last", "first", "repeats", "last step's size"
_SEATS = 24
_FEWEST_FOR_A_RHYTHM = 3


@stored("signal.habits", "span hops repeat_rates")
@dataclass(frozen=True)
class Habits:
    span: int
    hops: tuple[Hop, ...]  # The ranked one first.
    repeat_rates: Floats  # (targets,): the logarithm of a target's events for each of its links.

    name: ClassVar = "habits"
    labels: ClassVar = {name: "Chosen or looked at before"}

    @cached_property
    def features(self) -> list[Feature]:
        priors = {"seen": 0.5, f"fade {FADES[SLOW]}": 1.0}
        by_hop = [
            Feature(self.name, f"hop {hop.number} {name}", priors.get(name, 0))
            for hop in self.hops
            for name in _OF_A_HOP
        ]
        return [Feature(self.name, "linked"), Feature(self.name, "repeat rate"), *by_hop]

    @cached_property
    def contexts(self) -> list[str]:
        return [f"hop {hop.number} {name}" for hop in self.hops for name in _OF_A_HISTORY]

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> dict[int, Self]:
        fitted = {}
        for hop in inputs.hops if inputs.span else ():
            span = earlier[hop.number].span if earlier else inputs.span
            hops = timed_hops(inputs.graph, hop.number, hop.source_type, hop.target_type)
            fitted[hop.number] = cls(span, hops, _repeat_rates(inputs.graph, hop))
        return fitted

    def read(self, query: Query) -> Evidence:
        now, histories = query.snapshot.now, [query.history(hop.number) for hop in self.hops]

        def compute(rows: Ints, out: Floats) -> None:
            _add_linked(query.links.targets, self.repeat_rates, rows, out)
            for at, history in enumerate(histories):
                _compute(history, now, self.span, rows, query.scratch.sums, out[2 + at * len(_OF_A_HOP) :])

        def nominate(_: int) -> Ballot:
            others = [history.rows[:_SEATS] for history in histories[1:]]
            return Ballot(NO_ROWS, np.empty(0, np.float32), np.concatenate([NO_ROWS, *others]))

        def describe(row: int) -> str | None:
            found = (_describe(hop, *query.events(hop.number), row) for hop in self.hops)
            return next(filter(None, found), None)

        context = [value for history in histories for value in _context(history, now, self.span)]
        return Evidence(compute, nominate, context, describe=describe)


def _repeat_rates(graph: Graph, hop: Hop) -> Floats:
    degrees = graph.degrees(hop.reverse)
    counts = np.maximum(lane_sizes(graph.timelines, 2 * hop.reverse, np.arange(len(degrees), dtype=np.int32)), degrees)
    usual = counts.sum() / max(degrees.sum(), 1)
    return np.asarray(np.log((counts + 5 * usual + 1e-6) / (degrees + 5)), np.float32)


def _describe(hop: Hop, targets: Ints, times: np.ndarray, row: int) -> str | None:
    times, verb = times[targets == row], past_tense(hop)
    if not len(times) or verb is None:
        return None
    if len(times) >= _FEWEST_FOR_A_RHYTHM:
        gaps = np.diff(times)
        usual = np.median(gaps)
        if np.mean((gaps > usual / 2) & (gaps < 2 * usual)) >= 2 / 3:
            return f"{verb.capitalize()} every {in_words(usual)}"
    return f"{verb.capitalize()} {len(times):,} times before" if len(times) > 1 else f"{verb.capitalize()} before"


@kernel
def _context(history: History, now: int, span: int) -> tuple[float, float, float, float, float]:
    if not len(history.rows):
        return 0.0, 0.0, 0.0, 0.0, 0.0
    first, events, last_size = now, 0, 0
    for at in range(len(history.rows)):
        first, events = min(first, history.first_times[at]), events + history.counts[at]
        last_size += history.steps_back[at] == 0
    last, repeats = np.float64(recency(now - history.last_times[0], span)), 1 - len(history.rows) / events
    return np.log(1.0 + history.steps), last, np.float64(recency(now - first, span)), repeats, np.log(1.0 + last_size)


@kernel
def _add_linked(linked: Ints, repeat_rates: Floats, rows: Ints, out: Floats) -> None:
    for at in range(len(rows)):
        if not is_free(rows[at], linked, -1):
            out[0, at], out[1, at] = 1, repeat_rates[rows[at]] if rows[at] < len(repeat_rates) else 0


@kernel
def _compute(history: History, now: int, span: int, rows: Ints, places: Doubles, out: Floats) -> None:
    all_steps = (1 - FADES[SLOW] ** history.steps) / (1 - FADES[SLOW]) + 1
    for at in range(len(history.rows)):
        places[history.rows[at]] = at + 1
    for at in range(len(rows)):
        place = int(places[rows[at]]) - 1
        if place >= 0:
            count, since = history.counts[place], now - history.last_times[place]
            out[0, at], out[1, at], out[2, at] = 1, np.log(np.float32(count)), np.sqrt(count / (history.steps + 1))
            out[3, at], out[4, at] = recency(since, span), 1 / np.sqrt(1 + history.steps_back[place])
            if count > 1:
                gap = (history.last_times[place] - history.first_times[place]) / (count - 1)
                out[5, at] = since / (since + gap + 1)
            out[6, at] = (count - 1) / (history.first_steps_back[place] + 2)
            out[7, at] = np.log(history.faded[SLOW, place] / all_steps + 0.01) / 4 + 1
            for fade in range(len(FADES)):
                out[8 + fade, at] = np.sqrt(history.faded[fade, place])
    for row in history.rows:
        places[row] = 0
