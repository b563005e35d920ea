"""The queue that delivers trainings to workers."""

import uuid
from functools import cache
from typing import TYPE_CHECKING

import sqlalchemy as sa

from hinsight.storage.database import driver
from hinsight.storage.graphs import in_seconds
from hinsight.storage.tables import models

if TYPE_CHECKING:
    import procrastinate

TRAIN = "train"

_jobs = sa.table("procrastinate_jobs", sa.column("status"), sa.column("args"))


@cache
def _deferrer() -> "procrastinate.App":
    """Never opened: each job goes through the connection, and so the transaction, of its caller."""
    import procrastinate

    return procrastinate.App(connector=procrastinate.SyncPsycopgConnector())


def enqueue(connection: sa.Connection, graph_id: uuid.UUID, model_id: str) -> None:
    """The lock lets a graph's trainings run one at a time, in order."""
    _deferrer().configure_task(TRAIN, lock=str(graph_id), connection=driver(connection)).defer(model_id=model_id)


def _is_heard(stalled_seconds: float) -> sa.ColumnElement[bool]:
    return models.c.heartbeat_at >= in_seconds(-stalled_seconds)


def in_training(connection: sa.Connection, stalled_seconds: float) -> set[str]:
    """The models whose attempt has reported lately."""
    statement = sa.select(models.c.id).where(models.c.status == "running", _is_heard(stalled_seconds))
    return set(connection.scalars(statement))


def enqueue_orphans(connection: sa.Connection, stalled_seconds: float) -> None:
    """Give a job to each unfinished model that has none, as after a crash or when a paused worker closed it."""
    has_job = sa.exists().where(
        sa.cast(_jobs.c.status, sa.Text).in_(("todo", "doing")), _jobs.c.args.op("->>")("model_id") == models.c.id
    )
    is_silent = (models.c.status == "running") & ~_is_heard(stalled_seconds)
    orphans = sa.select(models.c.graph_id, models.c.id).where(
        (models.c.status == "queued") | is_silent, models.c.graph_id.is_not(None), ~has_job
    )
    if connection.execute(sa.select(sa.func.pg_try_advisory_xact_lock(sa.func.hashtext("hinsight orphans")))).scalar():
        for graph_id, model_id in connection.execute(orphans.order_by(models.c.version)).all():
            enqueue(connection, graph_id, model_id)
