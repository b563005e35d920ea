"""Where the walks of several meta-paths from one row end, and which of those rows weigh most."""

import heapq
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, walked
from hinsight_core.graph.counting import Routes
from hinsight_core.graph.walking import Scratch, add_to_frontier, advance, push, steps_ahead
from hinsight_core.intrinsics.borrowing import borrowed

END_STEPS = 4  # To gather a row that is reached, and to weigh it.


class Ends(NamedTuple):
    """For each route, the rows that it reaches and their numbers of walks."""

    starts: Longs  # (routes + 1,)
    columns: Ints  # (routes,)
    rows: Ints
    walks: Doubles


@kernel
def walk_to_ends(
    adjacency: Adjacency, routes: Routes, source: int, row_count: int, scratch: Scratch, budget: int
) -> tuple[Longs, Ints, Doubles, int]:
    """The `starts`, `rows` and `walks` of `Ends`, and the steps taken. Past `budget`, they are unfinished."""
    adjacency, routes, scratch = borrowed(adjacency), borrowed(routes), borrowed(scratch)
    starts, rows, walks = np.zeros(len(routes.lengths) + 1, np.int64), np.empty(0, np.int32), np.empty(0)
    steps = 0
    for route in range(len(routes.lengths)):
        hops, filled = routes.hops[route, : routes.lengths[route]], starts[route]
        count, taken = push(adjacency, hops[:-1], source, scratch, budget - steps)
        last = steps_ahead(adjacency, hops[-1], scratch, 0, count)
        steps += taken + last
        if steps > budget:
            break
        if filled + min(last, row_count) >= len(rows):
            room = 2 * (filled + min(last, row_count) + 1)
            rows, walks = _grown(rows, filled, room), _grown(walks, filled, room)
        if last > row_count:
            count = _advance_densely(adjacency, hops[-1], scratch, count, row_count, rows[filled:], walks[filled:])
        else:
            count = advance(adjacency, hops[-1], scratch, 0, count)
            for at in range(count):
                rows[filled + at], walks[filled + at] = scratch.rows[0, at], scratch.values[0, at]
        starts[route + 1] = filled + count
        steps += END_STEPS * count
    return starts, rows, walks, steps


@inlined
def _grown(values: np.ndarray, filled: int, size: int) -> np.ndarray:
    grown = np.empty(size, values.dtype)
    for at in range(filled):
        grown[at] = values[at]
    return grown


@inlined
def _advance_densely(
    adjacency: Adjacency, hop: int, scratch: Scratch, count: int, row_count: int, rows: Ints, walks: Doubles
) -> int:
    """With more edges than rows, it is quicker to look at every row afterwards than to note each that is reached."""
    sums, found = scratch.sums, 0
    for at in range(count):
        targets, value = walked(adjacency, hop, scratch.rows[0, at])[0], scratch.values[0, at]
        for edge in range(len(targets)):
            sums[np.uint32(targets[edge])] += value
    for row in range(row_count):
        rows[np.uint64(found)], walks[np.uint64(found)] = row, sums[row]
        found += 1 if sums[row] != 0 else 0
        sums[row] = 0
    return found


@kernel
def weigh_ends(ends: Ends, weights: Doubles, divisors: Floats, scratch: Scratch) -> tuple[Ints, Doubles]:
    """Each row that is reached, and its walks times their columns' `weights`, over its divisor if there are any."""
    ends, scratch, count = borrowed(ends), borrowed(scratch), 0
    for route in range(len(ends.columns)):
        weight = weights[ends.columns[route]]
        for at in range(ends.starts[route], ends.starts[route + 1] if weight > 0 else 0):
            end = np.uint64(at)
            count = add_to_frontier(scratch.sums, scratch.touched, count, ends.rows[end], weight * ends.walks[end])
    rows, sums = np.empty(count, np.int32), np.empty(count)
    for at in range(count):
        rows[at] = row = np.uint32(scratch.touched[at])
        sums[at] = scratch.sums[row] / divisors[row] if len(divisors) else scratch.sums[row]
        _set(scratch.sums, row, 0)
    return rows, sums


@kernel
def nth_largest(values: Doubles, count: int) -> float:
    """The lowest of the `count` largest values, or 0 if there are fewer."""
    if len(values) < count:
        return 0.0
    heap = [values[at] for at in range(count)]
    heapq.heapify(heap)
    lowest = heap[0]
    for value in values[count:]:
        if value > lowest:
            heapq.heapreplace(heap, value)
            lowest = heap[0]
    return float(lowest)


@kernel
def at_least(rows: Ints, values: Doubles, lowest: float) -> Ints:
    """`rows[values >= lowest]`, without a branch."""
    kept, count = np.empty(len(rows), np.int32), 0
    for at in range(len(rows)):
        kept[np.uint64(count)] = rows[at]
        count += 1 if values[at] >= lowest else 0
    return kept[:count]


@kernel
def counts_at(ends: Ends, rows: Ints, column_count: int, scratch: Scratch) -> Doubles:
    """(rows, columns): the walks that end at each of the distinct `rows`."""
    ends, places, counts = borrowed(ends), borrowed(scratch.sums), np.zeros((len(rows), column_count))
    for at in range(len(rows)):
        _set(places, rows[at], at + 1)
    for route in range(len(ends.columns)):
        for at in range(ends.starts[route], ends.starts[route + 1]):
            place = places[np.uint32(ends.rows[np.uint64(at)])]
            if place != 0:
                counts[int(place) - 1, ends.columns[route]] += ends.walks[at]
    for row in rows:
        _set(places, row, 0)
    return counts


@inlined
def _set(values: Doubles, row: int | np.uint32, value: float) -> None:
    values[row] = value
