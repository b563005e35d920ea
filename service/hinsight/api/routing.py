"""How every route is called.

FastAPI finds the route and documents it. This module checks access and parses the request, for three reasons: unknown
and repeated parameters are refused; JSON is read whatever the Content-Type, up to a limit; and it takes a tenth of
the time. An endpoint names what it wants: `graph`, `model_id`, `query`, `body`, `service`, `key` and `request`.
"""

import re
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, get_args, get_origin, get_type_hints
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from hinsight.api import problems
from hinsight.api.service import Service
from hinsight.serving.describing import to_json
from hinsight.settings import Key
from hinsight.storage.database import OUTAGES
from hinsight_core.errors import HinsightError, InvalidInput, TooLarge, listing

GRAPH = "/v1/graphs/{graph}"
QUERIES = "Queries"
MOST_BODY_BYTES = 16 << 20

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_INLINE_BODY_BYTES = 64 << 10


def _provided() -> None:
    """Tells FastAPI that a parameter is not part of the request."""


GraphName = Annotated[str, Path(pattern=f"^{_NAME.pattern}$", description="The graph's name.", examples=["shop"])]
ModelId = Annotated[str, Path(pattern=f"^{_NAME.pattern}$", description="The model's id.", examples=["9f2c41d07be3"])]
CurrentService = Annotated[Service, Depends(_provided)]
CurrentKey = Annotated[Key | None, Depends(_provided)]


def operation_id(route: APIRoute) -> str:
    return route.name


def resource(tag: str, prefix: str = GRAPH) -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=_QueryRoute if tag == QUERIES else _Route,
        responses=problems.DOCUMENTED,
        generate_unique_id_function=operation_id,
    )


class _NoParameters(BaseModel, extra="forbid"):
    pass


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        wanted = get_type_hints(self.endpoint)
        wanted.pop("return")
        read_query = _QueryReader(wanted.get("query", _NoParameters))
        body_model = next(iter(get_args(wanted.get("body"))), wanted.get("body"))
        writes = "GET" not in (self.methods or ()) and QUERIES not in self.tags
        endpoint, status = self.endpoint, self.status_code or 200

        async def handle(request: Request) -> Response:
            service: Service = request.scope["app"].state.service
            offered = {"service": service, "request": request, **request.path_params}
            try:
                offered["key"] = service.access.check(request.headers, offered.get("graph"), writes=writes)
                for name in request.path_params.values():
                    _check_name(name)
                offered["query"] = read_query(request.scope["query_string"])
                if body_model is not None:
                    offered["body"] = await _read_body(service, request, body_model)
                reply = await endpoint(**{name: offered[name] for name in wanted})
            except HinsightError as error:
                return problems.problem_of(error)
            except OUTAGES as error:
                request.scope["failure"] = str(getattr(error, "orig", error))
                return problems.problem(
                    503, "The database is out of reach or full. Retry shortly; a retry is harmless."
                )
            except OSError as error:
                request.scope["failure"] = str(error)
                return problems.problem(503, f"The server's disk failed ({error.strerror}). Nothing was stored; retry.")
            if isinstance(reply, Response):
                return reply
            content = reply.model_dump_json() if isinstance(reply, BaseModel) else to_json(reply)
            return Response(content, status, media_type="application/json")

        return handle


class _QueryRoute(_Route):
    """Sheds FastAPI's wrappers for dependencies, streams and exception handlers, none of which a query has."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        handle = self.get_route_handler()

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            response = await handle(Request(scope, receive))
            await response(scope, receive, send)

        self.app = app


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InvalidInput(
            f"{name[:80]!r} cannot name a graph or model: use up to 64 letters, digits, '_', '.' and '-', "
            "starting with a letter or digit."
        )


def _holds_list(annotation: Any) -> bool:
    return get_origin(annotation) in (list, tuple, set, frozenset) or any(map(_holds_list, get_args(annotation)))


class _QueryReader:
    def __init__(self, model: type[BaseModel]) -> None:
        self.model = model
        self.lists = {name for name, field in model.model_fields.items() if _holds_list(field.annotation)}

    def __call__(self, query_string: bytes) -> BaseModel:
        values: dict[str, Any] = {}
        try:
            pairs = parse_qsl(query_string.decode(), keep_blank_values=True, errors="strict")
        except UnicodeDecodeError:
            raise InvalidInput("The query string is not UTF-8; percent-encode text as UTF-8.") from None
        for name, value in pairs:
            if name in self.lists:
                values.setdefault(name, []).append(value)
            elif values.setdefault(name, value) != value:
                raise InvalidInput(f"Give the parameter {name[:80]!r} once. Only these repeat: {listing(self.lists)}.")
        try:
            return self.model.model_validate(values)
        except ValidationError as error:
            raise problems.invalid_input(error, self.model, "parameter") from None


async def _read_body(service: Service, request: Request, model: type[BaseModel]) -> BaseModel:
    body = bytearray()
    _check_size(int(request.headers.get("content-length", 0)))
    try:
        async for part in request.stream():
            body += part
            _check_size(len(body))
    except ClientDisconnect:
        raise InvalidInput("The connection broke before the body ended.") from None
    try:
        if len(body) > _INLINE_BODY_BYTES:
            return await service.in_query_thread(model.model_validate_json, body)
        return model.model_validate_json(body.strip() or b"{}")
    except ValidationError as error:
        raise problems.invalid_input(error, model, "field") from None


def _check_size(size: int) -> None:
    if size > MOST_BODY_BYTES:
        raise TooLarge(f"The body is larger than {MOST_BODY_BYTES >> 20} MiB; send it in smaller batches.")
