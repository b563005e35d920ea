"""Bring a database to the schema of this release."""

import time
from collections.abc import Callable

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from hinsight.storage.database import OUTAGES, open_engine
from hinsight_core.errors import Conflict

_LOCK = 0x68696E7369676874  # "hinsight"
_PATIENCE_SECONDS = 10


def migrate(url: str) -> None:
    """Safe to call from many processes at once. It waits a little for a Postgres that is starting or recovering."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return _run(url, lambda config: command.upgrade(config, "head"))
        except CommandError as error:
            raise Conflict(f"The database was written by a newer hinsight; upgrade this one. ({error})") from error
        except OUTAGES:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.25)


def check_migrations(url: str) -> None:
    """Raise unless the migrated database has exactly the tables that the code expects."""
    _run(url, command.check)


def alembic_config(connection: sa.Connection | None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "hinsight_migrations:.")
    return config


def _run(url: str, action: Callable[[Config], object]) -> None:
    engine = open_engine(url)
    try:
        with engine.begin() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
            action(alembic_config(connection))
    finally:
        engine.dispose()
