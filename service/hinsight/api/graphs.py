"""Routes for whole graphs."""

import asyncio
import time
from datetime import datetime
from typing import Annotated

from fastapi import Response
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
from hinsight.storage import graphs
from hinsight.storage.graphs import StoredGraph

router = routes("Graphs", prefix="/v1/graphs")


class GraphReply(BaseModel):
    name: str
    revision: int = Field(description="Rises by one with each write.")
    live_model: str | None
    created_at: datetime
    counted_revision: int = Field(description="The revision that the counts describe. On a large graph it may lag.")
    nodes: int
    edges: int
    node_types: list[counting.NodeTypeCount]
    edge_types: list[counting.EdgeTypeCount]
    purge_at: datetime | None = Field(description="When erased nodes will be purged. Null once no bytes of any remain.")


class GraphsReply(BaseModel):
    graphs: list[GraphReply]


class PurgeQuery(BaseModel, extra="forbid"):
    wait: float = Field(0, ge=0, le=300, description="Seconds to wait for the purge to end.")


def _describe(graph: StoredGraph) -> GraphReply:
    counts = counting.latest_counts(graph)
    totals = {"nodes": counts.nodes, "edges": counts.edges, "purge_at": graph.next_purge_at}
    return GraphReply.model_validate({**vars(graph), **dict(counts), **totals, "live_model": graph.live_model_id})


@router.get("", dependencies=[read_access()])
async def list_graphs(service: CurrentService, key: CurrentKey) -> GraphsReply:
    """Every graph that the key may use."""
    every = await service.in_transaction(graphs.every)
    return GraphsReply(graphs=[_describe(graph) for graph in every if may_use(key, graph.name)])


@router.get("/{graph}", dependencies=[read_access()])
async def get_graph(service: CurrentService, graph: GraphName) -> GraphReply:
    """A graph's types with their counts, its revision and its live model."""
    return _describe(await service.in_database_thread(counting.counted_if_quick, service.engine, graph))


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
