"""Take what was deleted out of the tables, and out of their files."""

import time

import sqlalchemy as sa

from hinsight.storage.database import single_statements
from hinsight.storage.tables import models, revisions
from hinsight_core.errors import InvalidInput

_PATIENCE_SECONDS = 5
# Whoever may still read a row that was deleted before transaction `:after` makes a rewrite keep that row.
_HAS_OLDER_READERS = sa.text("""
    SELECT EXISTS (
        SELECT FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND backend_type IS DISTINCT FROM 'autovacuum worker'
            AND (age(backend_xid) >= age(CAST(:after AS xid))
                OR age(backend_xmin) >= age(CAST(:after AS xid)) AND coalesce(datname = current_database(), true))
    ) OR EXISTS (SELECT FROM pg_replication_slots WHERE age(xmin) >= age(CAST(:after AS xid)))
""")


def remove_deleted(engine: sa.Engine) -> None:
    """Remove the models and revisions that belong to no graph any more, with their chunks."""
    for table in (models, revisions):
        with single_statements(engine) as connection:
            connection.execute(sa.delete(table).where(table.c.graph_id.is_(None)))


def rewrite_tables(engine: sa.Engine) -> bool:
    """Copy the chunks that remain to new files. A plain VACUUM leaves the others' bytes where they lie.

    False if older transactions are in the way, as a backup's is.
    """
    remove_deleted(engine)
    with single_statements(engine) as connection:
        after = {"after": connection.scalar(sa.text("SELECT pg_current_xact_id()::xid::text"))}
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while connection.scalar(_HAS_OLDER_READERS, after):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        # The session's settings end with it. Writes queue behind a rewrite that waits, so it does not wait long.
        connection.detach()
        connection.execute(sa.text("SET lock_timeout = '2s'; SET statement_timeout = 0"))
        for table in ("model_chunks", "revision_chunks"):
            file = sa.select(sa.func.pg_relation_filenode(table))
            before = connection.scalar(file)
            connection.execute(sa.text(f"VACUUM FULL {table}"))
            if connection.scalar(file) == before:
                raise InvalidInput(f"A purge must rewrite {table}. Make this role its owner, or grant it MAINTAIN.")
    return True
