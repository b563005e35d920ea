"""Choose the candidates that are scored first, from the signals' votes. The choice depends on the query node alone."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Doubles, Floats, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.walking import add_to_frontier, keep_largest
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.protocol import Ballot

CANDIDATES = 192
RESERVE = 2048  # The candidates and the next best.

_LEVELS = 512


class Shares(NamedTuple):
    """Several scores that are zero for most rows. Each is kept as a share of its largest value for an unlinked row."""

    starts: Longs  # (scores + 1,)
    rows: Ints
    values: Floats


def elect(query: Query, ballots: Iterable[Ballot], size: int) -> Ints:
    """Every seated row, and then those with the most votes, up to `size` in all. None is linked."""
    votes, touched, rows, values = query.scratch
    count, seats = 0, []
    for ballot in ballots:
        count = _cast(votes, touched, count, ballot.rows, ballot.votes)
        if len(ballot.seats):
            seats.append(ballot.seats)
    seated = np.concatenate(seats) if seats else NO_ROWS
    return _count(votes, touched, count, seated, query.links.targets, query.itself, size, rows[0], values[0])


@kernel
def _cast(votes: Doubles, touched: Ints, count: int, rows: Ints, values: Floats) -> int:
    for at in range(len(rows)):
        if values[at] > 0:
            count = add_to_frontier(votes, touched, count, rows[at], np.float64(values[at]))
    return count


@kernel
def _count(
    votes: Doubles,
    touched: Ints,
    count: int,
    seats: Ints,
    taken: Ints,
    itself: int,
    size: int,
    rows: Ints,
    roots: Doubles,
) -> Ints:
    for row in taken:
        count = add_to_frontier(votes, touched, count, row, -np.inf)
    if itself >= 0:
        count = add_to_frontier(votes, touched, count, itself, -np.inf)
    elected, seated = np.empty(size + len(seats), np.int32), 0
    for row in seats:
        if votes[row] >= 0:
            count = add_to_frontier(votes, touched, count, row, -np.inf)
            elected[seated] = row
            seated += 1
    kept = 0
    for at in range(count):
        row = touched[at]
        vote, votes[np.uint32(row)] = votes[np.uint32(row)], 0
        if vote > 0:
            # The root spreads the many small votes over more levels.
            rows[kept], roots[kept] = row, np.sqrt(np.float32(vote))
            kept += 1
    kept = keep_largest(rows, roots, kept, max(size - seated, size // 2), np.empty(_LEVELS, np.int64))
    for at in range(kept):
        elected[seated + at] = rows[at]
    return elected[: seated + kept]


@inlined
def is_free(row: int, taken: Ints, itself: int) -> bool:
    place = np.searchsorted(taken, row)
    return bool(row != itself and (place == len(taken) or taken[place] != row))


@inlined
def peak_of(rows: Ints, values: Floats | Doubles, count: int, taken: Ints, itself: int) -> float:
    """The largest of the first `count` values whose row is neither among the sorted `taken` nor `itself`."""
    peak = 1e-12
    for at in range(count):
        if values[at] > peak and is_free(rows[at], taken, itself):
            peak = values[at]
    return peak


@inlined
def add_shares(shares: Shares, score: int, rows: Ints, values: Doubles, count: int, peak: float) -> None:
    """Fill in score number `score`, which comes after all that are filled in."""
    first, scale = shares.starts[score], 1 / peak
    for at in range(count):
        shares.rows[first + at], shares.values[first + at] = rows[at], min(values[at] * scale, 4)
    shares.starts[score + 1] = first + count


@kernel
def look_up(starts: Longs, rows: Ints, values: Floats, wanted: Ints, zeros: Doubles, out: Floats) -> None:
    """Put the root of each of some `Shares` for the distinct `wanted` rows in `out`. `zeros` is left as it was."""
    starts, rows, values = borrowed(starts), borrowed(rows), borrowed(values)
    found = np.empty(len(wanted) + 1, np.float32)
    for at in range(len(wanted)):
        zeros[wanted[at]] = at + 1
    for score in range(len(starts) - 1):
        found.fill(0)
        for at in range(starts[score], starts[score + 1]):
            found[np.uint32(zeros[np.uint32(rows[at])])] = values[at]
        for at in range(len(wanted)):
            out[score, at] = np.sqrt(found[at + 1])
    for row in wanted:
        zeros[row] = 0
