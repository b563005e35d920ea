"""Refuse to read more of a log than fits in memory, in a process that has other work and would die of it."""

import sqlalchemy as sa

from hinsight.machine import memory_budget
from hinsight.settings import Settings
from hinsight.storage import revisions
from hinsight.storage.graphs import StoredGraph
from hinsight_core.errors import TooLarge
from hinsight_core.model.request import build_bytes

# Rows with vectors or long texts are far larger than edges.
_BYTES_PER_STORED_BYTE = 4


def check_rebuild(connection: sa.Connection, graph: StoredGraph, settings: Settings, after: int = 0) -> None:
    """For the whole log, or for the changes since revision `after`."""
    stored_bytes = 0 if after else revisions.byte_count(connection, graph.id)
    rows = revisions.row_count(connection, graph.id, after)
    needed = build_bytes(rows, is_timed=graph.newest_time is not None) + _BYTES_PER_STORED_BYTE * stored_bytes
    # The setting may describe a worker that is larger than this machine.
    allowed = min(settings.training_memory or memory_budget(), memory_budget())
    if needed > allowed:
        raise TooLarge(
            f"Reading the log of graph {graph.name!r} would need about {needed / 1e9:.2f} GB of memory, and "
            f"{allowed / 1e9:.2f} GB are allowed here. Use a larger machine, or raise HINSIGHT_TRAINING_MEMORY.",
            estimated_bytes=needed,
            allowed_bytes=int(allowed),
        )
