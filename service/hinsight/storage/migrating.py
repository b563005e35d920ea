"""Bring a database to the schema of this release."""

from collections.abc import Callable

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from hinsight.storage.database import open_engine
from hinsight_core.errors import Conflict

_LOCK = 0x68696E7369676874  # "hinsight"


def migrate(url: str) -> None:
    """Safe to call from many processes at once."""
    try:
        _run(url, lambda config: command.upgrade(config, "head"))
    except CommandError as error:
        raise Conflict(f"The database was written by a newer hinsight; upgrade this one. ({error})") from error


def check_migrations(url: str) -> None:
    """Raise unless the migrated database has exactly the tables that the code expects."""
    _run(url, command.check)


def _run(url: str, action: Callable[[Config], object]) -> None:
    engine = open_engine(url)
    try:
        with engine.begin() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "hinsight_migrations:.")
            action(config)
    finally:
        engine.dispose()
