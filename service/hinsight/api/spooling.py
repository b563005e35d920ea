"""Receive an upload whole before any of it is read: a small one into memory, a large one into a temporary file."""

import asyncio
import errno
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from hinsight.formats.limits import Limits
from hinsight.formats.unpacking import Body
from hinsight_core.errors import InvalidInput, Unavailable

MEMORY_BYTES = 256 << 10
_BACKLOG_BYTES = 16 << 20


@asynccontextmanager
async def spooled_body(request: Request, limits: Limits, folder: Path) -> AsyncIterator[Body]:
    """The file that the request carries, as its body or as the one part of a multipart form."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal():
        limits.check_bytes(int(declared))
    spool = _Spool(folder)
    try:
        await _receive(request, limits, spool)
        yield await spool.whole()
    finally:
        await spool.remove()


async def _receive(request: Request, limits: Limits, spool: "_Spool") -> None:
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    is_form = media_type.lower() == b"multipart/form-data" and b"boundary" in parameters
    received = 0
    try:
        form = _Form(parameters[b"boundary"], spool.add) if is_form else None
        async for chunk in request.stream():
            received += len(chunk)
            limits.check_bytes(received)
            if form:
                await run_in_threadpool(form.parser.write, chunk)
            else:
                spool.add(chunk)
            await spool.write_if_due()
    except FormParserError as error:
        raise InvalidInput(f"The multipart form is malformed ({error}); send the file as the body instead.") from error
    if form and not form.is_complete:
        raise InvalidInput("The multipart form is cut short or has another boundary; send it again.")


class _Spool:
    """Writes behind the receiving, so that the sender waits only where the disk is slower than the network."""

    def __init__(self, folder: Path) -> None:
        self._file: BinaryIO | None = None
        self._pending: list[bytes] = []
        self._pending_bytes = 0
        self._folder = folder
        self._writing: asyncio.Task[None] | None = None

    def add(self, data: bytes) -> None:
        self._pending.append(data)
        self._pending_bytes += len(data)

    async def write_if_due(self) -> None:
        is_busy = self._writing is not None and not self._writing.done()
        if self._pending_bytes > (_BACKLOG_BYTES if is_busy else MEMORY_BYTES):
            await self._start_writing()

    async def whole(self) -> Body:
        if self._writing is not None:
            await self._start_writing()
            await asyncio.shield(self._writing)
        return self._file or b"".join(self._pending)

    async def remove(self) -> None:
        if self._writing is not None:
            await asyncio.gather(self._writing, return_exceptions=True)
        if self._file is not None:
            # Closing tries once more to write what a full disk refused.
            with suppress(OSError):
                await run_in_threadpool(self._file.close)

    async def _start_writing(self) -> None:
        if self._writing is not None:
            await asyncio.shield(self._writing)
        self._writing = asyncio.create_task(run_in_threadpool(self._append, self._pending))
        self._pending, self._pending_bytes = [], 0

    def _append(self, parts: list[bytes]) -> None:
        try:
            if self._file is None:
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                # It has no name, so not even a killed process leaves it behind.
                self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._file.writelines(parts)
            self._file.flush()
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise Unavailable("The server's disk has no room for this upload; free some, then retry.") from error
            raise


class _Form:
    """Passes on the bytes of a form's only part. A second part would be a file or an option that is lost."""

    def __init__(self, boundary: bytes, sink: Callable[[bytes], None]) -> None:
        self.is_complete = self._has_part = False
        self.parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin,
                "on_part_data": lambda data, start, end: sink(data[start:end]),
                "on_end": self._end,
            },
        )

    def _begin(self) -> None:
        if self._has_part:
            raise InvalidInput("The form has more than one part. Send one file, and put options in the query string.")
        self._has_part = True

    def _end(self) -> None:
        self.is_complete = True
