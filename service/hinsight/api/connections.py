"""Bound the connections of an API process, and how long any caller may stall one. uvicorn does neither."""

import asyncio
import logging
import resource
import time
from functools import cache

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from hinsight.api import problems
from hinsight.settings import Settings

log = logging.getLogger(__name__)

_RESERVED_FILES = 256  # For the database, models and spooled uploads.
_MOST_HEAD_BYTES = 256 << 10
_SLOWEST_BYTES_PER_SECOND = 1024
_DRAINING_PATIENCE = 2.0
_LOG_SECONDS = 10


class Connections:
    """All of one process' connections. They are looked over together, so that a request pays for no timer."""

    def __init__(self, settings: Settings) -> None:
        self.patience = settings.stalled_client_seconds
        self.most = min(settings.connections, _allow_files(settings.connections + _RESERVED_FILES))
        self.open: set[Connection] = set()
        # Those with no whole request head in hand, the longest waiting first.
        self.waiting: dict[Connection, None] = {}
        self._is_watching = False
        self._logged_at: dict[str, float] = {}

    def admit(self, connection: "Connection") -> None:
        if not self._is_watching:
            self._is_watching = True
            self._watch()
        if len(self.open) >= self.most:
            idle = next((each for each in self.waiting if not each.transport.get_write_buffer_size()), None)
            self.warn(f"All {self.most} connections are in use; idle ones are closed, or else new ones refused.")
            if idle is None:
                connection.refuse(503, f"All {self.most} connections are busy; retry.")
                return
            idle.drop()
        self.open.add(connection)
        self.waiting[connection] = None

    def forget(self, connection: "Connection") -> None:
        self.open.discard(connection)
        self.waiting.pop(connection, None)

    def warn(self, message: str) -> None:
        if time.monotonic() > self._logged_at.get(message, 0) + _LOG_SECONDS:
            self._logged_at[message] = time.monotonic()
            log.warning(message)

    def _watch(self) -> None:
        interval = min(self.patience / 4, 0.5)
        asyncio.get_running_loop().call_later(interval, self._watch)
        for connection in list(self.open):
            connection.look_over(interval)


@cache
def _connections() -> Connections:
    return Connections(Settings())


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.all = _connections()
        self._awaited: str | None = "head"
        self._head_bytes = self._received = self._unsent = 0
        self._owed = self._unread = 0.0  # Seconds that the caller has kept us waiting, to receive and to send.
        self._patience = self.all.patience
        self._has_replied = False
        self.all.admit(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.all.forget(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        is_in_head = self._awaited == "head"
        super().data_received(data)
        if is_in_head and self._awaited == "head":
            self._head_bytes += len(data)
            if self._head_bytes > _MOST_HEAD_BYTES:
                self.refuse(431, f"The request's line and headers are over {_MOST_HEAD_BYTES >> 10} KiB; use POST.")

    def on_message_begin(self) -> None:
        self._awaited, self._head_bytes = "head", 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._awaited, self._owed, self._has_replied = "body", 0, False
        self.all.waiting.pop(self, None)
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._awaited, self._owed = None, 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline and self in self.all.open:
            self._has_replied = True
            self.all.waiting[self] = None
        super().on_response_complete()

    def resume_writing(self) -> None:
        self._unread = 0
        super().resume_writing()

    def shutdown(self) -> None:
        self._patience = min(self._patience, _DRAINING_PATIENCE)
        super().shutdown()

    def look_over(self, seconds: float) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._unread = self._unread + seconds if unsent and unsent >= self._unsent else 0
        if self._awaited and self.transport.is_reading():
            # A body earns time by arriving, so that a trickle runs out of it too. A head earns none.
            earned = self._received / _SLOWEST_BYTES_PER_SECOND if self._awaited == "body" else 0
            self._owed = max(self._owed + seconds - earned, 0)
        self._unsent, self._received = unsent, 0
        if self._unread > self._patience:
            self.all.warn("Connections are closed because their replies are not being read.")
            self.drop()
        elif self._owed > self._patience:
            self.all.warn("Connections are closed because their requests stall.")
            if self._awaited == "body" and not self._has_replied:
                self.refuse(408, f"The request stalled for {self._patience:g} s. Nothing was stored; send it again.")
            else:
                self.drop()

    def refuse(self, status: int, detail: str) -> None:
        if not self.transport.is_closing():
            self.transport.write(problems.closing_reply(status, detail))
            self.transport.close()
        self._owed, self._awaited = 0, None

    def drop(self) -> None:
        self.all.forget(self)
        self.transport.abort()


def _allow_files(wanted: int) -> int:
    """Raise the limit on open files towards `wanted`, and return how many connections it leaves room for."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    if soft < wanted:
        soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return max(soft - _RESERVED_FILES, soft // 4)
