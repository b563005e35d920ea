"""Turn features into a score: a weighted sum, plus one layer of rectified units that also read the seeker's context."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.borrowing import borrowed
from hinsight_core.ranking.products import add_four


class Scorer(NamedTuple):
    """Scores are measured from that of a row whose features are all zero."""

    direct: Floats  # (features,)
    inputs: Floats  # (features, units)
    contexts: Floats  # (contexts, units)
    biases: Floats  # (units,)
    outputs: Floats  # (units,)

    @staticmethod
    def linear(direct: Floats, contexts: int) -> "Scorer":
        shapes = (len(direct), 0), (contexts, 0), 0, 0
        return Scorer(direct, *(np.empty(shape, np.float32) for shape in shapes))

    @staticmethod
    def mean(scorers: "list[Scorer]") -> "Scorer":
        direct, *by_unit = zip(*scorers, strict=True)
        inputs, contexts, biases, outputs = (np.concatenate(each, axis=-1) for each in by_unit)
        return Scorer(np.mean(direct, axis=0), inputs, contexts, biases, outputs / len(scorers))

    def shares(self, features: Floats, context: Floats) -> Doubles:
        """Each feature's part of each score: its integrated gradient from zero, which has a closed form here."""
        exact = features.astype(np.float64)
        rest = context @ self.contexts.astype(np.float64) + self.biases
        rise = exact @ self.inputs
        gain = np.maximum(rest + rise, 0) - np.maximum(rest, 0)
        slopes = np.divide(gain, rise, out=np.zeros_like(gain), where=rise != 0)
        return np.asarray(exact * (self.direct + (slopes * self.outputs) @ self.inputs.T))


@kernel
def score(scorer: Scorer, features: Floats, context: Floats) -> Doubles:
    """Unlike a matrix product, this gives a row the same bits whatever rows are beside it."""
    direct, inputs, contexts, biases, outputs = borrowed(scorer)
    # By feature, and padded, so that every row goes through the same vector instructions.
    count, width = len(features), len(direct)
    columns = np.zeros((width + 3, count + -count % 32), np.float32)
    for row in range(count):
        for at in range(width):
            columns[at, row] = features[row, at]
    every, weights = np.arange(width + 3, dtype=np.int32), np.zeros(width + 3, np.float32)
    totals, rises = np.zeros(columns.shape[1], np.float32), np.zeros(columns.shape[1], np.float32)
    _add_weighted(columns, every, direct, weights, totals)
    for unit in range(len(biases)):
        rest, output = biases[unit], outputs[unit]
        for at in range(len(context)):
            rest += context[at] * contexts[at, unit]
        _add_weighted(columns, every, inputs[:, unit], weights, rises)
        for row in range(len(totals)):
            totals[row] += output * (max(rest + rises[row], np.float32(0)) - max(rest, np.float32(0)))
            rises[row] = 0
    return totals[:count].astype(np.float64)


@inlined
def _add_weighted(columns: Floats, every: Ints, weights: Floats, padded: Floats, totals: Floats) -> None:
    columns, every, scales = borrowed(columns), borrowed(every), borrowed(padded)
    for at in range(len(weights)):
        padded[at] = weights[at]
    for at in range(0, len(weights), 4):
        add_four(columns, every[at:], scales[at:], totals)
