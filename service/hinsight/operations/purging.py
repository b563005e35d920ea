"""Remove the bytes of erased nodes: retrain without them, drop the models that knew them, and fold the log."""

from datetime import timedelta

import sqlalchemy as sa

from hinsight.operations.compaction import fold_history
from hinsight.operations.counting import latest_counts, recount
from hinsight.operations.models import live_options, retrain
from hinsight.settings import Settings
from hinsight.storage import graphs, models
from hinsight.storage.graphs import StoredGraph
from hinsight.storage.models import PENDING
from hinsight.storage.rebuilding import check_rebuild
from hinsight.storage.reclaiming import rewrite_tables

_RETRY = timedelta(hours=1)


def request_purge(engine: sa.Engine, name: str) -> None:
    with engine.begin() as connection:
        graph = graphs.get(connection, name, lock=True)
        if graph.purge_at is not None:
            graphs.schedule_purge(connection, graph.id, 0)


def advance_purge(engine: sa.Engine, settings: Settings, graph: StoredGraph) -> None:
    """Take the next step of a purge, if one is due. The live model serves until its successor is ready."""
    with engine.begin() as connection:
        graphs.start_purge_if_due(connection, graph.id)
        graph = graphs.by_id(connection, graph.id)
        if graph.purging_since is not None:
            check_rebuild(connection, graph, settings)
    if graph.purging_since is None or not _retire_models(engine, graph):
        return
    if fold_history(engine, graph, force=True) >= graph.purging_revision and rewrite_tables(engine):
        with engine.begin() as connection:
            graphs.end_purge(connection, graph)


def _retire_models(engine: sa.Engine, graph: StoredGraph) -> bool:
    """True once no model is left that was queued before the erasures."""
    with engine.begin() as connection:
        graph = graphs.by_id(connection, graph.id, lock=True)
        every = models.of_graph(connection, graph.id)
        tainted = [model.id for model in every if model.revision < graph.purging_revision]
        # A pending model may be about to go live: a tainted one is waited for too, so that service has no gap.
        pending = [model.id for model in every if model.status in PENDING]
        if graph.live_model_id not in tainted and not set(pending) & set(tainted):
            models.delete(connection, tainted)
            return True
        if pending:
            return False
        successors = [model for model in every if model.id not in tainted and model.config["activate"]]
        failed_at = successors[0].ended_at if successors and successors[0].status == "failed" else None
        if failed_at is None or graphs.now(connection) - failed_at > _RETRY:
            retrain(connection, graph, "purge")
            return False
    return _drop_models_of_empty_graph(engine, graph, tainted)


def _drop_models_of_empty_graph(engine: sa.Engine, graph: StoredGraph, tainted: list[str]) -> bool:
    """With no edge left to learn from there can be no successor, and the live model has nothing to answer."""
    if graph.counted_revision < graph.revision:
        graph = recount(engine, graph)
    with engine.begin() as connection:
        ignored = live_options(connection, graph).get("ignore_edge_types", ())
        if any(each.edges for each in latest_counts(graph).edge_types if each.edge_type not in ignored):
            return False
        if graphs.by_id(connection, graph.id, lock=True).live_model_id in tainted:
            graphs.change(connection, graph.id, live_model_id=None)
        models.delete(connection, tainted)
    return True
