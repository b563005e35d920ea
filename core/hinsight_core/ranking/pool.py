"""Nominate the candidates that are worth scoring first. The choice depends on the seeker alone."""

import numpy as np

from hinsight_core.arrays import Floats, Ints
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.borrowing import borrowed
from hinsight_core.graph.walking import Scratch, add_to_frontier
from hinsight_core.ranking.paths import Frontiers, Routes, keep_largest

POOL_SIZE = 192
RESERVE_SIZE = 2048  # The pool and the next best.

_EASE_VOTES = 4.0  # A meta-path has 1.
_POPULARITY_VOTES = 0.5
_FAINTEST_ROWS = 8  # EASE has no vote for a row whose share of its peak is under this over the size.
_LEVELS = 512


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
    """
    scratch, frontiers = borrowed(scratch), borrowed(frontiers)
    votes, touched, count = scratch.sums, scratch.touched, 0
    for row in taken:
        count = add_to_frontier(votes, touched, count, row, -np.inf)
    if itself >= 0:
        count = add_to_frontier(votes, touched, count, itself, -np.inf)
    peaks = np.ones(len(routes.hops) + 1, np.float32)
    peaks[-1] = _peak(head, ease, scratch)
    faintest = _FAINTEST_ROWS / size
    for at in range(len(head)):
        if at < size or ease[at] > faintest * peaks[-1]:
            vote = _EASE_VOTES * max(ease[at], 0) / peaks[-1] + _POPULARITY_VOTES * popularity[at]
            count = add_to_frontier(votes, touched, count, head[at], vote)
    for path in range(len(routes.hops)):
        if routes.pulls[path, 0] < 0:
            first, last = frontiers.starts[path], frontiers.starts[path + 1]
            rows, values = frontiers.rows[first:last], frontiers.values[first:last]
            peaks[path] = _peak(rows, values, scratch)
            for at in range(len(rows)):
                count = add_to_frontier(votes, touched, count, rows[at], np.float64(values[at]) / peaks[path])
    count = _collect_votes(scratch, count)
    count = keep_largest(scratch.rows[0], scratch.values[0], count, size, np.empty(_LEVELS, np.int64))
    return scratch.rows[0, :count].copy(), peaks


@inlined
def _collect_votes(scratch: Scratch, count: int) -> int:
    """Move the rows that are not barred to frontier 0. The root spreads the many small votes over more levels."""
    kept = 0
    for at in range(count):
        row = scratch.touched[at]
        vote, scratch.sums[np.uint32(row)] = scratch.sums[np.uint32(row)], 0
        if vote > 0:
            scratch.rows[0, kept], scratch.values[0, kept] = row, np.sqrt(np.float32(vote))
            kept += 1
    return kept


@kernel
def _peak(rows: Ints, values: Floats, scratch: Scratch) -> np.float32:
    peak = np.float32(1e-12)
    for at in range(len(rows)):
        if values[at] > peak and scratch.sums[rows[at]] >= 0:
            peak = values[at]
    return peak
