"""Where node vectors start: the leading eigenvectors of the normalised adjacency matrix, by subspace iteration."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints, Longs
from hinsight_core.compiled import kernel, map_in_threads
from hinsight_core.hin2vec.config import SPARE_DIMENSIONS, SPECTRAL_PRODUCTS
from hinsight_core.hin2vec.network import Network
from hinsight_core.intrinsics.prefetching import prefetch_row
from hinsight_core.intrinsics.simd import BLOCK, aligned_rows, load, multiply, multiply_add, spread, store
from hinsight_core.matrix import lengths_of
from hinsight_core.progress import Progress, Training

Result = TypeVar("Result")

_STAGE = "spectral start"
_DAMPING = 4.0  # Added to each degree, so that small components and thin branches do not fill the spectrum.
_PRODUCTS_A_ROUND = 4
_CHEBYSHEV_ROOTS = (1 - np.cos(np.pi * (np.arange(_PRODUCTS_A_ROUND) + 0.5) / _PRODUCTS_A_ROUND)) / 2  # In (0, 1).
_SMOOTHING_SHIFT = 0.4
_MEAN_LENGTH = 1.5
_LENGTH_POWER = 0.3  # A row's length says how well the spectrum knows its node. This much of it is kept.
_SHORTEST = 0.2  # Of the mean length.
_AXIS_EDGES = 32_768
_PIECE_WORK = 400_000_000  # Multiply-adds in a piece of rows.
_AHEAD = 6


def spectral_start(network: Network, dimensions: int, rng: np.random.Generator, threads: int) -> Training[Floats]:
    """A padded row for each node with an edge, and zeros for the others."""
    has_edge = network.degrees > 0
    rank = min(dimensions + SPARE_DIMENSIONS, int(has_edge.sum()))
    space = _Subspace(network, rank, threads)
    for rows in space.pieces:
        space.basis[rows, :rank] = (rng.random((rows.stop - rows.start, rank), np.float32) - 0.5) * has_edge[rows, None]
        yield Progress(_STAGE, 0)
    yield from _converge(space, SPECTRAL_PRODUCTS // _PRODUCTS_A_ROUND)

    yield from space.each(partial(space.multiply, 0.0))
    values, rotation = np.linalg.eigh((yield from space.inner_products(space.image)))
    # The first eigenvector says little but a node's degree. A graph with few nodes has none to spare.
    order = np.argsort(-values)[int(rank > dimensions) :][:dimensions]
    projection = (rotation[:, order] * np.maximum(values[order], 1e-3)).astype(np.float32)
    del space.image
    vectors = aligned_rows(len(has_edge), dimensions)
    yield from space.each(lambda rows: np.matmul(space.basis[rows, :rank], projection, out=vectors[rows, : len(order)]))
    del space.basis

    lengths = lengths_of(vectors)
    wanted = lengths**_LENGTH_POWER
    wanted = _MEAN_LENGTH * np.maximum(wanted / max(wanted[has_edge].mean(), 1e-20), _SHORTEST)
    vectors *= (wanted / np.maximum(lengths, 1e-20))[:, None]
    if (axes := _axes(network, vectors[:, :dimensions], rng)) is not None:
        turned = vectors[:, :dimensions]
        yield from space.each(lambda rows: np.matmul(turned[rows], axes, out=turned[rows]))
    return vectors


def _axes(network: Network, vectors: Floats, rng: np.random.Generator) -> Floats | None:
    """A rotation after which each dimension belongs to few relations, since a gate can only pick whole dimensions.

    The eigenvectors of an uneven sum of the relations' covariances come near to diagonalising each of them.
    """
    places = np.sort(rng.integers(len(network.edges), size=min(_AXIS_EDGES, 4 * len(network.edges))))
    hops, targets = network.edges[places].T
    relations, relation_of = np.unique(hops // 2, return_inverse=True)
    if len(relations) == 1:
        return None
    factors = np.linspace(-1, 1, len(relations), dtype=np.float32)[relation_of, None]
    covariance = (vectors[np.searchsorted(network.starts, places, side="right") - 1] * factors).T @ vectors[targets]
    return np.asarray(np.linalg.eigh(covariance + covariance.T)[1], np.float32)


def _converge(space: "_Subspace", rounds: int) -> Training[None]:
    """Turn the basis towards the leading eigenvectors, and leave it orthonormal.

    A round multiplies it by the Chebyshev polynomial that is smallest between -1 and the lowest eigenvalue that it
    holds so far. The last round only smooths, which gives like rows to linked nodes that no leading eigenvector covers.
    """
    lowest = 0.0
    for done in range(rounds):
        space.fraction = done / rounds
        for at, root in enumerate(_CHEBYSHEV_ROOTS.tolist()):
            shift = 1 - root * (1 + lowest) if done < rounds - 1 else _SMOOTHING_SHIFT
            yield from space.each(partial(space.multiply, shift))
            if done and not at:
                # Whitening puts the weakest directions first, so these are Rayleigh quotients of the lowest values.
                quotients = yield from space.inner_products(space.image, SPARE_DIMENSIONS // 2)
                lowest = max(float(quotients.diagonal().mean()) - shift, 0.0)
            space.basis, space.image = space.image, space.basis
        yield from space.transform(_whitening((yield from space.inner_products(space.basis))))


def _whitening(gram: Doubles) -> Floats:
    """What makes columns with these inner products orthonormal. A direction lost to rounding stays small."""
    values, rotation = np.linalg.eigh(gram)
    return np.asarray(rotation / np.sqrt(np.maximum(values, values[-1] * 1e-6)), np.float32)


class _Subspace:
    """A tall matrix and room for its image, worked on in pieces of rows."""

    def __init__(self, network: Network, rank: int, threads: int) -> None:
        self._network, self._rank, self._threads = network, rank, threads
        degrees = network.degrees
        self._scales = 1 / np.sqrt(degrees + np.float32(_DAMPING))
        self.basis, self.image = aligned_rows(len(degrees), rank), aligned_rows(len(degrees), rank)
        self.fraction = 0.0
        work = (8 * network.starts + rank * np.arange(len(network.starts))) * rank
        count = threads * -(-int(work[-1]) // (threads * _PIECE_WORK))
        bounds = np.unique(np.searchsorted(work, np.linspace(0, work[-1], count + 1))).tolist()
        self.pieces = [slice(*bounds[at : at + 2]) for at in range(len(bounds) - 1)]

    def each(self, work: Callable[[slice], Result]) -> Training[list[Result]]:
        results = []
        for at in range(0, len(self.pieces), 4 * self._threads):
            results += map_in_threads(work, self.pieces[at : at + 4 * self._threads], self._threads)
            yield Progress(_STAGE, self.fraction)
        return results

    def multiply(self, shift: float, rows: slice) -> None:
        network = self._network
        matrix = network.starts, network.edges, network.strengths, self._scales
        _multiply(*matrix, shift, self.basis, self.image, rows.start, rows.stop)

    def inner_products(self, other: Floats, most_columns: int | None = None) -> Training[Doubles]:
        columns = min(most_columns or self._rank, self._rank)
        parts = yield from self.each(lambda rows: self.basis[rows, :columns].T @ other[rows, :columns])
        return np.asarray(sum(parts, np.zeros((columns, columns))))

    def transform(self, matrix: Floats) -> Training[None]:
        rank = self._rank
        yield from self.each(lambda rows: np.matmul(self.basis[rows, :rank], matrix, out=self.image[rows, :rank]))
        self.basis, self.image = self.image, self.basis


@kernel
def _multiply(
    starts: Longs,
    edges: Ints,
    strengths: Floats,
    scales: Floats,
    shift: float,
    basis: Floats,
    image: Floats,
    first_node: int,
    last_node: int,
) -> None:
    """Some rows of image = (scales * adjacency * scales + shift) @ basis."""
    width = basis.shape[1]
    for node in range(first_node, last_node):
        for block in range(width // BLOCK):
            store(image, node, block * BLOCK, multiply(spread(shift), load(basis, node, block * BLOCK)))
        for edge in range(starts[node], starts[node + 1]):
            prefetch_row(basis, edges[min(edge + _AHEAD, len(edges) - 1), 1])
            other = edges[edge, 1]
            factor = spread(scales[node] * strengths[edge] * scales[other])
            for block in range(width // BLOCK):
                first = block * BLOCK
                store(image, node, first, multiply_add(factor, load(basis, other, first), load(image, node, first)))
