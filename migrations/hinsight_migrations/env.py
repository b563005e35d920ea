"""Runs migrations on the connection that hinsight passes, or else on HINSIGHT_DATABASE_URL."""

import sqlalchemy as sa
from alembic import context

from hinsight.settings import Settings
from hinsight.storage.database import open_engine
from hinsight.storage.tables import metadata


def _is_ours(name: str | None, kind: str, _parents: object) -> bool:
    return kind != "table" or not str(name).startswith("procrastinate_")


def _run(connection: sa.Connection) -> None:
    context.configure(connection, target_metadata=metadata, include_name=_is_ours)
    context.run_migrations()


if "connection" in context.config.attributes:
    _run(context.config.attributes["connection"])
else:
    with open_engine(Settings().required_database_url).begin() as own_connection:
        _run(own_connection)
