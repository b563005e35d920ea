"""Which nodes a list may hold, and the best of them in a fixed order."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Bools, Doubles, Floats, Ints
from hinsight_core.compiled import kernel

_FEW_ROWS = 48


class Selection(NamedTuple):
    """A request for the best min(size, eligible) rows of one type. Both arrays are sorted, without repeats.

    Eligible are `allowed` (all rows where it is None), less `banned`. The caller bans erased nodes and the node that
    was asked about. A row's score never depends on the selection.
    """

    size: int
    banned: Ints = NO_ROWS
    allowed: Ints | None = None

    def eligible(self, row_count: int) -> Ints:
        if self.allowed is None:
            return np.delete(np.arange(row_count, dtype=np.int32), self.banned)
        return self.allowed[_places(self.allowed, self.banned, False)]

    def most_eligible(self, row_count: int) -> int:
        """About how many rows are eligible, without listing them."""
        return row_count - len(self.banned) if self.allowed is None else len(self.allowed)

    def places(self, rows: Ints) -> Ints:
        """Where among `rows` the eligible ones are."""
        places = _places(rows, self.banned, False)
        return places if self.allowed is None else places[_places(rows[places], self.allowed, True)]

    def allows(self, row: int) -> bool:
        return bool(len(self.places(np.array([row], np.int32))))

    def without(self, *rows: Ints) -> "Selection":
        """Each of `rows` may be in any order."""
        return Selection(self.size, union(self.banned, *rows), self.allowed) if any(map(len, rows)) else self

    def within(self, rows: Ints) -> "Selection":
        """`rows` are sorted, without repeats."""
        return Selection(self.size, self.banned, common(self.allowed, rows))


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


def union(*parts: Ints) -> Ints:
    """The rows that are in any of `parts`, sorted and without repeats."""
    if sum(map(len, parts)) > _FEW_ROWS:
        return distinct(np.concatenate(parts))
    # Most queries leave out a few rows, which Python sorts sooner than NumPy starts.
    return np.array(sorted({row for rows in parts for row in rows.tolist()}), np.int32)


def common(one: Ints | None, other: Ints) -> Ints:
    """The rows that are in both sorted sets. None stands for all rows."""
    if one is None:
        return other
    fewer, more = sorted((one, other), key=len)
    return fewer[_places(fewer, more, True)]


def rows_where(mask: Bools) -> Ints:
    return np.flatnonzero(mask).astype(np.int32)


def distinct(rows: Ints) -> Ints:
    """Sorts `rows` in place. On a few rows, `np.unique` takes several times as long."""
    rows.sort()
    return rows[: _drop_repeats(rows)]


@kernel
def _drop_repeats(rows: Ints) -> int:
    count = 0
    for at in range(len(rows)):
        if count == 0 or rows[at] != rows[count - 1]:
            rows[count] = rows[at]
            count += 1
    return count


@kernel
def _places(rows: Ints, members: Ints, wanted: bool) -> Ints:
    """The places of the rows that are among the sorted `members`, or of those that are not."""
    places, count = np.empty(len(rows), np.int32), 0
    for at in range(len(rows)):
        place = np.searchsorted(members, rows[at])
        if (place < len(members) and members[place] == rows[at]) == wanted:
            places[count] = at
            count += 1
    return places[:count]
