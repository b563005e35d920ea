"""EASE (Steck, 2019): how much each linked target speaks for each other, solved exactly among the most linked."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from hinsight_core.arrays import Floats, Int8s, Ints, stored
from hinsight_core.compiled import kernel, map_in_threads
from hinsight_core.errors import TrainingFailed
from hinsight_core.graph.adjacency import Adjacency, walked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.intrinsics.borrowing import borrowed

_LARGEST_HEAD = 4096
_REGULARIZATION = 120.0
_REGULARIZATION_PER_EDGE = (
    0.6  # Acts as dropout on the input (Steck, 2020), so one setting suits sparse and dense graphs.
)
_LARGEST_WEIGHT = 127
_LARGEST_FOR_NUMPY = 600  # Past this, SciPy's inverse in place repays its import.


@stored("signal.ease.weights", "head places weights scales")
class ItemWeights(NamedTuple):
    head: Ints  # The targets with the most edges, the most first.
    places: Ints  # (targets,): where each is in `head`, or -1.
    weights: Int8s  # (head, head): what a row's target says for a column's, in units of the column's scale.
    scales: Floats  # (head,)


def solve_each(graph: Graph, hops: Sequence[Hop], threads: int) -> list[ItemWeights]:
    if max(_head_size(graph, hop) for hop in hops) <= _LARGEST_FOR_NUMPY:
        return [solve(graph, hop) for hop in hops]
    # SciPy brings its own BLAS, which a limit reaches only once it is loaded.
    import_module("scipy.linalg")
    with threadpool_limits(max(threads // len(hops), 1), "blas"):
        return map_in_threads(partial(solve, graph), hops, threads)


def _head_size(graph: Graph, hop: Hop) -> int:
    """Solving takes time with the cube of the size, and so in proportion to the edges."""
    degrees = graph.degrees(hop.reverse)
    return min(int(60 * degrees.sum() ** (1 / 3)), int(np.count_nonzero(degrees)), _LARGEST_HEAD)


def solve(graph: Graph, hop: Hop) -> ItemWeights:
    degrees, size = graph.degrees(hop.reverse), _head_size(graph, hop)
    head = np.argsort(-degrees, kind="stable")[:size].astype(np.int32)
    places = np.full(len(degrees), -1, np.int32)
    places[head] = np.arange(size)
    # A source with many edges says less about each two of them.
    source_degrees = graph.degrees(hop.number)
    shares = 1 / np.sqrt(np.maximum(source_degrees, 1))
    shares *= source_degrees.sum() / max(shares @ source_degrees, 1)
    gram = np.zeros((size, size), np.float32)
    _add_pairs(graph.adjacency, hop.number, places, shares.astype(np.float32), gram)
    gram[np.diag_indices(size)] += _REGULARIZATION + _REGULARIZATION_PER_EDGE * gram.diagonal()
    weights, scales = np.empty((size, size), np.int8), np.empty(size, np.float32)
    _quantise(_inverse(gram), weights, scales)
    return ItemWeights(head, places, weights, scales)


def _inverse(gram: Floats) -> Floats:
    """Only the lower triangle is read, and only that of the result is right."""
    if len(gram) <= _LARGEST_FOR_NUMPY:
        return np.asarray(np.linalg.inv(np.tril(gram) + np.tril(gram, -1).T), np.float32, order="C")
    from scipy.linalg import lapack

    factor, failure = lapack.spotrf(gram.T, overwrite_a=True, clean=False)
    if not failure:
        factor, failure = lapack.spotri(factor, overwrite_c=True)
    if failure:
        raise TrainingFailed(
            f"EASE's matrix could not be inverted (LAPACK gave {failure}). Train again with another seed."
        )
    return np.ascontiguousarray(factor.T)


@kernel
def _add_pairs(adjacency: Adjacency, hop: int, places: Ints, shares: Floats, gram: Floats) -> None:
    """Add each source's share for each two of its targets, in either triangle, and then fold into the lower."""
    adjacency, own = borrowed(adjacency), np.empty(len(gram), np.uint32)
    for source in range(len(shares)):
        count = 0
        for target in walked(adjacency, hop, source)[0]:
            if places[target] >= 0:
                own[count] = places[target]
                count += 1
                for earlier in range(count):
                    gram[own[count - 1], own[earlier]] += shares[source]
    for row in range(len(gram)):
        for column in range(row):
            gram[row, column] += gram[column, row]


@kernel
def _quantise(inverse: Floats, weights: Int8s, scales: Floats) -> None:
    """A weight is minus an entry of the inverse over the diagonal entry of its column."""
    largest = np.full(len(inverse), 1e-20, np.float32)
    for row in range(len(inverse)):
        for column in range(row):
            largest[row] = max(largest[row], abs(inverse[row, column]))
            largest[column] = max(largest[column], abs(inverse[row, column]))
    for row in range(len(inverse)):
        weights[row, row], scales[row] = 0, largest[row] / inverse[row, row] / _LARGEST_WEIGHT
        for column in range(row):
            weights[row, column] = np.rint(-_LARGEST_WEIGHT * inverse[row, column] / largest[column])
            weights[column, row] = np.rint(-_LARGEST_WEIGHT * inverse[row, column] / largest[row])
