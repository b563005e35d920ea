"""What this process may use of its machine, within any container's limits."""

from pathlib import Path

import psutil

_MEMORY_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def usable_memory() -> int:
    limits = [path.read_text().strip() for path in _MEMORY_LIMITS if path.exists()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdigit())])


def memory_budget() -> int:
    """What one piece of work may take."""
    return int(0.8 * usable_memory())


def usable_cores() -> int:
    # Unlike the standard library, joblib counts a container's CPU quota. It is slow to import.
    import joblib

    return int(joblib.cpu_count())


def upload_threads(pieces: int) -> int:
    """Two at most, which leaves a larger machine's other cores to queries."""
    return min(2, usable_cores()) if pieces > 1 else 1
