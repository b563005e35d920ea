"""Lay vectors out in the plane, so that near vectors stay near and clusters stand apart.

Each point is drawn towards its nearest neighbours by cosine and pushed from random others, with the forces of UMAP
(McInnes, Healy and Melville, 2018). It starts from the principal components, which keep the overall arrangement.
"""

import numpy as np

from hinsight_core.arrays import Floats, Ints

_NEIGHBORS = 12
_PUSHES = 24
_ROUNDS = 200
_START_WIDTH = 10.0
_LONGEST_PULL = 4.0
_BLOCK_ROWS = 512


def project(vectors: Floats) -> Floats:
    """(points, dimensions) to (points, 2), within -1 and 1. The same vectors always give the same layout."""
    if len(vectors) < 2:
        return np.zeros((len(vectors), 2), np.float32)
    rng = np.random.default_rng(0)
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-20))
    # A point is a complex number. The jitter parts points whose vectors are equal.
    jitter = 0.01 * (rng.standard_normal(len(units)) + 1j * rng.standard_normal(len(units)))
    points = (_START_WIDTH * _fitted(_principal_plane(units)) + jitter).astype(np.complex64)
    neighbors = _nearest(units, min(_NEIGHBORS, (len(units) + 1) // 3))
    for rate in np.linspace(1, 0, _ROUNDS, endpoint=False, dtype=np.float32):
        strangers = rng.integers(len(points), size=(_PUSHES, len(points)))
        points += rate * (_pull(points, neighbors) + _push(points, strangers))
    points = _fitted(_gathered(points))
    return np.stack([points.real, points.imag], axis=1).astype(np.float32)


def _principal_plane(units: Floats) -> np.ndarray:
    centred = units - units.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1]
    return np.asarray(centred @ axes[:, -1] + 1j * (centred @ axes[:, -2]))


def _nearest(units: Floats, count: int) -> Ints:
    """(count, points): the neighbours of each point, nearest first."""
    nearest = np.empty((len(units), count), np.int32)
    for start in range(0, len(units), _BLOCK_ROWS):
        distances = -units[start : start + _BLOCK_ROWS] @ units.T
        np.fill_diagonal(distances[:, start:], np.inf)
        found = np.argpartition(distances, count - 1, axis=1)[:, :count]
        order = np.take_along_axis(distances, found, axis=1).argsort(axis=1)
        nearest[start : start + _BLOCK_ROWS] = np.take_along_axis(found, order, axis=1)
    return np.ascontiguousarray(nearest.T)


def _pull(points: np.ndarray, neighbors: Ints) -> np.ndarray:
    gaps = points[neighbors] - points
    weights = np.arange(1, len(neighbors) + 1, dtype=np.float32)[:, None] ** -0.5
    pulls = gaps * (0.25 * weights / (1 + gaps.real**2 + gaps.imag**2))
    # A neighbour is drawn back as much as it draws.
    back_x, back_y = (np.bincount(neighbors.ravel(), part.ravel(), len(points)) for part in (pulls.real, pulls.imag))
    total = pulls.sum(axis=0) - (back_x + 1j * back_y)
    return np.asarray(total / np.maximum(1, np.abs(total) / _LONGEST_PULL))


def _push(points: np.ndarray, strangers: np.ndarray) -> np.ndarray:
    gaps = points - points[strangers]
    squares = gaps.real**2 + gaps.imag**2
    return np.asarray((gaps * (0.25 / ((0.01 + squares) * (1 + squares)))).sum(axis=0))


def _gathered(points: np.ndarray) -> np.ndarray:
    """Bring the farthest tenth nearer, as a few remote clusters would leave the rest little room."""
    points = points - complex(np.median(points.real), np.median(points.imag))
    radii = np.maximum(np.abs(points), 1e-6)
    rim = np.quantile(radii, 0.9)
    return np.asarray(points * np.minimum(1, (rim + 0.3 * (radii - rim)) / radii))


def _fitted(points: np.ndarray) -> np.ndarray:
    """Centre the points and scale them, alike on both axes, to lie within -1 and 1."""
    points = points - complex(points.real.min() + points.real.max(), points.imag.min() + points.imag.max()) / 2
    return np.asarray(points / max(np.abs(points.real).max(), np.abs(points.imag).max(), 1e-6))
