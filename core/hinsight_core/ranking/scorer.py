"""Turn features into a score: a weighted sum, plus one layer of rectified units that also read the query's context."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints, stored
from hinsight_core.compiled import inlined, kernel
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.ranking.products import add_four
from hinsight_core.ranking.signals.protocol import Feature


@stored("ranking.network", "direct inputs contexts biases outputs")
class Network(NamedTuple):
    """Scores are measured from that of a row whose features are all zero."""

    direct: Floats  # (features,)
    inputs: Floats  # (features, units)
    contexts: Floats  # (contexts, units)
    biases: Floats  # (units,)
    outputs: Floats  # (units,)

    @staticmethod
    def linear(direct: Floats, contexts: int) -> "Network":
        shapes = (len(direct), 0), (contexts, 0), 0, 0
        return Network(direct, *(np.empty(shape, np.float32) for shape in shapes))

    @staticmethod
    def mean(networks: "list[Network]") -> "Network":
        direct, *by_unit = zip(*networks, strict=True)
        inputs, contexts, biases, outputs = (np.concatenate(each, axis=-1) for each in by_unit)
        return Network(np.mean(direct, axis=0), inputs, contexts, biases, outputs / len(networks))

    def shares(self, features: Floats, context: Floats) -> Doubles:
        """(rows, features): each feature's part of each score, as its integrated gradient from zero."""
        exact = features.T.astype(np.float64)
        rest = context @ self.contexts.astype(np.float64) + self.biases
        rise = exact @ self.inputs
        gain = np.maximum(rest + rise, 0) - np.maximum(rest, 0)
        slopes = np.divide(gain, rise, out=np.zeros_like(gain), where=rise != 0)
        return np.asarray(exact * (self.direct + (slopes * self.outputs) @ self.inputs.T))


@stored("ranking.scorer", "features contexts network")
@dataclass(frozen=True)
class Scorer:
    """A network, and the names of what it reads."""

    features: tuple[str, ...]
    contexts: tuple[str, ...]
    network: Network

    def reading(self, features: Sequence[Feature], contexts: Sequence[str]) -> Network:
        """The network for inputs in this order. A feature that it did not learn from has its prior weight."""
        direct, inputs, by_context, biases, outputs = self.network
        places = [_places(self.features, [feature.key for feature in features]), _places(self.contexts, contexts)]
        priors = np.array([feature.prior for feature in features], np.float32)
        inputs, by_context = (
            np.pad(each, ((0, 1), (0, 0)))[at] for each, at in zip((inputs, by_context), places, strict=True)
        )
        return Network(
            np.where(places[0] < 0, priors, np.pad(direct, (0, 1))[places[0]]), inputs, by_context, biases, outputs
        )


def _places(known: Sequence[str], wanted: Sequence[str]) -> Ints:
    place_of = {name: place for place, name in enumerate(known)}
    return np.array([place_of.get(name, -1) for name in wanted], np.int32)


@kernel
def score(
    direct: Floats, inputs: Floats, contexts: Floats, biases: Floats, outputs: Floats, features: Floats, context: Floats
) -> Doubles:
    """Score (features, rows) with a `Network`. Unlike a matrix product, it gives a row the same bits in any company."""
    # Padded, so that every row goes through the same vector instructions.
    width, count = features.shape
    columns = np.zeros((width + 3, count + -count % 32), np.float32)
    for at in range(width):
        for row in range(count):
            columns[at, row] = features[at, row]
    every, weights = np.arange(width + 3, dtype=np.int32), np.zeros(width + 3, np.float32)
    totals, rises = np.zeros(columns.shape[1], np.float32), np.zeros(columns.shape[1], np.float32)
    _add_weighted(columns, every, direct, weights, totals)
    inputs = borrowed(inputs)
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
