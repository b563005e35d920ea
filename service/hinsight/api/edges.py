"""Routes that preview a file, and write and read edges."""

from typing import Annotated

from fastapi import Request, Response
from pydantic import BaseModel, Field

from hinsight.api.files import GIVES_FILE, WriteOptions, Written, download, store_upload, takes_file
from hinsight.api.routing import CurrentService, GraphName, read_access, routes, write_access
from hinsight.api.spooling import spooled_body
from hinsight.formats.edges import EdgeReport, read_edges
from hinsight.formats.exporting import ExportFormat, write_edges
from hinsight.formats.options import EdgeOptions, PreviewOptions
from hinsight.formats.preview import preview
from hinsight.formats.reports import Preview
from hinsight.formats.unpacking import Body
from hinsight.formats.upload import Upload
from hinsight.operations import writes
from hinsight.serving.browsing import edges_of
from hinsight.serving.questions import Text
from hinsight_core.graph.schema import Schema

router = routes("Edges")

_EDGE = {"source": "42", "source_type": "user", "target": "7", "target_type": "movie", "edge_type": "rated"}
_EDGE_FILE = takes_file({"edges": [_EDGE]})


class EdgeQuery(EdgeOptions, WriteOptions, frozen=True):
    pass


class EdgesWritten(EdgeReport, Written):
    pass


class EdgeExportQuery(BaseModel, extra="forbid"):
    format: ExportFormat = "csv"
    node: Text | None = Field(None, description="Give only the edges of this node, written `type:id`.")


@router.post("/preview", openapi_extra=_EDGE_FILE)
async def preview_file(
    service: CurrentService,
    request: Request,
    graph: GraphName,
    query: Annotated[PreviewOptions, write_access(PreviewOptions)],
) -> Preview:
    """Show how a file is read, and suggest uploads of it. Nothing is stored, and the graph need not exist."""
    async with spooled_body(request, service.limits, service.spool) as body:
        stored = await service.in_database_thread(writes.look_up, service.engine, graph, create=True)
        return await service.in_upload_thread(
            preview, body, query, stored.schema if stored else Schema(), service.limits
        )


@router.post("/edges", response_model=EdgesWritten, openapi_extra=_EDGE_FILE)
async def upload_edges(
    service: CurrentService, request: Request, graph: GraphName, query: Annotated[EdgeQuery, write_access(EdgeQuery)]
) -> Response:
    """Write edges, creating the graph if need be. All of them are stored, or none."""

    def read(body: Body, schema: Schema) -> Upload[EdgeReport]:
        return read_edges(body, query, schema, service.limits)

    return await store_upload(service, request, graph, query, read)


@router.post("/edges/delete", response_model=EdgesWritten, openapi_extra=_EDGE_FILE)
async def delete_edges(
    service: CurrentService, request: Request, graph: GraphName, query: Annotated[EdgeQuery, write_access(EdgeQuery)]
) -> Response:
    """Remove the edges given, in any format that can be uploaded. A row with a time removes only that event."""

    def read(body: Body, schema: Schema) -> Upload[EdgeReport]:
        return read_edges(body, query, schema, service.limits, deleting=True)

    return await store_upload(service, request, graph, query, read, create=False)


@router.get("/edges", **GIVES_FILE)
async def export_edges(
    service: CurrentService,
    request: Request,
    graph: GraphName,
    query: Annotated[EdgeExportQuery, read_access(EdgeExportQuery)],
) -> Response:
    """The stored edges, with a row for each event, as a file that uploads to the same graph."""
    _, revision, current = await service.snapshots.current(graph)
    batches = edges_of(current, None if query.node is None else current.node(query.node))
    parts = service.queries.stream(request, write_edges(batches, current.schema, query.format))
    return download(parts, f"{graph}-edges", query.format, revision)
