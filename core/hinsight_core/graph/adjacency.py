"""Every edge of a graph, from both ends, in the flat form that kernels read.

Each hop has two lanes of rows sorted by target: lane 2h holds the edges that are walked, and lane 2h + 1 those of
weight 0, which only count as linked. A row that changed since the graph was built is held whole in the patch, so a
kernel sees fresh and deleted edges at no cost for each edge.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Floats, Ints, Longs
from hinsight_core.compiled import inlined, kernel


class EdgeList(NamedTuple):
    sources: Ints
    targets: Ints
    weights: Floats

    def where(self, chosen: np.ndarray) -> "EdgeList":
        """The edges that a mask or a list of positions picks."""
        return EdgeList(self.sources[chosen], self.targets[chosen], self.weights[chosen])

    def reversed(self) -> "EdgeList":
        return EdgeList(self.targets, self.sources, self.weights)

    @staticmethod
    def joined(lists: Sequence["EdgeList"]) -> "EdgeList":
        return EdgeList(*(np.concatenate(column) for column in zip(NO_EDGES, *lists, strict=True)))


NO_EDGES = EdgeList(NO_ROWS, NO_ROWS, np.empty(0, np.float32))


class Adjacency(NamedTuple):
    first_row: Longs  # (lanes + 1,): where each lane begins in `starts`. Rows past a lane's end are empty.
    starts: Longs  # (rows + 1,)
    targets: Ints
    weights: Floats
    patch_first_row: Longs  # (lanes + 1,): where each lane begins in `patch_slots`.
    patch_slots: Ints  # A row's place in `patch_starts`, or -1 where it has not changed.
    patch_starts: Longs
    patch_targets: Ints
    patch_weights: Floats


@inlined
def lane_row(adjacency: Adjacency, lane: int, row: int) -> tuple[Ints, Floats]:
    at = adjacency.patch_first_row[lane] + row
    if at < adjacency.patch_first_row[lane + 1] and adjacency.patch_slots[at] >= 0:
        slot = adjacency.patch_slots[at]
        start, end = adjacency.patch_starts[slot], adjacency.patch_starts[slot + 1]
        return adjacency.patch_targets[start:end], adjacency.patch_weights[start:end]
    at = adjacency.first_row[lane] + row
    start, end = 0, 0
    if at < adjacency.first_row[lane + 1]:
        start, end = adjacency.starts[at], adjacency.starts[at + 1]
    return adjacency.targets[start:end], adjacency.weights[start:end]


@inlined
def walked(adjacency: Adjacency, hop: int, row: int) -> tuple[Ints, Floats]:
    """The sorted targets and the weights of the edges that can be walked from `row`."""
    return lane_row(adjacency, 2 * hop, row)


@inlined
def degree(adjacency: Adjacency, hop: int, row: int) -> int:
    return len(lane_row(adjacency, 2 * hop, row)[0])


@inlined
def is_changed(adjacency: Adjacency, hop: int, row: int) -> bool:
    """Whether the walked edges of `row` differ from when the graph was built."""
    at = adjacency.patch_first_row[2 * hop] + row
    return bool(at < adjacency.patch_first_row[2 * hop + 1] and adjacency.patch_slots[at] >= 0)


def as_built(adjacency: Adjacency) -> Adjacency:
    """The edges as they were when the graph was built."""
    return adjacency._replace(patch_first_row=np.zeros_like(adjacency.patch_first_row))


@kernel
def linked(adjacency: Adjacency, hop: int, row: int) -> Ints:
    """The targets of every edge from `row`, whatever its weight, in no set order."""
    return np.concatenate((lane_row(adjacency, 2 * hop, row)[0], lane_row(adjacency, 2 * hop + 1, row)[0]))


@kernel
def lane_sizes(adjacency: Adjacency, lane: int, rows: Ints) -> Ints:
    sizes = np.empty(len(rows), np.int32)
    for at in range(len(rows)):
        sizes[at] = len(lane_row(adjacency, lane, rows[at])[0])
    return sizes


def lane_edges(adjacency: Adjacency, lane: int, rows: Ints) -> EdgeList:
    """The edges of `rows`, row after row."""
    sources = np.repeat(rows, lane_sizes(adjacency, lane, rows))
    edges = EdgeList(sources, np.empty_like(sources), np.empty(len(sources), np.float32))
    _gather(adjacency, lane, rows, edges.targets, edges.weights)
    return edges


@kernel
def _gather(adjacency: Adjacency, lane: int, rows: Ints, targets: Ints, weights: Floats) -> None:
    filled = 0
    for row in rows:
        row_targets, row_weights = lane_row(adjacency, lane, row)
        for at in range(len(row_targets)):
            targets[filled + at], weights[filled + at] = row_targets[at], row_weights[at]
        filled += len(row_targets)


def pair_order(sources: Ints, targets: Ints) -> Ints:
    """The stable order by source and then target, in time linear in the pairs and in the largest row."""
    by_target = _counting_order(targets, np.arange(len(targets), dtype=np.int32))
    return _counting_order(sources[by_target], by_target)


@kernel
def _counting_order(keys: Ints, positions: Ints) -> Ints:
    largest = 0
    for key in keys:
        largest = max(largest, key)
    places = np.zeros(largest + 2, np.int32)
    for key in keys:
        places[key + 1] += 1
    for key in range(largest):
        places[key + 1] += places[key]
    ordered = np.empty(len(keys), np.int32)
    for at in range(len(keys)):
        ordered[places[keys[at]]] = positions[at]
        places[keys[at]] += 1
    return ordered


def last_of_each_pair(edges: EdgeList) -> EdgeList:
    """Sort `edges`, and of those that join the same two rows keep the last."""
    edges = edges.where(pair_order(edges.sources, edges.targets))
    is_last = np.ones(len(edges.sources), np.bool_)
    is_last[:-1] = (np.diff(edges.sources) != 0) | (np.diff(edges.targets) != 0)
    return edges if is_last.all() else edges.where(is_last)


def offsets_of(sizes: Sequence[int] | Ints | Longs) -> Longs:
    """Where each of several runs starts, and where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets
