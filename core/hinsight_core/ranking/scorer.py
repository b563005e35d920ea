"""Turn features into a score: a weighted sum, plus one layer of rectified units that also read the seeker's context."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Floats
from hinsight_core.compiled import kernel
from hinsight_core.graph.borrowing import borrowed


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
    rest, units, scores = biases.copy(), biases.copy(), np.empty(len(features))
    for at in range(len(context)):
        for unit in range(len(rest)):
            rest[unit] += context[at] * contexts[at, unit]
    for row in range(len(features)):
        total = np.float32(0)
        for unit in range(len(rest)):
            units[unit] = rest[unit]
        for at in range(len(direct)):
            value = features[row, at]
            total += value * direct[at]
            for unit in range(len(rest)):
                units[unit] += value * inputs[at, unit]
        for unit in range(len(rest)):
            total += outputs[unit] * (max(units[unit], np.float32(0)) - max(rest[unit], np.float32(0)))
        scores[row] = total
    return scores
