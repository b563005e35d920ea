"""What a graph needs after it was written to or trained. Every step may be repeated or cut short."""

import time

import pyarrow as pa
import sqlalchemy as sa

from hinsight.operations.compaction import fold_history, merge_small_revisions
from hinsight.operations.counting import recount
from hinsight.operations.models import retrain
from hinsight.operations.purging import advance_purge
from hinsight.settings import Settings
from hinsight.storage import graphs, models, revisions
from hinsight.storage.graphs import StoredGraph
from hinsight.storage.models import PENDING

_ROWS_PER_SECOND = 100_000
# Counting reads the whole log, so on a graph that never rests it gets a small share of a core.
_REST_PER_SECOND_COUNTING = 20


def tend(engine: sa.Engine, settings: Settings, graph: StoredGraph) -> None:
    with engine.begin() as connection:
        lease = settings.stalled_seconds + revisions.row_count(connection, graph.id) / _ROWS_PER_SECOND
        graphs.change(connection, graph.id, tend_after=graphs.in_seconds(lease))
    is_training = _prune_and_retrain(engine, settings, graph)
    merge_small_revisions(engine, graph)
    advance_purge(engine, settings, graph)
    # These two would compete with a training for memory, and its end calls for upkeep again.
    is_done = is_training or _fold_and_count(engine, graph)
    with engine.begin() as connection:
        tended = {"tended_events": graph.events} if is_done else {}
        graphs.change(connection, graph.id, tend_after=graphs.in_seconds(0.5), **tended)
    pa.default_memory_pool().release_unused()


def _prune_and_retrain(engine: sa.Engine, settings: Settings, graph: StoredGraph) -> bool:
    """Returns whether a training is pending."""
    with engine.begin() as connection:
        graph = graphs.by_id(connection, graph.id, lock=True)
        every = models.of_graph(connection, graph.id)
        ready = [model.id for model in every if model.status == "ready"]
        # The live model is one of those kept, and so is the newest, which its trainer may be about to try.
        ready.sort(key=lambda model_id: model_id != graph.live_model_id)
        unsuccessful = [model.id for model in every if model.status in ("failed", "cancelled")]
        newest = {model.id for model in every[:1]}
        surplus = {*ready[settings.kept_models :], *unsuccessful[settings.kept_models :]} - newest
        models.delete(connection, list(surplus))
        if any(model.status in PENDING for model in every):
            return True
        # Measured from the latest try, so that a failure is not repeated at once and a rollback is not undone.
        drifts = [model.drift for model in every if model.config["activate"] or model.id == graph.live_model_id]
        if graph.live_model_id is None or graph.drift - max(drifts) <= settings.fresh_edges:
            return False
        retrain(connection, graph, "changes")
        return True


def _fold_and_count(engine: sa.Engine, graph: StoredGraph) -> bool:
    """Returns whether the counts are current."""
    fold_history(engine, graph)
    with engine.connect() as connection:
        graph = graphs.by_id(connection, graph.id)
        if graph.counted_revision == graph.revision:
            return True
        if graph.count_after > graphs.now(connection):
            return False
    started = time.monotonic()
    recount(engine, graph)
    with engine.begin() as connection:
        rest = _REST_PER_SECOND_COUNTING * (time.monotonic() - started)
        graphs.change(connection, graph.id, count_after=graphs.in_seconds(rest))
    return True
