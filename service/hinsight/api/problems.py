"""Errors as RFC 9457 problem documents. Only this layer knows HTTP statuses."""

from http import HTTPStatus
from typing import Any

import orjson
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Match

from hinsight.storage.database import OUTAGES
from hinsight_core import errors

MEDIA_TYPE = "application/problem+json"


class Unauthorized(errors.HinsightError):
    """The request has no valid key."""


class Forbidden(errors.HinsightError):
    """The key, or the page that sent the request, may not do this."""


_STATUSES: dict[type[errors.HinsightError], tuple[int, str]] = {
    Unauthorized: (401, "The key is missing or wrong."),
    Forbidden: (403, "The key may not do this."),
    errors.NotFound: (404, "The graph, model or node does not exist."),
    errors.Conflict: (409, "The request does not fit the graph's state, as when no model is ready."),
    errors.TooLarge: (413, "The input is past a size limit, or the query over its budget."),
    errors.InvalidInput: (422, "A parameter or the file is wrong. Nothing was stored."),
    errors.TooMany: (429, "The training queue is full."),
    errors.Unavailable: (503, "The database is out of reach, the model is catching up, or time ran out. Retry."),
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel, extra="allow"):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and the remedy.", examples=["No node type 'usr'; choose from user."])
    line: int | None = Field(None, description="The line of an upload that is at fault.")


_OF_CONNECTIONS = [(408, "The body stalled. Nothing was stored."), (431, "The headers are over 256 KiB.")]
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning, "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
    for status, meaning in sorted([*_STATUSES.values(), *_OF_CONNECTIONS])
}
DOCUMENTED[400] = {"description": "Not valid HTTP, or a URL of over 64 KiB; use POST.", "content": {"text/plain": {}}}


def problem(status: int, detail: str, facts: dict[str, object] | None = None) -> Response:
    # A message may quote a request whose text is not valid Unicode.
    detail = detail.encode(errors="replace").decode()
    body = {
        **(facts or {}),
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": detail,
    }
    return Response(orjson.dumps(body, default=str), status, _HEADERS.get(status), MEDIA_TYPE)


def closing_reply(status: int, detail: str) -> bytes:
    """A whole HTTP reply, for a connection that is closed before any route has its request."""
    response = problem(status, detail)
    headers = b"".join(b"%s: %s\r\n" % header for header in [*response.raw_headers, (b"connection", b"close")])
    return b"HTTP/1.1 %d %s\r\n%s\r\n%s" % (status, HTTPStatus(status).phrase.encode(), headers, response.body)


def problem_of(error: errors.HinsightError) -> Response:
    status = next(_STATUSES[kind][0] for kind in type(error).__mro__ if kind in _STATUSES)
    return problem(status, str(error), error.facts)


async def _refusal(request: Request, error: errors.HinsightError) -> Response:
    if isinstance(error, errors.Unavailable):
        request.scope["failure"] = str(error)
    return problem_of(error)


async def _outage(request: Request, error: Exception) -> Response:
    request.scope["failure"] = str(getattr(error, "orig", error))
    return problem(503, "The database is out of reach or full. Retry shortly; a retry is harmless.")


async def _disk_failure(request: Request, error: OSError) -> Response:
    request.scope["failure"] = str(error)
    return problem(503, f"The server's disk failed ({error.strerror}). Nothing was stored; retry.")


async def _hung_up(request: Request, error: ClientDisconnect) -> Response:
    request.scope["failure"] = "The caller hung up, and its request was dropped."
    return Response(status_code=499)


async def _http_error(request: Request, error: HTTPException) -> Response:
    is_unrouted = error.status_code in (404, 405)
    detail = f"There is no such {request.method} route; /docs lists the routes." if is_unrouted else str(error.detail)
    response = problem(error.status_code, detail)
    response.headers.update(error.headers or {})
    if error.status_code == 405:
        response.headers["Allow"] = ", ".join(_allowed_methods(request))
    return response


def _allowed_methods(request: Request) -> list[str]:
    """Starlette names only the methods of the first route that has this path."""
    place = {"type": "http", "path": request.scope["path"], "root_path": request.scope["root_path"], "headers": []}
    allowed = [
        method
        for method in ("GET", "POST", "DELETE")
        if any(route.matches({**place, "method": method})[0] == Match.FULL for route in request.app.routes)
    ]
    return [*allowed, "HEAD"] if "GET" in allowed else allowed


HANDLERS: dict[Any, Any] = {
    errors.HinsightError: _refusal,
    HTTPException: _http_error,
    ClientDisconnect: _hung_up,
    OSError: _disk_failure,
    **dict.fromkeys(OUTAGES, _outage),
}
