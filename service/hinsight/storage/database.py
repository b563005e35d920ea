"""Connections to Postgres."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

import orjson
import psycopg
import sqlalchemy as sa

# What a Postgres that is down, full or overloaded raises.
OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError, psycopg.OperationalError)

# A peer that vanished is noticed within seconds, where TCP alone takes hours.
CONNECTION_OPTIONS: dict[str, Any] = {
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


def open_engine(url: str) -> sa.Engine:
    def connect() -> psycopg.Connection[Any]:
        connection = psycopg.connect(url, **CONNECTION_OPTIONS)
        # A paused process must not hold its locks for ever.
        connection.execute("SET idle_in_transaction_session_timeout = '30s'")
        # A write is acknowledged only once it is on disk, whatever the server's default.
        connection.execute(
            "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
        )
        connection.commit()
        return connection

    return sa.create_engine(
        "postgresql+psycopg://",
        creator=connect,
        pool_size=8,
        max_overflow=8,
        pool_timeout=10,
        hide_parameters=True,
        # It writes NaN as null, where the standard library writes what Postgres refuses.
        json_serializer=orjson.dumps,
    )


@contextmanager
def snapshot(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A transaction whose statements all see the same state."""
    with engine.connect() as connection:
        yield connection.execution_options(isolation_level="REPEATABLE READ")


@contextmanager
def single_statements(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A connection without a transaction, which saves two round trips."""
    with engine.connect() as connection:
        # Asked of the driver, as SQLAlchemy's way takes as long as a statement.
        (driver_connection := driver(connection)).autocommit = True
        try:
            yield connection
        finally:
            if not driver_connection.closed:
                driver_connection.autocommit = False


def driver(connection: sa.Connection) -> psycopg.Connection[Any]:
    return cast(psycopg.Connection[Any], connection.connection.driver_connection)


@contextmanager
def streamed_bytes(connection: sa.Connection, statement: sa.Select[Any]) -> Iterator[Iterator[bytes]]:
    """The one column that `statement` selects, row by row, and in binary: as text it would double in size."""
    compiled = statement.compile(connection)
    # A stream that is left half read keeps its connection locked, so that even a rollback would wait for ever.
    with (
        driver(connection).cursor(binary=True) as cursor,
        closing(cast(Generator[Any, None, None], cursor.stream(str(compiled).encode(), compiled.params))) as rows,
    ):
        yield (data for (data,) in rows)
