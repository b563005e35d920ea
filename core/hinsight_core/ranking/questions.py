"""The questions that a ranker learns from and is judged on, each with the links that answer it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Bools, Ints, Longs
from hinsight_core.graph.adjacency import linked
from hinsight_core.graph.latest import LATEST_EVENTS
from hinsight_core.graph.schema import Hop
from hinsight_core.graph.timelines import EventList
from hinsight_core.ranking.candidates import CANDIDATES
from hinsight_core.ranking.history import events_before, timed_hops
from hinsight_core.ranking.query import FOR_EVER, Links, Query, Snapshot, Subject, links_of
from hinsight_core.ranking.split import Split

NODE, NEWCOMER, BASKET, COLD = range(4)  # The kinds of question.

_NEWCOMER_SIZES = (0, 1, 2, 3, 5, 8, 12)
_NEWCOMER_SHARE = 0.25
_REPLAYED_NEWCOMER_SHARE = 0.15
_BASKET_SHARE = 0.1
_COLD_SHARE = 0.2
_FIRST_MOMENTS_SHARE = 0.05
_JUDGED_PER_NODE = 3  # So that a few busy nodes do not make up the evaluation.
_LATER_EVENTS = 10


class Plan(NamedTuple):
    """Which questions to ask along one hop. Those that are `judged` come first."""

    nodes: Ints
    kinds: Ints
    times: Longs  # Of a replay: each is asked just before the node's event.
    judged: int


class Question(NamedTuple):
    query: Query
    wanted: Ints  # What the node linked to next, or its hidden links.
    later: Ints  # What it linked to soon after.
    barred: Ints  # Rows that are neither right nor wrong.
    among: Ints | None = None  # The rows to rank, where they are not the usual candidates.


def plan_hidden(split: Split, hop: Hop, lists: int, judged: int, rng: np.random.Generator) -> Plan:
    """A newcomer has only a few of its links. It teaches what a graph of settled nodes has no example of."""
    nodes = rng.permutation(np.flatnonzero(split.hidden.degrees(hop.number)))[: max(lists, judged)].astype(np.int32)
    kinds = {NODE: nodes, NEWCOMER: nodes[::-1][: int(_NEWCOMER_SHARE * min(lists, len(nodes)))]}
    return _plan(split, hop, {kind: (each, np.zeros(len(each), np.int64)) for kind, each in kinds.items()}, judged, rng)


def plan_replay(split: Split, hop: Hop, log: EventList, lists: int, judged: int, rng: np.random.Generator) -> Plan:
    """`log` is every event along `hop`, oldest first."""
    firsts = np.full(len(split.whole.nodes[hop.source_type]), FOR_EVER)
    np.minimum.at(firsts, log.sources, log.times)
    firsts[split.seen.degrees(hop.number) > 0] = np.iinfo(np.int64).min
    late = slice(int(log.times.searchsorted(split.cut or 0)), None)
    order = np.lexsort((log.times[late], log.sources[late]))
    nodes, times = log.sources[late][order], log.times[late][order]
    starts = np.flatnonzero(np.r_[True, (np.diff(nodes) != 0) | (np.diff(times) != 0)])
    nodes, times, sizes = nodes[starts], times[starts], np.diff(starts, append=len(nodes))

    # Each node's moments in a random order: its first three come before any node's fourth.
    has_past, has_next = times > firsts[nodes], np.r_[nodes[1:] == nodes[:-1], False]
    order = np.flatnonzero(has_past)
    order = order[np.lexsort((rng.random(len(order)), nodes[order]))]
    turns = (np.arange(len(order)) - nodes[order].searchsorted(nodes[order])) // _JUDGED_PER_NODE
    usual = order[np.lexsort((rng.random(len(order)), turns))][: max(lists, judged)]
    judged = min(judged, int(np.count_nonzero(turns == 0)))
    count = min(lists, len(usual))
    first_moments = rng.permutation(np.flatnonzero(~has_past))[: int(_FIRST_MOMENTS_SHARE * count)]
    chosen = {
        NODE: np.concatenate([usual, first_moments]),
        NEWCOMER: usual[::-1][: int(_REPLAYED_NEWCOMER_SHARE * count)],
        BASKET: usual[(sizes[usual] > 1) | has_next[usual]][: int(_BASKET_SHARE * count)],
    }
    return _plan(split, hop, {kind: (nodes[each], times[each]) for kind, each in chosen.items()}, judged, rng)


def _plan(split: Split, hop: Hop, kinds: dict[int, tuple[Ints, Longs]], judged: int, rng: np.random.Generator) -> Plan:
    nodes, times = kinds[NODE]
    if hop.number in split.cold:
        has_cold = np.isin(nodes, split.whole.hop_edges(hop.reverse, split.cold[hop.number]).targets)
        chosen = rng.permutation(np.flatnonzero(has_cold))[: int(_COLD_SHARE * len(nodes))]
        kinds[COLD] = nodes[chosen], times[chosen]
    every_kind = np.repeat(list(kinds), [len(each[0]) for each in kinds.values()]).astype(np.int32)
    all_nodes, all_times = map(np.concatenate, zip(*kinds.values(), strict=True))
    return Plan(all_nodes, every_kind, all_times, min(judged, len(nodes)))


def hidden_question(
    split: Split, snapshot: Snapshot, hop: Hop, node: int, kind: int, rng: np.random.Generator
) -> Question:
    query, wanted = Query.of(snapshot, hop, Subject(node)), linked(split.hidden.adjacency, hop.number, node)
    if kind == COLD:
        return _cold_question(split, query, rng)
    if kind == NEWCOMER:
        targets, weights = query.links
        kept = np.sort(rng.permutation(len(targets))[: rng.choice(_NEWCOMER_SIZES)])
        query = Query(snapshot, hop, -1 if len(kept) else node, Links(targets[kept], weights[kept]))
    known = linked(split.whole.adjacency, hop.number, node)
    return Question(query, wanted, NO_ROWS, known[~np.isin(known, wanted)] if len(wanted) else known)


class Replay:
    """Asks along one hop as things stood just before an event.

    Signals that read events see exactly those before it, and so does the query node's own part of any signal. The rest
    of the graph is that of a slightly earlier snapshot.
    """

    def __init__(self, split: Split, hop: Hop) -> None:
        self._split, self._hop, self.log = split, hop, split.whole.hop_events(hop.number).oldest_first()
        self._kept_log = self.log if split.kept is split.whole else split.kept.hop_events(hop.number).oldest_first()
        self._others = [each.number for each in timed_hops(split.kept, hop.number, hop.source_type) if each != hop]

    def question(self, earlier: Snapshot, node: int, kind: int, time: int, rng: np.random.Generator) -> Question:
        split, hop = self._split, self._hop
        end = int(self._kept_log.times.searchsorted(time))
        latest = self._kept_log.where(slice(max(end - LATEST_EVENTS, 0), end))
        now = int(latest.times[-1]) if end else time
        snapshot = Snapshot(
            earlier.graph, earlier.vectors, earlier.prep, split.kept.timelines, now, lambda _: latest, time
        )
        others = {number: self._links(snapshot, number, node).targets for number in self._others}
        query = Query(snapshot, hop, node, self._links(snapshot, hop.number, node), other_links=others)
        if kind == COLD:
            return _cold_question(split, query, rng)

        targets, times = events_before(split.whole.timelines, hop.number, node, FOR_EVER)
        first, last = times.searchsorted([time, time + 1])
        wanted, later = targets[first:last], targets[last : last + _LATER_EVENTS]
        barred = linked(earlier.graph.adjacency, hop.number, node)[
            len(links_of(earlier.graph, hop.number, node).targets) :
        ]
        if hop.number in split.cold:
            barred = np.concatenate([barred, np.intersect1d(targets[:first], split.cold[hop.number])])
        if kind == NEWCOMER:
            history = query.events(hop.number)[0][::-1][: rng.choice(_NEWCOMER_SIZES[1:])][::-1].copy()
            barred = np.concatenate([barred, np.setdiff1d(query.links.targets, history)])
            query = Query.of(snapshot, hop, Subject(None, history))
        elif kind == BASKET:
            basket = rng.permutation(wanted)[: rng.integers(1, min(max(len(wanted), 2), max(_NEWCOMER_SIZES)))]
            if len(wanted) == 1 and len(later):
                # One event alone is a basket for the next.
                wanted, later = np.split(later, [times.searchsorted(times[last] + 1) - last])
            query, barred = query.with_basket(basket), np.concatenate([barred, basket])
        return Question(query, wanted, later, barred)

    def are_known(self, snapshot: Snapshot, rows: Ints) -> Bools:
        """Whether anything was known of each target by then. One that was not could not have been recommended."""
        graph, hop = snapshot.graph, self._hop
        timed = [each.number for each in timed_hops(self._split.kept, hop.reverse, hop.target_type)]
        is_known = np.array([name is not None for name in graph.nodes[hop.target_type].names(rows)], np.bool_)
        for each in graph.schema.hops_from[hop.target_type]:
            is_known |= graph.degrees(each.number)[rows] > 0
        for at in np.flatnonzero(~is_known):
            is_known[at] = any(
                len(events_before(snapshot.timelines, each, int(rows[at]), snapshot.until)[0]) for each in timed
            )
        return is_known

    def _links(self, snapshot: Snapshot, hop: int, node: int) -> Links:
        targets, weights = links_of(self._split.kept, hop, node)
        is_past = np.zeros(len(targets), np.bool_)
        for known in (
            links_of(snapshot.graph, hop, node)[0],
            events_before(snapshot.timelines, hop, node, snapshot.until)[0],
        ):
            is_past[targets.searchsorted(known)] = True
        return Links(targets[is_past], weights[is_past])


def periods(times: Longs, count: int) -> Iterator[tuple[int, int]]:
    """Up to `count` stretches that share `times` evenly: where each starts, and where the next does."""
    starts = np.unique(np.quantile(times, np.arange(count) / count, method="lower")).tolist() if len(times) else []
    return pairwise([*starts, FOR_EVER])


def _cold_question(split: Split, query: Query, rng: np.random.Generator) -> Question:
    """Which of the cold targets the node links to. Among the usual candidates they are too few to learn that from."""
    cold = split.cold[query.hop.number]
    wanted = np.intersect1d(links_of(split.whole, query.hop.number, query.row).targets, cold)
    among = np.union1d(
        wanted[:CANDIDATES], cold[rng.integers(len(cold), size=CANDIDATES)] if len(cold) > CANDIDATES else cold
    )
    return Question(query, wanted, NO_ROWS, NO_ROWS, among)
