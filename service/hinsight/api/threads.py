"""Threads for the work that must not hold up the event loop."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Threads:
    """Unlike an executor's, these never keep the process from ending, however long a kernel or a database takes."""

    def __init__(self, count: int, name: str) -> None:
        self._count, self._name = count, name
        self._started = self._unfinished = 0
        self._jobs: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]]] = SimpleQueue()

    def __call__(
        self, work: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> asyncio.Future[Result]:
        self._unfinished += 1
        if self._started < min(self._unfinished, self._count):
            self._started += 1
            threading.Thread(target=self._serve, name=self._name, daemon=True).start()
        future = asyncio.get_running_loop().create_future()
        self._jobs.put((partial(work, *args, **kwargs), future))
        return future

    def _serve(self) -> None:
        while True:
            self._run(*self._jobs.get())

    def _run(self, work: Callable[[], Any], future: asyncio.Future[Any]) -> None:
        try:
            settle = partial(future.set_result, None if future.cancelled() else work())
        except BaseException as error:
            settle = partial(future.set_exception, error)
        # The loop may have closed meanwhile.
        with suppress(RuntimeError):
            future.get_loop().call_soon_threadsafe(self._finish, future, settle)

    def _finish(self, future: asyncio.Future[Any], settle: Callable[[], None]) -> None:
        self._unfinished -= 1
        if not future.cancelled():
            settle()
