"""Implicit-feedback matrix factorisation by alternating least squares (Hu, Koren and Volinsky, 2008).

Only the factors of targets are read at query time. A seeker's own are solved from its present edges.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Floats, Ints
from hinsight_core.compiled import inlined, kernel, map_in_threads
from hinsight_core.graph.adjacency import Adjacency, walked
from hinsight_core.graph.borrowing import borrowed
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.progress import Progress, Training
from hinsight_core.ranking.products import dot

DIMENSIONS = 64

_CONFIDENCE = 4.0  # How many absent edges a present one counts for.
_PENALTY = 5.5
_ROUNDS = 10
_CONTINUED_ROUNDS = 3
_TRAINING_STEPS = 3  # Of conjugate gradients, from the last round's solution.
_FOLDING_STEPS = 6  # From zero.
_BATCH_ROWS = 4096


class Factors(NamedTuple):
    """Those of one end of a relation."""

    rows: Floats  # (rows, d)
    gram: Floats  # (d, d): of the rows, with the penalty on the diagonal.

    def folded_in(self, linked: Ints, stride: int) -> Floats:
        """The factors of a node at the other end. Each of the sorted `linked` rows stands for `stride` edges."""
        solution, room = np.zeros(len(self.gram), np.float32), np.empty((3, len(self.gram)), np.float32)
        _solve(self.rows, self.gram, linked, np.int64(stride), np.int64(_FOLDING_STEPS), solution, room)
        return solution


def factorise(
    graph: Graph, hop: Hop, rng: np.random.Generator, threads: int, start: Factors | None = None
) -> Training[dict[int, Factors]]:
    """The factors of the targets of `hop` and of its reverse. `start` is the former, for most of the same edges."""
    degrees = [graph.degrees(number) for number in (hop.number, hop.reverse)]
    counts = [max(int(np.count_nonzero(each)), 1) for each in degrees]
    # Noise in the spectrum grows with the root of the degree, and so must the penalty that holds it back.
    penalty = _PENALTY * float(degrees[0].sum() / np.sqrt(counts[0] * counts[1]) + 1e-3) ** 0.5
    dimensions = min(DIMENSIONS, 8 * (min(counts) // 32 + 1)) if start is None else len(start.gram)
    sources = np.zeros((len(degrees[0]), dimensions), np.float32)
    targets = (
        0.01 * rng.standard_normal((len(degrees[1]), dimensions), np.float32) if start is None else start.rows.copy()
    )

    def with_gram(rows: Floats) -> Factors:
        return Factors(rows, rows.T @ rows + np.float32(penalty) * np.eye(dimensions, dtype=np.float32))

    rounds = _ROUNDS if start is None else _CONTINUED_ROUNDS
    for done in range(rounds):
        for number, solved, fixed in ((hop.number, sources, targets), (hop.reverse, targets, sources)):
            yield Progress("link signals", done / rounds)
            solve = partial(_solve_rows, graph.adjacency, number, *with_gram(fixed), solved)
            map_in_threads(solve, range(0, len(solved), _BATCH_ROWS), threads)
    return {hop.reverse: with_gram(sources), hop.number: with_gram(targets)}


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
