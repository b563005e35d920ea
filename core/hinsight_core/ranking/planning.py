"""Choose the meta-paths of one hop's ranker, and how each is walked, within a budget for each query."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hinsight_core.graph.enumeration import metapaths_between
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.schema import Hop
from hinsight_core.prep.discovery import usable_hops
from hinsight_core.ranking.paths import MOST_HOPS, MOST_PULLED_EDGES, Routes
from hinsight_core.ranking.pool import POOL_SIZE

_MOST_METAPATHS = 20
_MOST_CONSIDERED = 200
_FEWEST_EDGES = 1000  # That a hop may follow.
_MOST_EDGES = 6000
_TARGETS_PER_EDGE = 16  # A larger catalogue has a longer tail, which only walks reach.
_OWN_EDGES_FACTOR = 5  # Meta-paths of the ranked edge type alone say the most, and get a larger budget.
_CHOICE = 4  # A third hop chooses from this many times the rows that it can afford.
_FEWEST_KEPT = 32
_BUDGETS_PER_QUERY = 24
_BROAD_LINKS = 300
_MOST_SWEPT_ROWS = 100_000
_EDGES_PER_VECTOR = 4  # Reading one takes about as long as following these.


class Plan(NamedTuple):
    metapaths: tuple[MetaPath, ...]
    routes: Routes
    edges: int  # About how many a query follows.
    nominates_by_vector: bool


class _Way(NamedTuple):
    metapath: MetaPath
    is_pulled: bool
    budget: int
    keep: int
    cost: float


class _Fans(NamedTuple):
    """How many edges a hop has from the average row with any, and from a row that is picked by its edges."""

    typical: float
    biased: float


class Planner:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._hops = graph, usable_hops(graph)
        self._fans, self._edges = {}, {}
        for hop in self._hops:
            degrees = graph.degrees(hop.number).astype(np.float64)
            self._edges[hop.number] = edges = degrees.sum()
            self._fans[hop.number] = _Fans(edges / np.count_nonzero(degrees), degrees @ degrees / edges)

    def plan(self, hop: Hop) -> Plan:
        own_hops = [each for each in self._hops if each.edge_type == hop.edge_type]
        found = dict.fromkeys(self._candidates(own_hops, hop) + self._candidates(self._hops, hop))
        row_count = len(self._graph.nodes[hop.target_type])
        budget = min(max(row_count // _TARGETS_PER_EDGE, _FEWEST_EDGES), _MOST_EDGES)
        ways: list[_Way] = []
        left = float(_BUDGETS_PER_QUERY * budget)
        for metapath in found:
            way = self._way(metapath, hop, budget)
            if way.cost <= left and len(ways) < _MOST_METAPATHS:
                ways.append(way)
                left -= way.cost
        # Walks and EASE say little of a seeker as broad as a genre, whose vector has learned from all of its links.
        is_broad = hop.number in self._fans and self._fans[hop.number].typical > _BROAD_LINKS
        by_vector = bool(is_broad and POOL_SIZE < row_count <= _MOST_SWEPT_ROWS)
        edges = int(sum(way.cost for way in ways)) + by_vector * _EDGES_PER_VECTOR * row_count
        return Plan(tuple(way.metapath for way in ways), _routes(ways), edges, by_vector)

    def _candidates(self, hops: list[Hop], ranked: Hop) -> list[MetaPath]:
        """Shorter meta-paths go first, and then those whose rarest hop has the most edges."""
        lengths = range(1, MOST_HOPS + 1)
        found = metapaths_between(hops, ranked.source_type, ranked.target_type, lengths, _MOST_CONSIDERED)
        found = [each for each in found if each.hops != (ranked,) and not self._idles(each)]
        return sorted(found, key=lambda each: (len(each), -min(self._edges[number] for number in each.numbers)))

    def _idles(self, metapath: MetaPath) -> bool:
        """Whether it goes out and back where that can only return to the same node."""
        return any(
            back.number == out.reverse and self._fans[back.number].biased <= 1 for out, back in pairwise(metapath.hops)
        )

    def _way(self, metapath: MetaPath, ranked: Hop, budget: int) -> _Way:
        """A last hop that fans out widely, as from a genre to its films, is cheaper to take from the candidates."""
        first, *later = metapath.hops
        budget *= _OWN_EDGES_FACTOR if _is_own(metapath, ranked) else 1
        edges = [self._fans[first.number].typical]
        for hop in later:
            rows = min(edges[-1], budget, self._edges[hop.number] / self._fans[hop.number].typical)
            edges.append(rows * self._fans[hop.number].biased)
        back = self._fans[metapath.hops[-1].reverse]
        is_pulled = bool(later) and edges[-1] > 4 * budget and back.typical <= MOST_PULLED_EDGES / 3
        # The ranked hop itself is always walked forwards, since that is what finds candidates.
        is_pulled &= metapath.hops[-1] != ranked
        keep = int(_CHOICE * budget / self._fans[metapath.hops[-1].number].typical) + _FEWEST_KEPT
        cost = sum(min(each, budget) for each in edges[: len(edges) - is_pulled])
        return _Way(metapath, is_pulled, budget, keep, cost + is_pulled * POOL_SIZE * back.typical)


def _is_own(metapath: MetaPath, hop: Hop) -> bool:
    return all(each.edge_type == hop.edge_type for each in metapath.hops)


def _routes(ways: list[_Way]) -> Routes:
    hops, pulls = np.full((len(ways), MOST_HOPS), -1, np.int32), np.full((len(ways), 2), -1, np.int32)
    for at, (metapath, is_pulled, *_) in enumerate(ways):
        pushed = len(metapath) - is_pulled
        hops[at, :pushed] = metapath.numbers[:pushed]
        if is_pulled:
            pulls[at] = metapath.hops[-1].number, metapath.hops[-1].reverse
    returns = [way.metapath.hops[-1].source_type == way.metapath.source_type for way in ways]
    budgets, keeps = np.array([way.budget for way in ways], np.int64), np.array([way.keep for way in ways], np.int64)
    return Routes(hops, pulls, np.array(returns, np.bool_), budgets, keeps)
