"""Keep some links from every signal, so that a ranker learns from, and is judged on, what no signal has seen.

A log is cut at one instant, and its latest events are replayed. Of other edge types, a random share is hidden.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Bools, Ints, Longs
from hinsight_core.content.features import has_content
from hinsight_core.graph.adjacency import NO_EDGES, EdgeList
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.schema import Hop, Relation
from hinsight_core.graph.timelines import EventList
from hinsight_core.ranking.leaks import edges_giving_away, find_giveaways, pair_keys

HIDDEN_SHARE = 0.15
REPLAYED_SHARE = 0.18
LARGER_SHARE = 0.33  # Of a log that would otherwise have few moments to learn from.
COLD_SHARE = 0.04

_FEWEST_COLD = 10
_ENOUGH_MOMENTS = 400
_ENOUGH_EVENTS = 1000
_LINKS_PER_EVENT = 50  # A log with fewer events to ask for learns better from links that are hidden at random.
_FEWEST_TO_TELL = 1000  # Events, to tell an import from a log.
_LONGEST_IMPORT = 86_400 * 10**6


class Split(NamedTuple):
    """Graphs of the same nodes and hops."""

    whole: Graph
    kept: Graph  # Without what is hidden, what gives that away, and the links of cold nodes.
    seen: Graph  # `kept` before the cut.
    hidden: Graph  # The links that are hidden at random.
    cut: int | None
    spans: dict[Relation, int]  # Of each relation that is replayed: the time that its events cover.
    giveaways: frozenset[MetaPath]
    # By hop: targets that have lost all their links, so that the ranker learns what their content is worth.
    cold: dict[int, Ints]


def split(graph: Graph, hops: Sequence[Hop], rng: np.random.Generator) -> Split:
    ranked = {graph.schema.relation_of(hop.number): hop for hop in hops if hop.number <= hop.reverse}
    cut, spans = _choose_cut(graph, [relation for relation, hop in ranked.items() if graph.is_timed(hop.number)])
    edges = {relation: graph.edges(relation) for relation in graph.schema.relations}
    is_gone: dict[Relation, Bools] = defaultdict(lambda: np.zeros(1, np.bool_))
    hidden, giveaways, cold = {}, set(), _choose_cold(graph, hops, rng)
    for number, rows in cold.items():
        relation = graph.schema.relation_of(number)
        is_gone[relation] = is_gone[relation] | np.isin(edges[relation][1 - number % 2], rows)
    is_cold = dict(is_gone)
    for relation, hop in ranked.items():
        own = edges[relation]
        if cut is not None and relation in spans:
            sources, targets, times = graph.events(relation)
            unseen = EdgeList(sources, targets, np.ones(len(times), np.float32)).where(times >= cut)
        else:
            is_hidden = (rng.random(len(own.sources), np.float32) < HIDDEN_SHARE) & relation.walks(own.weights)
            is_hidden &= (own.sources != own.targets) | (relation.source_type != relation.target_type)
            hidden[relation] = unseen = own.where(is_hidden)
            is_gone[relation] = is_gone[relation] | is_hidden
        of_cold = own.where(is_cold[relation]) if relation in is_cold else NO_EDGES
        unseen = EdgeList.joined([unseen, of_cold, unseen.reversed() if relation.mutual else NO_EDGES])
        for giveaway in find_giveaways(graph, hop, rng):
            # Where both have times, the cut hides what came later, and what came earlier is fair evidence.
            is_fair = relation in spans and any(graph.is_timed(giveaway.metapath.numbers[at]) for at in giveaway.pivots)
            giveaways.update([] if is_fair else giveaway.ways(graph, hop))
            for pivot, telling in edges_giving_away(graph, giveaway, of_cold if is_fair else unseen):
                other = graph.schema.relation_of(pivot.number)
                is_gone[other] = is_gone[other] | _are_among(edges[other], telling, pivot)

    kept = graph.keeping({relation: ~each for relation, each in is_gone.items()}) if is_gone else graph
    seen = kept if cut is None else kept.before(cut)
    return Split(
        graph, kept, seen, Graph.from_edges(graph.schema, graph.nodes, hidden), cut, spans, frozenset(giveaways), cold
    )


def _are_among(edges: EdgeList, others: EdgeList, hop: Hop) -> Bools:
    """Which `edges` of a relation are among `others`, which run along its `hop`."""
    ways = [others] * (hop.number <= hop.reverse) + [others.reversed()] * (hop.number >= hop.reverse)
    return np.isin(pair_keys(edges.sources, edges.targets), pair_keys(*EdgeList.joined(ways)[:2]))


def _choose_cut(graph: Graph, timed: Sequence[Relation]) -> tuple[int | None, dict[Relation, int]]:
    """The instant that suits the largest log, and the span of each log that it suits."""
    logs = {relation: graph.events(relation) for relation in timed}
    logs = {relation: log for relation, log in logs.items() if len(log.times) and not _is_import(log)}
    for log in sorted(logs.values(), key=lambda each: -len(each.times)):
        cut, earlier = np.quantile(log.times, [1 - REPLAYED_SHARE, 1 - LARGER_SHARE], method="higher").tolist()
        asked = _asked(log, cut).where(slice(1000 * _ENOUGH_MOMENTS))
        if len(np.unique(np.column_stack([asked.sources, asked.times]), axis=0)) < _ENOUGH_MOMENTS:
            cut = earlier if earlier > log.times.min() else cut
        suited = {
            relation: each for relation, each in logs.items() if _can_replay(each, cut, graph.edge_count(relation))
        }
        if suited:
            return cut, {relation: _span(each.times) for relation, each in suited.items()}
    return None, {}


def _span(times: Longs) -> int:
    """A few events with a wrong date must not set the scale."""
    return max(int(times.max() - np.quantile(times, 0.02, method="lower")), 10**6)


def _is_import(log: EventList) -> bool:
    """Whether the times only tell how a sorted table was loaded: quickly, and one node after another."""
    if len(log.times) < _FEWEST_TO_TELL or _span(log.times) > _LONGEST_IMPORT:
        return False
    for ends, others in ((log.sources, log.targets), (log.targets, log.sources)):
        in_order = ends[np.lexsort((others, ends, log.times))]
        runs, nodes = np.count_nonzero(np.diff(in_order)) + 1, len(np.unique(ends))
        if runs < 1.2 * nodes and 2 * nodes < len(ends):
            return True
    return False


def _can_replay(log: EventList, cut: int, links: int) -> bool:
    """Whether there are events before `cut` to fit to, and enough after it to ask for."""
    late = np.mean(log.times >= cut)
    if late == 0 or (late > 0.75 and 2 * len(log.times) > links):
        return False
    return links < _FEWEST_TO_TELL or len(_asked(log, cut).times) >= min(_ENOUGH_EVENTS, links / _LINKS_PER_EVENT)


def _asked(log: EventList, cut: int) -> EventList:
    """The events from `cut` on whose source has an earlier one."""
    firsts = np.full(log.sources.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(firsts, log.sources, log.times)
    return log.where((log.times >= cut) & (log.times > firsts[log.sources]))


def _choose_cold(graph: Graph, hops: Sequence[Hop], rng: np.random.Generator) -> dict[int, Ints]:
    """A cold node loses its edges to the type that has the most with its own, and keeps its side edges."""
    cold: dict[int, Ints] = {}
    for node_type in sorted({hop.target_type for hop in hops}):
        leaving = graph.schema.hops_from[node_type]
        main = max(leaving, key=lambda hop: graph.degrees(hop.number).sum())
        linked = np.flatnonzero(graph.degrees(main.number)).astype(np.int32)
        is_ranked = any(hop.number == main.reverse for hop in hops) and main.target_type != node_type
        if (
            is_ranked
            and COLD_SHARE * len(linked) >= _FEWEST_COLD
            and has_content(graph, graph.schema.hops[main.reverse])
        ):
            rows = linked[rng.random(len(linked)) < COLD_SHARE]
            cold |= {hop.reverse: rows for hop in leaving if hop.target_type == main.target_type}
    return cold
