"""Where node vectors start: the leading eigenvectors of the normalised adjacency matrix, by subspace iteration."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints, Longs
from hinsight_core.compiled import kernel, map_in_threads
from hinsight_core.hin2vec.config import SPARE_DIMENSIONS, SPECTRAL_PRODUCTS
from hinsight_core.hin2vec.network import Network
from hinsight_core.hin2vec.simd import BLOCK, LINE, aligned_rows, load, multiply, multiply_add, prefetch, spread, store
from hinsight_core.progress import Progress, Training

Result = TypeVar("Result")

_STAGE = "spectral start"
_DAMPING = 0.25  # This share of the mean degree is added to each, so that small components do not fill the spectrum.
_SHIFT = 0.4  # Added to each eigenvalue, so that those near -1 fade.
_PRODUCTS_A_ROUND = 4
_LENGTH = 1.5
_PIECE_WORK = 400_000_000  # Multiply-adds of a thread between two reports.
_AHEAD = 6


def spectral_start(network: Network, dimensions: int, rng: np.random.Generator, threads: int) -> Training[Floats]:
    """A padded row of length `_LENGTH` for each node with an edge, and zeros for the others."""
    has_edge = network.degrees > 0
    rank = min(dimensions + SPARE_DIMENSIONS, int(has_edge.sum()))
    space = _Subspace(network, rank, threads)
    for rows in space.pieces:
        space.basis[rows, :rank] = (rng.random((rows.stop - rows.start, rank), np.float32) - 0.5) * has_edge[rows, None]
        yield Progress(_STAGE, 0)

    for product in range(1, SPECTRAL_PRODUCTS + 1):
        space.fraction = product / (SPECTRAL_PRODUCTS + 1)
        yield from space.each(partial(space.multiply, _SHIFT))
        space.basis, space.image = space.image, space.basis
        if product % _PRODUCTS_A_ROUND == 0:
            gram = yield from space.inner_products(space.basis)
            yield from space.transform(_whitening(gram))

    yield from space.each(partial(space.multiply, 0.0))
    values, rotation = np.linalg.eigh((yield from space.inner_products(space.image)))
    # The first eigenvector says little but a node's degree. A graph with few nodes has none to spare.
    order = np.argsort(-values)[int(rank > dimensions) :][:dimensions]
    projection = (rotation[:, order] * np.maximum(values[order], 1e-3)).astype(np.float32)
    del space.image
    vectors = aligned_rows(len(has_edge), dimensions)

    def project(rows: slice) -> None:
        part = space.basis[rows, :rank] @ projection
        vectors[rows, : len(order)] = part * (_LENGTH / np.maximum(np.linalg.norm(part, axis=1, keepdims=True), 1e-30))

    yield from space.each(project)
    return vectors


def _whitening(gram: Doubles) -> Floats:
    """What makes columns with these inner products orthonormal. A direction lost to rounding stays small."""
    values, rotation = np.linalg.eigh(gram)
    return np.asarray(rotation / np.sqrt(np.maximum(values, values[-1] * 1e-6)), np.float32)


class _Subspace:
    """A tall matrix and room for its image, worked on in pieces of rows."""

    def __init__(self, network: Network, rank: int, threads: int) -> None:
        self._network, self._rank, self._threads = network, rank, threads
        degrees = network.degrees
        self._scales = 1 / np.sqrt(degrees + np.float32(_DAMPING * degrees[degrees > 0].mean(dtype=float)))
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

    def inner_products(self, other: Floats) -> Training[Doubles]:
        parts = yield from self.each(lambda rows: self.basis[rows, : self._rank].T @ other[rows, : self._rank])
        return np.asarray(sum(parts, np.zeros((self._rank, self._rank))))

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
            coming = edges[min(edge + _AHEAD, len(edges) - 1), 1]
            for line in range(width // LINE):
                prefetch(basis, coming, line * LINE)
            other = edges[edge, 1]
            factor = spread(scales[node] * strengths[edge] * scales[other])
            for block in range(width // BLOCK):
                first = block * BLOCK
                store(image, node, first, multiply_add(factor, load(basis, other, first), load(image, node, first)))
