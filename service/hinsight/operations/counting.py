"""Exact counts of a graph. Writes never look at what is stored, so counts are made afterwards."""

from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from pydantic import BaseModel, Field

from hinsight.formats.upload import retention_days
from hinsight.storage import graphs, revisions
from hinsight.storage.database import snapshot
from hinsight.storage.graphs import StoredGraph
from hinsight_core.graph.building import build_graph
from hinsight_core.graph.changes import NO_TIME, as_datetime
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import AttributeKind, Relation

# A log this short is counted while the caller waits, in well under a second and a hundred megabytes.
_QUICK_ROWS = 300_000
_QUICK_BYTES = 10 << 20


class NodeTypeCount(BaseModel):
    type: str
    nodes: int | None = None
    attributes: dict[str, AttributeKind] = Field({}, description="The kind of each. `words` are learned from.")


class EdgeTypeCount(BaseModel):
    edge_type: str
    source_type: str
    target_type: str
    directed: bool
    min_weight: float | None = Field(None, description="Lower weights are written as 0, unless they are dislikes.")
    dislike_below: float | None = Field(None, description="Lower weights are dislikes.")
    negative: bool = Field(False, description="Every edge is a dislike.")
    retention_days: float | None = Field(None, description="Events expire this long before the graph's newest.")
    edges: int | None = None
    events: int | None = Field(0, description="An edge has one for each distinct time at which it was written.")
    dislikes: int | None = Field(0, description="How many of the edges are dislikes.")
    newest_time: datetime | None = None


class Counts(BaseModel):
    node_types: list[NodeTypeCount] = []
    edge_types: list[EdgeTypeCount] = []

    @property
    def nodes(self) -> int:
        return sum(each.nodes or 0 for each in self.node_types)

    @property
    def edges(self) -> int:
        return sum(each.edges or 0 for each in self.edge_types)

    @property
    def events(self) -> int:
        return sum(each.events or 0 for each in self.edge_types)

    @property
    def newest_time(self) -> datetime | None:
        return max((each.newest_time for each in self.edge_types if each.newest_time), default=None)


def count(graph: Graph) -> Counts:
    return Counts(
        node_types=[NodeTypeCount(type=name, nodes=len(nodes)) for name, nodes in graph.nodes.items()],
        edge_types=[_count_relation(graph, relation) for relation in graph.schema.relations],
    )


def _count_relation(graph: Graph, relation: Relation) -> EdgeTypeCount:
    times = graph.events(relation, unwalked=True).times
    dislikes = graph.dislikes(2 * graph.schema.positions[relation.key])
    return EdgeTypeCount(
        **_declared(relation),
        edges=graph.edge_count(relation),
        events=len(times),
        dislikes=np.count_nonzero(dislikes.sources <= dislikes.targets) if relation.mutual else len(dislikes.sources),
        newest_time=as_datetime(int(times.max(initial=NO_TIME))),
    )


def _declared(relation: Relation) -> dict[str, Any]:
    return {**vars(relation), "retention_days": retention_days(relation)}


def recount(engine: sa.Engine, graph: StoredGraph) -> StoredGraph:
    with snapshot(engine) as connection:
        graph = graphs.by_id(connection, graph.id)
        changes = revisions.read(connection, graph.id, through=graph.revision)
    counts = count(build_graph(graph.schema, changes))
    with engine.begin() as connection:
        graphs.store_counts(connection, graph.id, graph.revision, counts.model_dump())
        # Writes only ever raise the newest time. If that event was deleted, retention must not count back from it.
        revisions.correct_newest_time(connection, graph, counts.newest_time)
        return graphs.by_id(connection, graph.id)


def counted_if_quick(engine: sa.Engine, name: str) -> StoredGraph:
    with engine.connect() as connection:
        graph = graphs.get(connection, name)
        is_due = (
            graph.counted_revision < graph.revision
            and revisions.row_count(connection, graph.id) <= _QUICK_ROWS
            and revisions.byte_count(connection, graph.id) <= _QUICK_BYTES
        )
    return recount(engine, graph) if is_due else graph


def latest_counts(graph: StoredGraph) -> Counts:
    """The counts at `counted_revision`, with the types as they are declared now.

    Until the counts are current, types that they lack are listed without any.
    """
    counts, schema = Counts.model_validate(graph.counts or {}), graph.schema
    is_current = graph.counted_revision == graph.revision
    nodes = {each.type: each.nodes for each in counts.node_types}
    edges = {Relation(each.edge_type, each.source_type, each.target_type).key: dict(each) for each in counts.edge_types}
    return Counts(
        node_types=[
            NodeTypeCount(
                type=name,
                nodes=nodes.get(name),
                attributes={each.name: each.kind for each in schema.attributes_of(name).values()},
            )
            for name in sorted(schema.node_types)
            if name in nodes or not is_current
        ],
        edge_types=[
            EdgeTypeCount(**edges.get(each.key, {"events": None, "dislikes": None}) | _declared(each))
            for each in sorted(schema.relations)
            if each.key in edges or not is_current
        ],
    )
