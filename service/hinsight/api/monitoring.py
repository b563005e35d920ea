"""Health, metrics, and the request id and log line of each request."""

import logging
import os
import random
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Literal

import prometheus_client as prometheus
from fastapi import APIRouter, Request, Response
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from pydantic import BaseModel
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hinsight import logs
from hinsight.api import problems
from hinsight.api.routing import QUERIES, CurrentService, read_access, routes
from hinsight.api.service import Service
from hinsight.storage import models
from hinsight.storage.database import OUTAGES

log = logging.getLogger("hinsight.requests")

SHARED_METRICS = "PROMETHEUS_MULTIPROC_DIR"
_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_METHODS = {"GET", "HEAD", "POST", "DELETE"}
_REQUESTS = prometheus.Histogram(
    "hinsight_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, 60),
)
_timer = cache(_REQUESTS.labels)

# Probes carry no key, and a balancer may call under any name.
health = APIRouter(prefix="/health", tags=["Monitoring"])
metrics = routes("Monitoring", prefix="")


class Liveness(BaseModel):
    status: Literal["live"] = "live"


class Readiness(BaseModel):
    status: Literal["ready"] = "ready"
    database: Literal["up", "down"]
    open_models: int


@health.get("/live")
async def get_liveness() -> Liveness:
    """The process answers."""
    return Liveness()


@health.get("/ready", response_model=Readiness, responses={503: problems.DOCUMENTED[503]})
async def get_readiness(request: Request) -> Readiness | Response:
    """Kernels are compiled and live models are open. Without its database, a process is ready while it holds models."""
    service: Service = request.app.state.service
    catalog = service.catalog
    for is_unready, reason in (
        (service.is_draining, "The service is shutting down."),
        (not catalog.database_is_up and not catalog.open_models, "The database is out of reach."),
        (not service.is_warm, "Kernels are being compiled; on a first start this takes a minute or two."),
        (not catalog.has_loaded, "Live models are being opened."),
    ):
        if is_unready:
            return problems.problem(503, reason)
    return Readiness(database="up" if catalog.database_is_up else "down", open_models=catalog.open_models)


class _State(Collector):
    def __init__(self, service: Service, statuses: dict[str, int]) -> None:
        self.catalog, self.statuses = service.catalog, statuses

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("hinsight_database_up", "Whether the last poll succeeded.", self.catalog.database_is_up)
        yield GaugeMetricFamily("hinsight_open_models", "Models open in this process.", self.catalog.open_models)
        by_status = GaugeMetricFamily("hinsight_models", "Stored models of all graphs.", labels=["status"])
        for status, count in self.statuses.items():
            by_status.add_metric([status], count)
        yield by_status


@metrics.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}, dependencies=[read_access()]
)
async def get_metrics(service: CurrentService) -> Response:
    """Prometheus metrics, summed over the processes of this API."""
    statuses = {}
    with suppress(*OUTAGES):
        statuses = await service.in_transaction(models.count_by_status)
    registry = prometheus.CollectorRegistry()
    registry.register(_State(service, statuses))
    registry.register(MultiProcessCollector(None) if SHARED_METRICS in os.environ else prometheus.REGISTRY)  # type: ignore[no-untyped-call]
    return Response(prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST)


class Observed:
    """Pure ASGI middleware: the convenient kind would more than double the cost of a query."""

    def __init__(self, app: ASGIApp, log_reads: bool) -> None:
        self.app, self.log_reads = app, log_reads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status, request_id = time.perf_counter(), 0, _request_id(scope)
        logs.request_id.set(request_id.decode())

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] += [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
            await send(message)

        try:
            await self.app(scope, receive, send_marked)
        except Exception:
            log.exception("A request hit a fault.")
            if status:
                raise
            detail = f"A fault in hinsight; its log has the details under request id {request_id.decode()}."
            await problems.problem(500, detail)(scope, receive, send_marked)
        finally:
            self._record(scope, status, time.perf_counter() - started)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route, method = scope.get("route"), scope["method"] if scope["method"] in _METHODS else "other"
        template = getattr(route, "path", "unmatched")
        _timer(method, template, status).observe(seconds)
        is_read = method == "GET" or QUERIES in getattr(route, "tags", ())
        if self.log_reads or not is_read or (status >= 400 and not template.startswith(health.prefix)):
            # No query string and no headers: they hold node ids and keys.
            facts = {"method": method, "path": scope["path"][:200], "status": status, "ms": round(seconds * 1e3, 1)}
            level = logging.ERROR if status >= 500 else logging.INFO
            log.log(level, scope.get("failure", "request"), extra={"facts": facts})


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _REQUEST_ID.fullmatch(value):
            return bytes(value)
    return b"%016x" % random.getrandbits(64)
