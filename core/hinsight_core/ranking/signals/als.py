"""Implicit-feedback matrix factorisation by alternating least squares (Hu, Koren and Volinsky, 2008).

Only the factors of targets are read at query time. The query node's own are solved from its present links.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import log
from typing import ClassVar, Self

import numpy as np

from hinsight_core.arrays import Floats, Ints, stored
from hinsight_core.compiled import inlined, kernel, map_in_threads
from hinsight_core.graph.adjacency import Adjacency, walked
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.intrinsics.prefetching import prefetch_row
from hinsight_core.ranking.products import dot, signed_root
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.protocol import Evidence, Feature, Inputs

DIMENSIONS = 64

_CONFIDENCE = 4.0  # How many absent edges a present one counts for.
_REGULARIZATION = 5.5
_ROUNDS = 10
_CONTINUED_ROUNDS = 3
_TRAINING_STEPS = 3  # Of conjugate gradients, from the last round's solution.
_FOLDING_STEPS = 6  # From zero.
_BATCH_ROWS = 4096
_AHEAD = 6


@stored("signal.als", "factors gram")
@dataclass(frozen=True)
class Als:
    factors: Floats  # (targets, d)
    gram: Floats  # (d, d): of the factors, with the regularization on the diagonal.

    name: ClassVar = "als"
    labels: ClassVar = {name: "Fits the same taste"}
    features: ClassVar = (
        Feature(name, "product", 1.0),
        Feature(name, "cosine"),
        Feature(name, "length", is_general=True),
    )
    contexts: ClassVar = ("square",)

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> dict[int, Self]:
        graph, hop = inputs.graph, inputs.hops[0]
        degrees = [graph.degrees(number) for number in (hop.number, hop.reverse)]
        counts = [max(int(np.count_nonzero(each)), 1) for each in degrees]
        # Noise in the spectrum grows with the root of the degree, and so must the regularization that holds it back.
        regularization = _REGULARIZATION * float(degrees[0].sum() / np.sqrt(counts[0] * counts[1]) + 1e-3) ** 0.5
        if earlier:
            targets = earlier[hop.number].factors.copy()
        else:
            shape = len(degrees[1]), min(DIMENSIONS, 8 * (min(counts) // 32 + 1))
            targets = 0.01 * inputs.rng.standard_normal(shape, np.float32)
        sources = np.zeros((len(degrees[0]), targets.shape[1]), np.float32)

        def gram_of(rows: Floats) -> Floats:
            return rows.T @ rows + np.float32(regularization) * np.eye(rows.shape[1], dtype=np.float32)

        for _ in range(_CONTINUED_ROUNDS if earlier else _ROUNDS):
            for number, solved, fixed in ((hop.number, sources, targets), (hop.reverse, targets, sources)):
                solve = partial(_solve_rows, graph.adjacency, number, fixed, gram_of(fixed), solved)
                map_in_threads(solve, range(0, len(solved), _BATCH_ROWS), inputs.threads)
        return {hop.reverse: cls(sources, gram_of(sources)), hop.number: cls(targets, gram_of(targets))}

    def read(self, query: Query) -> Evidence:
        """Its `vector` is the query node's factors."""
        own, square = fold_in(self.factors, self.gram, query.read, query.stride)
        return Evidence(partial(_compute, self.factors, own), None, (log(square + 0.01),), self._support, vector=own)

    def _support(self, links: Ints, rows: Ints) -> Floats:
        one, other = (
            self.factors.take(each, 0, mode="clip") * (each < len(self.factors))[:, None] for each in (links, rows)
        )
        return np.asarray(one @ np.linalg.solve(self.gram, other.T))


@kernel
def fold_in(factors: Floats, gram: Floats, linked: Ints, stride: int) -> tuple[Floats, float]:
    """The factors of a node at the other end, and their square. Each of `linked` stands for `stride` edges."""
    solution, room = np.zeros(len(gram), np.float32), np.empty((3, len(gram)), np.float32)
    _solve(factors, gram, linked, np.int64(stride), np.int64(_FOLDING_STEPS), solution, room)
    return solution, float(dot(solution, solution))


@kernel
def _compute(factors: Floats, own: Floats, rows: Ints, out: Floats) -> None:
    factors, own_square = borrowed(factors), dot(own, own)
    for at in range(len(rows)):
        prefetch_row(factors, rows[min(at + _AHEAD, len(rows) - 1)])
        if rows[at] < len(factors):
            product, square = dot(factors[rows[at]], own), dot(factors[rows[at]], factors[rows[at]])
            out[0, at], out[1, at] = signed_root(product), product / np.sqrt(square * own_square + np.float32(1e-12))
            out[2, at] = np.sqrt(square)


@kernel
def _solve_rows(adjacency: Adjacency, hop: int, fixed: Floats, gram: Floats, solved: Floats, first: int) -> None:
    adjacency, room = borrowed(adjacency), np.empty((3, len(gram)), np.float32)
    for row in range(first, min(first + _BATCH_ROWS, len(solved))):
        linked = walked(adjacency, hop, row)[0]
        if len(linked):
            _solve(fixed, gram, linked, np.int64(1), np.int64(_TRAINING_STEPS), solved[row], room)
        else:
            for at in range(len(gram)):
                solved[row, at] = 0


@kernel
def _solve(
    fixed: Floats, gram: Floats, linked: Ints, stride: np.int64, steps: np.int64, solution: Floats, room: Floats
) -> None:
    """Improve `solution` by conjugate gradients. Rows that came after training have no factors, and are passed over."""
    fixed, gram, room = borrowed(fixed), borrowed(gram), borrowed(room)
    residual, direction, product = room[0], room[1], room[2]
    extra, pull = np.float32((_CONFIDENCE - 1) * stride), np.float32(_CONFIDENCE * stride)
    _multiply(fixed, gram, linked, extra, pull, solution, product)
    for at in range(len(gram)):
        residual[at] = direction[at] = -product[at]
    error = dot(residual, residual)
    for _ in range(steps):
        if error < 1e-12:
            break
        _multiply(fixed, gram, linked, extra, np.float32(0), direction, product)
        rate = error / dot(direction, product)
        for at in range(len(gram)):
            solution[at] += rate * direction[at]
            residual[at] -= rate * product[at]
        earlier, error = error, dot(residual, residual)
        for at in range(len(gram)):
            direction[at] = residual[at] + error / earlier * direction[at]


@inlined
def _multiply(
    fixed: Floats, gram: Floats, linked: Ints, extra: np.float32, pull: np.float32, vector: Floats, product: Floats
) -> None:
    """product = gram · vector + the sum over linked rows f of (extra f · vector - pull) f"""
    for at in range(len(gram)):
        product[at] = dot(gram[at], vector)
    for row in linked:
        if row < len(fixed):
            factors = fixed[row]
            weight = extra * dot(factors, vector) - pull
            for at in range(len(factors)):
                product[at] += weight * factors[at]
