"""Refuse a training that would cost more than the operator allows."""

from typing import NamedTuple

import sqlalchemy as sa

from hinsight.machine import memory_budget
from hinsight.operations.counting import Counts
from hinsight.settings import Settings
from hinsight.storage import revisions
from hinsight.storage.graphs import StoredGraph
from hinsight_core.errors import InvalidInput
from hinsight_core.model.request import TrainingRequest

# Assumed of rows that are not counted yet. The worker checks again with exact counts before it trains.
_EDGES_PER_NODE = 10


class Size(NamedTuple):
    nodes: int
    edges: int
    log_rows: int
    events: int


def estimated_size(connection: sa.Connection, graph: StoredGraph) -> Size:
    counts = Counts.model_validate(graph.counts or {})
    uncounted = revisions.row_count(connection, graph.id, after=graph.counted_revision)
    # Rows that are written again add nothing, and uploading the whole graph anew is the usual way to update it.
    nodes, edges = max(counts.nodes, uncounted // _EDGES_PER_NODE), max(counts.edges, uncounted)
    events = 0 if graph.newest_time is None else max(counts.events, uncounted)
    return Size(nodes, edges, revisions.row_count(connection, graph.id), events)


def check_budget(request: TrainingRequest, size: Size, settings: Settings) -> None:
    needed, allowed = request.peak_bytes(*size), settings.training_memory or memory_budget()
    if needed > allowed:
        raise InvalidInput(
            f"Training would need about {needed / 1e9:.2f} GB of memory, and {allowed / 1e9:.2f} GB are allowed. "
            "Use fewer dimensions, skip a part, or raise HINSIGHT_TRAINING_MEMORY.",
            estimated_bytes=needed,
            allowed_bytes=int(allowed),
        )
    work = request.hin2vec.work(size.nodes, size.edges) if request.hin2vec else 0
    if work > settings.training_work:
        raise InvalidInput(
            f"Training the vectors would take about {work:.1e} multiply-adds, and {settings.training_work:.1e} are "
            "allowed. Use fewer or shorter walks, or raise HINSIGHT_TRAINING_WORK."
        )
