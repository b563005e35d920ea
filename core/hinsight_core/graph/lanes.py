"""Rows of (target, value) entries in the flat form that kernels read: a graph's edges, or its events.

Each hop has two lanes of rows: lane 2h for the edges that are walked, and lane 2h + 1 for the rest. A row that differs
from when the graph was built is held whole in the patch, so a kernel sees fresh changes at no cost for each entry.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hinsight_core.arrays import NO_ROWS, Bools, Ints, Longs, stored
from hinsight_core.compiled import inlined, kernel
from hinsight_core.intrinsics.borrowing import borrowed

Values = NDArray[Any]

PAGE_ROWS = 32
START, END = range(2)


@stored(
    "graph.lanes",
    "first_row starts targets values patch_first_page patch_pages patch_bounds patch_targets patch_values",
)
class Lanes(NamedTuple):
    """Edges are sorted by target and have weights as values. Events are sorted by their values, which are times."""

    first_row: Longs  # (lanes + 1,): where each lane begins in `starts`. Rows past a lane's end are empty.
    starts: Longs  # (rows + 1,)
    targets: Ints
    values: Values
    patch_first_page: Longs  # (lanes + 1,): where each lane begins in `patch_pages`.
    patch_pages: Ints  # For each PAGE_ROWS rows, their page of `patch_bounds`, or -1 if none has changed.
    patch_bounds: Longs  # (pages * PAGE_ROWS, 2): START and END of each row, or -1 where it is as it was built.
    patch_targets: Ints
    patch_values: Values

    @staticmethod
    def built(first_row: Longs, starts: Longs, targets: Ints, values: Values) -> "Lanes":
        no_patch = np.zeros_like(first_row), NO_ROWS, np.empty((0, 2), np.int64), NO_ROWS, np.empty(0, values.dtype)
        return Lanes(first_row, starts, targets, values, *no_patch)

    @staticmethod
    def empty(count: int, dtype: DTypeLike) -> "Lanes":
        return Lanes.built(np.zeros(count + 1, np.int64), offsets_of([]), NO_ROWS, np.empty(0, dtype))

    @staticmethod
    def from_entries(lanes: Iterable[tuple[Ints, Ints, Values]], most: int, dtype: DTypeLike) -> "Lanes":
        """From the sorted rows, targets and values of each lane, which are at `most` so many in all."""
        all_targets, all_values = np.empty(most, np.int32), np.empty(most, dtype)
        row_sizes, filled = [], 0
        for rows, targets, values in lanes:
            all_targets[filled : filled + len(rows)], all_values[filled : filled + len(rows)] = targets, values
            row_sizes.append(np.bincount(rows))
            filled += len(rows)
        first_row = offsets_of([len(sizes) for sizes in row_sizes])
        starts = offsets_of(np.concatenate([NO_ROWS, *row_sizes]))
        return Lanes.built(first_row, starts, all_targets[:filled], all_values[:filled])

    def with_lanes(self, count: int) -> "Lanes":
        """With empty lanes appended, up to `count`."""
        more = 0, count + 1 - len(self.first_row)
        first_row, first_page = (np.pad(each, more, mode="edge") for each in (self.first_row, self.patch_first_page))
        return self._replace(first_row=first_row, patch_first_page=first_page)

    def built_size(self, lane: int) -> int:
        """How many entries `lane` had when it was built."""
        return int(self.starts[self.first_row[lane + 1]] - self.starts[self.first_row[lane]])

    def is_unused(self, lane: int) -> bool:
        """Whether `lane` never had an entry."""
        rows, pages = self.first_row, self.patch_first_page
        return bool(rows[lane] == rows[lane + 1] and pages[lane] == pages[lane + 1])

    def patched_rows(self, lane: int) -> Ints:
        pages = self.patch_pages[self.patch_first_page[lane] : self.patch_first_page[lane + 1]]
        used = np.flatnonzero(pages >= 0)
        page, place = np.nonzero(self.patch_bounds.reshape(-1, PAGE_ROWS, 2)[pages[used], :, START] >= 0)
        return np.asarray(used[page] * PAGE_ROWS + place, np.int32)


@inlined
def patch_slot(lanes: Lanes, lane: int, row: int) -> int:
    """The place of a row in `patch_bounds`, or -1 if it is as it was built."""
    at = lanes.patch_first_page[lane] + row // PAGE_ROWS
    if at < lanes.patch_first_page[lane + 1] and lanes.patch_pages[at] >= 0:
        slot = lanes.patch_pages[at] * PAGE_ROWS + row % PAGE_ROWS
        if lanes.patch_bounds[slot, START] >= 0:
            return int(slot)
    return -1


@inlined
def built_row(lanes: Lanes, lane: int, row: int) -> tuple[Ints, Values]:
    at = lanes.first_row[lane] + row
    start, end = 0, 0
    if at < lanes.first_row[lane + 1]:
        start, end = lanes.starts[at], lanes.starts[at + 1]
    return lanes.targets[start:end], lanes.values[start:end]


@inlined
def lane_row(lanes: Lanes, lane: int, row: int) -> tuple[Ints, Values]:
    slot = patch_slot(lanes, lane, row)
    if slot >= 0:
        start, end = lanes.patch_bounds[slot, START], lanes.patch_bounds[slot, END]
        return lanes.patch_targets[start:end], lanes.patch_values[start:end]
    return built_row(lanes, lane, row)


def as_built(lanes: Lanes) -> Lanes:
    """The entries as they were when the graph was built."""
    return lanes._replace(patch_first_page=np.zeros_like(lanes.patch_first_page))


@kernel
def lane_sizes(lanes: Lanes, lane: int, rows: Ints) -> Ints:
    lanes, sizes = borrowed(lanes), np.empty(len(rows), np.int32)
    for at in range(len(rows)):
        sizes[at] = len(lane_row(lanes, lane, rows[at])[0])
    return sizes


def lane_entries(lanes: Lanes, lane: int, rows: Ints) -> tuple[Ints, Ints, Values]:
    """The rows, targets and values of the entries of `rows`, row after row."""
    sources = NO_ROWS if lanes.is_unused(lane) else np.repeat(rows, lane_sizes(lanes, lane, rows))
    targets, values = np.empty_like(sources), np.empty(len(sources), lanes.values.dtype)
    if len(sources):
        _gather(lanes, lane, rows, targets, values)
    return sources, targets, values


@kernel
def _gather(lanes: Lanes, lane: int, rows: Ints, targets: Ints, values: Values) -> None:
    lanes, filled = borrowed(lanes), 0
    for row in rows:
        row_targets, row_values = lane_row(lanes, lane, row)
        for at in range(len(row_targets)):
            targets[filled + at], values[filled + at] = row_targets[at], row_values[at]
        filled += len(row_targets)


@inlined
def place_of(targets: Ints, values: Values, target: int, value: Any, by_value: bool) -> tuple[int, bool]:
    """Where an entry stands or would stand in a row, and whether it is there. Only events are told apart `by_value`."""
    low, high = 0, len(targets)
    while low < high:
        middle = (low + high) // 2
        if values[middle] < value if by_value and values[middle] != value else targets[middle] < target:
            low = middle + 1
        else:
            high = middle
    return low, low < len(targets) and targets[low] == target and (not by_value or values[low] == value)


def look_up(lanes: Lanes, lane: int, rows: Ints, targets: Ints, times: Longs | None = None) -> tuple[Bools, Values]:
    """Which of some edges, or of some events at `times`, `lane` has, and the values of those."""
    is_found = np.zeros(len(rows), np.bool_)
    values = np.zeros(len(rows), lanes.values.dtype) if times is None else times.copy()
    if not lanes.is_unused(lane):
        _look_up(lanes, lane, rows, targets, times is not None, is_found, values)
    return is_found, values


@kernel
def _look_up(
    lanes: Lanes, lane: int, rows: Ints, targets: Ints, by_value: bool, is_found: Bools, values: Values
) -> None:
    lanes = borrowed(lanes)
    for at in range(len(rows)):
        row_targets, row_values = lane_row(lanes, lane, rows[at])
        place, is_found[at] = place_of(row_targets, row_values, targets[at], values[at], by_value)
        if is_found[at]:
            values[at] = row_values[place]


def distinct(numbers: Values) -> Values:
    """As `np.unique`, whose hashing takes several times as long as sorting integers does."""
    numbers = np.sort(numbers)
    is_first = np.ones(len(numbers), np.bool_)
    is_first[1:] = numbers[1:] != numbers[:-1]
    return numbers[is_first]


def offsets_of(sizes: Sequence[int] | Ints | Longs) -> Longs:
    """Where each of several runs starts, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets
