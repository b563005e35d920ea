"""An immutable typed graph: what a model is trained on, and what every query reads."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Bools, Ints, Longs, stored
from hinsight_core.errors import InvalidInput, NotFound, listing
from hinsight_core.graph.adjacency import NO_EDGES, Adjacency, EdgeList, build_adjacency, lane_edges
from hinsight_core.graph.changes import NO_TIME
from hinsight_core.graph.lanes import Lanes, lane_sizes, offsets_of
from hinsight_core.graph.latest import Latest
from hinsight_core.graph.nodes import Node, Nodes
from hinsight_core.graph.schema import Relation, Schema
from hinsight_core.graph.timelines import (
    EventList,
    Timelines,
    build_timelines,
    cut,
    fill_last_times,
    lane_events,
    of_edges,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Drift(NamedTuple):
    """How far a graph has moved from the one that was built, in edges or, where those are more, in events."""

    changes: int  # Net: what was written again, or added and deleted, does not count.
    size: int  # When it was built.
    redeclared: bool = False  # An edge type has changed its direction, which no model can follow.


@stored("graph.graph", "schema nodes adjacency timelines")
@dataclass(frozen=True)
class Graph:
    schema: Schema
    nodes: dict[str, Nodes]
    adjacency: Adjacency
    timelines: Timelines

    @staticmethod
    def from_edges(
        schema: Schema,
        nodes: dict[str, Nodes],
        edges: Mapping[Relation, EdgeList],
        events: Mapping[Relation, EventList] | None = None,
    ) -> "Graph":
        """Edges and events are given once each and in any order. Events of edges that are not given are left out."""
        adjacency = build_adjacency(schema, edges)
        return Graph(schema, nodes, adjacency, build_timelines(schema, adjacency, events or {}))

    def node(self, reference: str) -> Node:
        """Find the node written `type:id`."""
        node_type, node_id = split_reference(self.schema, reference)
        nodes = self.nodes[node_type]
        row = nodes.row(node_id)
        if row < 0:
            near = listing(map(repr, nodes.ids_near(node_id)))
            raise NotFound(f"No {node_type} has the id {node_id!r}. Ids are exact text; the nearest are {near}.")
        return Node(node_type, row)

    @cached_property
    def _degrees(self) -> dict[int, Ints]:
        return {}

    def degrees(self, hop: int) -> Ints:
        """How many edges can be walked along `hop` from each row of its source type."""
        if hop not in self._degrees:
            self._degrees[hop] = self._count_degrees(hop)
        return self._degrees[hop]

    def _count_degrees(self, hop: int) -> Ints:
        return lane_sizes(self.adjacency, 2 * hop, self._source_rows(hop))

    def matrix(self, hop: int) -> "csr_array":
        """The weights of the edges that can be walked along `hop`: (source rows, target rows)."""
        from scipy.sparse import csr_array  # No query needs it.

        edges = lane_edges(self.adjacency, 2 * hop, self._source_rows(hop))
        starts = offsets_of(self.degrees(hop)).astype(np.int32)
        shape = len(starts) - 1, len(self.nodes[self.schema.hops[hop].target_type])
        return csr_array((edges.weights, edges.targets, starts), shape=shape)

    def hop_edges(self, hop: int, rows: Ints | None = None) -> EdgeList:
        """Every edge along `hop`, walked or not, from `rows` or else from all."""
        rows = self._source_rows(hop) if rows is None else rows
        walked, others = (lane_edges(self.adjacency, lane, rows) for lane in (2 * hop, 2 * hop + 1))
        return EdgeList.joined([walked, others]) if len(others.sources) else walked

    def edges(self, relation: Relation) -> EdgeList:
        """Each edge of `relation` once, walked or not."""
        edges = self.hop_edges(2 * self.schema.positions[relation.key])
        return edges.where(edges.sources <= edges.targets) if relation.mutual else edges

    def edge_count(self, relation: Relation) -> int:
        if relation.mutual:
            return len(self.edges(relation).sources)
        hop = 2 * self.schema.positions[relation.key]
        return int(self.degrees(hop).sum() + lane_sizes(self.adjacency, 2 * hop + 1, self._source_rows(hop)).sum())

    def dislikes(self, hop: int, rows: Ints | None = None) -> EdgeList:
        """The dislikes along `hop`, from `rows` or else from all."""
        if self.adjacency.is_unused(2 * hop + 1):
            return NO_EDGES
        edges = lane_edges(self.adjacency, 2 * hop + 1, self._source_rows(hop) if rows is None else rows)
        return edges.where(self.schema.relation_of(hop).dislikes(edges.weights))

    def disliked(self, node: Node, target_type: str) -> Ints:
        """The sorted rows of `target_type` that `node` dislikes under any edge type. Being disliked does not count."""
        hops = self._disliking_hops.get((node.type, target_type))
        if hops is None:
            return NO_ROWS
        return np.unique(np.concatenate([self.dislikes(hop, np.array([node.row], np.int32)).targets for hop in hops]))

    @cached_property
    def _disliking_hops(self) -> dict[tuple[str, str], list[int]]:
        hops: dict[tuple[str, str], list[int]] = {}
        for hop in self.schema.hops.values():
            if hop.direction != "in" and not self.adjacency.is_unused(2 * hop.number + 1):
                hops.setdefault((hop.source_type, hop.target_type), []).append(hop.number)
        return hops

    def hop_events(self, hop: int, rows: Ints | None = None, *, unwalked: bool = False) -> EventList:
        """The events along `hop` from `rows` or else from all, row after row and oldest first.

        Those of the edges that are not walked follow, if they are asked for.
        """
        rows = self._source_rows(hop) if rows is None else rows
        events = lane_events(self.timelines, 2 * hop, rows)
        if unwalked and not self.timelines.is_unused(2 * hop + 1):
            return EventList.joined([events, lane_events(self.timelines, 2 * hop + 1, rows)])
        return events

    def events(self, relation: Relation, *, unwalked: bool = False) -> EventList:
        """Each event of `relation` once, in the order of `hop_events`."""
        events = self.hop_events(2 * self.schema.positions[relation.key], unwalked=unwalked)
        return events.where(events.sources <= events.targets) if relation.mutual else events

    @cached_property
    def _latest(self) -> dict[int, Latest]:
        return {}

    def _latest_of(self, position: int) -> Latest:
        if position not in self._latest:
            relation = self.schema.relations[position]
            row_count = len(self.nodes[relation.source_type])
            self._latest[position] = Latest.of(self.timelines, 4 * position, row_count, relation.mutual)
        return self._latest[position]

    def latest(self, hop: int) -> EventList:
        """The newest LATEST_EVENTS walked events along `hop`, oldest first. A mutual hop has each from both ends."""
        events = self._latest_of(hop // 2).read
        if self.schema.relation_of(hop).mutual:
            events = events.both_ways()
            return events.where(np.argsort(events.times, kind="stable"))
        return events.reversed() if hop % 2 else events

    def is_timed(self, hop: int) -> bool:
        """Whether any walked edge along `hop` has an event."""
        return len(self._latest_of(hop // 2).events.times) > 0

    @cached_property
    def now(self) -> int:
        """The time of the newest walked event, or NO_TIME."""
        timed = np.flatnonzero(np.diff(self.timelines.first_row + self.timelines.patch_first_page)[::4])
        newest = (self._latest_of(position).events.times[-1:] for position in timed.tolist())
        return max((int(times[0]) for times in newest if len(times)), default=NO_TIME)

    def last_times(self, hop: int) -> Longs:
        """The time of the newest event of each walked edge, or NO_TIME, in the order of `matrix(hop)`."""
        degrees, last = self.degrees(hop), np.full(len(self.nodes[self.schema.hops[hop].target_type]), NO_TIME)
        times = np.full(int(degrees.sum()), NO_TIME)
        if not self.timelines.is_unused(2 * hop):
            fill_last_times(self.adjacency, self.timelines, hop, len(degrees), last, times)
        return times

    def before(self, time: int) -> "Graph":
        """The same nodes and hops, with the events before `time`, their edges, and the edges that have no events."""
        if not len(self.timelines.targets):
            return self
        most_rows = max(map(len, self.nodes.values()))
        return Graph(self.schema, self.nodes, *cut(self.adjacency, self.timelines, int(time), most_rows))

    def keeping(self, masks: Mapping[Relation, Bools]) -> "Graph":
        """The same nodes and hops. Of a relation with a mask over its `edges`, only those edges and their events."""
        edges = {relation: self.edges(relation) for relation in self.schema.relations}
        edges |= {relation: edges[relation].where(mask) for relation, mask in masks.items()}
        adjacency = build_adjacency(self.schema, edges)
        del edges

        def lanes() -> Iterator[EventList]:
            for lane in range(4 * len(self.schema.relations)):
                rows = NO_ROWS if self.timelines.is_unused(lane) else self._source_rows(lane // 2)
                yield of_edges(adjacency, lane, lane_events(self.timelines, lane, rows))

        most = len(self.timelines.targets) + len(self.timelines.patch_targets)
        return Graph(self.schema, self.nodes, adjacency, Lanes.from_entries(lanes(), most, np.int64))

    def without(self, edge_types: Collection[str]) -> "Graph":
        """The same nodes and hops, with no edges of `edge_types`."""
        gone = [relation for relation in self.schema.relations if relation.edge_type in edge_types]
        return self.keeping({each: np.zeros(self.edge_count(each), np.bool_) for each in gone}) if gone else self

    def changed_rows(self, hop: int) -> Ints:
        """The sorted rows whose walked edges along `hop` differ from when the graph was built."""
        return self.adjacency.patched_rows(2 * hop)

    def touched_since(self, previous: "Graph") -> dict[str, Ints] | None:
        """By node type, the sorted rows that may differ from `previous` in any way. None if that is not known."""
        return {} if previous is self else None

    def drift(self, ignored: Collection[str] = ()) -> Drift:
        """How far the edge types that are not `ignored` have moved since the graph was built."""
        return Drift(0, sum(size for edge_type, size in self._sizes if edge_type not in ignored))

    @cached_property
    def _sizes(self) -> list[tuple[str, int]]:
        def size(lane: int) -> int:
            return max(each.built_size(lane) + each.built_size(lane + 1) for each in (self.adjacency, self.timelines))

        return [(each.edge_type, size(4 * at) // (1 + each.mutual)) for at, each in enumerate(self.schema.relations)]

    def _source_rows(self, hop: int) -> Ints:
        return np.arange(len(self.nodes[self.schema.hops[hop].source_type]), dtype=np.int32)


def split_reference(schema: Schema, reference: str) -> tuple[str, str]:
    """The type and the id of a node written `type:id`."""
    node_type, colon, node_id = reference.partition(":")
    if not colon:
        raise InvalidInput(f"Write the node {reference!r} as type:id; the types are {listing(schema.node_types)}.")
    if node_type not in schema.hops_from:
        raise NotFound(f"No node type {node_type!r}; choose from {listing(schema.node_types)}.")
    return node_type, node_id
