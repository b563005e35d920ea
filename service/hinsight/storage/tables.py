"""The database's tables. Procrastinate keeps its own beside them."""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

metadata = sa.MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    }
)


def _counter(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, nullable=False, server_default="0")


def _time(name: str, *, starts_now: bool = False) -> sa.Column[object]:
    default = sa.func.now() if starts_now else None
    return sa.Column(name, sa.DateTime(timezone=True), nullable=not starts_now, server_default=default)


def _owner(table: str) -> sa.ForeignKey:
    # Deferred, so that bytes can be stored first, and the owner's row be written or locked only at the end.
    return sa.ForeignKey(f"{table}.id", ondelete="CASCADE", deferrable=True, initially="DEFERRED")


def _graph_id() -> sa.Column[object]:
    # Null marks what is deleted. Removing its bytes takes seconds, and is left to a worker.
    return sa.Column("graph_id", sa.Uuid, sa.ForeignKey("graphs.id", ondelete="SET NULL"))


graphs = sa.Table(
    "graphs",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("schema", JSONB, nullable=False),
    _time("created_at", starts_now=True),
    _counter("revision"),
    # Rows ever written. The difference to a model's drift says how far the graph has moved since.
    _counter("drift"),
    # Of any event, in microseconds. Retention is counted back from it.
    sa.Column("newest_time", sa.BigInteger),
    sa.Column("live_model_id", sa.Text),
    _counter("activations"),
    _counter("models_queued"),
    sa.Column("counts", JSONB),
    _counter("counted_revision"),
    _time("count_after", starts_now=True),
    _counter("erased_revision"),
    _time("purge_at"),
    # A purge under way covers the erasures up to one revision, so that later ones cannot keep it from ending.
    _counter("purging_revision"),
    _time("purging_since"),
    # Upkeep is due while these two differ, and is left to one worker until `tend_after`.
    _counter("events"),
    _counter("tended_events"),
    _time("tend_after", starts_now=True),
    # When the oldest change that no training has read will have waited long enough.
    _time("retrain_at"),
)

# After compaction, one row stands for every revision since the row before it.
revisions = sa.Table(
    "revisions",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    _graph_id(),
    sa.Column("number", sa.BigInteger, nullable=False),
    sa.Column("drift", sa.BigInteger, nullable=False),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("erases", sa.Boolean, nullable=False),
    sa.UniqueConstraint("graph_id", "number"),
)

revision_chunks = sa.Table(
    "revision_chunks",
    metadata,
    sa.Column("revision_id", sa.Uuid, _owner("revisions"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _graph_id(),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    # Every option as it was trained with, and those that users chose. Only the latter pass on to a successor.
    sa.Column("config", JSONB, nullable=False),
    sa.Column("options", JSONB, nullable=False, server_default="{}"),
    sa.Column("reason", sa.Text, nullable=False, server_default="requested"),
    # The graph as it was when the model was queued.
    sa.Column("schema", JSONB, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("drift", sa.BigInteger, nullable=False),
    sa.Column("activations", sa.BigInteger, nullable=False),
    # Only the latest attempt may report or publish.
    _counter("attempt"),
    _counter("handed_back"),
    sa.Column("progress", JSONB),
    sa.Column("error", sa.Text),
    sa.Column("evaluation", JSONB),
    sa.Column("notes", JSONB, nullable=False, server_default="[]"),
    sa.Column("held_back", sa.Text),
    # How it has done on the events up to `scored_revision`: while live, and beside the live model while held back.
    sa.Column("live_score", JSONB),
    sa.Column("trial", JSONB),
    _counter("scored_revision"),
    sa.Column("checksum", sa.Text),
    sa.Column("bytes", sa.BigInteger),
    _time("created_at", starts_now=True),
    _time("started_at"),
    _time("heartbeat_at"),
    _time("ended_at"),
    sa.UniqueConstraint("graph_id", "version"),
)

model_chunks = sa.Table(
    "model_chunks",
    metadata,
    sa.Column("model_id", sa.Text, _owner("models"), primary_key=True),
    sa.Column("attempt", sa.BigInteger, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
    # Before compression. Null where the chunk is not compressed.
    sa.Column("size", sa.Integer),
)

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
    _counter("asked"),
    _counter("answered"),
)
