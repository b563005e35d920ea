"""Meta-path signals: walks from a seeker over the present edges, at a cost that hubs cannot raise.

Each edge carries its row's value over the root of the row's degree. Where a hop has more edges than its budget, the
rows whose edges carry the most go first.
"""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Bools, Doubles, Floats, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, degree, walked
from hinsight_core.graph.borrowing import borrowed
from hinsight_core.graph.walking import Scratch, add_to_frontier, collect_frontier
from hinsight_core.prefetching import prefetch

MOST_HOPS = 3
MOST_PULLED_EDGES = 32

_LEVELS = 256
_TINY = 1e-100
_AHEAD = 4  # Rows.
_EDGES_AHEAD, _EDGES_PER_LINE = 64, 16


class Routes(NamedTuple):
    """Some meta-paths, as kernels read them."""

    hops: Ints  # (paths, MOST_HOPS): the hops that are walked from the seeker, then -1.
    pulls: Ints  # (paths, 2): a last hop that is taken backwards from each candidate, and its reverse. Otherwise -1.
    returns: Bools  # (paths,): whether the second hop can lead back to the seeker.
    budgets: Longs  # (paths,): the edges that each hop may follow.
    keeps: Longs  # (paths,): the rows that a third hop may choose from.


class Frontiers(NamedTuple):
    """Where the walks of each meta-path ended."""

    starts: Longs  # (paths + 1,)
    rows: Ints
    values: Floats


@kernel
def walk(adjacency: Adjacency, routes: Routes, hop: int, row: int, linked: Ints, scratch: Scratch) -> Frontiers:
    """`linked` stands in for the edges of `row` along `hop`. A `row` of -1 has no other edges."""
    adjacency, routes, scratch = borrowed(adjacency), borrowed(routes), borrowed(scratch)
    room = 0
    for budget in routes.budgets:
        room += budget
    starts, rows, values = (
        np.zeros(len(routes.hops) + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
    )
    levels = np.empty(_LEVELS, np.int64)
    for path in range(len(routes.hops)):
        hops, budget, count = routes.hops[path], routes.budgets[path], 0
        if hops[0] == hop or row >= 0:
            count = _begin(linked if hops[0] == hop else walked(adjacency, hops[0], row)[0], scratch, budget // 4)
        for at in range(1, MOST_HOPS):
            if count and hops[at] >= 0:
                is_last = at == MOST_HOPS - 1
                if is_last and count > routes.keeps[path]:
                    count = keep_largest(scratch.rows[0], scratch.values[0], count, routes.keeps[path], levels)
                barred = row if is_last and routes.returns[path] else -1
                count = _advance(adjacency, hops[at], scratch, count, budget, barred, is_last, levels)
        if routes.pulls[path, 0] >= 0:
            _as_profile(adjacency, routes.pulls[path, 0], scratch, count)
        for at in range(count):
            rows[starts[path] + at], values[starts[path] + at] = scratch.rows[0, at], scratch.values[0, at]
        starts[path + 1] = starts[path] + count
    return Frontiers(starts, rows, values)


@inlined
def _begin(targets: Ints, scratch: Scratch, most: int) -> int:
    count = 0
    for edge in range(0, len(targets), len(targets) // most + 1):
        scratch.rows[0, count], scratch.values[0, count] = targets[edge], 1.0
        count += 1
    return count


@inlined
def _advance(
    adjacency: Adjacency, hop: int, scratch: Scratch, count: int, budget: int, barred: int, sharpen: bool, levels: Longs
) -> int:
    """Take frontier 0 along at most `budget` edges of `hop`, and return its new length."""
    rows, carried, sizes, largest, total = scratch.rows[0], scratch.values[0], scratch.rows[1], _TINY, 0
    for at in range(count):
        sizes[at] = 0 if rows[at] == barred else degree(adjacency, hop, rows[at])
        carried[at] = carried[at] / np.sqrt(sizes[at]) if sizes[at] else 0.0
        largest, total = max(largest, carried[at]), total + sizes[at]
    scale, lowest, spare = (_LEVELS - 1) / largest, -1, 0
    if total > budget:
        levels.fill(0)
        for at in range(count):
            levels[int(carried[at] * scale)] += sizes[at]
        lowest, spare = _cutoff(levels, budget)
    chosen = 0
    for at in range(count):
        level = int(carried[at] * scale)
        taken = min(sizes[at], budget) if level > lowest else min(sizes[at], spare, budget) if level == lowest else 0
        rows[chosen], carried[chosen], sizes[chosen] = rows[at], carried[at], taken
        chosen, budget, spare = chosen + (taken > 0), budget - taken, spare - taken * (level == lowest)
    reached = 0
    for at in range(chosen):
        if at + _AHEAD < chosen:
            coming = walked(adjacency, hop, rows[at + _AHEAD])[0]
            for edge in range(0, min(len(coming), _EDGES_AHEAD), _EDGES_PER_LINE):
                prefetch(coming, edge)
            prefetch(coming, len(coming) - 1)
        targets = walked(adjacency, hop, rows[at])[0]
        # Squaring lets the nearest few outvote the many that are barely related.
        value = carried[at] * carried[at] if sharpen else carried[at]
        # A row that does not fit gives an even spread of its edges.
        stride = (len(targets) - 1) // sizes[at] + 1 if sizes[at] < len(targets) else 1
        for edge in range(0, len(targets), stride):
            reached = add_to_frontier(scratch.sums, scratch.touched, reached, targets[np.uint64(edge)], value)
    collect_frontier(scratch, 0, reached)
    return reached


@kernel
def keep_largest(rows: Ints, values: Doubles, count: int, keep: int, levels: Longs) -> int:
    """Move up to `keep` of the first `count` rows to the front, and return how many. No value may be negative.

    Values are compared in as many steps as `levels` has room for, and of those that tie the earlier rows are kept.
    """
    largest = _TINY
    for at in range(count):
        largest = max(largest, values[at])
    scale, kept = (len(levels) - 1) / largest, 0
    levels.fill(0)
    for at in range(count):
        levels[np.uint32(values[at] * scale)] += 1
    lowest, spare = _cutoff(levels, keep)
    for at in range(count):
        level = np.uint32(values[at] * scale)
        is_tied = (level == lowest) & (spare > 0)
        rows[np.uint64(kept)], values[np.uint64(kept)] = rows[at], values[at]
        kept, spare = kept + ((level > lowest) | is_tied), spare - is_tied
    return min(kept, keep)


@inlined
def _cutoff(levels: Longs, budget: int) -> tuple[int, int]:
    """Spend `budget` on the highest of `levels` first. Return the last level reached, and what is left for it."""
    lowest = len(levels) - 1
    while lowest > 0 and levels[lowest] < budget:
        budget -= levels[lowest]
        lowest -= 1
    return lowest, budget


@inlined
def _as_profile(adjacency: Adjacency, hop: int, scratch: Scratch, count: int) -> None:
    """Turn frontier 0 into a unit vector of what its edges along `hop` would carry."""
    values, square = scratch.values[0], 1e-300
    for at in range(count):
        values[at] /= np.sqrt(max(degree(adjacency, hop, scratch.rows[0, at]), 1))
        square += values[at] * values[at]
    for at in range(count):
        values[at] /= np.sqrt(square)


@kernel
def arrivals(adjacency: Adjacency, routes: Routes, frontiers: Frontiers, rows: Ints, zeros: Doubles) -> Floats:
    """What each meta-path brings to each of the distinct `rows`: (paths, rows). `zeros` is left as it was."""
    adjacency, routes, frontiers = borrowed(adjacency), borrowed(routes), borrowed(frontiers)
    found = np.zeros((len(routes.hops), len(rows) + 1), np.float32)
    for at in range(len(rows)):
        zeros[rows[at]] = at + 1
    for path in range(len(routes.hops)):
        if routes.pulls[path, 0] < 0:
            for at in range(frontiers.starts[path], frontiers.starts[path + 1]):
                found[path, np.uint32(zeros[np.uint32(frontiers.rows[at])])] = frontiers.values[at]
    for row in rows:
        zeros[row] = 0
    for path in range(len(routes.hops)):
        first, last = frontiers.starts[path], frontiers.starts[path + 1]
        if routes.pulls[path, 0] >= 0 and first < last:
            for at in range(first, last):
                zeros[frontiers.rows[at]] = frontiers.values[at]
            for at in range(len(rows)):
                others, total = walked(adjacency, routes.pulls[path, 1], rows[at])[0], 0.0
                stride = len(others) // MOST_PULLED_EDGES + 1
                for edge in range(0, len(others), stride):
                    total += zeros[np.uint32(others[np.uint64(edge)])]
                found[path, at + 1] = total * stride / np.sqrt(max(len(others), 1))
            for at in range(first, last):
                zeros[frontiers.rows[at]] = 0
    return found[:, 1:].copy()
