"""EASE as a signal: what the query node's links say for each of the most linked targets, the latest links apart."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from math import log
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from hinsight_core.arrays import Floats, Int8s, Ints, stored
from hinsight_core.compiled import inlined, kernel
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.ranking.candidates import peak_of
from hinsight_core.ranking.history import FADES, timed_hops
from hinsight_core.ranking.products import add_four, signed_root
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.ease_solver import ItemWeights, solve_each
from hinsight_core.ranking.signals.protocol import Ballot, Evidence, Feature, Inputs

_VOTES = 4.0
_FADED_VOTES = 1.5
_FAINTEST_ROWS = 8  # A row has no vote if its share of the peak is under this over the number of candidates.
_ROWS_PER_SUM = 256  # So many weights add up within 16 bits.
_CLEARLY_HEAVY = 0.4  # Standard deviations of the logarithm of a node's weights.
_MOST_FADED = 192
_FAINTEST_FADE = 0.02
_SUM, _CONTRAST, _STRONGEST, _PLAIN = range(4)  # The rows of a query's scores. Faded sums follow the plain ones.


@stored("signal.ease", "model histories")
@dataclass(frozen=True)
class Ease:
    model: ItemWeights
    histories: tuple[int, ...] = ()  # The timed hops whose latest targets are summed apart, fading.

    name: ClassVar = "ease"
    labels: ClassVar = {name: "Often chosen by the same people"}

    @cached_property
    def features(self) -> list[Feature]:
        features = [Feature(self.name, *each) for each in (("sum",), ("share", 1.5), ("contrast",), ("strongest",))]
        for name in self.contexts[1:]:
            features += [Feature(self.name, f"{name} sum"), Feature(self.name, f"{name} share", 0.5)]
        return features

    @cached_property
    def contexts(self) -> list[str]:
        return ["peak", *(f"hop {hop} fade {fade}" for hop in self.histories for fade in FADES)]

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> dict[int, Self]:
        fitted = {}
        for hop, model in zip(inputs.hops, solve_each(inputs.graph, inputs.hops, inputs.threads), strict=True):
            timed = timed_hops(inputs.graph, hop.number, hop.source_type, hop.target_type) if inputs.span else ()
            fitted[hop.number] = cls(model, tuple(each.number for each in timed[:2]))
        return fitted

    def read(self, query: Query) -> Evidence:
        head, places, weights, scales = self.model
        scores = np.zeros((_PLAIN + len(FADES) * len(self.histories), len(head)), np.float32)
        add_links(places, weights, scales, query.read, query.links.weights, query.stride, scores)
        for at, hop in enumerate(self.histories):
            history = query.history(hop)
            add_history(places, weights, scales, history.rows, history.faded, scores[_PLAIN + at * len(FADES) :])
        peaks = _peaks(head, scores, query.links.targets, query.itself)
        return Evidence(
            partial(_compute, places, scores, peaks),
            lambda size: Ballot(*_votes(head, scores, peaks, size)),
            [log(peak + 0.01) for peak in peaks.tolist()],
            self._support,
        )

    def _support(self, links: Ints, rows: Ints) -> Floats:
        _, places, weights, scales = self.model
        one, other = (np.where(each < len(places), places.take(each, mode="clip"), -1) for each in (links, rows))
        found = np.zeros((len(links), len(rows)), np.float32)
        known = np.ix_(one >= 0, other >= 0)
        found[known] = weights[np.ix_(one[one >= 0], other[other >= 0])] * scales[other[other >= 0]]
        return found


@kernel
def _peaks(head: Ints, scores: Floats, taken: Ints, itself: int) -> Floats:
    """Of the plain sum, and then of each faded one."""
    peaks = np.empty(len(scores) - _PLAIN + 1, np.float32)
    for at in range(len(peaks)):
        peaks[at] = peak_of(head, scores[_PLAIN + at - 1 if at else _SUM], len(head), taken, itself)
    return peaks


@kernel
def _votes(head: Ints, scores: Floats, peaks: Floats, size: int) -> tuple[Ints, Floats]:
    votes = scores[_SUM] * np.float32(_VOTES / peaks[0])
    for at in range(1, len(peaks)):
        for place in range(len(head)):
            votes[place] += max(scores[_PLAIN + at - 1, place], 0) * np.float32(_FADED_VOTES / peaks[at])
    rows, count, faintest = np.empty_like(head), 0, _VOTES * _FAINTEST_ROWS / size
    for place in range(len(head)):
        rows[count], votes[count] = head[place], votes[place]
        count += (place < size) | (votes[place] > faintest)
    return rows[:count], votes[:count]


@kernel
def _compute(places: Ints, scores: Floats, peaks: Floats, rows: Ints, out: Floats) -> None:
    scales = 1 / np.sqrt(np.maximum(peaks, np.float32(1e-3)))
    for at in range(len(rows)):
        if rows[at] < len(places) and places[rows[at]] >= 0:
            place = places[rows[at]]
            out[0, at] = signed_root(scores[_SUM, place])
            out[1, at] = out[0, at] * scales[0]
            out[2, at], out[3, at] = signed_root(scores[_CONTRAST, place]), signed_root(scores[_STRONGEST, place])
            for faded in range(1, len(peaks)):
                out[2 * faded + 2, at] = signed_root(scores[_PLAIN + faded - 1, place])
                out[2 * faded + 3, at] = out[2 * faded + 2, at] * scales[faded]


@kernel
def add_history(places: Ints, weights: Int8s, scales: Floats, rows: Ints, faded: Floats, sums: Floats) -> None:
    """Add to `sums` (fades, head) what `rows` say, each times its faded weight of at most 1."""
    weights, chosen, factors = (
        borrowed(weights),
        np.empty(_MOST_FADED + 3, np.int32),
        np.empty(_MOST_FADED + 3, np.float32),
    )
    for fade in range(len(faded) if len(scales) else 0):
        count = 0
        for at in range(min(len(rows), _MOST_FADED)):
            if rows[at] < len(places) and places[rows[at]] >= 0 and faded[fade, at] > _FAINTEST_FADE:
                chosen[count], factors[count] = places[rows[at]], min(faded[fade, at], 1)
                count += 1
        for at in range(count, count + 3):
            chosen[at], factors[at] = 0, 0
        for at in range(0, count, 4):
            add_four(weights, chosen[at:], factors[at:], sums[fade])
        for column in range(len(scales)):
            sums[fade, column] *= scales[column]


@kernel
def add_links(
    places: Ints, weights: Int8s, scales: Floats, linked: Ints, link_weights: Floats, stride: int, sums: Floats
) -> None:
    """Add to `sums` what the `linked` rows say in sum, heavier links less lighter ones, and the most that one says.

    `linked` is every `stride`-th of the links that `link_weights` belong to.
    """
    weights, centred = borrowed(weights), _centred(link_weights, stride)
    parts, most = np.zeros((3, len(scales)), np.int16), np.zeros(len(scales), np.int8)
    chosen = np.empty(_ROWS_PER_SUM, np.int32)
    for first in range(0, len(linked), _ROWS_PER_SUM):
        for heaviness in range(3):
            count = 0
            for at in range(first, min(first + _ROWS_PER_SUM, len(linked))):
                is_alike = heaviness == 1 + (centred[at] > _CLEARLY_HEAVY) - (centred[at] < -_CLEARLY_HEAVY)
                if is_alike and linked[at] < len(places) and places[linked[at]] >= 0:
                    chosen[count] = places[linked[at]]
                    count += 1
            _add_rows(weights, chosen[:count], parts[heaviness], most)
        plain, contrast, light, usual, heavy = sums[_SUM], sums[_CONTRAST], parts[0], parts[1], parts[2]
        for column in range(len(plain)):
            scale = scales[column] * np.float32(stride)
            plain[column] += scale * np.float32(np.int16(light[column] + usual[column] + heavy[column]))
            contrast[column] += scale * np.float32(np.int16(heavy[column] - light[column]))
        parts.fill(0)
    for column in range(len(most)):
        sums[_STRONGEST, column] = scales[column] * np.float32(most[column])


@inlined
def _centred(weights: Floats, stride: int) -> Floats:
    """How far the logarithm of every `stride`-th weight stands out, in standard deviations."""
    count = (len(weights) + stride - 1) // stride
    centred, total, square = np.empty(count, np.float32), 0.0, 0.0
    for at in range(count):
        centred[at] = np.log(weights[at * stride])
        total += centred[at]
    for at in range(count):
        centred[at] -= total / count
        square += centred[at] * centred[at]
    for at in range(count):
        centred[at] /= np.sqrt(square / count + 1e-3)
    return centred


@inlined
def _add_rows(weights: Int8s, rows: Ints, total: NDArray[np.int16], most: Int8s) -> None:
    """Four at a time, so that their waits for memory overlap."""
    for at in range(0, len(rows) - 3, 4):
        first, second = weights[rows[at]], weights[rows[at + 1]]
        third, fourth = weights[rows[at + 2]], weights[rows[at + 3]]
        for column in range(len(total)):
            a, b, c, d = first[column], second[column], third[column], fourth[column]
            total[column] += a + b + c + d
            most[column] = max(most[column], a, b, c, d)
    for row in rows[len(rows) - len(rows) % 4 :]:
        for column in range(len(total)):
            total[column] += weights[row, column]
            most[column] = max(most[column], weights[row, column])
