"""The row of each graph."""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from hinsight.storage.tables import graphs, models
from hinsight_core.errors import NotFound
from hinsight_core.graph.schema import Schema


@dataclass(frozen=True)
class StoredGraph:
    id: uuid.UUID
    name: str
    schema: Schema
    created_at: datetime
    revision: int
    drift: int
    live_model_id: str | None
    activations: int
    models_queued: int
    counts: dict[str, Any] | None
    counted_revision: int
    count_after: datetime
    erased_revision: int
    purge_at: datetime | None
    purging_revision: int
    purging_since: datetime | None
    events: int
    tended_events: int
    tend_after: datetime
    retrain_at: datetime | None
    newest_time: int | None

    @property
    def next_purge_at(self) -> datetime | None:
        """When the earliest purge that has not ended was or will be due."""
        return self.purging_since or self.purge_at


class Head(NamedTuple):
    """What an API process polls to know whether its view of a graph is current."""

    id: uuid.UUID
    name: str
    revision: int
    erased_revision: int
    live_model_id: str | None
    checksums: dict[str, str]  # Of each ready model, by id.
    epoch: int  # Rises when the database may have been rewound, after which a revision's number may be given again.


def _graph(row: sa.Row[Any]) -> StoredGraph:
    return StoredGraph(**{**row._mapping, "schema": Schema.from_json(row.schema)})


def unknown_graph(name: str) -> NotFound:
    return NotFound(f"No graph {name!r}. GET /v1/graphs lists the graphs, and uploading edges creates one.")


_BY_NAME = sa.select(graphs).where(graphs.c.name == sa.bindparam("name"))


def find(connection: sa.Connection, name: str) -> StoredGraph | None:
    row = connection.execute(_BY_NAME, {"name": name}).first()
    return None if row is None else _graph(row)


def get(connection: sa.Connection, name: str, *, lock: bool = False) -> StoredGraph:
    """Lock a graph before any of its models, so that transactions cannot deadlock."""
    row = connection.execute(_BY_NAME.with_for_update(key_share=True) if lock else _BY_NAME, {"name": name}).first()
    if row is None:
        raise unknown_graph(name)
    return _graph(row)


def by_id(connection: sa.Connection, graph_id: uuid.UUID, *, lock: bool = False) -> StoredGraph:
    statement = sa.select(graphs).where(graphs.c.id == graph_id)
    row = connection.execute(statement.with_for_update(key_share=True) if lock else statement).first()
    if row is None:
        raise NotFound("The graph has been deleted.")
    return _graph(row)


def every(connection: sa.Connection) -> list[StoredGraph]:
    return [_graph(row) for row in connection.execute(sa.select(graphs).order_by(graphs.c.name))]


_HEADS = sa.select(
    *graphs.c["id", "name", "revision", "erased_revision", "live_model_id"],
    sa.select(sa.func.json_object_agg(models.c.id, models.c.checksum))
    .where(models.c.graph_id == graphs.c.id, models.c.status == "ready")
    .scalar_subquery(),
)
_CHANGED_HEADS = _HEADS.where(sa.text("age(graphs.xmin) <= age(CAST(:transaction AS xid))"))


def heads(connection: sa.Connection, epoch: int = 0, changed_since: str | None = None) -> dict[str, Head]:
    """Of every graph, or of those whose row was written by the transaction `changed_since` or a later one."""
    rows = connection.execute(_CHANGED_HEADS if changed_since else _HEADS, {"transaction": changed_since})
    return {row.name: Head._make((*row[:-1], row[-1] or {}, epoch)) for row in rows}


def get_or_create(connection: sa.Connection, name: str) -> StoredGraph:
    """A new graph has no revision yet, so this transaction must go on to write one."""
    while (graph := find(connection, name)) is None:
        empty = insert(graphs).values(id=uuid.uuid4(), name=name, schema=Schema().to_json())
        connection.execute(empty.on_conflict_do_nothing())
    return graph


def change(connection: sa.Connection, graph_id: uuid.UUID, **values: Any) -> None:
    connection.execute(sa.update(graphs).where(graphs.c.id == graph_id).values(**values))


def call_for_upkeep(connection: sa.Connection, graph_id: uuid.UUID) -> None:
    change(connection, graph_id, events=graphs.c.events + 1)


def set_live_model(connection: sa.Connection, graph_id: uuid.UUID, model_id: str, *, chosen: bool) -> None:
    """A model that someone chose is not displaced by one that was queued before the choice."""
    change(connection, graph_id, live_model_id=model_id, activations=graphs.c.activations + int(chosen))
    call_for_upkeep(connection, graph_id)


def schedule_purge(connection: sa.Connection, graph_id: uuid.UUID, seconds: float) -> None:
    change(connection, graph_id, purge_at=sa.func.least(graphs.c.purge_at, in_seconds(seconds)))


def start_purge_if_due(connection: sa.Connection, graph_id: uuid.UUID) -> None:
    is_due = (graphs.c.id == graph_id) & (graphs.c.purge_at <= sa.func.now()) & graphs.c.purging_since.is_(None)
    started = {"purging_revision": graphs.c.erased_revision, "purging_since": graphs.c.purge_at, "purge_at": None}
    connection.execute(sa.update(graphs).where(is_due).values(started))


def end_purge(connection: sa.Connection, graph: StoredGraph) -> None:
    is_same = (graphs.c.id == graph.id) & (graphs.c.purging_revision == graph.purging_revision)
    connection.execute(sa.update(graphs).where(is_same).values(purging_since=None))


def store_counts(connection: sa.Connection, graph_id: uuid.UUID, revision: int, counts: dict[str, Any]) -> None:
    is_newer = (graphs.c.id == graph_id) & (graphs.c.counted_revision < revision)
    connection.execute(sa.update(graphs).where(is_newer).values(counts=counts, counted_revision=revision))


def claim_for_upkeep(connection: sa.Connection, seconds: float) -> StoredGraph | None:
    """Take the graph that has waited longest for upkeep, and keep other workers off it for a while."""
    due_at = sa.func.least(graphs.c.purge_at, graphs.c.purging_since, graphs.c.retrain_at)
    is_due = (graphs.c.events != graphs.c.tended_events) | (due_at <= sa.func.now())
    due = sa.select(graphs.c.id).where(is_due, graphs.c.tend_after <= sa.func.now()).order_by(graphs.c.tend_after)
    first = due.limit(1).with_for_update(key_share=True, skip_locked=True).scalar_subquery()
    claim = sa.update(graphs).where(graphs.c.id == first).values(tend_after=in_seconds(seconds)).returning(graphs)
    row = connection.execute(claim).first()
    return None if row is None else _graph(row)


def delete(connection: sa.Connection, name: str) -> None:
    if not connection.execute(sa.delete(graphs).where(graphs.c.name == name)).rowcount:
        raise unknown_graph(name)


def in_seconds(seconds: float) -> sa.ColumnElement[datetime]:
    """By the database's clock, which is the only one that all hosts share."""
    return sa.func.now() + timedelta(seconds=seconds)


def now(connection: sa.Connection) -> datetime:
    return connection.execute(sa.select(sa.func.now())).scalar_one()
