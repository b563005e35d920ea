"""What a route declares: the access that it needs, its parameters and its body.

    @router.get("/nodes")
    async def find(graph: GraphName, query: Annotated[Search, read_access(Search)]) -> Found: ...

    @router.post("/nodes/delete", dependencies=[write_access()])
    async def erase(graph: GraphName, body: Annotated[Erasure, json_body(Erasure)]) -> Erased: ...

All three are FastAPI dependencies. They do their own parsing, because FastAPI's keeps the last of a repeated parameter,
reads JSON only under its Content-Type, and takes longer than most queries do.
"""

import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel

from hinsight.api import problems
from hinsight.api.parsing import QueryReader, read_json
from hinsight.api.service import Service
from hinsight.serving.describing import to_json
from hinsight.settings import Key
from hinsight_core.errors import InvalidInput

GRAPH = "/v1/graphs/{graph}"

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def routes(tag: str, prefix: str = GRAPH) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], responses=problems.DOCUMENTED, generate_unique_id_function=operation_id)


def operation_id(route: APIRoute) -> str:
    return route.name


class NoParameters(BaseModel, extra="forbid"):
    pass


class Admission:
    """Checks the caller's key, and then gives the parameters of the query string."""

    def __init__(self, parameters: type[BaseModel], *, writes: bool) -> None:
        self.parameters, self.writes = parameters, writes
        self._read = QueryReader(parameters)

    async def __call__(self, request: Request) -> BaseModel:
        scope = request.scope
        names = scope["path_params"]
        scope["writes"] = self.writes
        scope["key"] = service_of(request).access.check(request.headers, names.get("graph"), writes=self.writes)
        for name in names.values():
            _check_name(name)
        return self._read(request)


class JsonBody:
    def __init__(self, model: type[BaseModel]) -> None:
        self.model = model

    async def __call__(self, request: Request) -> AsyncIterator[BaseModel]:
        async with AsyncExitStack() as held:
            yield await read_json(request, self.model, service_of(request).bodies, held)


def read_access(parameters: type[BaseModel] = NoParameters) -> Any:
    """Any key for the graph may call the route."""
    return Depends(Admission(parameters, writes=False))


def write_access(parameters: type[BaseModel] = NoParameters) -> Any:
    """Only a key with write access may call the route."""
    return Depends(Admission(parameters, writes=True))


def json_body(model: type[BaseModel]) -> Any:
    """The body, whatever its Content-Type. An empty one is `{}`. Declare it after `read_access` or `write_access`."""
    return Depends(JsonBody(model), scope="function")


def json_reply(content: object) -> Response:
    """A reply that FastAPI does not check against the route's `response_model`, for routes that must be quick."""
    return Response(to_json(content), media_type="application/json")


def service_of(request: Request) -> Service:
    service: Service = request.scope["state"]["service"]
    return service


async def _service(request: Request) -> Service:
    return service_of(request)


async def _key(request: Request) -> Key | None:
    key: Key | None = request.scope["key"]
    return key


GraphName = Annotated[str, Path(pattern=f"^{_NAME.pattern}$", description="The graph's name.", examples=["shop"])]
ModelId = Annotated[str, Path(pattern=f"^{_NAME.pattern}$", description="The model's id.", examples=["9f2c41d07be3"])]
CurrentService = Annotated[Service, Depends(_service)]
CurrentKey = Annotated[Key | None, Depends(_key)]


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InvalidInput(
            f"{name[:80]!r} cannot name a graph or model: use up to 64 letters, digits, '_', '.' and '-', "
            "starting with a letter or digit."
        )
