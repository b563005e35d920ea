"""Bring a database to the schema of this release."""

import pkgutil
import time
from typing import TYPE_CHECKING

import sqlalchemy as sa

from hinsight.storage.database import OUTAGES, open_engine
from hinsight_core.errors import Conflict
from hinsight_migrations import versions

if TYPE_CHECKING:
    from alembic.config import Config

# Revision 002 is in the module r002_..., and so on. Knowing this spares most starts the import of Alembic.
REVISIONS = sorted(module.name[1:].partition("_")[0] for module in pkgutil.iter_modules(versions.__path__))

_LOCK = 0x68696E7369676874  # "hinsight"
_PATIENCE_SECONDS = 10


def migrate(url: str) -> None:
    """Safe to call from many processes at once. It waits a little for a Postgres that is starting or recovering."""
    deadline, engine = time.monotonic() + _PATIENCE_SECONDS, open_engine(url)
    try:
        while True:
            try:
                with engine.begin() as connection:
                    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
                    return upgrade(connection, REVISIONS[-1])
            except OUTAGES:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.25)
    finally:
        engine.dispose()


def upgrade(connection: sa.Connection, revision: str) -> None:
    present = revision_of(connection)
    if present not in (None, *REVISIONS):
        raise Conflict(f"The database was written by a newer hinsight, at schema {present}; upgrade this one.")
    if present != revision:
        from alembic import command

        command.upgrade(alembic_config(connection), revision)


def revision_of(connection: sa.Connection) -> str | None:
    if connection.scalar(sa.select(sa.func.to_regclass("alembic_version"))) is None:
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return revision


def alembic_config(connection: sa.Connection | None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "hinsight_migrations:.")
    return config
