"""Help for tests that start and stop real processes."""

import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


@contextmanager
def open_folder():
    """A temporary folder that Postgres can enter when the tests run as root, which pytest's own are not."""
    with tempfile.TemporaryDirectory(prefix="hinsight-") as name:
        Path(name).chmod(0o755)
        yield Path(name).resolve()


def eventually(attempt, *tolerated, seconds=120):
    """Repeat `attempt` until it gives something true."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(*tolerated):
            if result := attempt():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"It did not happen within {seconds} s.")


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
