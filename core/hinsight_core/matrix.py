"""Rows of vectors, kept as floats or as 8-bit codes, and the kernels that read them."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Floats, Int8s, Ints
from hinsight_core.compiled import inlined, kernel
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.intrinsics.prefetching import prefetch_row

_AHEAD = 4
_PIECE_ROWS = 8192
_NO_FLOATS, _NO_CODES = np.empty((0, 0), np.float32), np.empty((0, 0), np.int8)


class Matrix(NamedTuple):
    """Either `floats` or `codes` is empty, so one compiled kernel reads both kinds.

    A row of length 0, or past the end, has no vector.
    """

    floats: Floats  # (rows, d)
    codes: Int8s  # (rows, d)
    scales: Floats  # (rows,): a row is its codes times its scale.
    lengths: Floats  # (rows,)

    @staticmethod
    def of(values: Floats | Int8s, lengths: Floats | None = None, scales: Floats | None = None) -> "Matrix":
        if scales is not None and lengths is not None:
            return Matrix(_NO_FLOATS, np.asarray(values, np.int8), scales, lengths)
        floats = np.asarray(values, np.float32)
        return Matrix(floats, _NO_CODES, np.empty(0, np.float32), lengths_of(floats) if lengths is None else lengths)

    @property
    def dimensions(self) -> int:
        return int(self.floats.shape[1] + self.codes.shape[1])

    def rows(self, rows: np.ndarray) -> Floats:
        return read_rows(self, rows.astype(np.int32))[0]


def lengths_of(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def quantize(vectors: Floats) -> tuple[Int8s, Floats, Floats]:
    """The codes, scales and lengths of the rounded rows."""
    codes, (scales, lengths) = np.empty(vectors.shape, np.int8), np.empty((2, len(vectors)), np.float32)
    for first in range(0, len(vectors), _PIECE_ROWS):
        rows = slice(first, first + _PIECE_ROWS)
        scales[rows] = np.abs(vectors[rows]).max(axis=1) / 127
        codes[rows] = rounded = np.rint(vectors[rows] / np.maximum(scales[rows, None], 1e-30))
        lengths[rows] = lengths_of(rounded) * scales[rows]
    return codes, scales, lengths


@inlined
def add_row(matrix: Matrix, row: int, factor: np.float32, total: Floats) -> None:
    if len(matrix.codes):
        factor *= matrix.scales[row]
        for at in range(len(total)):
            total[at] += factor * np.float32(matrix.codes[row, at])
    else:
        for at in range(len(total)):
            total[at] += factor * matrix.floats[row, at]


@inlined
def dot_row(matrix: Matrix, row: int, vector: Floats) -> np.float32:
    product = np.float32(0)
    if len(matrix.codes):
        for at in range(len(vector)):
            product += np.float32(matrix.codes[row, at]) * vector[at]
        return np.float32(product * matrix.scales[row])
    for at in range(len(vector)):
        product += matrix.floats[row, at] * vector[at]
    return product


@inlined
def has_row(matrix: Matrix, rows: Ints, at: int) -> bool:
    """Whether `rows[at]` has a vector. It also asks for the memory of a row that comes soon."""
    ahead = rows[min(at + _AHEAD, len(rows) - 1)]
    prefetch_row(matrix.floats, ahead)
    prefetch_row(matrix.codes, ahead)
    return bool(rows[at] < len(matrix.lengths) and matrix.lengths[rows[at]] > 0)


@kernel
def read_rows(matrix: Matrix, rows: Ints) -> tuple[Floats, Ints]:
    """(rows, d), and the places of the rows that have no vector, which are left zero."""
    matrix = borrowed(matrix)
    found = np.zeros((len(rows), matrix.floats.shape[1] + matrix.codes.shape[1]), np.float32)
    missing, count = np.empty(len(rows), np.int32), 0
    for at in range(len(rows)):
        if has_row(matrix, rows, at):
            add_row(matrix, rows[at], np.float32(1), found[at])
        else:
            missing[count] = at
            count += 1
    return found, missing[:count]


@kernel
def products(matrix: Matrix, rows: Ints, others: Floats) -> tuple[Floats, Ints]:
    """(rows, others + 1): each row's dot products and lastly its length. Then the places of rows with no vector."""
    matrix, others = borrowed(matrix), borrowed(others)
    found = np.zeros((len(rows), len(others) + 1), np.float32)
    missing, count = np.empty(len(rows), np.int32), 0
    for at in range(len(rows)):
        if has_row(matrix, rows, at):
            for other in range(len(others)):
                found[at, other] = dot_row(matrix, rows[at], others[other])
            found[at, len(others)] = matrix.lengths[rows[at]]
        else:
            missing[count] = at
            count += 1
    return found, missing[:count]
