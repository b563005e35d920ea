"""Bound the memory that large bodies and replies hold, however many callers send or read them slowly."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from hinsight_core.errors import Unavailable

# Less than this is bounded by the number of connections.
SMALL_BYTES = 64 << 10
_PIECE_BYTES = 256 << 10


class Allowance:
    """Bytes that requests hold for a while. One that needs more than there is at all runs alone."""

    def __init__(self, size: int, patience: float, what: str) -> None:
        self._size = self._free = size
        self._patience, self._what = patience, what
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def held(self, size: int) -> AsyncIterator[None]:
        size = min(size, self._size) if size > SMALL_BYTES else 0
        if size > self._free:
            await self._wait_for(size)
        self._free -= size
        try:
            yield
        finally:
            if size:
                self._free += size
                self._freed.set()

    async def _wait_for(self, size: int) -> None:
        try:
            async with asyncio.timeout(self._patience):
                while size > self._free:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise Unavailable(f"Too many large {self._what} are under way. Retry, or use smaller batches.") from None


class HeldReply(Response):
    """Is sent in pieces, so that no second copy waits in the connection's buffer, and then closes `held`."""

    def __init__(self, content: bytes, held: AsyncExitStack) -> None:
        super().__init__(content, media_type="application/json")
        self._held = held

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._held:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            for start in range(0, len(self.body), _PIECE_BYTES):
                piece = self.body[start : start + _PIECE_BYTES]
                await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body"})
