"""Routes for whole graphs."""

import asyncio
import time
from datetime import datetime
from typing import Annotated, Literal

from fastapi import Request, Response
from pydantic import BaseModel, Field

from hinsight.api.access import may_use
from hinsight.api.routing import (
    CurrentKey,
    CurrentService,
    GraphName,
    read_access,
    routes,
    write_access,
)
from hinsight.operations import counting, purging
from hinsight.serving import browsing
from hinsight.serving.questions import DEEPEST_RANK, Text
from hinsight.storage import graphs
from hinsight.storage.graphs import StoredGraph
from hinsight_core.graph.changes import as_datetime

router = routes("Graphs", prefix="/v1/graphs")


class GraphReply(BaseModel):
    name: str
    revision: int = Field(description="Rises by one with each write.")
    live_model: str | None
    created_at: datetime
    counted_revision: int = Field(description="The revision that the counts describe. On a large graph it may lag.")
    nodes: int
    edges: int
    events: int
    newest_time: datetime | None = Field(description="Of the newest event. This is the graph's now.")
    node_types: list[counting.NodeTypeCount]
    edge_types: list[counting.EdgeTypeCount]
    purge_at: datetime | None = Field(description="When erased nodes will be purged. Null once no bytes of any remain.")


class GraphsReply(BaseModel):
    graphs: list[GraphReply]


class PurgeQuery(BaseModel, extra="forbid"):
    wait: float = Field(0, ge=0, le=300, description="Seconds to wait for the purge to end.")


class HistoryQuery(BaseModel, extra="forbid"):
    node: Text = Field(description="The node, written `type:id`.")
    edge_type: Text | None = Field(None, description="Give only the entries of this edge type.")
    direction: Literal["out", "in"] | None = Field(None, description="Leave out directed edges that go the other way.")
    k: int = Field(20, ge=1, le=DEEPEST_RANK, description="The most entries to return.")
    offset: int = Field(0, ge=0, le=1 << 31, description="How many entries to skip.")


class HistoryReply(browsing.History):
    revision: int


def _describe(graph: StoredGraph) -> GraphReply:
    counts = counting.latest_counts(graph)
    totals = {"nodes": counts.nodes, "edges": counts.edges, "events": counts.events}
    newest = None if graph.newest_time is None else as_datetime(graph.newest_time)
    state = {"live_model": graph.live_model_id, "purge_at": graph.next_purge_at, "newest_time": newest}
    return GraphReply.model_validate({**vars(graph), **dict(counts), **totals, **state})


@router.get("", dependencies=[read_access()])
async def list_graphs(service: CurrentService, key: CurrentKey) -> GraphsReply:
    """Every graph that the key may use."""
    every = await service.in_transaction(graphs.every)
    return GraphsReply(graphs=[_describe(graph) for graph in every if may_use(key, graph.name)])


@router.get("/{graph}", dependencies=[read_access()])
async def get_graph(service: CurrentService, graph: GraphName) -> GraphReply:
    """A graph's types with their counts, attributes and meanings, its revision and its live model."""
    return _describe(await service.in_database_thread(counting.counted_if_quick, service.engine, graph))


@router.get("/{graph}/nodes/history")
async def get_history(
    service: CurrentService,
    request: Request,
    graph: GraphName,
    query: Annotated[HistoryQuery, read_access(HistoryQuery)],
) -> HistoryReply:
    """A node's attributes and its events, newest first, followed by its edges that have no time. It needs no model."""
    _, revision, current = await service.snapshots.current(graph)
    node = current.node(query.node)
    if query.edge_type is not None:
        (await service.in_transaction(graphs.get, graph)).schema.check_edge_type(query.edge_type)
    hops = [
        hop
        for hop in current.schema.hops_from[node.type]
        if query.edge_type in (None, hop.edge_type) and (not hop.direction or query.direction in (None, hop.direction))
    ]
    history = await service.queries.call(request, browsing.history_of, current, node, hops, query.offset, query.k)
    return {"revision": revision, **history}


@router.delete("/{graph}", status_code=204, dependencies=[write_access()])
async def delete_graph(service: CurrentService, graph: GraphName) -> Response:
    """Remove a graph with its models."""
    await service.in_transaction(graphs.delete, graph)
    await service.catalog.refresh()
    return Response(status_code=204)


@router.post("/{graph}/purge", status_code=202)
async def purge_graph(
    service: CurrentService, graph: GraphName, query: Annotated[PurgeQuery, write_access(PurgeQuery)]
) -> GraphReply:
    """Remove the bytes of erased nodes now. This retrains, and deletes every older model. `purge_at` turns null."""
    await service.in_database_thread(purging.request_purge, service.engine, graph)
    deadline = time.monotonic() + query.wait
    while (stored := await service.in_transaction(graphs.get, graph)).next_purge_at is not None:
        if time.monotonic() > deadline or service.is_draining:
            break
        await asyncio.sleep(0.1)
    await service.catalog.refresh()
    return _describe(stored)
