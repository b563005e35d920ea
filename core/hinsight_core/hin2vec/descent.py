"""Stochastic gradient descent on the HIN2Vec objective. Threads share the node vectors without locks."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Floats, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.hin2vec.config import Hin2VecConfig
from hinsight_core.hin2vec.paths import SKIPPED
from hinsight_core.hin2vec.sampling import ANCHOR, PATH, TARGET
from hinsight_core.intrinsics.prefetching import prefetch_to_write
from hinsight_core.intrinsics.simd import (
    BLOCK,
    LINE,
    aligned_rows,
    load,
    multiply,
    multiply_add,
    spread,
    store,
    total,
)

# Steady gates learn from one sample in STRIDE. A gate's rate is PACE * dimensions / (PATIENCE + its steps so far), so
# it settles alike on small and large graphs, and for rare and frequent meta-paths.
STEADY_STRIDE = 31
STEADY_PACE = 10.0
STEADY_PATIENCE = 100

_AHEAD = 2
_LOGIT_LIMIT = 8
_TABLE_STEPS = 128  # For each unit of the logit.
_LOGITS = np.arange(-_LOGIT_LIMIT * _TABLE_STEPS, _LOGIT_LIMIT * _TABLE_STEPS + 1) / _TABLE_STEPS
_SIGMOID = (1 / (1 + np.exp(-_LOGITS))).astype(np.float32)


class Rule(NamedTuple):
    """How the model scores a pair, and how its gates learn."""

    offset: float
    regularization: float
    binary: bool
    gate_stride: int
    gate_pace: float  # 0 if gates learn at the rate of the node vectors.

    @staticmethod
    def of(config: Hin2VecConfig) -> "Rule":
        pace = (STEADY_STRIDE, STEADY_PACE * config.dimensions) if config.steady_gates else (1, 0.0)
        return Rule(config.logit_offset, config.regularization, config.gate == "step", *pace)


def gates_of(path_vectors: Floats, binary: bool) -> Floats:
    """The paper's f01."""
    return np.asarray(path_vectors > 0 if binary else (1 + np.tanh(path_vectors / 2)) / 2, np.float32)


class Learner:
    """One thread's work. It has its own copy of the gates, which all samples read and would otherwise fight over."""

    def __init__(self, vectors: Floats, path_vectors: Floats, earlier_counts: Longs, rule: Rule) -> None:
        self._vectors, self._rule = vectors, rule
        self.path_vectors = path_vectors.copy()
        self._gates = aligned_rows(*path_vectors.shape)
        self._gates[:, : path_vectors.shape[1]] = gates_of(path_vectors, rule.binary)
        self._gate_steps = earlier_counts // rule.gate_stride
        self._scratch = aligned_rows(2, vectors.shape[1])
        self.counts = np.zeros(len(path_vectors), np.int64)
        self.loss_sum, self.loss_count = 0.0, 0

    def learn(self, samples: Ints, rate: float) -> None:
        arrays = self._vectors, self.path_vectors, self._gates, self._gate_steps, self._scratch
        self.loss_sum += _descend(*arrays, samples, np.float32(rate), self._rule)
        self.loss_count += -(-len(samples) // self._rule.gate_stride)
        self.counts += np.bincount(samples[:, PATH], minlength=len(self.counts))


@inlined
def _sigmoid(logit: np.float32) -> np.float32:
    place = logit * np.float32(_TABLE_STEPS) + np.float32(_LOGIT_LIMIT * _TABLE_STEPS + 0.5)
    place = place if place > 0 else np.float32(0)  # NaN lands here too.
    return _SIGMOID[np.uint32(min(place, np.float32(len(_SIGMOID) - 1)))]  # type: ignore[no-any-return]


@kernel
def _descend(
    vectors: Floats,
    path_vectors: Floats,
    gates: Floats,
    gate_steps: Longs,
    scratch: Floats,
    samples: Ints,
    rate: np.float32,
    rule: Rule,
) -> float:
    """Take a step on each sample. Returns the summed loss of those that the gates learn from."""
    width, columns = vectors.shape[1], samples.shape[1]
    offset, shrinking = np.float32(rule.offset), spread(-rate * np.float32(rule.regularization))
    rows, steps = np.empty(columns, np.int64), np.empty(columns, np.float32)  # Of the target and its kept negatives.
    gated, gradient = 0, 1  # The rows of `scratch`.
    loss, until_gates = 0.0, 0
    for at in range(len(samples)):
        if at + _AHEAD < len(samples):
            # Of the negatives, only the one that the sample before did not have is new to the cache.
            fresh = samples[at + _AHEAD, TARGET + 1]
            for line in range(width // LINE):
                prefetch_to_write(vectors, samples[at + _AHEAD, TARGET] * width + line * LINE)
                prefetch_to_write(vectors, samples[at + _AHEAD, ANCHOR] * width + line * LINE)
                prefetch_to_write(vectors, max(fresh, 0) * width + line * LINE)

        path, anchor = samples[at, PATH], samples[at, ANCHOR]
        for block in range(width // BLOCK):
            first = block * BLOCK
            store(scratch, gated, first, multiply(load(vectors, anchor, first), load(gates, path, first)))
        kept = np.uint64(0)  # Unsigned indices spare the check for negative ones.
        for column in range(TARGET, columns):
            row = samples[at, column]
            if row != SKIPPED:
                products = spread(0)
                for block in range(width // BLOCK):
                    first = block * BLOCK
                    products = multiply_add(load(scratch, gated, first), load(vectors, row, first), products)
                rows[kept] = row
                steps[kept] = rate * (np.float32(column == TARGET) - _sigmoid(total(products) + offset))
                kept += np.uint64(1)

        for block in range(width // BLOCK):
            first = block * BLOCK
            gated_anchor, gate = load(scratch, gated, first), load(gates, path, first)
            # Regularization passes through the gate too, or it would wear away what a closed one does not renew.
            step, target = spread(steps[0]), load(vectors, rows[0], first)
            pull, shrunk = multiply(step, target), multiply_add(multiply(shrinking, target), gate, target)
            store(vectors, rows[0], first, multiply_add(step, gated_anchor, shrunk))
            for place in range(np.uint64(1), kept):
                step, other = spread(steps[place]), load(vectors, rows[place], first)
                pull = multiply_add(step, other, pull)
                store(vectors, rows[place], first, multiply_add(step, gated_anchor, other))
            before = load(vectors, anchor, first)
            store(vectors, anchor, first, multiply_add(multiply_add(shrinking, before, pull), gate, before))
            if until_gates == 0:
                store(scratch, gradient, first, multiply(pull, before))

        if until_gates == 0:
            until_gates = rule.gate_stride
            likelihood = 1.0
            for place in range(kept):
                likelihood *= 1 - abs(steps[place] / rate)
            loss -= np.log(likelihood)
            share = np.float32(rule.gate_pace / (STEADY_PATIENCE + gate_steps[path]) / rate if rule.gate_pace else 1)
            gate_steps[path] += 1
            for dimension in range(path_vectors.shape[1]):
                # A step has no slope, so both kinds of gate learn through the sigmoid's.
                weight = path_vectors[path, dimension]
                soft = _sigmoid(weight)
                weight += share * scratch[gradient, dimension] * soft * (np.float32(1) - soft)
                path_vectors[path, dimension] = weight
                gates[path, dimension] = np.float32(weight > 0) if rule.binary else _sigmoid(weight)
        until_gates -= 1
    return loss
