"""Health and metrics."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

import prometheus_client as prometheus
from fastapi import APIRouter, Request, Response
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from pydantic import BaseModel

from hinsight.api import problems
from hinsight.api.routing import CurrentService, read_access, routes
from hinsight.api.service import Service
from hinsight.storage import models
from hinsight.storage.database import OUTAGES

SHARED_METRICS = "PROMETHEUS_MULTIPROC_DIR"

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
