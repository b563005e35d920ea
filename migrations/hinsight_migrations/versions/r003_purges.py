"""Track a purge that is under way."""

from alembic import op

revision = "003"
down_revision = "002"


def upgrade() -> None:
    op.execute("ALTER TABLE graphs ADD purging_revision bigint NOT NULL DEFAULT 0, ADD purging_since timestamptz")
