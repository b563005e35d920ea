"""Routes that describe, find and erase nodes."""

from typing import Annotated

from fastapi import Request, Response
from pydantic import BaseModel, Field

from hinsight.api.files import GIVES_FILE, WriteOptions, Written, download, store_upload, takes_file
from hinsight.api.routing import CurrentService, GraphName, json_body, read_access, routes, write_access
from hinsight.formats.exporting import ExportFormat, write_names
from hinsight.formats.names import NameReport, read_names
from hinsight.formats.options import NameOptions
from hinsight.formats.unpacking import Body
from hinsight.formats.upload import Upload
from hinsight.operations import writes
from hinsight.serving import browsing
from hinsight.serving.questions import DEEPEST_RANK, MOST_FILTER_NODES, Text
from hinsight.serving.replies import NodeReply
from hinsight.storage import graphs
from hinsight_core.graph.schema import Schema

router = routes("Nodes")


class NameQuery(NameOptions, WriteOptions, frozen=True):
    pass


class NamesWritten(NameReport, Written):
    pass


class SearchQuery(BaseModel, extra="forbid"):
    q: Text = Field(
        "",
        description="Words of an id, a name or a type, in any order, ignoring case and accents. "
        "Empty gives the best-linked nodes.",
    )
    type: Text | None = Field(None, description="Find only nodes of this type.")
    k: int = Field(20, ge=1, le=DEEPEST_RANK, description="The most nodes to return.")


class NodesFound(BaseModel):
    revision: int
    items: list[NodeReply]


class NameExportQuery(BaseModel, extra="forbid"):
    format: ExportFormat = "csv"


class Erasure(BaseModel, extra="forbid"):
    nodes: list[Text] = Field(min_length=1, max_length=MOST_FILTER_NODES, examples=[["user:42"]])


class Erased(BaseModel):
    revision: int


@router.post(
    "/nodes",
    response_model=NamesWritten,
    openapi_extra=takes_file({"nodes": [{"type": "movie", "id": "7", "name": "Skyfall"}]}),
)
async def upload_names(
    service: CurrentService, request: Request, graph: GraphName, query: Annotated[NameQuery, write_access(NameQuery)]
) -> Response:
    """Set the names that replies show, attributes, and the text and vectors that the model learns from."""

    def read(body: Body, schema: Schema) -> Upload[NameReport]:
        return read_names(body, query, schema, service.limits)

    return await store_upload(service, request, graph, query, read)


@router.get("/nodes")
async def find_nodes(
    service: CurrentService, request: Request, graph: GraphName, query: Annotated[SearchQuery, read_access(SearchQuery)]
) -> NodesFound:
    """Find nodes by id or name. Exact matches come first, and then those with the most edges."""
    if query.type is not None:
        (await service.in_transaction(graphs.get, graph)).schema.check_node_type(query.type)
    _, revision, current = await service.snapshots.current(graph)
    items = await service.queries.call(request, browsing.find_nodes, current, query.q, query.type, query.k)
    return NodesFound(revision=revision, items=items)


@router.get("/nodes/export", **GIVES_FILE)
async def export_names(
    service: CurrentService,
    request: Request,
    graph: GraphName,
    query: Annotated[NameExportQuery, read_access(NameExportQuery)],
) -> Response:
    """Every name and attribute, as a file that uploads again."""
    _, revision, current = await service.snapshots.current(graph)
    parts = service.queries.stream(request, write_names(current, query.format))
    return download(parts, f"{graph}-names", query.format, revision)


@router.post("/nodes/delete", dependencies=[write_access()])
async def erase_nodes(
    service: CurrentService, graph: GraphName, body: Annotated[Erasure, json_body(Erasure)]
) -> Erased:
    """Erase nodes, with their names, attributes and edges, from every reply and export of every model."""
    purge_seconds = service.settings.purge_seconds
    revision = await service.in_database_thread(writes.erase, service.engine, graph, body.nodes, purge_seconds)
    await service.catalog.settle()
    return Erased(revision=revision)
