import asyncio
from typing import Annotated

import httpx
import pytest
from fastapi import Depends, FastAPI, HTTPException
from pydantic import BaseModel

from hinsight.api import problems
from hinsight.api.openapi import check_access
from hinsight.api.routing import read_access, routes, write_access
from hinsight.api.service import Service
from hinsight.settings import Settings


class Size(BaseModel, extra="forbid"):
    size: int = 1


def call(router, method, path):
    service = Service(Settings(database_url="postgresql://127.0.0.1/unused", keys=[{"key": "reader"}]))
    app = FastAPI(exception_handlers=problems.HANDLERS)
    app.include_router(router)

    async def with_service(scope, receive, send):
        await app({**scope, "state": {"service": service}}, receive, send)

    request = httpx.Request(method, f"http://localhost{path}", headers={"Authorization": "Bearer reader"})
    return asyncio.run(httpx.AsyncClient(transport=httpx.ASGITransport(with_service)).send(request)).json()


def test_a_route_has_its_dependencies_and_the_access_that_it_declares():
    def deny():
        raise HTTPException(403, "Closed on Sundays.")

    router = routes("Queries", prefix="")

    @router.get("/denied", dependencies=[read_access(), Depends(deny)])
    @router.get("/writing", dependencies=[write_access()])
    async def nothing() -> None:
        pass

    @router.post("/reading")
    async def reading(query: Annotated[Size, read_access(Size)], doubled: Annotated[int, Depends(lambda: 2)]) -> int:
        return doubled * query.size

    assert call(router, "GET", "/denied")["detail"] == "Closed on Sundays."
    assert "may only read" in call(router, "GET", "/writing")["detail"]
    assert call(router, "POST", "/reading?size=4") == 8


def test_a_route_must_declare_its_access():
    router = routes("Queries")
    router.get("/open")(lambda: None)
    with pytest.raises(TypeError, match="must declare"):
        check_access([router])


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("", "GET, DELETE, HEAD"),
        ("/links", "GET, POST, HEAD"),
        ("/edges", "GET, POST, HEAD"),
        ("/models/1/cancel", "POST"),
    ],
)
def test_a_wrong_method_is_told_every_right_one(graph, path, allowed):
    assert graph.send("PUT", path, 405).headers["allow"] == allowed


def test_a_query_string_must_be_utf8(shop):
    def detail(node, status):
        reply = shop.http.get(f"/v1/graphs/{shop.name}/vectors?node={node}")
        assert reply.status_code == status
        return reply.json()["detail"]

    assert "not UTF-8" in detail("item:%E9", 422)
    assert "No item has the id" in detail("item:%EF%BF%BD", 404)
