"""Routes that train models and manage them."""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Request, Response
from pydantic import BaseModel, Field

from hinsight.api.routing import (
    CurrentService,
    GraphName,
    ModelId,
    json_body,
    read_access,
    routes,
    write_access,
)
from hinsight.api.service import Service
from hinsight.operations import models as operations
from hinsight.operations.comparing import MOST_MODELS, Comparer, Comparison
from hinsight.operations.retraining import next_removed
from hinsight.operations.tallies import LiveScore, live_scores
from hinsight.serving.work import Cost, Work
from hinsight.storage import graphs, models
from hinsight.storage.graphs import StoredGraph
from hinsight.storage.models import PENDING, Reason, Status, StoredModel
from hinsight_core.errors import HinsightError
from hinsight_core.model.request import TrainingRequest
from hinsight_core.ranking.evaluation import FOR_COMPARING

router = routes("Models")

_EVENT_SECONDS = 0.02


class ProgressReply(BaseModel):
    stage: str
    fraction: float = Field(description="From 0 to 1.")
    loss: float | None


class TrainingBody(TrainingRequest, frozen=True):
    defaults: bool = Field(False, description="Start from the defaults, and not from the live model's options.")


class ModelReply(BaseModel):
    id: str
    version: int = Field(description="Counts the models of a graph from 1.")
    status: Status
    live: bool
    reason: Reason = Field(description="Why it was queued.")
    held_back: str | None = Field(description="Why an automatic retraining is ready but has not gone live.")
    config: dict[str, Any] = Field(description="Every option of its training.")
    options: dict[str, Any] = Field(description="The options that were chosen. These pass on to the next model.")
    notes: list[str]
    revision: int = Field(description="The revision of the graph that it is trained on.")
    progress: ProgressReply | None
    error: str | None
    evaluation: Any
    live_score: list[LiveScore] | None = Field(description="How it has done while live, on events written since.")
    attempts: int
    bytes: int | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class ModelsReply(BaseModel):
    models: list[ModelReply]
    kept: int = Field(description="How many ready models are kept.")
    next_removed: str | None = Field(description="The ready model that one more training would push out.")


class ComparisonQuery(BaseModel, extra="forbid"):
    model: list[str] = Field(
        [],
        max_length=MOST_MODELS,
        description="Repeat it for each model. By default, the live one and the other ready ones.",
    )
    events: int = Field(500, ge=1, le=2000, description="The most later events to score.")


class WaitQuery(BaseModel, extra="forbid"):
    wait: float = Field(
        0, ge=0, le=300, description="Seconds to wait until it has ended and, if ready, can be queried."
    )


def _describe(model: StoredModel, graph: StoredGraph | None = None) -> ModelReply:
    is_live = graph is not None and graph.live_model_id == model.id
    hops = model.evaluation and [
        {name: hop[name] for name in hop if name not in FOR_COMPARING} for hop in model.evaluation
    ]
    scores = {"evaluation": hops, "live_score": live_scores(model.live_score) or None}
    return ModelReply.model_validate({**vars(model), **scores, "live": is_live, "attempts": model.attempt})


def _read(connection: sa.Connection, name: str, model_id: str) -> ModelReply:
    model = models.get(connection, graphs.get(connection, name), model_id)
    # Read again: a model turns ready and live in one transaction, which may have come in between.
    return _describe(model, graphs.get(connection, name) if model.status == "ready" else None)


async def _open(service: Service, graph: str, model_id: str) -> None:
    while not service.warmth.for_queries and not service.is_draining:
        await asyncio.sleep(0.05)
    # The model's state is what the caller asked about. Why it cannot be opened is for a query to say.
    with suppress(HinsightError):
        await service.catalog.fetch(graph, model_id)


def _compare(comparer: Comparer, events: int, most_seconds: float) -> Work[Comparison]:
    """Where time runs short, fewer events give wider intervals, and not an error."""
    enough_at = time.monotonic() + most_seconds / 2
    yield Cost(min(1, most_seconds / 3))
    for _ in comparer.score(events):
        if time.monotonic() > enough_at:
            break
        yield Cost(_EVENT_SECONDS)
    return comparer.result()


@router.post("/models", status_code=202, dependencies=[write_access()])
async def train_model(
    service: CurrentService, graph: GraphName, body: Annotated[TrainingBody, json_body(TrainingBody)]
) -> ModelReply:
    """Queue a training on the current revision. The body changes what it names, over the live model's options."""
    queue = partial(operations.queue, service.engine, graph, body, service.settings, defaults=body.defaults)
    return _describe(await service.in_database_thread(queue))


@router.get("/models", dependencies=[read_access()])
async def list_models(service: CurrentService, graph: GraphName) -> ModelsReply:
    """A graph's models, newest first."""
    stored = await service.in_transaction(graphs.get, graph)
    every = await service.in_transaction(models.of_graph, stored.id)
    kept = service.settings.kept_models
    pushed_out = next_removed(stored, every, kept, datetime.now(UTC))
    return ModelsReply(models=[_describe(model, stored) for model in every], kept=kept, next_removed=pushed_out)


@router.get("/comparison")
async def compare_models(
    service: CurrentService,
    request: Request,
    graph: GraphName,
    query: Annotated[ComparisonQuery, read_access(ComparisonQuery)],
) -> Comparison:
    """Score models on the same events, which none of them has learned from, with the paired differences."""
    comparer = await service.in_database_thread(Comparer, service.engine, service.settings, graph, query.model)
    return await service.queries.run(request, _compare(comparer, query.events, service.settings.query_seconds))


@router.get("/models/{model_id}")
async def get_model(
    service: CurrentService, graph: GraphName, model_id: ModelId, query: Annotated[WaitQuery, read_access(WaitQuery)]
) -> ModelReply:
    """A model's status, progress and evaluation."""
    started = time.monotonic()
    while (model := await service.in_transaction(_read, graph, model_id)).status in PENDING:
        waited = time.monotonic() - started
        if waited >= query.wait or service.is_draining:
            return model
        await asyncio.sleep(min(0.25, 0.03 + waited / 50, query.wait - waited))
    if model.status == "ready" and (query.wait or model.live):
        await _open(service, graph, model_id)
    return model


@router.post("/models/{model_id}/cancel", dependencies=[write_access()])
async def cancel_model(service: CurrentService, graph: GraphName, model_id: ModelId) -> ModelReply:
    """Stop a queued or running training."""
    await service.in_database_thread(operations.cancel, service.engine, graph, model_id)
    return await service.in_transaction(_read, graph, model_id)


@router.post("/models/{model_id}/activate", dependencies=[write_access()])
async def activate_model(service: CurrentService, graph: GraphName, model_id: ModelId) -> ModelReply:
    """Make a ready model the live one. This is also how to roll back."""
    await service.in_database_thread(operations.activate, service.engine, graph, model_id)
    await _open(service, graph, model_id)
    return await service.in_transaction(_read, graph, model_id)


@router.delete("/models/{model_id}", status_code=204, dependencies=[write_access()])
async def delete_model(service: CurrentService, graph: GraphName, model_id: ModelId) -> Response:
    """Remove a model that is not live, stopping its training if need be."""
    await service.in_database_thread(operations.delete, service.engine, graph, model_id)
    await service.catalog.refresh()
    return Response(status_code=204)
