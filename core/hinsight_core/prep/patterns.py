"""Generating patterns: the usual mixes of meta-paths, against which a pair's own mix is judged.

A pair's loads are its path counts over the product of its two visibilities.
"""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Ints
from hinsight_core.compiled import kernel
from hinsight_core.prep.config import PrepConfig

_MOST_ROUNDS = 50
_TOLERANCE = 1e-4  # Of the objective, for each connected pair.
_INNER_ROUNDS = 5
_SPARE_PATTERNS = 5
FLOOR = 0.25  # The least share of a meta-path in a pattern, relative to an even share.


class PatternFit(NamedTuple):
    selectivities: Doubles
    patterns: Doubles
    shares: Doubles
    objective: list[float]  # Without the visibilities' part.


class Chooser(NamedTuple):
    """A pair's likeliest pattern is the one with the least offset + prices . loads."""

    prices: Doubles  # (meta-paths, patterns)
    offsets: Doubles  # (patterns,)

    @staticmethod
    def of(selectivities: Doubles, patterns: Doubles) -> "Chooser":
        return Chooser(np.ascontiguousarray((selectivities / patterns).T), np.log(patterns).sum(axis=1))


def tempered_weights(fitted: PatternFit, rates: Doubles, strength: float) -> Doubles:
    """Each pattern's prices, drawn towards the one-pattern `rates`.

    At full strength a score can drop sharply where one more path moves a pair into another pattern.
    """
    return rates * (fitted.selectivities / fitted.patterns / rates) ** strength


def fit_patterns(
    loads: Doubles, weights: Doubles, connected: Doubles, rates: Doubles, config: PrepConfig, rng: np.random.Generator
) -> PatternFit:
    """Start from the one-pattern model, whose prices are `rates`, and lower the objective on a weighted sample."""
    size = len(rates)
    selectivities, even = rates / size, np.full((1, size), 1 / size)
    if not config.synergy or size == 1:
        return PatternFit(selectivities, even, np.ones(1), [])
    floor = FLOOR / size
    starts = np.vstack([even, np.eye(size), rng.dirichlet(np.ones(size), _SPARE_PATTERNS - 1)])
    patterns, objective = starts * (1 - size * floor) + floor, []
    for _ in range(_MOST_ROUNDS):
        members, sums = _totals(loads, weights, assign(loads, *Chooser.of(selectivities, patterns)), len(patterns))
        for _ in range(_INNER_ROUNDS):
            masses = (sums / patterns).sum(axis=0)
            selectivities = connected / masses if config.selectivity else np.full(size, connected.sum() / masses.sum())
            _improve(patterns, members, sums * selectivities, floor)
        likelihood = members @ np.log(patterns).sum(axis=1) + (sums * selectivities / patterns).sum()
        objective.append(float(likelihood - connected @ np.log(selectivities)))
        if len(objective) > 1 and objective[-2] - objective[-1] < _TOLERANCE * members.sum():
            break
    used = np.argsort(-members, kind="stable")[: np.count_nonzero(members)]
    return PatternFit(selectivities, patterns[used], members[used] / members.sum(), objective)


@kernel
def assign(loads: Doubles, prices: Doubles, offsets: Doubles) -> Ints:
    """The likeliest pattern of each pair."""
    chosen, costs = np.empty(len(loads), np.int32), np.empty(len(offsets))
    for pair in range(len(loads)):
        for pattern in range(len(offsets)):
            costs[pattern] = offsets[pattern]
        for column in range(loads.shape[1]):
            load = loads[pair, column]
            if load > 0:
                for pattern in range(len(offsets)):
                    costs[pattern] += prices[column, pattern] * load
        best = 0
        for pattern in range(1, len(offsets)):
            if costs[pattern] < costs[best]:
                best = pattern
        chosen[pair] = best
    return chosen


@kernel
def _totals(loads: Doubles, weights: Doubles, chosen: Ints, pattern_count: int) -> tuple[Doubles, Doubles]:
    members, sums = np.zeros(pattern_count), np.zeros((pattern_count, loads.shape[1]))
    for pair in range(len(loads)):
        members[chosen[pair]] += weights[pair]
        for column in range(loads.shape[1]):
            sums[chosen[pair], column] += weights[pair] * loads[pair, column]
    return members, sums


@kernel
def _improve(patterns: Doubles, members: Doubles, sums: Doubles, floor: float) -> None:
    """Lower members * log(share) + sums / share in each pattern, by replacing the logarithm with its tangent."""
    size = patterns.shape[1]
    slopes = np.empty(size)
    for pattern in range(len(patterns)):
        if members[pattern] == 0:
            continue
        shares, largest, high = patterns[pattern], 0, 0.0
        for column in range(size):
            largest = column if shares[column] > shares[largest] else largest
            high += size * size * sums[pattern, column]
        for column in range(size):
            slopes[column] = members[pattern] * (1 / shares[column] - 1 / shares[largest])
        # Bisect for the multiplier that makes the shares sum to 1, ending on the side where they fall short.
        low, total = 0.0, 0.0
        for step in range(65):
            multiplier, total = high if step == 64 else (low + high) / 2, 0.0
            for column in range(size):
                wanted = sums[pattern, column] / (slopes[column] + multiplier) if sums[pattern, column] > 0 else 0.0
                shares[column] = max(floor, np.sqrt(wanted))
                total += shares[column]
            low, high = (multiplier, high) if total > 1 else (low, multiplier)
        shares[largest] += 1 - total
