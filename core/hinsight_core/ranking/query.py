"""What signals read: the graph at one instant, and the node or visitor that a ranking is for."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from hinsight_core.arrays import NO_ROWS, Bools, Floats, Ints, Longs
from hinsight_core.compiled import kernel
from hinsight_core.graph.adjacency import Adjacency, walked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.nodes import Node
from hinsight_core.graph.schema import Hop
from hinsight_core.graph.timelines import EventList, Timelines
from hinsight_core.graph.walking import Scratch, most_rows, scratch_for
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.prep.queries import PrepQueries
from hinsight_core.ranking.history import History, events_before, summarise

if TYPE_CHECKING:
    from hinsight_core.ranking.signals.protocol import Evidence

Value = TypeVar("Value")

FOR_EVER = np.iinfo(np.int64).max
MOST_LINKS_READ = 1024  # Of a node with more, an even spread of this many stands for all.


class Subject(NamedTuple):
    """Whom a ranking is for: a node, a visitor with a `history` of targets (oldest first), or a node with a basket."""

    row: int | None = None
    history: Ints = NO_ROWS


class Links(NamedTuple):
    """The walked edges of one node along one hop."""

    targets: Ints  # Sorted.
    weights: Floats


@dataclass(frozen=True)
class Snapshot:
    """A view that is served, or a moment of a replay. There, `timelines` go on past `until`, and are not read."""

    graph: Graph
    vectors: NodeVectors | None
    prep: PrepQueries | None
    timelines: Timelines
    now: int
    latest: Callable[[int], EventList]  # The newest events along a hop, oldest first.
    until: int = FOR_EVER
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    @staticmethod
    def of(graph: Graph, vectors: NodeVectors | None, prep: PrepQueries | None) -> "Snapshot":
        return Snapshot(graph, vectors, prep, graph.timelines, graph.now, graph.latest)

    @cached_property
    def most_rows(self) -> int:
        return most_rows(self.graph)

    def kept(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What a signal works out once for every query on this snapshot."""
        if key not in self._kept:
            self._kept[key] = make()
        value: Value = self._kept[key]
        return value


@dataclass
class Query:
    """A new node, a visitor and a replayed moment all take this one route."""

    snapshot: Snapshot
    hop: Hop
    row: int  # -1 for a visitor, who has no other edges and no vector.
    links: Links  # Along `hop`, the basket included.
    basket: Ints = field(default_factory=lambda: NO_ROWS)  # What was chosen after every stored event, oldest first.
    other_links: dict[int, Ints] = field(default_factory=dict)  # By hop: the targets that stand in for stored ones.
    dropped: tuple[int, int] = (-1, -1)  # A hop and a target whose events are not read.

    def __post_init__(self) -> None:
        self.graph = self.snapshot.graph
        self.row_count = len(self.graph.nodes[self.hop.target_type])
        self.itself = self.row if self.hop.source_type == self.hop.target_type else -1
        self.stride = len(self.links.targets) // MOST_LINKS_READ + 1
        self.read = self.links.targets if self.stride == 1 else self.links.targets[:: self.stride].copy()
        self.evidence: dict[str, Evidence] = {}  # By name, of the signals that have read this query so far.
        self._histories: dict[int, History] = {}

    @property
    def scratch(self) -> Scratch:
        """That of the calling thread, since the steps of one list may run on several."""
        return scratch_for(self.snapshot.most_rows)

    @staticmethod
    def of(snapshot: Snapshot, hop: Hop, subject: Subject) -> "Query":
        row = -1 if subject.row is None else subject.row
        query = Query(snapshot, hop, row, links_of(snapshot.graph, hop.number, row))
        return query.with_basket(subject.history) if len(subject.history) else query

    def with_basket(self, basket: Ints) -> "Query":
        """A target that is new gets the node's usual weight."""
        targets, weights = self.links
        usual = np.full(len(basket), np.exp(np.log(weights).mean()) if len(weights) else 1, np.float32)
        merged, firsts = np.unique(np.concatenate([targets, basket]), return_index=True)
        return replace(self, links=Links(merged, np.concatenate([weights, usual])[firsts]), basket=basket)

    def targets(self, hop: int) -> Ints:
        """The sorted targets of the node's walked edges along any hop that leaves it."""
        if hop == self.hop.number:
            return self.links.targets
        return self.other_links[hop] if hop in self.other_links else links_of(self.graph, hop, self.row).targets

    def events(self, hop: int) -> tuple[Ints, Longs]:
        """The targets and times of the node's stored events along `hop`, oldest first."""
        targets, times = events_before(self.snapshot.timelines, hop, self.row, self.snapshot.until)
        if hop == self.dropped[0]:
            is_kept = targets != self.dropped[1]
            return targets[is_kept], times[is_kept]
        return targets, times

    def history(self, hop: int) -> History:
        if hop not in self._histories:
            basket = self.basket if hop == self.hop.number else NO_ROWS
            self._histories[hop] = summarise(*self.events(hop), basket, self.snapshot.now, self.scratch.sums)
        return self._histories[hop]

    def are_among(self, rows: Ints, members: Ints) -> Bools:
        marks = self.scratch.sums
        marks[members] = 1
        found = marks[rows] > 0
        marks[members] = 0
        return found

    def free_rows(self) -> Ints:
        """Every row that the node could newly link to."""
        is_free = np.arange(self.row_count) != self.itself
        is_free[self.links.targets] = False
        return np.flatnonzero(is_free).astype(np.int32)

    def disliked(self) -> Ints:
        return (
            NO_ROWS if self.row < 0 else self.graph.disliked(Node(self.hop.source_type, self.row), self.hop.target_type)
        )

    def without(self, hop: int, target: int) -> "Query":
        """The same query if the node had never had one of its links."""
        is_kept = self.targets(hop) != target
        if hop != self.hop.number:
            return replace(
                self, other_links=self.other_links | {hop: self.targets(hop)[is_kept]}, dropped=(hop, target)
            )
        links = Links(self.links.targets[is_kept], self.links.weights[is_kept])
        return replace(self, links=links, basket=self.basket[self.basket != target], dropped=(hop, target))


_NO_LINKS = Links(NO_ROWS, np.empty(0, np.float32))


def links_of(graph: Graph, hop: int, row: int) -> Links:
    return _NO_LINKS if row < 0 else Links(*_walked(graph.adjacency, hop, row))


@kernel
def _walked(adjacency: Adjacency, hop: int, row: int) -> tuple[Ints, Floats]:
    return walked(adjacency, hop, row)
