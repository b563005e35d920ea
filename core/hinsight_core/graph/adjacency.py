"""Every edge of a graph, from both ends. Edges of weight 0 and dislikes are not walked, and only count as linked."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Floats, Ints
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.lanes import (
    Lanes,
    as_built,
    lane_entries,
    lane_row,
    lane_sizes,
    offsets_of,
)
from hinsight_core.graph.schema import Relation, Schema

__all__ = ["NO_EDGES", "Adjacency", "EdgeList", "as_built", "lane_row", "lane_sizes", "offsets_of"]

Adjacency = Lanes

_FEW_PAIRS = 20_000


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


@inlined
def walked(adjacency: Adjacency, hop: int, row: int) -> tuple[Ints, Floats]:
    """The sorted targets and the weights of the edges that can be walked from `row`."""
    return lane_row(adjacency, 2 * hop, row)


@inlined
def degree(adjacency: Adjacency, hop: int, row: int) -> int:
    return len(lane_row(adjacency, 2 * hop, row)[0])


@kernel
def linked(adjacency: Adjacency, hop: int, row: int) -> Ints:
    """The targets of every edge from `row`, whatever its weight, in no set order."""
    return np.concatenate((lane_row(adjacency, 2 * hop, row)[0], lane_row(adjacency, 2 * hop + 1, row)[0]))


def lane_edges(adjacency: Adjacency, lane: int, rows: Ints) -> EdgeList:
    """The edges of `rows`, row after row."""
    return EdgeList(*lane_entries(adjacency, lane, rows))


def build_adjacency(schema: Schema, edges: Mapping[Relation, EdgeList]) -> Adjacency:
    """From each relation's edges, which are given once each and in any order."""

    def lanes() -> Iterator[EdgeList]:
        for relation in schema.relations:
            forth = edges.get(relation, NO_EDGES)
            back = NO_EDGES if relation.mutual else forth.reversed()
            if relation.mutual:
                forth = EdgeList.joined([forth, forth.where(forth.sources != forth.targets).reversed()])
            for each in (forth, back):
                order, is_walked = pair_order(each.sources, each.targets), relation.walks(each.weights)
                parts = (order, NO_ROWS) if is_walked.all() else (order[is_walked[order]], order[~is_walked[order]])
                yield from map(each.where, parts)

    return Lanes.from_entries(lanes(), sum(2 * len(each.sources) for each in edges.values()), np.float32)


def pair_order(sources: Ints, targets: Ints) -> Ints:
    """The stable order by source and then target."""
    return ordered_by(sources, ordered_by(targets, np.arange(len(targets), dtype=np.int32)))


def ordered_by(rows: Ints, order: Ints) -> Ints:
    """`order`, sorted stably by `rows`. For many, the time is linear in them and in the largest row."""
    keys = rows[order]
    return order[np.argsort(keys, kind="stable")] if len(keys) < _FEW_PAIRS else _counting_order(keys, order)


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
