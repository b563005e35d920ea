"""Which nodes a list may hold, and the best of them in a fixed order."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Doubles, Floats, Ints


class Selection(NamedTuple):
    """A request for the best min(size, eligible) rows of one type. Both arrays are sorted, without repeats.

    Eligible are `allowed` (all rows where it is None), less `banned`. The caller bans erased nodes and the node that
    was asked about. A row's score never depends on the selection.
    """

    size: int
    banned: Ints = NO_ROWS
    allowed: Ints | None = None

    def eligible(self, row_count: int) -> Ints:
        is_eligible = np.full(row_count, self.allowed is None)
        if self.allowed is not None:
            is_eligible[self.allowed] = True
        is_eligible[self.banned] = False
        return np.flatnonzero(is_eligible).astype(np.int32)


class Ranked(NamedTuple):
    """Rows of one type, best first. Of equal scores the lower row comes first."""

    rows: Ints
    scores: Floats | Doubles


def best(rows: Ints, scores: Floats | Doubles, size: int) -> Ranked:
    """The `size` best of `rows`, which come in any order."""
    if len(rows) > 4 * size > 0:
        contenders = np.flatnonzero(scores >= np.partition(scores, -size)[-size])
        rows, scores = rows[contenders], scores[contenders]
    order = np.lexsort((rows, -scores))[:size]
    return Ranked(rows[order], scores[order])
