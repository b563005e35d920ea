"""Small sums of products that several kernels share, written so that the compiler vectorises them."""

import numpy as np

from hinsight_core.arrays import Floats, Int8s, Ints
from hinsight_core.compiled import inlined


@inlined
def dot(one: Floats, other: Floats) -> np.float32:
    total = np.float32(0)
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


@inlined
def add_four(matrix: Floats | Int8s, rows: Ints, scales: Floats, total: Floats) -> None:
    """Add the first four `rows` of `matrix` to `total`, each times its scale."""
    first, second, third, fourth = matrix[rows[0]], matrix[rows[1]], matrix[rows[2]], matrix[rows[3]]
    a, b, c, d = scales[0], scales[1], scales[2], scales[3]
    if a or b or c or d:
        for at in range(len(total)):
            total[at] += (
                a * np.float32(first[at])
                + b * np.float32(second[at])
                + c * np.float32(third[at])
                + d * np.float32(fourth[at])
            )


@inlined
def signed_root(value: np.float32) -> np.float32:
    return np.float32(np.copysign(np.sqrt(abs(value)), value))
