"""Fit a scorer to examples: Adam on a softmax over each list, starting from the fixed weights."""

import numpy as np

from hinsight_core.arrays import Bools, Floats
from hinsight_core.ranking.examples import Examples
from hinsight_core.ranking.scorer import Scorer

_UNITS = 16
_BATCH_LISTS = 16
_PASSES = 6
_FEWEST_STEPS = 60
_RATE = 0.02
_DECAY = 2.0  # Towards the fixed weights. It fades as the hidden links grow in number.
_POWER = 0.5


def learn(examples: Examples, is_wanted: Bools, fixed_weights: Floats, rng: np.random.Generator) -> Scorer:
    """`is_wanted` marks the hidden links to learn from. Lists with none are passed over."""
    wanted = is_wanted.sum(axis=1)
    lists = np.flatnonzero(wanted)
    # A seeker with many links counts for more than one with few, but not in proportion.
    masses = np.maximum(wanted, 1) ** -_POWER
    targets = (is_wanted * (masses / (masses @ wanted / len(lists)))[:, None]).astype(np.float32)
    padding = np.where(examples.rows < 0, np.float32(-1e9), np.float32(0))

    sample = lists[:: len(lists) // 200 + 1]
    centres, spreads = _moments(examples.features[sample][examples.rows[sample] >= 0])
    context_centres, context_spreads = _moments(examples.contexts[lists])
    width, contexts = len(fixed_weights), examples.contexts.shape[1]

    def unpacked(values: Floats) -> Scorer:
        direct, inputs, by_context, biases, outputs = np.split(values, bounds)
        return Scorer(direct, inputs.reshape(width, -1), by_context.reshape(contexts, -1), biases, outputs)

    def in_raw_units(standard: Scorer) -> Scorer:
        inputs, by_context = standard.inputs / spreads[:, None], standard.contexts / context_spreads[:, None]
        biases = standard.biases - centres @ inputs - context_centres @ by_context
        return Scorer(fixed_weights + standard.direct / spreads, inputs, by_context, biases, standard.outputs.copy())

    # The parameters are kept for standardised features, in one array that Adam steps as a whole.
    bounds = np.cumsum([width, width * _UNITS, contexts * _UNITS, _UNITS])
    values = rng.standard_normal(bounds[-1] + _UNITS, np.float32) / np.float32(np.sqrt(width + contexts))
    slopes, mean, square = (np.zeros_like(values) for _ in range(3))
    standard, slope = unpacked(values), unpacked(slopes)
    standard.direct[:], standard.outputs[:] = 0, 0

    steps = max(_PASSES * len(lists) // _BATCH_LISTS, _FEWEST_STEPS)
    order = np.concatenate([rng.permutation(lists) for _ in range(steps * _BATCH_LISTS // len(lists) + 1)])
    for step in range(steps):
        batch = order[step * _BATCH_LISTS : (step + 1) * _BATCH_LISTS]
        raw = gradient(
            in_raw_units(standard), examples.features[batch], examples.contexts[batch], targets[batch], padding[batch]
        )
        slope.direct[:] = raw.direct / spreads
        slope.inputs[:] = (raw.inputs - centres[:, None] * raw.biases) / spreads[:, None]
        slope.contexts[:] = (raw.contexts - context_centres[:, None] * raw.biases) / context_spreads[:, None]
        slope.biases[:], slope.outputs[:] = raw.biases, raw.outputs
        slopes += np.float32(_DECAY / wanted.sum()) * values
        mean += 0.1 * (slopes - mean)
        square += 0.01 * (slopes * slopes - square)
        rate = _RATE * (1 - step / steps) * (1 - 0.99 ** (step + 1)) ** 0.5 / (1 - 0.9 ** (step + 1))
        values -= rate * mean / (np.sqrt(square) + 1e-6)
    return in_raw_units(standard)


def gradient(scorer: Scorer, features: Floats, contexts: Floats, targets: Floats, padding: Floats) -> Scorer:
    """Of the mean over lists of -sum(targets * log softmax(scores + padding))."""
    flat = features.reshape(-1, features.shape[2])
    units = flat @ scorer.inputs
    by_list = units.reshape(*targets.shape, -1)
    by_list += (contexts @ scorer.contexts + scorer.biases)[:, None]
    np.maximum(units, 0, out=units)
    scores = (flat @ scorer.direct + units @ scorer.outputs).reshape(targets.shape) + padding
    chances = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    chances *= (targets.sum(axis=1) / chances.sum(axis=1))[:, None]
    errors = (chances - targets).ravel() / len(targets)
    of_outputs = errors @ units
    np.multiply(units > 0, errors[:, None], out=units)
    of_lists = (np.ones(targets.shape[1], units.dtype) @ by_list) * scorer.outputs
    return Scorer(
        errors @ flat, flat.T @ units * scorer.outputs, contexts.T @ of_lists, of_lists.sum(axis=0), of_outputs
    )


def _moments(values: Floats) -> tuple[Floats, Floats]:
    """A feature that hardly varies here may vary later, so it is not magnified."""
    return values.mean(axis=0), values.std(axis=0) + np.float32(0.05)
