"""Assemble the HTTP application."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from types import FrameType
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from threadpoolctl import threadpool_limits

from hinsight.api import contents, edges, graphs, models, monitoring, nodes, problems, queries, rankings
from hinsight.api import map as vector_map
from hinsight.api.console import add_console
from hinsight.api.observing import Observed
from hinsight.api.openapi import check_access, complete_openapi
from hinsight.api.routing import operation_id
from hinsight.api.service import Service
from hinsight.settings import Settings

DESCRIPTION = """
Upload a typed graph, train a model, and ask for vectors, neighbours, link rankings and explained relevance.

A node is written `type:id`. In a query string, a list repeats its parameter. Errors are RFC 9457 problem documents.
"""


def create_app(settings: Settings) -> FastAPI:
    app = FastAPIOffline(
        title="hinsight",
        version=version("hinsight"),
        description=DESCRIPTION,
        redoc_url=None,
        lifespan=_lifespan,
        redirect_slashes=False,
        # Otherwise each request looks for OpenTelemetry's providers anew.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=operation_id,
        exception_handlers=problems.HANDLERS,
    )
    app.state.service = Service(settings)
    # Routes are tried in order, so the busiest come first. Those of an included router take longer to reach.
    app.router.routes[:0] = queries.router.routes
    modules = edges, nodes, models, contents, rankings, vector_map, graphs
    routers = [*(module.router for module in modules), monitoring.metrics]
    for router in routers:
        app.include_router(router)
    app.include_router(monitoring.health)
    add_console(app)
    app.add_middleware(Observed, log_reads=settings.log_reads)
    check_access([queries.router, *routers])
    complete_openapi(app, [queries.router, *routers])
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[dict[str, Service]]:
    service: Service = app.state.service
    # A thread that runs Python gives way to the event loop this often. The default of 5 ms would show in every query.
    sys.setswitchinterval(0.0005)
    # BLAS would start a thread for each core of the host, and use up a container's quota while queries wait.
    threadpool_limits(1, "blas")
    _notice_shutdown(service)
    service.warmth.start(service.settings)
    poller = asyncio.create_task(service.catalog.keep_current())
    yield {"service": service}
    poller.cancel()
    await asyncio.wait([poller])
    service.engine.dispose()


def _notice_shutdown(service: Service) -> None:
    """Requests that only wait return at once, or else draining would last as long as their waits."""
    for number in (signal.SIGINT, signal.SIGTERM):

        def handle(received: int, frame: FrameType | None, server_handler: Any = signal.getsignal(number)) -> None:  # noqa: B008
            service.is_draining = True
            service.queries.drain()
            server_handler(received, frame)

        signal.signal(number, handle)
