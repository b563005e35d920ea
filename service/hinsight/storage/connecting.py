"""Single connections to Postgres, which give up on a server that has stopped answering.

TCP's timeouts never end the wait for a paused server, and no one timeout suits every statement. So after a short
silence, a second connection asks the server whether it is at work on the first one's statement.
"""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

import orjson
import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.types.json import set_json_dumps

Result = TypeVar("Result")
Exchange = Generator[Any, Any, Result]

# What the URL does not set. A peer that vanished is noticed within seconds, where TCP alone takes hours.
_DEFAULTS: dict[str, Any] = {
    "fallback_application_name": "hinsight",
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
    # Of several hosts the primary is taken, and one that a failover has left read-only is refused.
    "target_session_attrs": "read-write",
}
# A paused process must not hold its locks for ever, nor make others wait as long.
# A write is acknowledged only once it is on disk, whatever the server's default.
_SESSION = """
    SELECT pg_backend_pid(), extract(epoch FROM pg_postmaster_start_time()),
        set_config('idle_in_transaction_session_timeout', '30s', false),
        set_config('lock_timeout', '10s', false),
        set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)
"""
# A session that has gone idle only just now may still have its reply on the way.
_IS_WORKING = """
    SELECT 1 FROM pg_stat_activity WHERE pid = %s AND extract(epoch FROM pg_postmaster_start_time()) = %s
        AND (state NOT LIKE 'idle%%' OR state_change > clock_timestamp() - interval '1s')
"""
_SILENT_SECONDS = 2
_QUEUE_SILENT_SECONDS = 10
_REFUSING_SECONDS = 1


def connection_string(url: str) -> str:
    # Without an encoding, the text of a SQL_ASCII database would arrive as bytes.
    return make_conninfo(**{**_DEFAULTS, **conninfo_to_dict(url), "client_encoding": "UTF8"})


def _to_json(value: object) -> bytes:
    """Postgres refuses the standard library's NaN, and in a SQL_ASCII database its escapes."""
    return orjson.dumps(value)


def _watched(
    connection: psycopg.BaseConnection[Any],
    exchange: Exchange[Result],
    patience: float,
    is_working: Callable[[], bool] | None = None,
) -> Exchange[Result]:
    """Pass on the driver's waits for its socket, and fail after `patience` seconds of silence that is not work."""
    try:
        wanted, heard_at, is_lost = next(exchange), time.monotonic(), False
        while True:
            # The driver also comes back several times a second with nothing ready.
            if ready := (yield wanted):
                heard_at, is_lost = time.monotonic(), False
            elif is_lost:
                connection.pgconn.finish()
                raise psycopg.OperationalError("the server has stopped answering")
            elif time.monotonic() - heard_at > patience:
                # The socket gets one more look first, as this process may itself have been paused.
                is_lost, heard_at = not (is_working and is_working()), time.monotonic()
            wanted = exchange.send(ready)
    except StopIteration as end:
        result: Result = end.value
        return result


class _Connection(psycopg.Connection[Any]):
    is_working: Callable[[], bool] | None = None

    def wait(self, gen: Exchange[Result], *args: Any, **kwargs: Any) -> Result:
        return super().wait(_watched(self, gen, _SILENT_SECONDS, self.is_working), *args, **kwargs)


class QueueConnection(psycopg.AsyncConnection[Any]):
    """The job queue's statements are all short, so its silences need no second opinion."""

    async def wait(self, gen: Exchange[Result], *args: Any, **kwargs: Any) -> Result:
        return await super().wait(_watched(self, gen, _QUEUE_SILENT_SECONDS), *args, **kwargs)


class Connector:
    """Opens the connections of one pool."""

    def __init__(self, url: str) -> None:
        self._string, self._refusing_until = connection_string(url), 0.0

    def connect(self) -> psycopg.Connection[Any]:
        connection = self._open()
        try:
            ((pid, server, *_),) = connection.execute(_SESSION)
        except BaseException:
            connection.close()
            raise
        connection.is_working = partial(self._is_working, pid, server)
        connection.autocommit = False
        set_json_dumps(_to_json, connection)
        return connection

    def _open(self) -> _Connection:
        # Otherwise each request in a queue would wait out a timeout of its own.
        if (started := time.monotonic()) < self._refusing_until:
            raise psycopg.OperationalError("the server did not answer a moment ago")
        try:
            return _Connection.connect(self._string, autocommit=True)
        except psycopg.OperationalError:
            if time.monotonic() - started > _REFUSING_SECONDS:
                self._refusing_until = time.monotonic() + _REFUSING_SECONDS
            raise

    def _is_working(self, pid: int, server: object) -> bool:
        try:
            with closing(self._open()) as probe:
                return probe.execute(_IS_WORKING, (pid, server)).fetchone() is not None
        except psycopg.OperationalError:
            return False
