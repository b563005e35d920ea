"""The most telling concrete paths between two nodes."""

import heapq
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Ints
from hinsight_core.graph.adjacency import EdgeList, lane_edges, lane_sizes
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath

_MOST_EDGES = 1_000_000
_MOST_TRIES = 2_000


class ConcretePath(NamedTuple):
    metapath: MetaPath
    rows: tuple[int, ...]  # One for each node, both ends included.
    strength: float


class _Choices(NamedTuple):
    """The edges of one hop that lead on to the target, sorted by source and then best first."""

    sources: Ints
    targets: Ints
    rarities: Doubles  # Of each target.
    prospects: Doubles  # The strength of the best way on, through each target.


def strongest_paths(
    graph: Graph, metapath: MetaPath, source_row: int, target_row: int, limit: int
) -> list[ConcretePath]:
    """Up to `limit` paths that meet no node twice, strongest first.

    Strength is the product, over the nodes between the ends, of 1 / sqrt(edges in * edges out) along the meta-path. The
    search is bounded: where a hop has over a million edges to try, it goes on from the rows with the fewest.
    """
    layers = _layers(graph, metapath, source_row, target_row)
    choices = _choices(graph, metapath, layers, target_row)
    if not choices:
        return []
    types = [metapath.source_type, *(hop.target_type for hop in metapath.hops)]
    queue: list[tuple[float, tuple[int, ...], int, float]] = []

    def offer(rows: tuple[int, ...], edge: int, strength: float) -> None:
        step = choices[len(rows) - 1]
        if edge < len(step.sources) and step.sources[edge] == rows[-1]:
            heapq.heappush(queue, (-strength * step.prospects[edge], (*rows, int(step.targets[edge])), edge, strength))

    offer((source_row,), 0, 1.0)
    paths: list[ConcretePath] = []
    for _ in range(_MOST_TRIES + limit * len(metapath)):
        if not queue or len(paths) >= limit:
            break
        _, rows, edge, before = heapq.heappop(queue)
        offer(rows[:-1], edge + 1, before)
        if len(set(zip(types, rows, strict=False))) < len(rows):
            continue
        strength = before * float(choices[len(rows) - 2].rarities[edge])
        if len(rows) == len(types):
            paths.append(ConcretePath(metapath, rows, strength))
        elif (types[len(rows) - 1], rows[-1]) != (types[-1], target_row):
            offer(rows, int(choices[len(rows) - 1].sources.searchsorted(np.int32(rows[-1]))), strength)
    return paths


def _layers(graph: Graph, metapath: MetaPath, source_row: int, target_row: int) -> list[EdgeList]:
    """For each hop, edges among which are those of every walk. They are gathered from the cheaper end."""
    frontiers = [np.array([row], np.int32) for row in (source_row, target_row)]
    near: list[EdgeList] = []
    far: list[EdgeList] = []
    for _ in metapath.hops:
        lanes = 2 * metapath.hops[len(near)].number, 2 * metapath.hops[-1 - len(far)].reverse
        degrees = [lane_sizes(graph.adjacency, lane, rows) for lane, rows in zip(lanes, frontiers, strict=True)]
        side = int(degrees[1].sum() < degrees[0].sum())
        rows = frontiers[side]
        if degrees[side].sum() > _MOST_EDGES:
            order = np.argsort(degrees[side], kind="stable")
            rows = rows[order[: 1 + degrees[side][order].cumsum().searchsorted(_MOST_EDGES)]]
        edges = lane_edges(graph.adjacency, lanes[side], rows)
        frontiers[side] = np.sort(edges.targets)
        frontiers[side] = frontiers[side][_run_starts(frontiers[side])]
        if side:
            far.insert(0, edges.reversed())
        else:
            near.append(edges)
    return near + far


def _choices(graph: Graph, metapath: MetaPath, layers: list[EdgeList], target_row: int) -> list[_Choices]:
    """Work back from the target. The list is empty if no walk gets there."""
    choices: list[_Choices] = []
    rows, rarities, prospects = np.array([target_row], np.int32), np.ones(1), np.ones(1)
    for at in reversed(range(len(metapath))):
        places = np.minimum(rows.searchsorted(layers[at].targets), len(rows) - 1)
        leads_on = rows[places] == layers[at].targets
        sources, places = layers[at].sources[leads_on], places[leads_on]
        if not len(sources):
            return []
        order = np.lexsort((places, -prospects[places], sources))
        sources, places = sources[order], places[order]
        choices.insert(0, _Choices(sources, rows[places], rarities[places], prospects[places]))
        if at:
            firsts = _run_starts(sources)
            rows = sources[firsts]
            ways_in = lane_sizes(graph.adjacency, 2 * metapath.hops[at - 1].reverse, rows)
            ways_out = lane_sizes(graph.adjacency, 2 * metapath.hops[at].number, rows)
            rarities = 1 / np.sqrt(np.maximum(ways_in, 1.0) * ways_out)
            prospects = rarities * choices[0].prospects[firsts]
    return choices


def _run_starts(rows: Ints) -> np.ndarray:
    is_first = np.ones(len(rows), np.bool_)
    is_first[1:] = rows[1:] != rows[:-1]
    return is_first
