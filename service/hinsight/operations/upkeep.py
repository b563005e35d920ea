"""What a graph needs after it was written to or trained. Every step may be repeated or cut short."""

import logging
import time

import pyarrow as pa
import sqlalchemy as sa

from hinsight.operations.budget import estimated_size
from hinsight.operations.compaction import fold_history, merge_small_revisions
from hinsight.operations.counting import recount
from hinsight.operations.purging import advance_purge
from hinsight.operations.retraining import maintain_models
from hinsight.operations.scoring import Scorekeeper
from hinsight.settings import Settings
from hinsight.storage import graphs, models, revisions
from hinsight.storage.database import OUTAGES
from hinsight.storage.graphs import StoredGraph
from hinsight.storage.rebuilding import check_rebuild
from hinsight_core.errors import HinsightError, TooLarge

log = logging.getLogger(__name__)

_ROWS_PER_SECOND = 100_000
# On a graph that never rests, upkeep gets a small share of a core. Counting reads the whole log, and has its own.
_REST_PER_SECOND = 20
_SHORTEST_REST, _LONGEST_REST = 0.5, 5.0


def maintain(engine: sa.Engine, settings: Settings, scorekeeper: Scorekeeper, graph: StoredGraph) -> None:
    started = time.thread_time()
    with engine.begin() as connection:
        lease = settings.stalled_seconds + revisions.row_count(connection, graph.id) / _ROWS_PER_SECOND
        graphs.change(connection, graph.id, tend_after=graphs.in_seconds(lease))
    # Scoring goes first, as it reads the revisions that are about to be merged one by one.
    is_training = maintain_models(engine, settings, graph, *_staleness(engine, settings, scorekeeper, graph))
    merge_small_revisions(engine, graph)
    rest = min(max(_REST_PER_SECOND * (time.thread_time() - started), _SHORTEST_REST), _LONGEST_REST)
    advance_purge(engine, settings, graph)
    # These two would compete with a training for memory, and its end calls for upkeep again.
    is_done = is_training or _fold_and_count(engine, settings, graph)
    with engine.begin() as connection:
        is_written_to = graphs.by_id(connection, graph.id).revision > graph.revision
        done = {"tended_events": graph.events} if is_done else {}
        graphs.change(
            connection, graph.id, tend_after=graphs.in_seconds(rest if is_written_to else _SHORTEST_REST), **done
        )
    pa.default_memory_pool().release_unused()


def _staleness(engine: sa.Engine, settings: Settings, scorekeeper: Scorekeeper, graph: StoredGraph) -> tuple[bool, int]:
    """Score the live model on the new events. Returns whether it is stale, and the size of its graph."""
    with engine.connect() as connection:
        every = models.of_graph(connection, graph.id)
    live = next((model for model in every if model.id == graph.live_model_id), None)
    if live is None or live.revision >= graph.revision:
        return False, 0
    try:
        with engine.connect() as connection:
            check_rebuild(connection, graph, settings, after=live.revision)
        drift = scorekeeper.follow(graph, every, live).graph.drift(live.config["ignore_edge_types"])
        return drift.redeclared or settings.is_stale(drift.changes, drift.size), drift.size
    except OUTAGES:
        raise
    except Exception as error:
        # Training again is the remedy for a model that cannot be followed, so rows stand in for net changes.
        log.warning("Model %s cannot be scored: %s", live.id, error, exc_info=not isinstance(error, HinsightError))
    with engine.connect() as connection:
        size = estimated_size(connection, graph).edges
    return settings.is_stale(graph.drift - live.drift, size), size


def _fold_and_count(engine: sa.Engine, settings: Settings, graph: StoredGraph) -> bool:
    """Returns whether there is nothing left to do."""
    with engine.connect() as connection:
        graph = graphs.by_id(connection, graph.id)
        is_counted = graph.counted_revision == graph.revision
        if graph.count_after > graphs.now(connection):
            return False
        try:
            check_rebuild(connection, graph, settings)
        except TooLarge as error:
            log.warning("A graph is neither counted nor folded. %s", error)
            return True
    started = time.monotonic()
    fold_history(engine, graph)
    if not is_counted:
        recount(engine, graph)
    with engine.begin() as connection:
        rest = _REST_PER_SECOND * (time.monotonic() - started)
        graphs.change(connection, graph.id, count_after=graphs.in_seconds(rest))
    return True
