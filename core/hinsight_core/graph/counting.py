"""Count the walks between given pairs of rows, by walking from both ends until they meet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Ints
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, degree, walked
from hinsight_core.graph.metapath import MOST_HOPS, MetaPath
from hinsight_core.graph.walking import ROW_STEPS, Scratch, advance, push, steps_ahead
from hinsight_core.intrinsics.borrowing import borrowed

MEETING_STEPS = 40  # What it takes to set out from both ends, however few edges there are.
_FEWEST_SHARED = 4
_PROBES = 8  # The rows of a frontier that an estimate reads.
_PROBED_PAIRS = 32


class Routes(NamedTuple):
    """Meta-paths as kernels read them. The counts of routes that share a column are added."""

    hops: Ints  # (routes, MOST_HOPS)
    reverses: Ints  # (routes, MOST_HOPS): the way back across each of `hops`.
    lengths: Ints
    columns: Ints

    @staticmethod
    def of(columns: Sequence[Sequence[MetaPath]]) -> "Routes":
        metapaths = [metapath for column in columns for metapath in column]
        hops, reverses = np.zeros((2, len(metapaths), MOST_HOPS), np.int32)
        for route, metapath in enumerate(metapaths):
            hops[route, : len(metapath)] = metapath.numbers
            reverses[route, : len(metapath)] = [hop.reverse for hop in metapath.hops]
        places = [place for place, column in enumerate(columns) for _ in column]
        return Routes(hops, reverses, np.array([len(each) for each in metapaths], np.int32), np.array(places, np.int32))


@kernel
def count_walks(
    adjacency: Adjacency, routes: Routes, sources: Ints, targets: Ints, scratch: Scratch, budget: int, counts: Doubles
) -> int:
    """Add each pair's walks to `counts` (pairs, columns), and return the steps taken.

    If that is more than `budget`, the counts are unfinished.
    """
    adjacency, routes, scratch = borrowed(adjacency), borrowed(routes), borrowed(scratch)
    steps, first = 0, 0
    while first < len(sources):
        end = first + 1
        while end < len(sources) and sources[end] == sources[first]:
            end += 1
        for route in range(len(routes.lengths)):
            column, hops = routes.columns[route], routes.hops[route, : routes.lengths[route]]
            reverses, source = routes.reverses[route], int(np.int64(sources[first]))
            for pair in range(first, end):
                walks, taken = _meet(adjacency, hops, reverses, source, targets[pair], scratch, budget - steps)
                counts[pair, column] += walks
                steps += taken
                if steps > budget:
                    return steps
                if pair == first and end - first >= _FEWEST_SHARED:
                    # The other pairs are read off one whole walk from the source, if that is no dearer than meeting.
                    allowed = min((MEETING_STEPS + taken) * (end - first), (budget - steps) // 2)
                    count, taken = push(adjacency, hops, source, scratch, allowed)
                    steps += min(taken, allowed)
                    if taken <= allowed:
                        _read_off(scratch, count, targets, first + 1, end, counts, column)
                        break
        first = end
    return steps


@inlined
def _read_off(scratch: Scratch, count: int, targets: Ints, first: int, end: int, counts: Doubles, column: int) -> None:
    _spread(scratch, 0, count, 1.0)
    for pair in range(first, end):
        counts[pair, column] += scratch.sums[targets[pair]]
    _spread(scratch, 0, count, 0.0)


@inlined
def _meet(
    adjacency: Adjacency, hops: Ints, reverses: Ints, source: int, target: int, scratch: Scratch, budget: int
) -> tuple[float, int]:
    """The end with less to do always takes the next hop, so a hub is left only when there is no way round it."""
    scratch.rows[0, 0], scratch.rows[1, 0] = source, target
    scratch.values[0, 0], scratch.values[1, 0] = 1.0, 1.0
    near, far, near_count, far_count = 0, len(hops) - 1, 1, 1
    near_steps, far_steps, steps, walks = -1, -1, 0, 0.0
    while near <= far and near_count > 0 and far_count > 0:
        if near_steps < 0:
            near_steps = steps_ahead(adjacency, hops[near], scratch, 0, near_count)
        if far_steps < 0:
            far_steps = steps_ahead(adjacency, reverses[far], scratch, 1, far_count)
        steps += min(near_steps, far_steps)
        if steps > budget:
            break
        side = 0 if near_steps <= far_steps else 1
        hop = reverses[far] if side else hops[near]
        count = far_count if side else near_count
        if near == far:
            walks = _join(adjacency, hop, scratch, side, count, near_count + far_count - count)
            break
        count = advance(adjacency, hop, scratch, side, count)
        if side:
            far, far_count, far_steps = far - 1, count, -1
        else:
            near, near_count, near_steps = near + 1, count, -1
    return walks, steps


@inlined
def _join(adjacency: Adjacency, hop: int, scratch: Scratch, side: int, count: int, other_count: int) -> float:
    """The walks that cross `hop` from frontier `side` into the other one."""
    _spread(scratch, 1 - side, other_count, 1.0)
    sums, walks = scratch.sums, 0.0
    for at in range(count):
        targets = walked(adjacency, hop, scratch.rows[side, at])[0]
        arriving = 0.0
        for edge in range(len(targets)):
            arriving += sums[np.uint32(targets[edge])]
        walks += arriving * scratch.values[side, at]
    _spread(scratch, 1 - side, other_count, 0.0)
    return walks


@inlined
def _spread(scratch: Scratch, side: int, count: int, factor: float) -> None:
    """Lay a frontier out by row, or with `factor` 0 clear it away again."""
    for at in range(count):
        scratch.sums[scratch.rows[side, at]] = factor * scratch.values[side, at]


@kernel
def estimate_steps(adjacency: Adjacency, routes: Routes, sources: Ints, targets: Ints) -> float:
    """About what `count_walks` takes or, with no `targets`, whole walks from `sources`. It reads only a few rows."""
    adjacency, routes = borrowed(adjacency), borrowed(routes)
    near, far, probes = np.zeros(MOST_HOPS + 1), np.zeros(MOST_HOPS + 1), np.empty((2, _PROBES), np.int32)
    stride, total = len(sources) // _PROBED_PAIRS + 1, 0.0
    for pair in range(0, len(sources), stride):
        run = 1
        while run < len(sources) - pair and sources[pair + run] == sources[pair]:
            run += 1
        for route in range(len(routes.lengths)):
            length = routes.lengths[route]
            hops, reverses = routes.hops[route, :length], routes.reverses[route, :length]
            _probe(adjacency, hops, reverses, sources[pair], probes, near)
            steps = near[length]
            if len(targets):
                _probe(adjacency, reverses[::-1], hops[::-1], targets[pair], probes, far)
                steps /= run if run >= _FEWEST_SHARED else 1
                for split in range(length):
                    steps = min(steps, near[split] + far[length - split])
            total += (MEETING_STEPS + steps) * min(stride, len(sources) - pair)
    return total


@inlined
def _probe(adjacency: Adjacency, hops: Ints, reverses: Ints, row: int, probes: Ints, steps: Doubles) -> None:
    """Set `steps[n]` to about what the first n hops from `row` take, by following a few walks."""
    probes[0, 0], count, frontier = row, 1, 1.0
    for at in range(len(hops)):
        hop, edges, found, each = hops[at], 0, 0, _PROBES // max(count, 1)
        for probe in range(count):
            edges += degree(adjacency, hop, probes[at % 2, probe])
            targets = walked(adjacency, hop, probes[at % 2, probe])[0]
            taken = min(each, len(targets))
            for part in range(taken):
                # The golden ratio spreads the choices of different probes over their rows.
                place = (part + (0.5 + 0.618 * probe) % 1) / taken
                probes[1 - at % 2, found] = targets[int(place * len(targets))]
                found += 1
        followed = frontier * edges / max(count, 1)
        built_edges, built_rows = _built_size(adjacency, hop)[0], _built_size(adjacency, reverses[at])[1]
        followed = min(followed, max(built_edges, edges)) if built_edges else followed
        steps[at + 1] = steps[at] + ROW_STEPS * frontier + followed
        frontier, count = min(followed, max(built_rows, edges)) if built_rows else followed, found


@inlined
def _built_size(adjacency: Adjacency, hop: int) -> tuple[int, int]:
    """The edges and the source rows that `hop` was built with."""
    if 2 * hop + 1 >= len(adjacency.first_row):
        return 0, 0
    first, end = adjacency.first_row[2 * hop], adjacency.first_row[2 * hop + 1]
    return adjacency.starts[end] - adjacency.starts[first], end - first
