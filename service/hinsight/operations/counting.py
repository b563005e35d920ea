"""Exact counts of a graph. Writes never look at what is stored, so counts are made afterwards."""

import sqlalchemy as sa
from pydantic import BaseModel

from hinsight.storage import graphs, revisions
from hinsight.storage.database import snapshot
from hinsight.storage.graphs import StoredGraph
from hinsight_core.graph.building import build_graph
from hinsight_core.graph.graph import Graph

# A log this short is counted while the caller waits, in well under a second.
_QUICK_ROWS = 300_000


class NodeTypeCount(BaseModel):
    type: str
    nodes: int | None = None


class EdgeTypeCount(BaseModel):
    edge_type: str
    source_type: str
    target_type: str
    directed: bool
    edges: int | None = None


class Counts(BaseModel):
    node_types: list[NodeTypeCount] = []
    edge_types: list[EdgeTypeCount] = []

    @property
    def nodes(self) -> int:
        return sum(each.nodes or 0 for each in self.node_types)

    @property
    def edges(self) -> int:
        return sum(each.edges or 0 for each in self.edge_types)


def count(graph: Graph) -> Counts:
    return Counts(
        node_types=[NodeTypeCount(type=name, nodes=len(nodes)) for name, nodes in graph.nodes.items()],
        edge_types=[
            EdgeTypeCount(**vars(relation), edges=graph.edge_count(relation)) for relation in graph.schema.relations
        ],
    )


def recount(engine: sa.Engine, graph: StoredGraph) -> StoredGraph:
    with snapshot(engine) as connection:
        graph = graphs.by_id(connection, graph.id)
        changes = revisions.read(connection, graph.id, through=graph.revision)
    counts = count(build_graph(graph.schema, changes))
    with engine.begin() as connection:
        graphs.store_counts(connection, graph.id, graph.revision, counts.model_dump())
        return graphs.by_id(connection, graph.id)


def counted_if_quick(engine: sa.Engine, name: str) -> StoredGraph:
    with engine.connect() as connection:
        graph = graphs.get(connection, name)
        is_due = graph.counted_revision < graph.revision and revisions.row_count(connection, graph.id) <= _QUICK_ROWS
    return recount(engine, graph) if is_due else graph


def latest_counts(graph: StoredGraph) -> Counts:
    """The counts at `counted_revision`. Until they are current, types that they lack are listed without a count."""
    counts = Counts.model_validate(graph.counts or {})
    if graph.counted_revision == graph.revision:
        return counts
    nodes = {each.type: each.nodes for each in counts.node_types}
    edges = {(each.edge_type, each.source_type, each.target_type): each.edges for each in counts.edge_types}
    return Counts(
        node_types=[NodeTypeCount(type=name, nodes=nodes.get(name)) for name in sorted(graph.schema.node_types)],
        edge_types=[
            EdgeTypeCount(**vars(each), edges=edges.get((each.edge_type, each.source_type, each.target_type)))
            for each in sorted(graph.schema.relations)
        ],
    )
