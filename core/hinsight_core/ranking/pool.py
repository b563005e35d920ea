"""Nominate the candidates that are worth scoring first. The choice depends on the seeker alone."""

import numpy as np

from hinsight_core.arrays import Floats, Ints
from hinsight_core.compiled import kernel
from hinsight_core.graph.borrowing import borrowed
from hinsight_core.graph.walking import Scratch, _add, _collect
from hinsight_core.ranking.paths import Frontiers, Routes, cutoff

POOL_SIZE = 256
RESERVE_SIZE = 2048  # The pool and the next best.

_EASE_VOTES = 4.0  # A meta-path has 1.
_POPULARITY_VOTES = 0.5
_LEVELS = 2048


@kernel
def nominate(
    routes: Routes,
    frontiers: Frontiers,
    head: Ints,
    popularity: Floats,
    ease: Floats,
    taken: Ints,
    itself: int,
    size: int,
    scratch: Scratch,
) -> tuple[Ints, Floats]:
    """Up to `size` rows with the most votes, and the largest value of each meta-path and lastly of `ease`.

    Each signal's vote for a row is its share of its largest value. `taken` rows and `itself` count for neither.
    A larger `size` gives a superset.
    """
    scratch, frontiers = borrowed(scratch), borrowed(frontiers)
    votes, touched, count = scratch.sums, scratch.touched, 0
    for row in taken:
        count = _add(votes, touched, count, row, -np.inf)
    if itself >= 0:
        count = _add(votes, touched, count, itself, -np.inf)
    peaks = np.ones(len(routes.hops) + 1, np.float32)
    peaks[-1] = _peak(head, ease, scratch)
    for at in range(len(head)):
        vote = _EASE_VOTES * max(ease[at], 0) / peaks[-1] + _POPULARITY_VOTES * popularity[at]
        count = _add(votes, touched, count, head[at], vote)
    for path in range(len(routes.hops)):
        if routes.pulls[path, 0] < 0:
            first, last = frontiers.starts[path], frontiers.starts[path + 1]
            rows, values = frontiers.rows[first:last], frontiers.values[first:last]
            peaks[path] = _peak(rows, values, scratch)
            for at in range(len(rows)):
                count = _add(votes, touched, count, rows[at], np.float64(values[at]) / peaks[path])
    _collect(scratch, 0, count)

    levels, level_of = np.zeros(_LEVELS, np.int64), scratch.rows[1]
    scale = (_LEVELS - 2) / np.sqrt(_EASE_VOTES + _POPULARITY_VOTES + len(routes.hops))
    for at in range(count):
        vote = scratch.values[0, at]
        level_of[at] = int(np.sqrt(vote) * scale) if vote > 0 else -1
    for at in range(count):
        if level_of[at] >= 0:
            levels[level_of[at]] += 1
    lowest, left = cutoff(levels, size)
    chosen, filled = np.empty(size, np.int32), 0
    for at in range(count):
        if level_of[at] > lowest or (level_of[at] == lowest and left > 0):
            left -= level_of[at] == lowest
            chosen[filled] = scratch.rows[0, at]
            filled += 1
    return chosen[:filled], peaks


@kernel
def _peak(rows: Ints, values: Floats, scratch: Scratch) -> np.float32:
    peak = np.float32(1e-12)
    for at in range(len(rows)):
        if values[at] > peak and scratch.sums[rows[at]] >= 0:
            peak = values[at]
    return peak
