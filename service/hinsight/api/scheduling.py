"""Where and when a query's steps run.

Quick steps run on the event loop, since threads would spend as long again contending for the interpreter. The rest runs
in threads, a slice at a time. Between slices a query gives way to others of its graph, and ends if its time is up
or its caller has gone.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from starlette.requests import ClientDisconnect, Request

from hinsight.api.threads import Threads
from hinsight.serving.work import Cost, Work, one_step
from hinsight_core.errors import TooLarge, Unavailable

Result = TypeVar("Result")

_QUICK_SECONDS = 0.005
_SLICE_SECONDS = 0.02
_LONG_SECONDS = 0.25
_CHECK_SECONDS = 0.25
_GRACE_SECONDS = 3
_THREADS = 32


class _Run:
    def __init__(self, work: Work[Any], budget: float) -> None:
        self.work, self.budget = work, budget
        self.next = Cost(0)
        self.is_done = False
        self.result: Any = None

    def advance(self, seconds: float) -> None:
        """Take one step, and those after it that are estimated to fit in `seconds`."""
        # The clock also counts waiting for the processor, so it only guards against estimates that are far too low.
        end = time.perf_counter() + _SLICE_SECONDS
        try:
            while True:
                step, rest = self.next = next(self.work)
                # A step cannot be stopped, so it may take only a part of the budget.
                if step > self.budget / 3 or step + rest > self.budget:
                    raise TooLarge(
                        f"This query would take about {math.ceil(step + rest):,} s, which is over its budget. Ask "
                        "about fewer nodes at once, or choose a cheaper measure or a shorter meta-path."
                    )
                seconds -= step
                if seconds < 0 or time.perf_counter() > end:
                    return
        except StopIteration as stop:
            self.is_done, self.result = True, stop.value


class Scheduler:
    def __init__(self, seconds: float, is_warm: Callable[[], bool]) -> None:
        self.seconds = seconds
        self._is_warm = is_warm  # Until it is, any step may have to compile.
        self._stop_at = float("inf")
        self._threads = Threads(_THREADS, "query")
        # A graph has a few threads for short steps and a few for long ones, so neither waits for the other or for
        # another graph.
        self._lanes: WeakValueDictionary[tuple[str, bool], asyncio.Semaphore] = WeakValueDictionary()

    def drain(self) -> None:
        self._stop_at = min(self._stop_at, time.monotonic() + _GRACE_SECONDS)

    def deadline(self, request: Request) -> float:
        """When the request's time is up, counted from the first time that it has to wait."""
        deadline: float = request.scope.setdefault("deadline", time.monotonic() + self.seconds)
        return deadline

    async def run(self, request: Request, work: Work[Result]) -> Result:
        run = _Run(work, self.seconds)
        if self._is_warm():
            run.advance(_QUICK_SECONDS)
        if not run.is_done:
            await self._finish(request, run)
        result: Result = run.result
        return result

    async def call(self, request: Request, work: Callable[..., Result], *arguments: object) -> Result:
        """Run a function of a second or so, as one long step."""
        return await self.run(request, one_step(min(1, self.seconds / 3), work, *arguments))

    async def stream(self, request: Request, parts: Iterator[bytes]) -> AsyncIterator[bytes]:
        """An export has no deadline as a whole, and each of its parts takes its turn with the graph's queries."""
        with suppress(ClientDisconnect):
            while (part := await self.call(request, next, parts, None)) is not None:
                yield part
                request.scope.pop("deadline", None)

    async def wait(self, request: Request, awaited: Awaitable[Result]) -> Result:
        """The result of `awaited`, unless the request ends first. It then goes on, as others may wait for it too."""
        task = asyncio.ensure_future(awaited)
        task.add_done_callback(partial(_leave, None))
        await self._watch(request, task)
        return task.result()

    async def _finish(self, request: Request, run: _Run) -> None:
        while not run.is_done:
            is_long = run.next.step > _LONG_SECONDS
            key = request.path_params["graph"], is_long
            lane = self._lanes.get(key) or self._lanes.setdefault(key, asyncio.Semaphore(2 if is_long else 4))
            if lane.locked():
                await self._take_turn(request, lane)
            else:
                await lane.acquire()
            piece = self._threads(run.advance, _SLICE_SECONDS)
            # The lane is busy until the thread is free, even if the request ends sooner.
            piece.add_done_callback(partial(_leave, lane))
            await self._watch(request, piece)
            piece.result()
            if not run.is_done:
                await self._check(request)

    async def _take_turn(self, request: Request, lane: asyncio.Semaphore) -> None:
        turn = asyncio.ensure_future(lane.acquire())
        try:
            await self._watch(request, turn)
        except BaseException:
            if not turn.cancel():
                lane.release()
            raise

    async def _watch(self, request: Request, waited: asyncio.Future[Any]) -> None:
        self.deadline(request)
        while not (await asyncio.wait([waited], timeout=_CHECK_SECONDS))[0]:
            await self._check(request)

    async def _check(self, request: Request) -> None:
        if time.monotonic() > self._stop_at:
            raise Unavailable("The service is shutting down; retry.")
        if time.monotonic() > self.deadline(request):
            raise Unavailable(f"The query had not ended after {self.seconds:g} s. Retry, or ask about fewer nodes.")
        if await request.is_disconnected():
            raise ClientDisconnect


def _leave(lane: asyncio.Semaphore | None, done: asyncio.Future[Any]) -> None:
    if lane is not None:
        lane.release()
    if not done.cancelled():
        done.exception()  # Its request may have ended, and asyncio would log an error that nobody looks at.
