"""A node's events, summed up for each target. Events at one time are one step, as the lines of an order are."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.graph.timelines import Timelines, events

FADES = (0.95, 0.7, 0.2)  # What an event's weight is multiplied by for each step since.
SLOW, MEDIUM, FAST = range(3)

_MOST_EVENTS = 4096
_MOST_PARALLEL_HOPS = 4


class History(NamedTuple):
    """Each distinct target of the latest events, the most recent first."""

    rows: Ints
    counts: Ints
    first_times: Longs
    last_times: Longs
    steps_back: Ints  # To its last event. The latest step is 0.
    first_steps_back: Ints
    faded: Floats  # (fades, rows): the sum of its events' weights.
    steps: int  # Of the whole history.


def timed_hops(graph: Graph, first: int, source_type: str, target_type: str | None = None) -> tuple[Hop, ...]:
    """The hop `first`, and the largest other timed hops from the same type, such as views beside purchases."""
    hops = [
        hop
        for hop in graph.schema.hops_from[source_type]
        if hop.number == first or (target_type in (None, hop.target_type) and graph.is_timed(hop.number))
    ]
    hops.sort(key=lambda hop: (hop.number != first, -graph.degrees(hop.number).sum()))
    return tuple(hops[:_MOST_PARALLEL_HOPS])


@inlined
def past(timelines: Timelines, hop: int, row: int, until: int) -> tuple[Ints, Longs]:
    """The targets and times of the events of `row` before `until`, oldest first."""
    targets, times = events(timelines, hop, row)
    end = len(times)
    if end and times[end - 1] >= until:
        end = first_from(times, until)
    return targets[:end], times[:end]


@inlined
def first_from(times: Longs, time: int) -> int:
    """The first place whose time is not before `time`."""
    low, high = 0, len(times)
    while low < high:
        middle = (low + high) >> 1
        if times[np.uint64(middle)] < time:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def events_before(timelines: Timelines, hop: int, row: int, until: int) -> tuple[Ints, Longs]:
    """A `row` of -1 has none."""
    targets, times = past(timelines, hop, max(row, 0), until)
    end = len(times) if row >= 0 else 0
    return targets[:end], times[:end]


def summarise(targets: Ints, times: Longs, basket: Ints, now: int, zeros: Doubles) -> History:
    """Each of `basket` is a step of its own, taken `now`. `zeros` has room for every target, and is left as it was."""
    return History(*_summarise(targets[-_MOST_EVENTS:], times[-_MOST_EVENTS:], basket, now, zeros))


@kernel
def _summarise(
    targets: Ints, times: Longs, basket: Ints, now: int, places: Doubles
) -> tuple[Ints, Ints, Longs, Longs, Ints, Ints, Floats, int]:
    size, count, step = len(targets) + len(basket), 0, -1
    rows, counts, steps_back = np.empty(size, np.int32), np.zeros(size, np.int32), np.empty(size, np.int32)
    firsts, lasts, first_steps_back = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int32)
    faded, weights = np.zeros((len(FADES), size), np.float32), np.ones(len(FADES))
    for at in range(size - 1, -1, -1):
        row, time = (targets[at], times[at]) if at < len(targets) else (basket[at - len(targets)], now)
        if at >= len(targets) - 1 or time != times[at + 1]:
            step += 1
            for fade in range(len(FADES) if step else 0):
                weights[fade] = max(weights[fade] * FADES[fade], 1e-20)
        if places[row] == 0:
            rows[count], lasts[count], steps_back[count] = row, time, step
            count += 1
            places[row] = count
        place = int(places[row]) - 1
        counts[place] += 1
        firsts[place], first_steps_back[place] = time, step
        for fade in range(len(FADES)):
            faded[fade, place] += weights[fade]
    for place in range(count):
        places[rows[place]] = 0
    backs = steps_back[:count], first_steps_back[:count]
    return rows[:count], counts[:count], firsts[:count], lasts[:count], backs[0], backs[1], faded, step + 1
