"""Choose the meta-paths of one hop's ranker, and how each is walked, within a budget for each query."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Longs, stored
from hinsight_core.graph.enumeration import metapaths_between
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.schema import Hop
from hinsight_core.ranking.candidates import CANDIDATES

MOST_HOPS = 3
MOST_PULLED_EDGES = 32
_MOST_METAPATHS = 20
_FEWEST_CONSIDERED, _MOST_CONSIDERED = 24, 200
_MOST_MAIN_HOPS = 48
_FEWEST_EDGES = 1000  # That a hop may follow.
_MOST_EDGES = 6000
_TARGETS_PER_EDGE = 16  # A larger catalogue has a longer tail, which only walks reach.
_OWN_EDGES_FACTOR = 5  # Meta-paths of the ranked edge type alone say the most, and get a larger budget.
_CHOICE = 4  # A third hop chooses from this many times the rows that it can afford.
_FEWEST_KEPT = 32
_BUDGETS_PER_QUERY = 24


@stored("signal.walks.way", "metapath is_pulled budget keep cost")
class Way(NamedTuple):
    metapath: MetaPath
    is_pulled: bool  # Whether its last hop is taken backwards, from each candidate.
    budget: int  # The edges that each hop may follow.
    keep: int  # The rows that a third hop may choose from.
    cost: float  # About how many edges a query follows.


class _Fans(NamedTuple):
    """How many edges a hop has from the average row with any, and from a row that is picked by its edges."""

    typical: float
    biased: float


def hop_sizes(graph: Graph) -> Longs:
    """By number: the edges that can be walked along each hop of a built graph."""
    return np.diff(graph.adjacency.starts[graph.adjacency.first_row])[::2]


def main_hops(graph: Graph, ranked: Sequence[Hop]) -> list[Hop]:
    """The hops that rankers read: the `ranked` ones and the largest others, if they have edges."""
    sizes, hops = hop_sizes(graph), graph.schema.hops
    largest = np.argsort(-sizes, kind="stable")[:_MOST_MAIN_HOPS].tolist()
    numbers = [number for number in (*largest, *(hop.number for hop in ranked)) if sizes[number]]
    return [hops[number] for number in sorted({*numbers, *(hops[number].reverse for number in numbers)})]


class Planner:
    """Plans with `hops`, each of which has edges."""

    def __init__(self, graph: Graph, hops: list[Hop]) -> None:
        self._graph, self._hops = graph, hops
        self._fans, self._edges = {}, {}
        for hop in self._hops:
            degrees = graph.degrees(hop.number).astype(np.float64)
            self._edges[hop.number] = edges = degrees.sum()
            self._fans[hop.number] = _Fans(edges / np.count_nonzero(degrees), degrees @ degrees / edges)

    def plan(self, hop: Hop, giveaways: frozenset[MetaPath]) -> tuple[Way, ...]:
        own_hops = [each for each in self._hops if each.edge_type == hop.edge_type]
        found = dict.fromkeys(self._candidates(own_hops, hop) + self._candidates(self._hops, hop))
        ways: list[Way] = []
        left = float(_BUDGETS_PER_QUERY * self._budget(hop))
        for metapath in found:
            way = self.way(metapath, hop)
            if way.cost <= left and len(ways) < _MOST_METAPATHS and metapath not in giveaways:
                ways.append(way)
                left -= way.cost
        return tuple(ways)

    def _budget(self, ranked: Hop) -> int:
        return min(max(len(self._graph.nodes[ranked.target_type]) // _TARGETS_PER_EDGE, _FEWEST_EDGES), _MOST_EDGES)

    def _candidates(self, hops: list[Hop], ranked: Hop) -> list[MetaPath]:
        """Shorter meta-paths go first, and then those whose rarest hop has the most edges."""
        lengths = range(1, MOST_HOPS + 1)
        limit = int(min(max(self._edges.get(ranked.number, 0), _FEWEST_CONSIDERED), _MOST_CONSIDERED))
        found = metapaths_between(hops, ranked.source_type, ranked.target_type, lengths, limit)
        found = [each for each in found if each.hops != (ranked,) and not self._idles(each)]
        return sorted(found, key=lambda each: (len(each), -min(self._edges[number] for number in each.numbers)))

    def _idles(self, metapath: MetaPath) -> bool:
        """Whether it goes out and back where that can only return to the same node."""
        return any(
            back.number == out.reverse and self._fans[back.number].biased <= 1 for out, back in pairwise(metapath.hops)
        )

    def way(self, metapath: MetaPath, ranked: Hop) -> Way:
        """A last hop that fans out widely, as from a genre to its films, is cheaper to take from the candidates."""
        first, *later = metapath.hops
        budget = self._budget(ranked) * (_OWN_EDGES_FACTOR if _is_own(metapath, ranked) else 1)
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
        return Way(metapath, is_pulled, budget, keep, cost + is_pulled * CANDIDATES * back.typical)


def _is_own(metapath: MetaPath, hop: Hop) -> bool:
    return all(each.edge_type == hop.edge_type for each in metapath.hops)
