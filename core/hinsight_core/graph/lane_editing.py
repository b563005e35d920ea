"""Edit lanes at a cost that depends on the edited rows alone, and leave every earlier version as it is.

Versions share buffers that are only appended to. An edited row is written anew after all others, or grows into the
room behind it, where no earlier version reads. Its page of bounds is copied, and so is the small table of pages.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Bools, Ints, Longs
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.lanes import (
    END,
    PAGE_ROWS,
    START,
    Lanes,
    Values,
    built_row,
    distinct,
    lane_row,
    lane_sizes,
    offsets_of,
    patch_slot,
    place_of,
)
from hinsight_core.intrinsics.borrowing import borrowed

_SPARE_ENTRIES = 1 << 18
_ENTRIES_PER_SPARE_PAGE = 64


class Edits(NamedTuple):
    """Entries to set, or to remove where `are_kept` is false."""

    rows: Ints
    targets: Ints
    values: Values
    are_kept: Bools

    def where(self, chosen: np.ndarray) -> "Edits":
        return Edits(*(column[chosen] for column in self))

    @staticmethod
    def joined(parts: Sequence["Edits"]) -> "Edits":
        return parts[0] if len(parts) == 1 else Edits(*map(np.concatenate, zip(*parts, strict=True)))


class Buffers(NamedTuple):
    """The arrays that the patch of the newest version is the start of. They may be used for one edit only."""

    bounds: Longs
    targets: Ints
    values: Values


def edit_lanes(
    lanes: Lanes, buffers: Buffers | None, edits: Mapping[int, Edits], by_value: bool
) -> tuple[Lanes, Buffers | None]:
    """Apply `edits`, which are in each lane's order and each make a difference."""
    if not edits:
        return lanes, buffers
    entries = pages = 0
    for lane, each in edits.items():
        rows = distinct(each.rows)
        entries += (int(lane_sizes(lanes, lane, rows).sum()) + len(each.rows)) * 5 // 4 + 4 * len(rows)
        pages += min(len(rows), int(rows[-1]) // PAGE_ROWS + 1)
    if (
        buffers is None
        or len(lanes.patch_targets) + entries > len(buffers.targets)
        or len(lanes.patch_bounds) + pages * PAGE_ROWS > len(buffers.bounds)
    ):
        lanes, buffers = _repacked(lanes, entries, pages)

    first_page, table = _page_table(lanes, edits)
    shared_pages = len(lanes.patch_bounds) // PAGE_ROWS
    used_pages, used = shared_pages, len(lanes.patch_targets)
    for lane, each in edits.items():
        lane_table = table[first_page[lane] : first_page[lane + 1]]
        used_pages, used = _apply(lanes, lane, each, by_value, lane_table, buffers, shared_pages, used_pages, used)
    patch = buffers.bounds[: used_pages * PAGE_ROWS], buffers.targets[:used], buffers.values[:used]
    return Lanes(*lanes[:4], first_page, table, *patch), buffers


def _page_table(lanes: Lanes, edits: Mapping[int, Edits]) -> tuple[Longs, Ints]:
    """A copy that reaches every edited row."""
    sizes = np.diff(lanes.patch_first_page)
    more = np.zeros_like(sizes)
    for lane, each in edits.items():
        more[lane] = max(0, each.rows[-1] // PAGE_ROWS + 1 - sizes[lane])
    if not more.any():
        return lanes.patch_first_page, lanes.patch_pages.copy()
    return offsets_of(sizes + more), np.insert(lanes.patch_pages, np.repeat(lanes.patch_first_page[1:], more), -1)


def _repacked(lanes: Lanes, entries: int, pages: int) -> tuple[Lanes, Buffers]:
    """Move the rows in use to new buffers. These have as much room again, so each entry pays for one move."""
    is_used = lanes.patch_pages >= 0
    bounds = lanes.patch_bounds.reshape(-1, PAGE_ROWS, 2)[lanes.patch_pages[is_used]].reshape(-1, 2)
    sizes = bounds[:, END] - bounds[:, START]
    room = 2 * (int(sizes.sum()) * 5 // 4 + 4 * int(np.count_nonzero(sizes)) + entries) + _SPARE_ENTRIES
    slots = 2 * len(bounds) + (pages + room // _ENTRIES_PER_SPARE_PAGE) * PAGE_ROWS
    buffers = Buffers(np.empty((slots, 2), np.int64), np.empty(room, np.int32), np.empty(room, lanes.values.dtype))
    buffers.bounds[: len(bounds)] = bounds
    used = _move(lanes.patch_targets, lanes.patch_values, len(bounds), buffers, 0)
    table = np.where(is_used, np.cumsum(is_used) - 1, -1).astype(np.int32)
    patch = buffers.bounds[: len(bounds)], buffers.targets[:used], buffers.values[:used]
    return Lanes(*lanes[:5], table, *patch), buffers


@inlined
def _capacity(size: int) -> int:
    """The room that a row of `size` entries has: up to a quarter more, and the same until that is filled."""
    step = 4
    while step * 8 < size:
        step *= 2
    return (size + step - 1) // step * step


@kernel
def _copy(targets: Ints, values: Values, start: int, end: int, buffers: Buffers, to: int) -> int:
    new_targets, new_values = buffers.targets[to:], buffers.values[to:]
    old_targets, old_values = targets[start:end], values[start:end]
    for at in range(end - start):
        new_targets[at] = old_targets[at]
    for at in range(end - start):
        new_values[at] = old_values[at]
    return to + end - start


@kernel
def _move(targets: Ints, values: Values, slots: int, buffers: Buffers, used: int) -> int:
    bounds = buffers.bounds
    for slot in range(slots):
        if bounds[slot, START] >= 0:
            end = _copy(targets, values, bounds[slot, START], bounds[slot, END], buffers, used)
            bounds[slot, START], bounds[slot, END] = used, end
            used += _capacity(end - used)
    return used


@kernel
def _apply(
    old: Lanes,
    lane: int,
    edits: Edits,
    by_value: bool,
    table: Ints,
    buffers: Buffers,
    shared_pages: int,
    used_pages: int,
    used: int,
) -> tuple[int, int]:
    """Write the edited rows of one lane, and return how many pages and entries are then used."""
    old, bounds, last = borrowed(old), buffers.bounds, 0
    while last < len(edits.rows):
        first, row = last, edits.rows[last]
        while last < len(edits.rows) and edits.rows[last] == row:
            last += 1
        targets, values = lane_row(old, lane, row)
        slot, size = patch_slot(old, lane, row), len(targets)
        place, _ = place_of(targets, values, edits.targets[first], edits.values[first], by_value)
        is_appended = slot >= 0 and place == size and size + last - first <= _capacity(size)
        start = old.patch_bounds[slot, START] if is_appended else used
        at = size if is_appended else 0
        end = start + at
        for edit in range(first, last):
            place, is_there = place_of(targets, values, edits.targets[edit], edits.values[edit], by_value)
            end, at = _copy(targets, values, at, place, buffers, end), place + is_there
            if edits.are_kept[edit]:
                buffers.targets[end], buffers.values[end] = edits.targets[edit], edits.values[edit]
                end += 1
        end = _copy(targets, values, at, size, buffers, end)

        # A row that is back as it was built leaves the patch, so that nothing can tell how it came there.
        targets, values = built_row(old, lane, row)
        differs = len(targets) != end - start
        for at in range(0 if differs else len(targets)):
            differs |= targets[at] != buffers.targets[start + at] or values[at] != buffers.values[start + at]
        if not differs:
            start, end = -1, -1
        elif not is_appended:
            used += _capacity(end - start)

        page = table[row // PAGE_ROWS]
        if page < shared_pages:
            for at in range(PAGE_ROWS):
                for side in (START, END):
                    bounds[used_pages * PAGE_ROWS + at, side] = bounds[page * PAGE_ROWS + at, side] if page >= 0 else -1
            table[row // PAGE_ROWS] = used_pages
            used_pages += 1
        slot = table[row // PAGE_ROWS] * PAGE_ROWS + row % PAGE_ROWS
        bounds[slot, START], bounds[slot, END] = start, end
    return used_pages, used
