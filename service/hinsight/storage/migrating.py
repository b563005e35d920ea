"""Bring a database to the schema of this release."""

import pkgutil
from typing import TYPE_CHECKING

import psycopg
import sqlalchemy as sa

from hinsight.storage.database import cause_of, open_engine, patiently
from hinsight_core.errors import Conflict
from hinsight_migrations import versions

if TYPE_CHECKING:
    from alembic.config import Config

# Revision 002 is in the module r002_..., and so on. Knowing this spares most starts the import of Alembic.
REVISIONS = sorted(module.name[1:].partition("_")[0] for module in pkgutil.iter_modules(versions.__path__))

_LOCK = 0x68696E7369676874  # "hinsight"
_PATIENCE_SECONDS = 10
_AS_OWNER = "Grant this role CREATE on its schema, or run `hinsight migrate` as the role that owns the tables."
_APART = "Give hinsight a database of its own, or a schema: add ?options=-csearch_path%3DSCHEMA to the URL."


def migrate(url: str) -> None:
    """Safe to call from many processes at once. It waits a little for a Postgres that is starting or recovering."""
    engine = open_engine(url)

    def upgrade_alone() -> None:
        with engine.begin() as connection:
            # Another process' migration may take any time.
            connection.execute(sa.text("SET LOCAL lock_timeout = 0"))
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
            upgrade(connection, REVISIONS[-1])

    try:
        patiently(upgrade_alone, _PATIENCE_SECONDS)
    finally:
        engine.dispose()


def upgrade(connection: sa.Connection, revision: str) -> None:
    present = revision_of(connection)
    if present not in (None, *REVISIONS):
        raise Conflict(f"The database was written by a newer hinsight, at schema {present}; upgrade this one.")
    try:
        if present != revision:
            _check_encoding(connection)
            from alembic import command

            command.upgrade(alembic_config(connection), revision)
    except sa.exc.ProgrammingError as error:
        is_refused = isinstance(error.orig, psycopg.errors.InsufficientPrivilege | psycopg.errors.InvalidSchemaName)
        raise Conflict(
            f"The tables cannot be set up: {cause_of(error)}. {_AS_OWNER if is_refused else _APART}"
        ) from error


def _check_encoding(connection: sa.Connection) -> None:
    if (encoding := connection.scalar(sa.text("SHOW server_encoding"))) not in ("UTF8", "SQL_ASCII"):
        raise Conflict(f"The database's encoding, {encoding}, cannot hold all text. Create one with ENCODING 'UTF8'.")


def revision_of(connection: sa.Connection) -> str | None:
    versioned, own = connection.execute(
        sa.select(*map(sa.func.to_regclass, ("alembic_version", "revision_chunks")))
    ).one()
    if versioned is None:
        return None
    if own is None:
        raise Conflict(f"Another application keeps its Alembic migrations in this database. {_APART}")
    try:
        revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    except sa.exc.ProgrammingError as error:
        raise Conflict(f"The tables cannot be read: {cause_of(error)}. Grant this role the use of them.") from error
    return revision


def alembic_config(connection: sa.Connection | None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "hinsight_migrations:.")
    return config
