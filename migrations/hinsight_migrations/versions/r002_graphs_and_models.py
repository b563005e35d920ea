"""Create graphs, their revisions and their models."""

from alembic import op

revision = "002"
down_revision = "001"

TABLES = """
CREATE TABLE graphs (
    id uuid PRIMARY KEY,
    name text NOT NULL UNIQUE,
    schema jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    revision bigint NOT NULL DEFAULT 0,
    drift bigint NOT NULL DEFAULT 0,
    live_model_id text,
    activations bigint NOT NULL DEFAULT 0,
    models_queued bigint NOT NULL DEFAULT 0,
    counts jsonb,
    counted_revision bigint NOT NULL DEFAULT 0,
    count_after timestamptz NOT NULL DEFAULT now(),
    erased_revision bigint NOT NULL DEFAULT 0,
    purge_at timestamptz,
    purging_revision bigint NOT NULL DEFAULT 0,
    purging_since timestamptz,
    events bigint NOT NULL DEFAULT 0,
    tended_events bigint NOT NULL DEFAULT 0,
    tend_after timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 50);

CREATE TABLE revisions (
    id uuid PRIMARY KEY,
    graph_id uuid NOT NULL REFERENCES graphs ON DELETE CASCADE,
    number bigint NOT NULL,
    drift bigint NOT NULL,
    rows bigint NOT NULL,
    erases boolean NOT NULL,
    UNIQUE (graph_id, number)
);

CREATE TABLE revision_chunks (
    revision_id uuid REFERENCES revisions ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    position integer,
    data bytea NOT NULL,
    PRIMARY KEY (revision_id, position)
);

CREATE TABLE models (
    id text PRIMARY KEY,
    graph_id uuid NOT NULL REFERENCES graphs ON DELETE CASCADE,
    version bigint NOT NULL,
    status text NOT NULL,
    config jsonb NOT NULL,
    schema jsonb NOT NULL,
    revision bigint NOT NULL,
    drift bigint NOT NULL,
    activations bigint NOT NULL,
    attempt bigint NOT NULL DEFAULT 0,
    handed_back bigint NOT NULL DEFAULT 0,
    progress jsonb,
    error text,
    evaluation jsonb,
    checksum text,
    bytes bigint,
    created_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    heartbeat_at timestamptz,
    ended_at timestamptz,
    UNIQUE (graph_id, version)
);
CREATE INDEX models_status_idx ON models (status);

CREATE TABLE model_chunks (
    model_id text REFERENCES models ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    attempt bigint,
    position integer,
    data bytea NOT NULL,
    PRIMARY KEY (model_id, attempt, position)
);

-- Neither compresses further.
ALTER TABLE revision_chunks ALTER data SET STORAGE EXTERNAL;
ALTER TABLE model_chunks ALTER data SET STORAGE EXTERNAL;
"""


def upgrade() -> None:
    op.execute(TABLES)
