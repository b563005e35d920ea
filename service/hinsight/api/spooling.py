"""Receive an upload whole before any of it is read: a small one into memory, a large one into a temporary file."""

import errno
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO

import anyio
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from hinsight.formats.limits import Limits
from hinsight_core.errors import InvalidInput, Unavailable

MEMORY_BYTES = 1 << 20


@asynccontextmanager
async def spooled_body(request: Request, limits: Limits, folder: Path) -> AsyncIterator[Path | bytes]:
    """The file that the request carries, as its body or as the one part of a multipart form."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal():
        limits.check_bytes(int(declared))
    spool = _Spool(folder)
    try:
        await _receive(request, limits, spool)
        yield spool.path or bytes(spool.pending)
    finally:
        if spool.path:
            with anyio.CancelScope(shield=True):
                await run_in_threadpool(spool.remove)


async def _receive(request: Request, limits: Limits, spool: "_Spool") -> None:
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    is_form = media_type.lower() == b"multipart/form-data" and b"boundary" in parameters
    received = 0
    try:
        form = _Form(parameters[b"boundary"], spool.pending) if is_form else None
        async for chunk in request.stream():
            received += len(chunk)
            limits.check_bytes(received)
            if form:
                await run_in_threadpool(form.parser.write, chunk)
            else:
                spool.pending += chunk
            if len(spool.pending) > MEMORY_BYTES:
                await run_in_threadpool(spool.flush)
    except ClientDisconnect:
        raise InvalidInput("The connection broke before the upload was complete; nothing was stored.") from None
    except FormParserError as error:
        raise InvalidInput(f"The multipart form is malformed ({error}); send the file as the body instead.") from error
    if form and not form.is_complete:
        raise InvalidInput("The multipart form is cut short or has another boundary; send it again.")
    if spool.path:
        await run_in_threadpool(spool.flush)


class _Spool:
    def __init__(self, folder: Path) -> None:
        self.pending = bytearray()
        self.path: Path | None = None
        self._folder = folder
        self._file: BinaryIO | None = None

    def flush(self) -> None:
        try:
            if self._file is None:
                self._folder.mkdir(parents=True, exist_ok=True)
                descriptor, name = tempfile.mkstemp(prefix="upload-", dir=self._folder)
                self.path, self._file = Path(name), os.fdopen(descriptor, "wb", buffering=0)
            while self.pending:
                del self.pending[: self._file.write(self.pending)]
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise Unavailable("The server's disk has no room for this upload; free some, then retry.") from error
            raise

    def remove(self) -> None:
        if self.path and self._file:
            self._file.close()
            self.path.unlink(missing_ok=True)


class _Form:
    """Passes on the bytes of a form's only part. A second part would be a file or an option that is lost."""

    def __init__(self, boundary: bytes, sink: bytearray) -> None:
        self.is_complete = self._has_part = False
        self.parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin,
                "on_part_data": lambda data, start, end: sink.extend(data[start:end]),
                "on_end": self._end,
            },
        )

    def _begin(self) -> None:
        if self._has_part:
            raise InvalidInput("The form has more than one part. Send one file, and put options in the query string.")
        self._has_part = True

    def _end(self) -> None:
        self.is_complete = True
