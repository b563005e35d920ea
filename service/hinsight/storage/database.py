"""The pool of connections to Postgres."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

import psycopg
import sqlalchemy as sa

from hinsight.storage.connecting import Connector

# What a Postgres that is down, full or overloaded raises.
OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError, psycopg.OperationalError)

_IDLE_SECONDS = 0.5


def open_engine(url: str) -> sa.Engine:
    engine = sa.create_engine(
        "postgresql+psycopg://",
        creator=Connector(url).connect,
        pool_size=8,
        max_overflow=8,
        pool_timeout=10,
        pool_use_lifo=True,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "checkin")
    def note_use(_: object, entry: sa.pool.ConnectionPoolEntry) -> None:
        entry.info["used_at"] = time.monotonic()

    @sa.event.listens_for(engine, "checkout")
    def replace_if_closed(connection: Any, entry: sa.pool.ConnectionPoolEntry, _: object) -> None:
        """Servers and firewalls close idle connections. `pool_pre_ping` would cost the busy ones a round trip too."""
        if time.monotonic() - entry.info.get("used_at", float("inf")) > _IDLE_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except psycopg.Error as error:
                raise sa.exc.DisconnectionError from error

    @sa.event.listens_for(engine, "handle_error")
    def leave_lost_server(context: sa.engine.ExceptionContext) -> None:
        """A former primary and a session that the server has ended are outages, whatever kind of error they give."""
        error = context.original_exception
        context.is_disconnect |= isinstance(error, psycopg.errors.ReadOnlySqlTransaction)
        if context.is_disconnect:
            raise sa.exc.OperationalError(None, None, error, connection_invalidated=True)

    return engine


def patiently(work: Callable[[], object], seconds: float) -> None:
    """Try `work` again through an outage of up to so many seconds."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            work()
            return
        except OUTAGES:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.25)


def cause_of(error: Exception) -> str:
    """What the driver said, in one line."""
    return str(getattr(error, "orig", None) or error).partition("\n")[0]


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
