"""Fit a network to examples: Adam on a softmax over each list, starting from the features' prior weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Floats, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.lanes import offsets_of
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.ranking.products import dot
from hinsight_core.ranking.scorer import Network
from hinsight_core.ranking.signals.protocol import Feature

_UNITS, _REPLAY_UNITS = 16, 48
_BATCH_LISTS = 16
_PASSES, _REPLAY_PASSES = 8, 18
_FEWEST_STEPS, _MOST_STEPS = 60, 2000
_RATE = 0.02
_DECAY = 2.0  # Towards the priors. It fades as the wanted links grow in number.
_MOST_EVIDENCE = 10  # Of one list, whose links are not independent.
_POWER = 0.5


class Lesson(NamedTuple):
    """One list. Its new rows come first, and compete both among themselves and with those already linked."""

    features: Floats  # (rows, features)
    context: Floats
    offsets: Floats  # (rows,): the logarithm of how many rows each stands for.
    gains: Floats  # (rows,): how much each is wanted.
    new: int  # How many rows are new.


def learn(lessons: Sequence[Lesson], features: Sequence[Feature], is_replay: bool, rng: np.random.Generator) -> Network:
    """Each of `lessons` has a row that is wanted."""
    priors = np.array([feature.prior for feature in features], np.float32)
    # A few hits fill much of a replay. A network would tell those by their fixed traits, and fail on the next hit.
    is_free = np.array([not (feature.is_fixed or (is_replay and feature.is_general)) for feature in features])
    wanted = np.array([lesson.gains.sum() for lesson in lessons])
    evidence = np.minimum(wanted, _MOST_EVIDENCE).sum()
    mass = float(np.mean(wanted * np.maximum(wanted, 1) ** -_POWER))
    centres, spreads, varies = _moments(np.concatenate([each.features for each in lessons[:: len(lessons) // 200 + 1]]))
    context_centres, context_spreads, context_varies = _moments(np.array([each.context for each in lessons]))
    width, contexts = len(priors), len(context_centres)
    units = _REPLAY_UNITS if is_replay else _UNITS

    def unpacked(values: Floats) -> Network:
        direct, inputs, by_context, biases, outputs = np.split(values, bounds)
        return Network(direct, inputs.reshape(width, units), by_context.reshape(contexts, units), biases, outputs)

    def in_raw_units(standard: Network) -> Network:
        inputs, by_context = standard.inputs / spreads[:, None], standard.contexts / context_spreads[:, None]
        biases = standard.biases - centres @ inputs - context_centres @ by_context
        return Network(priors + standard.direct / spreads, inputs, by_context, biases, standard.outputs.copy())

    # The parameters are kept for standardised features, in one array that Adam steps as a whole.
    bounds = np.cumsum([width, width * units, contexts * units, units])
    values = rng.standard_normal(bounds[-1] + units, np.float32) / np.float32(np.sqrt(width + contexts))
    slopes, mean, square = (np.zeros_like(values) for _ in range(3))
    standard, slope = unpacked(values), unpacked(slopes)
    standard.direct[:], standard.outputs[:] = 0, 0
    # What never varies here may vary later, and must not be read through weights that are still random.
    is_learned = np.ones_like(values)
    learned = unpacked(is_learned)
    learned.direct[:], learned.inputs[:] = is_free & varies, (is_free & varies)[:, None]
    learned.contexts[:] = context_varies[:, None]
    values *= is_learned

    passes = _REPLAY_PASSES if is_replay else _PASSES
    steps = min(max(passes * len(lessons) // _BATCH_LISTS, _FEWEST_STEPS), _MOST_STEPS)
    order = np.concatenate([rng.permutation(len(lessons)) for _ in range(steps * _BATCH_LISTS // len(lessons) + 1)])
    for step in range(steps):
        batch = [lessons[at] for at in order[step * _BATCH_LISTS : (step + 1) * _BATCH_LISTS].tolist()]
        raw = gradient(in_raw_units(standard), batch)
        slope.direct[:] = raw.direct / spreads
        slope.inputs[:] = (raw.inputs - centres[:, None] * raw.biases) / spreads[:, None]
        slope.contexts[:] = (raw.contexts - context_centres[:, None] * raw.biases) / context_spreads[:, None]
        slope.biases[:], slope.outputs[:] = raw.biases, raw.outputs
        slopes *= is_learned / np.float32(mass * _BATCH_LISTS)
        slopes += np.float32(_DECAY / evidence) * values
        mean += 0.1 * (slopes - mean)
        square += 0.01 * (slopes * slopes - square)
        rate = _RATE * (1 - step / steps) * (1 - 0.99 ** (step + 1)) ** 0.5 / (1 - 0.9 ** (step + 1))
        values -= rate * mean / (np.sqrt(square) + 1e-6)
    return in_raw_units(standard)


def gradient(network: Network, lessons: Sequence[Lesson]) -> Network:
    """Of the sum over `lessons` of the mean of two cross-entropies: over the new rows, and over all.

    Each is -sum(gains * log softmax(scores + offsets)) / max(sum(gains), 1) ** `_POWER`, so that a list with many
    wanted rows counts for more than one with few, but not in proportion.
    """
    by_list, contexts, offsets, gains, new = zip(*lessons, strict=True)
    features, context = np.concatenate(by_list), np.array(contexts)
    rises, of_lists = features @ network.inputs, context @ network.contexts + network.biases
    scores, starts = features @ network.direct + np.concatenate(offsets), offsets_of([len(each) for each in gains])
    of_outputs = _backwards(rises, of_lists, network.outputs, scores, np.concatenate(gains), starts, np.array(new))
    return Network(scores @ features, features.T @ rises, context.T @ of_lists, of_lists.sum(axis=0), of_outputs)


@kernel
def _backwards(
    rises: Floats, rests: Floats, outputs: Floats, scores: Floats, gains: Floats, starts: Longs, new: Longs
) -> Floats:
    """Replace `rises`, `rests` and `scores` with the loss's slopes along them, and return those along `outputs`."""
    errors, of_outputs = np.zeros_like(scores), np.zeros_like(outputs)
    by_row = borrowed(rises)
    for lesson in range(len(new)):
        first, end = starts[lesson], starts[lesson + 1]
        for row in range(first, end):
            for unit in range(len(outputs)):
                rises[row, unit] = max(rises[row, unit] + rests[lesson, unit], 0)
            scores[row] += dot(by_row[row], outputs)
        for last in (first + new[lesson], end):
            _add_errors(scores[first:last], gains[first:last], errors[first:last])
        rests[lesson] = 0
        for row in range(first, end):
            scores[row] = error = errors[row]
            for unit in range(len(outputs)):
                of_outputs[unit] += error * rises[row, unit]
                rises[row, unit] = error * outputs[unit] if rises[row, unit] > 0 else 0
                rests[lesson, unit] += rises[row, unit]
    return of_outputs


@inlined
def _add_errors(scores: Floats, gains: Floats, errors: Floats) -> None:
    wanted, highest, total, chances = 0.0, -np.inf, 0.0, np.empty_like(scores)
    for row in range(len(scores)):
        wanted, highest = wanted + gains[row], max(highest, scores[row])
    if wanted > 0:
        for row in range(len(scores)):
            chances[row] = np.exp(np.float32(max(scores[row] - highest, -30)))
            total += chances[row]
        weight = 0.5 * max(wanted, 1) ** -_POWER
        for row in range(len(scores)):
            errors[row] += weight * (chances[row] * wanted / total - gains[row])


def _moments(values: Floats) -> tuple[Floats, Floats, np.ndarray]:
    """Centres, spreads and which columns vary. One that hardly varies here may vary later, so it is not magnified."""
    spreads = values.std(axis=0)
    return values.mean(axis=0), spreads + np.float32(0.05), spreads > 1e-4
