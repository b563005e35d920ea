"""Walk a meta-path from some rows, at the cost of the edges that are touched.

A frontier is a list of distinct rows, each with a positive value. Work is counted in steps: one for each edge followed
and a few for each row. Edge weights play no part.
"""

import threading
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, degree, walked
from hinsight_core.graph.graph import Graph
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.intrinsics.prefetching import prefetch

UNLIMITED = 1 << 62
ROW_STEPS = 4  # Finding a row's edges takes about as long as following this many.

_TINY = 1e-100
_AHEAD = 4  # Rows.
_EDGES_AHEAD, _EDGES_PER_LINE = 64, 16


class Scratch(NamedTuple):
    """Room for two frontiers, so that a walk can start from both ends. It belongs to one thread."""

    sums: Doubles  # (rows,): all zero between steps.
    touched: Ints  # (rows + 1,)
    rows: Ints  # (2, rows)
    values: Doubles  # (2, rows)


_this_thread = threading.local()


def scratch_for(row_count: int) -> Scratch:
    """This thread's scratch, for types of up to `row_count` rows. The next walk overwrites its frontiers."""
    scratch: Scratch | None = getattr(_this_thread, "scratch", None)
    if scratch is None or len(scratch.sums) < row_count:
        size = row_count + row_count // 8 + 64
        scratch = Scratch(
            np.zeros(size), np.empty(size + 1, np.int32), np.empty((2, size), np.int32), np.empty((2, size))
        )
        _this_thread.scratch = scratch
    return scratch


def most_rows(graph: Graph) -> int:
    """The size of the largest type, which `scratch_for` needs."""
    return max(map(len, graph.nodes.values()), default=0)


@kernel
def push(adjacency: Adjacency, hops: Ints, row: int, scratch: Scratch, budget: int) -> tuple[int, int]:
    """Count the walks from `row` along `hops`, into frontier 0. Return its length and the steps taken.

    A walk that would pass `budget` stops short with length 0, and returns more steps than `budget`.
    """
    scratch.rows[0, 0], scratch.values[0, 0] = row, 1.0
    adjacency, scratch, count, steps = borrowed(adjacency), borrowed(scratch), 1, 0
    for hop in hops:
        steps += steps_ahead(adjacency, hop, scratch, 0, count)
        if steps > budget:
            return 0, steps
        count = advance(adjacency, hop, scratch, 0, count)
    return count, steps


@inlined
def steps_ahead(adjacency: Adjacency, hop: int, scratch: Scratch, side: int, count: int) -> int:
    """What it would cost to take frontier `side` along `hop`."""
    steps = ROW_STEPS * count
    for at in range(count):
        steps += degree(adjacency, hop, scratch.rows[side, at])
    return steps


@inlined
def advance(adjacency: Adjacency, hop: int, scratch: Scratch, side: int, count: int) -> int:
    """`follow` every edge."""
    return follow(adjacency, hop, scratch, side, count, scratch.touched[:0])


@inlined
def follow(adjacency: Adjacency, hop: int, scratch: Scratch, side: int, count: int, quotas: Ints) -> int:
    """Take frontier `side` along `hop`, and return its new length.

    Where there are `quotas`, a row with more edges than its quota follows an even spread of them.
    """
    rows, sums, touched, reached = scratch.rows[side], scratch.sums, scratch.touched, 0
    for at in range(count):
        if at + _AHEAD < count:
            coming = walked(adjacency, hop, rows[at + _AHEAD])[0]
            for edge in range(0, min(len(coming), _EDGES_AHEAD), _EDGES_PER_LINE):
                prefetch(coming, edge)
        targets, value = walked(adjacency, hop, rows[at])[0], scratch.values[side, at]
        stride = (len(targets) - 1) // quotas[at] + 1 if len(quotas) and quotas[at] < len(targets) else 1
        if value > 0:
            for edge in range(0, len(targets), stride):
                reached = add_to_frontier(sums, touched, reached, targets[np.uint64(edge)], value)
    collect_frontier(scratch, side, reached)
    return reached


@inlined
def ration(rows: Ints, values: Doubles, sizes: Ints, count: int, budget: int, levels: Longs) -> int:
    """Share `budget` edges among rows that have `sizes`, the largest values first.

    The rows that get any move to the front, with their quotas in `sizes`. Returns how many they are.
    """
    largest, total = _TINY, 0
    for at in range(count):
        largest, total = max(largest, values[at]), total + sizes[at]
    scale, lowest, spare = (len(levels) - 1) / largest, -1, 0
    if total > budget:
        levels.fill(0)
        for at in range(count):
            levels[int(values[at] * scale)] += sizes[at]
        lowest, spare = _cutoff(levels, budget)
    chosen = 0
    for at in range(count):
        level = int(values[at] * scale)
        taken = min(sizes[at], budget) if level > lowest else min(sizes[at], spare, budget) if level == lowest else 0
        rows[chosen], values[chosen], sizes[chosen] = rows[at], values[at], taken
        chosen, budget, spare = chosen + (taken > 0), budget - taken, spare - taken * (level == lowest)
    return chosen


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
def add_to_frontier(sums: Doubles, touched: Ints, count: int, row: int, value: float) -> int:
    # No branch: whether a row is new cannot be predicted. Unsigned indices spare the check for negative ones.
    before = sums[np.uint32(row)]
    sums[np.uint32(row)] = before + value
    touched[np.uint64(count)] = row
    return count + (1 if before == 0 else 0)


@inlined
def collect_frontier(scratch: Scratch, side: int, count: int) -> None:
    for at in range(count):
        row = scratch.touched[at]
        scratch.rows[side, at], scratch.values[side, at] = row, scratch.sums[row]
        scratch.sums[row] = 0
