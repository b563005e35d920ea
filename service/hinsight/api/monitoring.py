"""Health and metrics."""

import os
from contextlib import suppress
from typing import Literal

import prometheus_client as prometheus
import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from pydantic import BaseModel

from hinsight.api import problems
from hinsight.api.access import may_use
from hinsight.api.routing import CurrentKey, CurrentService, read_access, routes
from hinsight.api.service import Service
from hinsight.operations.tallies import live_scores
from hinsight.settings import Key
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
    """It can serve writes and any live models. Without its database, a process is ready while it holds models."""
    service: Service = request.app.state.service
    catalog = service.catalog
    for is_unready, reason in (
        (service.is_draining, "The service is shutting down."),
        (not catalog.database_is_up and not catalog.open_models, "The database is out of reach."),
        (
            not service.warmth.suffices(catalog.has_models),
            "Kernels are being compiled; on a first start this takes a minute or two.",
        ),
        (not catalog.has_loaded, "Live models are being opened."),
    ):
        if is_unready:
            return problems.problem(503, reason)
    return Readiness(database="up" if catalog.database_is_up else "down", open_models=catalog.open_models)


class _Gauges(Collector):
    def __init__(self, gauges: list[GaugeMetricFamily]) -> None:
        self.gauges = gauges

    def collect(self) -> list[GaugeMetricFamily]:
        return self.gauges


def _stored_gauges(connection: sa.Connection, key: Key | None) -> list[GaugeMetricFamily]:
    by_status = GaugeMetricFamily("hinsight_models", "Stored models of all graphs.", labels=["status"])
    for status, count in models.count_by_status(connection).items():
        by_status.add_metric([status], count)
    held = GaugeMetricFamily(
        "hinsight_models_held_back", "Retrainings that wait for scoring worse.", models.count_held_back(connection)
    )
    labels = ["graph", "edge_type", "source_type", "target_type", "method"]
    ndcg = GaugeMetricFamily("hinsight_live_ndcg10", "The live model's NDCG@10 on the latest events.", labels=labels)
    events = GaugeMetricFamily("hinsight_live_events", "How many events that is measured on.", labels=labels[:-1])
    for name, stored in models.stored_live_scores(connection).items():
        for score in live_scores(stored) if may_use(key, name) else ():
            place = [name, score.edge_type, score.source_type, score.target_type]
            ndcg.add_metric([*place, "ranker"], score.recent.ndcg10)
            ndcg.add_metric([*place, score.baseline], score.recent.baseline_ndcg10)
            events.add_metric(place, score.recent.events)
    return [by_status, held, ndcg, events]


@metrics.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}, dependencies=[read_access()]
)
async def get_metrics(service: CurrentService, key: CurrentKey) -> Response:
    """Prometheus metrics, summed over the processes of this API."""
    catalog = service.catalog
    gauges = [
        GaugeMetricFamily("hinsight_database_up", "Whether the last poll succeeded.", catalog.database_is_up),
        GaugeMetricFamily("hinsight_open_models", "Models open in this process.", catalog.open_models),
    ]
    with suppress(*OUTAGES):
        gauges += await service.in_transaction(_stored_gauges, key) if catalog.database_is_up else []
    registry = prometheus.CollectorRegistry()
    registry.register(_Gauges(gauges))
    registry.register(MultiProcessCollector(None) if SHARED_METRICS in os.environ else prometheus.REGISTRY)  # type: ignore[no-untyped-call]
    return Response(prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST)
