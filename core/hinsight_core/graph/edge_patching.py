"""Turn fresh writes to one relation into edits of a graph's lanes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Bools, Ints, Longs
from hinsight_core.graph.adjacency import NO_EDGES, EdgeList
from hinsight_core.graph.changes import NO_TIME
from hinsight_core.graph.edge_writes import Expiries, Writes, resolve
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.lane_editing import Edits
from hinsight_core.graph.lanes import Lanes, as_built, look_up
from hinsight_core.graph.schema import Relation
from hinsight_core.graph.timelines import EventList, counts_before, lane_events

# What the graph already has is replayed at these positions, before the fresh writes.
OLD_EVENTS, OLD_EDGES, CLEARINGS = -3, -2, -1


class RelationEdits(NamedTuple):
    """The edits that make a difference, by lane of the hop forth. A mutual edge has its lower row first."""

    edges: dict[int, Edits]
    events: dict[int, Edits]
    net_changes: tuple[int, int]  # By how many more edges and events the graph will differ from the built one.
    oldest: int  # No event will be older.


def relation_edits(graph: Graph, position: int, writes: Writes, expiries: Expiries, oldest: int) -> RelationEdits:
    """`oldest` is a time that no event of the relation in `graph` is before."""
    relation, lanes = graph.schema.relations[position], (4 * position, 4 * position + 1)
    old_events: dict[int, EventList] = {}
    if writes.is_timed or not all(map(graph.timelines.is_unused, lanes)):
        pairs = _pairs_to_replay(graph, position, writes, expiries, oldest)
        if len(pairs):
            old_events = {lane: _events_of(graph, lane, pairs) for lane in lanes}
            replayed = [Writes.at(OLD_EVENTS, *each[:2], np.float32(1), each.times) for each in old_events.values()]
            writes = Writes.in_order([*replayed, Writes.at(OLD_EDGES, *_edges_of(graph, lanes, pairs)), writes])
    edges, events = resolve(writes, expiries)

    is_walked = relation.walks(edges.weights)
    edge_edits, event_edits, edge_changes, event_changes = {}, {}, 0, 0
    edge_of = np.searchsorted(_keys(edges), _keys(events))
    for lane, belongs in zip(lanes, (is_walked, ~is_walked & ~np.isnan(edges.weights)), strict=True):
        if belongs.any() or not graph.adjacency.is_unused(lane):
            edge_edits[lane], changes = _effective(graph.adjacency, lane, Edits(*edges, belongs), by_value=False)
            edge_changes += changes
        edits = Edits(*events, belongs[edge_of]).where(belongs[edge_of])
        if lane in old_events:
            removals = Edits(*old_events[lane], np.zeros(len(old_events[lane].times), np.bool_))
            edits = _last_of_each(Edits(*map(np.concatenate, zip(removals, edits, strict=True))))
        if len(edits.rows):
            event_edits[lane], changes = _effective(graph.timelines, lane, edits, by_value=True)
            event_changes += changes
    oldest = int(events.times.min(initial=max(oldest, expiries.horizon)))
    effective = ({lane: each for lane, each in edits.items() if len(each.rows)} for edits in (edge_edits, event_edits))
    return RelationEdits(next(effective), next(effective), (edge_changes, event_changes), oldest)


def from_both_ends(relation: Relation, edits: dict[int, Edits], by_value: bool) -> Iterator[tuple[int, Edits]]:
    """The edits of the lanes forth and back, each in its lane's order."""
    for lane, forth in edits.items():
        back = Edits(forth.targets, forth.rows, *forth[2:])
        if relation.mutual:
            both = zip(forth, back.where(back.rows != back.targets), strict=True)
            yield lane, _sorted(Edits(*map(np.concatenate, both)), by_value)
        else:
            yield from ((lane, _sorted(forth, by_value)), (lane + 2, _sorted(back, by_value)))


def _pairs_to_replay(graph: Graph, position: int, writes: Writes, expiries: Expiries, oldest: int) -> Longs:
    """The keys of the edges whose stored events may go or change lanes. Adding an event needs none of the others."""
    relation, times = graph.schema.relations[position], writes.all_times
    needs_them = np.isnan(writes.weights) | ((times != NO_TIME) & (times < expiries.horizon))
    is_walked, keys = relation.walks(writes.weights), []
    for lane, is_leaving in ((4 * position, ~is_walked), (4 * position + 1, is_walked)):
        if is_leaving.any():
            needs_them |= is_leaving & look_up(graph.adjacency, lane, writes.sources, writes.targets)[0]
        if expiries.horizon > oldest and not graph.timelines.is_unused(lane):
            counts = counts_before(graph.timelines, lane, len(graph.nodes[relation.source_type]), expiries.horizon)
            events = lane_events(graph.timelines, lane, np.flatnonzero(counts).astype(np.int32))
            is_expiring = events.times < expiries.horizon
            keys.append(_keys(events.where(is_expiring & ((events.sources <= events.targets) | (not relation.mutual)))))
    return np.unique(np.concatenate([_keys(writes)[needs_them], *keys]))


def _events_of(graph: Graph, lane: int, pairs: Longs) -> EventList:
    events = lane_events(graph.timelines, lane, np.unique(_ends(pairs)[0]))
    keys = _keys(events)
    return events.where(pairs.take(np.searchsorted(pairs, keys), mode="clip") == keys)


def _edges_of(graph: Graph, lanes: tuple[int, int], pairs: Longs) -> EdgeList:
    edges = NO_EDGES
    for lane in lanes:
        is_found, weights = look_up(graph.adjacency, lane, *_ends(pairs))
        edges = EdgeList.joined([edges, EdgeList(*_ends(pairs), weights).where(is_found)])
    return edges


def _effective(lanes: Lanes, lane: int, edits: Edits, by_value: bool) -> tuple[Edits, int]:
    """The edits that change `lanes`, and by how many more entries those will differ from the built ones."""

    def differ(are_kept: Bools, values: np.ndarray, state: tuple[Bools, np.ndarray]) -> Bools:
        return np.asarray((are_kept != state[0]) | (are_kept & (values != state[1])))

    times = edits.values if by_value else None
    now, built = (look_up(each, lane, edits.rows, edits.targets, times) for each in (lanes, as_built(lanes)))
    changes = np.count_nonzero(differ(edits.are_kept, edits.values, built)) - np.count_nonzero(differ(*now, built))
    return edits.where(differ(edits.are_kept, edits.values, now)), int(changes)


def _sorted(edits: Edits, by_value: bool) -> Edits:
    return edits.where(
        np.lexsort((edits.targets, edits.values, edits.rows) if by_value else (edits.targets, edits.rows))
    )


def _last_of_each(events: Edits) -> Edits:
    events = _sorted(events, by_value=True)
    is_last = np.ones(len(events.rows), np.bool_)
    is_last[:-1] = np.any([column[1:] != column[:-1] for column in events[:3]], axis=0)
    return events.where(is_last)


def _keys(pairs: EdgeList | EventList | Writes) -> Longs:
    return pairs.sources.astype(np.int64) << 32 | pairs.targets


def _ends(keys: Longs) -> tuple[Ints, Ints]:
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)
