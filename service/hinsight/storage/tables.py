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
)

# After compaction, one row stands for every revision since the row before it.
revisions = sa.Table(
    "revisions",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("graph_id", sa.Uuid, sa.ForeignKey("graphs.id", ondelete="CASCADE"), nullable=False),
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
    sa.Column("graph_id", sa.Uuid, sa.ForeignKey("graphs.id", ondelete="CASCADE"), nullable=False),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("config", JSONB, nullable=False),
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
)
