"""What the routes that take or give a file share."""

from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from hinsight.api.routing import json_reply
from hinsight.api.service import Service
from hinsight.api.spooling import spooled_body
from hinsight.formats.exporting import MEDIA_TYPES
from hinsight.formats.unpacking import Body
from hinsight.formats.upload import Upload
from hinsight.operations import writes
from hinsight_core.graph.schema import Schema

_EVENT_BYTES = 2 << 10
_SMALL_BYTES = 64 << 10
_BINARY = {"type": "string", "format": "binary"}


class WriteOptions(BaseModel, frozen=True, extra="forbid"):
    if_revision: int | None = Field(
        None, ge=0, lt=2**63, description="Store nothing unless the graph is at this revision."
    )
    dry_run: bool = Field(False, description="Reply as usual, and store nothing.")


class Written(BaseModel):
    revision: int = Field(description="The graph's revision after this write. Pass it as `min_revision` to read it.")
    dry_run: bool


def takes_file(example: dict[str, Any]) -> dict[str, Any]:
    """The OpenAPI description of an upload, with a JSON `example`."""
    content = {
        "application/json": {"schema": {"type": "object"}, "example": example},
        "application/octet-stream": {"schema": _BINARY},
        "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}},
    }
    description = "CSV or other delimited text, JSON, JSON Lines, Parquet or xlsx, perhaps gzipped."
    return {"requestBody": {"required": True, "description": description, "content": content}}


GIVES_FILE: dict[str, Any] = {
    "response_class": StreamingResponse,
    "responses": {
        200: {
            "description": "The file.",
            "content": {media_type: {} for media_type in (*MEDIA_TYPES.values(), "text/plain")},
        }
    },
}


async def store_upload(
    service: Service,
    request: Request,
    graph: str,
    options: WriteOptions,
    read: Callable[[Body, Schema], Upload[Any]],
    *,
    create: bool = True,
) -> Response:
    async with spooled_body(request, service.limits, service.spool) as body:
        stored = await service.in_database_thread(writes.look_up, service.engine, graph, create=create)
        arguments = stored, partial(read, body), options.if_revision
        is_event = isinstance(body, bytes) and len(body) <= _EVENT_BYTES and body.startswith((b"{", b"["))
        is_small = isinstance(body, bytes) and len(body) <= _SMALL_BYTES
        in_thread = service.in_database_thread if is_small else service.in_upload_thread
        if options.dry_run:
            upload = await in_thread(writes.check, *arguments)
            return _written(upload, stored.revision if stored else 0, options)
        # A few edges take under a millisecond. In threads, they would spend as long again fighting for the interpreter.
        prepare = partial(writes.prepare, *arguments)
        prepared = prepare() if is_event and service.warmth.for_writes else await in_thread(prepare)
    revision = await in_thread(writes.commit, service.engine, graph, prepared, options.if_revision)
    return _written(prepared.upload, revision, options)


def _written(upload: Upload[Any], revision: int, options: WriteOptions) -> Response:
    return json_reply({"revision": revision, "dry_run": options.dry_run, **upload.report.model_dump()})


def download(
    parts: Iterator[bytes] | AsyncIterator[bytes], name: str, file_format: str, revision: int
) -> StreamingResponse:
    """`name` must be safe in a header, as the names of graphs and models are."""
    extension = file_format if file_format in MEDIA_TYPES else "txt"
    headers = {"Content-Disposition": f'attachment; filename="{name}.{extension}"', "X-Revision": str(revision)}
    return StreamingResponse(parts, headers=headers, media_type=MEDIA_TYPES.get(file_format, "text/plain"))
