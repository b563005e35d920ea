"""Find the edges that give a hidden link away, as an order does a purchase, so that they can be hidden with it.

Left in sight, they would teach a ranker to look up its answers, where a future link has nothing to look up.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Ints, Longs
from hinsight_core.graph.adjacency import EdgeList, lane_edges
from hinsight_core.graph.enumeration import metapaths_between
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.lanes import lane_sizes
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.schema import Hop
from hinsight_core.ranking.signals.walk_planning import MOST_HOPS, main_hops

_FEWEST_LINKS = 30
_MOST_CONSIDERED = 200
_MOST_TRIED = 24
_SAMPLED_SOURCES = 200
_MOST_WALKS_PER_LINK = 100
_FEWEST_COVERED = 0.02
_BATCH_SOURCES = 20_000
_NEARLY_ALL = 0.95


class Giveaway(NamedTuple):
    metapath: MetaPath
    pivots: tuple[int, ...]  # The places of its hops with the most edges, which are the ones to hide.

    def ways(self, graph: Graph, ranked: Hop) -> list[MetaPath]:
        """It, and what follows from it: if an order implies a purchase, purchases tell what is in an order."""
        hops, found = graph.schema.hops, [self.metapath]
        if len(self.metapath) == 2:
            first, second = self.metapath.hops
            found += [MetaPath((hops[first.reverse], ranked)), MetaPath((ranked, hops[second.reverse]))]
        return found + [each.reversed(graph.schema) for each in found]


def pair_keys(sources: Ints, targets: Ints) -> Longs:
    return sources.astype(np.int64) << 32 | targets


def find_giveaways(graph: Graph, ranked: Hop, rng: np.random.Generator) -> list[Giveaway]:
    """The meta-paths of other edges that restate the links of `ranked`, as judged on a sample of its sources."""
    sources = np.flatnonzero(graph.degrees(ranked.number)).astype(np.int32)
    sources = np.sort(rng.choice(sources, min(len(sources), _SAMPLED_SOURCES), replace=False))
    links = pair_keys(*lane_edges(graph.adjacency, 2 * ranked.number, sources)[:2])
    if len(links) < _FEWEST_LINKS:
        return []
    density = len(links) / len(sources) / len(graph.nodes[ranked.target_type])
    others = [hop for hop in main_hops(graph, [ranked]) if hop.number not in (ranked.number, ranked.reverse)]
    single = {hop.number for hop in (ranked, graph.schema.hops[ranked.reverse], *others) if _is_single(graph, hop)}
    metapaths = [MetaPath((graph.schema.hops[ranked.reverse],))] if ranked.direction else []
    metapaths += metapaths_between(
        others, ranked.source_type, ranked.target_type, range(1, MOST_HOPS + 1), _MOST_CONSIDERED
    )
    found = []
    for metapath in [each for each in metapaths if len(each) < 3 or _is_spelled_out(each, single)][:_MOST_TRIED]:
        walks = _walks(graph, metapath, sources, _MOST_WALKS_PER_LINK * len(links))
        if walks is not None and len(pairs := np.unique(pair_keys(walks[0], walks[-1]))):
            shared = np.count_nonzero(np.isin(pairs, links))
            if _restates(metapath, ranked, single, shared / len(pairs), shared / len(links), density):
                sizes = np.array([graph.degrees(each).sum() for each in metapath.numbers])
                found.append(Giveaway(metapath, tuple(np.flatnonzero(sizes > 0.8 * sizes.max()).tolist())))
    return found


def _restates(
    metapath: MetaPath, ranked: Hop, single: set[int], precision: float, coverage: float, density: float
) -> bool:
    """`precision` is the share of its pairs that are linked, and `coverage` the share of the links that it joins."""
    if coverage < _FEWEST_COVERED or precision >= _NEARLY_ALL:
        return coverage >= _FEWEST_COVERED
    # That a school mostly tells its pupil's city is knowledge, and no leak.
    is_attribute = len(metapath) > 1 and bool({ranked.number, ranked.reverse} & single)
    if is_attribute or precision < 3 * density or not _is_spelled_out(metapath, single):
        return False
    is_own = len(metapath) == 1 or metapath.hops[0].reverse in single
    return max(precision, coverage) >= 0.5 if is_own else precision >= 0.7


def _is_single(graph: Graph, hop: Hop) -> bool:
    """Whether a node has one edge along `hop` at most, as an order has one customer."""
    degrees = graph.degrees(hop.number)
    return bool(np.count_nonzero(degrees == 1) >= _NEARLY_ALL * np.count_nonzero(degrees))


def _is_spelled_out(metapath: MetaPath, single: set[int]) -> bool:
    """Whether it is one edge with nodes put in the middle, each of which belongs to one of its ends."""
    hops = metapath.hops
    return any(
        all(hop.reverse in single for hop in hops[:at]) and all(hop.number in single for hop in hops[at + 1 :])
        for at in range(len(hops))
    )


def _walks(graph: Graph, metapath: MetaPath, sources: Ints, most: float = np.inf) -> list[Ints] | None:
    """The rows at each place of every walk that does not end where it began, or None if they are over `most`."""
    walks = [sources]
    for hop in metapath.numbers:
        sizes = lane_sizes(graph.adjacency, 2 * hop, walks[-1])
        if len(walks) > 1 and sizes.sum() > most:
            return None
        walks = [*(np.repeat(rows, sizes) for rows in walks), lane_edges(graph.adjacency, 2 * hop, walks[-1]).targets]
    is_away = (walks[0] != walks[-1]) | (metapath.source_type != metapath.target_type)
    return [rows[is_away] for rows in walks]


def edges_giving_away(graph: Graph, giveaway: Giveaway, hidden: EdgeList) -> Iterator[tuple[Hop, EdgeList]]:
    """The edges of each pivot that lie on a walk between the ends of a `hidden` link."""
    sources, keys = np.unique(hidden.sources), pair_keys(hidden.sources, hidden.targets)
    found: dict[int, list[EdgeList]] = {pivot: [] for pivot in giveaway.pivots}
    for first in range(0, len(sources), _BATCH_SOURCES):
        batch = sources[first : first + _BATCH_SOURCES]
        walks = _walks(graph, giveaway.metapath, batch)
        assert walks is not None
        own = keys[(hidden.sources >= batch[0]) & (hidden.sources <= batch[-1])]
        tells = np.flatnonzero(np.isin(pair_keys(walks[0], walks[-1]), own))
        for pivot, parts in found.items():
            parts.append(EdgeList(walks[pivot][tells], walks[pivot + 1][tells], np.ones(len(tells), np.float32)))
    return ((giveaway.metapath.hops[pivot], EdgeList.joined(parts)) for pivot, parts in found.items())
