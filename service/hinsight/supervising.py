"""Child processes that are restarted when they die, and that stop when their parent does."""

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_SETTLED_SECONDS = 10.0


class Child:
    """A process that leads its own session, so that Ctrl-C reaches the parent alone and it can stop things in order."""

    def __init__(self, process: subprocess.Popen[bytes], stop_signal: signal.Signals) -> None:
        self.process = process
        self._stop_signal = stop_signal
        # The pipe closes however the parent ends, even by SIGKILL, and the guard then passes the news on.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; kill -{stop_signal.name.removeprefix('SIG')} {process.pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def stop(self, patience: float) -> None:
        """Ask the process to stop, and kill it after `patience` seconds."""
        try:
            self.process.send_signal(self._stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
        finally:
            self.kill()

    def kill(self) -> None:
        """End the process and any helpers that it leaves behind, which might hold its port."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._guard.kill()
        self._guard.communicate()


class Supervisor:
    """Keeps one child running for the length of a `with` block."""

    def __init__(self, name: str, start: Callable[[], Child], patience: float) -> None:
        self.name = name
        self._start = start
        self._patience = patience
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._watch, name=f"supervise {name}", daemon=True)
        # Whether the child has ever given up by itself, rather than been killed.
        self.has_failed = False

    def __enter__(self) -> "Supervisor":
        self._child: Child | None = self._start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        self._thread.join()
        if self._child:
            self._child.stop(self._patience)

    def _watch(self) -> None:
        pause, started = _FIRST_PAUSE, time.monotonic()
        while not self._leaving.wait(0.1):
            if self._child:
                status = self._child.process.poll()
                if status is None:
                    continue
                log.warning("%s ended with status %d; starting it again.", self.name, status)
                self._child.kill()
                self._child = None
                self.has_failed |= status > 0
            settled = time.monotonic() - started > _SETTLED_SECONDS
            pause = _FIRST_PAUSE if settled else min(2 * pause, _LONGEST_PAUSE)
            if self._leaving.wait(pause):
                return
            started = time.monotonic()
            try:
                self._child = self._start()
            except Exception as error:
                log.error("%s did not start: %s", self.name, error)
