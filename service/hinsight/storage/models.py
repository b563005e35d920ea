"""The row of each model: the truth about its training."""

import secrets
import uuid
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from hinsight.storage.graphs import StoredGraph, call_for_upkeep, change
from hinsight.storage.tables import graphs, models
from hinsight_core.errors import NotFound
from hinsight_core.graph.schema import Schema

Status = Literal["queued", "running", "ready", "failed", "cancelled"]
Reason = Literal["requested", "changes", "age", "decay", "purge"]
PENDING = ("queued", "running")


@dataclass(frozen=True)
class StoredModel:
    id: str
    graph_id: uuid.UUID
    version: int
    status: Status
    config: dict[str, Any]
    options: dict[str, Any]
    reason: Reason
    schema: Schema
    revision: int
    drift: int
    activations: int
    attempt: int
    handed_back: int
    progress: dict[str, Any] | None
    error: str | None
    evaluation: Any
    notes: list[str]
    held_back: str | None
    live_score: Any
    trial: Any
    scored_revision: int
    checksum: str | None
    bytes: int | None
    created_at: datetime
    started_at: datetime | None
    heartbeat_at: datetime | None
    ended_at: datetime | None


_IS_KEPT = models.c.graph_id.is_not(None)


def _model(row: sa.Row[Any]) -> StoredModel:
    return StoredModel(**{**row._mapping, "schema": Schema.from_json(row.schema)})


def unknown_model(graph_name: str, model_id: str) -> NotFound:
    return NotFound(f"Graph {graph_name!r} has no model {model_id!r}. GET /v1/graphs/{graph_name}/models lists them.")


def add(
    connection: sa.Connection, graph: StoredGraph, config: dict[str, Any], options: dict[str, Any], reason: Reason
) -> StoredModel:
    """`graph` must be locked."""
    version = graph.models_queued + 1
    change(connection, graph.id, models_queued=version, retrain_at=None)
    statement = sa.insert(models).values(
        id=secrets.token_hex(6),
        graph_id=graph.id,
        version=version,
        status="queued",
        config=config,
        options=options,
        reason=reason,
        schema=graph.schema.to_json(),
        revision=graph.revision,
        drift=graph.drift,
        activations=graph.activations,
    )
    return _model(connection.execute(statement.returning(models)).one())


def find(connection: sa.Connection, model_id: str | None) -> StoredModel | None:
    row = connection.execute(sa.select(models).where(models.c.id == model_id, _IS_KEPT)).first()
    return None if row is None else _model(row)


def get(connection: sa.Connection, graph: StoredGraph, model_id: str) -> StoredModel:
    model = find(connection, model_id)
    if model is None or model.graph_id != graph.id:
        raise unknown_model(graph.name, model_id)
    return model


def of_graph(connection: sa.Connection, graph_id: uuid.UUID) -> list[StoredModel]:
    """Newest first."""
    statement = sa.select(models).where(models.c.graph_id == graph_id).order_by(models.c.version.desc())
    return [_model(row) for row in connection.execute(statement)]


def count_by_status(connection: sa.Connection) -> dict[str, int]:
    rows = connection.execute(sa.select(models.c.status, sa.func.count()).where(_IS_KEPT).group_by(models.c.status))
    return {row[0]: row[1] for row in rows}


def count_held_back(connection: sa.Connection) -> int:
    """Those that are newer than their graph's live model."""
    live = models.alias()
    graph = graphs.join(live, live.c.id == graphs.c.live_model_id).join(models, models.c.graph_id == graphs.c.id)
    is_waiting = models.c.held_back.is_not(None) & (models.c.version > live.c.version)
    return connection.execute(sa.select(sa.func.count()).select_from(graph).where(is_waiting)).scalar_one()


def stored_live_scores(connection: sa.Connection) -> dict[str, Any]:
    """Of each graph's live model, by the graph's name."""
    statement = sa.select(graphs.c.name, models.c.live_score).join(models, models.c.id == graphs.c.live_model_id)
    return {row.name: row.live_score for row in connection.execute(statement.where(models.c.live_score.is_not(None)))}


def _change(connection: sa.Connection, where: sa.ColumnElement[bool], **values: Any) -> StoredModel | None:
    row = connection.execute(sa.update(models).where(where, _IS_KEPT).values(**values).returning(models)).first()
    return None if row is None else _model(row)


def _is_pending(model_id: str) -> sa.ColumnElement[bool]:
    return (models.c.id == model_id) & models.c.status.in_(PENDING)


def _is_held(claimed: StoredModel) -> sa.ColumnElement[bool]:
    return (models.c.id == claimed.id) & (models.c.status == "running") & (models.c.attempt == claimed.attempt)


def is_held(connection: sa.Connection, claimed: StoredModel) -> bool:
    return connection.execute(sa.select(models.c.id).where(_is_held(claimed), _IS_KEPT)).first() is not None


def claim(connection: sa.Connection, model_id: str) -> StoredModel | None:
    """Start a new attempt, which shuts out every earlier one. None if the model has ended or is gone."""
    now = sa.func.now()
    values = {"status": "running", "attempt": models.c.attempt + 1, "started_at": now, "heartbeat_at": now}
    return _change(connection, _is_pending(model_id), progress=sa.null(), **values)


def report(connection: sa.Connection, claimed: StoredModel, progress: dict[str, Any]) -> bool:
    """False once the attempt should stop: the model has ended, is gone, or belongs to a later attempt."""
    return _change(connection, _is_held(claimed), progress=progress, heartbeat_at=sa.func.now()) is not None


def end(connection: sa.Connection, claimed: StoredModel, status: Status, **values: Any) -> bool:
    return _change(connection, _is_held(claimed), status=status, ended_at=sa.func.now(), **values) is not None


def requeue(connection: sa.Connection, claimed: StoredModel, *, blameless: bool) -> bool:
    handed_back = models.c.handed_back + int(blameless)
    return _change(connection, _is_held(claimed), status="queued", handed_back=handed_back) is not None


def cancel(connection: sa.Connection, model_id: str) -> StoredModel | None:
    return _change(connection, _is_pending(model_id), status="cancelled", ended_at=sa.func.now())


def update(connection: sa.Connection, model_id: str, **values: Any) -> None:
    _change(connection, models.c.id == model_id, **values)


def store_score(connection: sa.Connection, model: StoredModel, revision: int, **values: Any) -> bool:
    """False, having done nothing, if another worker has scored those events since `model` was read."""
    is_unchanged = (models.c.id == model.id) & (models.c.scored_revision == model.scored_revision)
    return _change(connection, is_unchanged, scored_revision=revision, **values) is not None


def delete(connection: sa.Connection, model_ids: list[str]) -> None:
    """Their graph must be locked, and is not kept waiting for their bytes to go."""
    is_listed = models.c.id.in_(model_ids) & _IS_KEPT
    for graph_id in set(connection.scalars(sa.select(models.c.graph_id).where(is_listed))) if model_ids else ():
        call_for_upkeep(connection, graph_id)
        connection.execute(sa.update(models).where(is_listed).values(graph_id=None))
