"""Turn fresh writes to one relation into edits of a graph's lanes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Bools, Ints, Longs
from hinsight_core.graph.adjacency import NO_EDGES, EdgeList, ordered_by
from hinsight_core.graph.changes import NO_TIME
from hinsight_core.graph.edge_writes import Expiries, Writes, resolve
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.lane_editing import Edits
from hinsight_core.graph.lanes import Lanes, as_built, distinct, look_up
from hinsight_core.graph.schema import Relation
from hinsight_core.graph.timelines import EventList, counts_before, lane_events

# What the graph already has is replayed at these positions, before the fresh writes.
EXPIRING, OLD_EVENTS, OLD_EDGES, CLEARINGS = range(-4, 0)
# Many writes are worked through in parts of about this size, so that rewriting a large edge type takes little memory.
_PART_WRITES = 200_000


@dataclass
class LaneEdits:
    """The edits that make a difference to one relation's edges or events, by lane of the hop forth."""

    lanes: Lanes
    by_value: bool
    parts: dict[int, list[Edits]] = field(default_factory=dict)
    net_changes: int = 0  # By how many more entries the lanes will differ from the built ones.

    def add(self, lane: int, edits: Edits) -> None:
        def differ(are_kept: Bools, values: np.ndarray, state: tuple[Bools, np.ndarray]) -> Bools:
            return np.asarray((are_kept != state[0]) | (are_kept & (values != state[1])))

        if not len(edits.rows) or (self.lanes.is_unused(lane) and not edits.are_kept.any()):
            return
        entries = edits.rows, edits.targets, edits.values if self.by_value else None
        now, built = look_up(self.lanes, lane, *entries), look_up(as_built(self.lanes), lane, *entries)
        self.net_changes += int(differ(edits.are_kept, edits.values, built).sum() - differ(*now, built).sum())
        if (is_new := differ(edits.are_kept, edits.values, now)).any():
            self.parts.setdefault(lane, []).append(edits.where(is_new))

    def forth(self) -> dict[int, Edits]:
        """A mutual edge has its lower row first."""
        return {lane: Edits.joined(parts) for lane, parts in self.parts.items()}

    def from_both_ends(self, relation: Relation) -> Iterator[tuple[int, Edits]]:
        """The edits of the lanes forth and back, each in its lane's order."""
        for lane, forth in self.forth().items():
            back = Edits(forth.targets, forth.rows, *forth[2:])
            if relation.mutual:
                yield lane, _sorted(Edits.joined([forth, back.where(back.rows != back.targets)]), self.by_value)
            else:
                yield from ((lane, _sorted(forth, self.by_value)), (lane + 2, _sorted(back, self.by_value)))


class RelationEdits(NamedTuple):
    edges: LaneEdits
    events: LaneEdits
    oldest: int  # No event will be older.


def relation_edits(graph: Graph, position: int, writes: Writes, expiries: Expiries, oldest: int) -> RelationEdits:
    """`oldest` is a time that no event of the relation in `graph` is before."""
    relation, lanes = graph.schema.relations[position], (4 * position, 4 * position + 1)
    edge_edits, event_edits = LaneEdits(graph.adjacency, by_value=False), LaneEdits(graph.timelines, by_value=True)
    is_timed = writes.is_timed or not all(map(graph.timelines.is_unused, lanes))
    if expiries.horizon > oldest:
        writes = Writes.in_order([*_expiring(graph, position, expiries.horizon), writes])
    oldest = max(oldest, expiries.horizon)
    for part in _by_source(writes):
        old_events: dict[int, EventList] = {}
        if is_timed and len(pairs := _pairs_to_replay(graph, position, part, expiries.horizon)):
            old_events = {lane: _events_of(graph, lane, pairs) for lane in lanes}
            replayed = [Writes.at(OLD_EVENTS, *each[:2], np.float32(1), each.times) for each in old_events.values()]
            part = Writes.in_order([*replayed, Writes.at(OLD_EDGES, *_edges_of(graph, lanes, pairs)), part])
        edges, events = resolve(part, expiries)
        oldest = int(events.times.min(initial=oldest))

        is_walked, edge_of = relation.walks(edges.weights), np.searchsorted(_keys(edges), _keys(events))
        for lane, belongs in zip(lanes, (is_walked, ~is_walked & ~np.isnan(edges.weights)), strict=True):
            edge_edits.add(lane, Edits(*edges, belongs))
            edits = Edits(*events, belongs[edge_of]).where(belongs[edge_of])
            if lane in old_events:
                removals = Edits(*old_events[lane], np.zeros(len(old_events[lane].times), np.bool_))
                edits = _last_of_each(Edits.joined([removals, edits]))
            event_edits.add(lane, edits)
    return RelationEdits(edge_edits, event_edits, oldest)


def _by_source(writes: Writes) -> Iterator[Writes]:
    """Parts that share no source."""
    if len(writes.sources) <= _PART_WRITES:
        yield writes
        return
    order = ordered_by(writes.sources, np.arange(len(writes.sources), dtype=np.int32))
    sources = writes.sources[order]
    yield from map(writes.where, np.split(order, distinct(np.searchsorted(sources, sources[::_PART_WRITES]))[1:]))


def _expiring(graph: Graph, position: int, horizon: int) -> Iterator[Writes]:
    """The stored events before `horizon`, as writes that have them replayed with the rest of their edges."""
    relation = graph.schema.relations[position]
    for lane in (4 * position, 4 * position + 1):
        if not graph.timelines.is_unused(lane):
            counts = counts_before(graph.timelines, lane, len(graph.nodes[relation.source_type]), horizon)
            events = lane_events(graph.timelines, lane, np.flatnonzero(counts).astype(np.int32))
            events = events.where(
                (events.times < horizon) & ((events.sources <= events.targets) | (not relation.mutual))
            )
            yield Writes.at(EXPIRING, events.sources, events.targets, np.float32(1), events.times)


def _pairs_to_replay(graph: Graph, position: int, writes: Writes, horizon: int) -> Longs:
    """The keys of the edges whose stored events may go or change lanes. Adding an event needs none of the others."""
    times, is_walked = writes.all_times, graph.schema.relations[position].walks(writes.weights)
    needs_them = np.isnan(writes.weights) | ((times != NO_TIME) & (times < horizon))
    for lane, is_leaving in ((4 * position, ~is_walked), (4 * position + 1, is_walked)):
        if is_leaving.any():
            needs_them |= is_leaving & look_up(graph.adjacency, lane, writes.sources, writes.targets)[0]
    return distinct(_keys(writes)[needs_them])


def _events_of(graph: Graph, lane: int, pairs: Longs) -> EventList:
    events = lane_events(graph.timelines, lane, distinct(_ends(pairs)[0]))
    keys = _keys(events)
    return events.where(pairs.take(np.searchsorted(pairs, keys), mode="clip") == keys)


def _edges_of(graph: Graph, lanes: tuple[int, int], pairs: Longs) -> EdgeList:
    edges = NO_EDGES
    for lane in lanes:
        is_found, weights = look_up(graph.adjacency, lane, *_ends(pairs))
        edges = EdgeList.joined([edges, EdgeList(*_ends(pairs), weights).where(is_found)])
    return edges


def _sorted(edits: Edits, by_value: bool) -> Edits:
    order = ordered_by(edits.targets, np.arange(len(edits.rows), dtype=np.int32))
    if by_value:
        order = order[np.argsort(edits.values[order], kind="stable")]
    return edits.where(ordered_by(edits.rows, order))


def _last_of_each(events: Edits) -> Edits:
    events = _sorted(events, by_value=True)
    is_last = np.ones(len(events.rows), np.bool_)
    is_last[:-1] = np.any([column[1:] != column[:-1] for column in events[:3]], axis=0)
    return events.where(is_last)


def _keys(pairs: EdgeList | EventList | Writes) -> Longs:
    return pairs.sources.astype(np.int64) << 32 | pairs.targets


def _ends(keys: Longs) -> tuple[Ints, Ints]:
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)
