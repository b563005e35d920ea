"""Keep a graph's log short. Every revision that a kept or pending model names stays where it is."""

from bisect import bisect_left
from itertools import groupby

import sqlalchemy as sa

from hinsight.storage import graphs, models, revisions
from hinsight.storage.database import snapshot
from hinsight.storage.graphs import StoredGraph
from hinsight_core.graph.building import build_graph, graph_changes

_SMALL_ROWS = 10_000
_SHORTEST_RUN = 32
# Folding reads the whole log, so it waits until the log has grown by a share of its size.
_GROWTH = 1.5


def _pinning(connection: sa.Connection, graph: StoredGraph) -> list[models.StoredModel]:
    """Oldest first."""
    return [
        model for model in models.of_graph(connection, graph.id)[::-1] if model.status in (*models.PENDING, "ready")
    ]


def merge_small_revisions(engine: sa.Engine, graph: StoredGraph, shortest_run: int = _SHORTEST_RUN) -> None:
    """Join runs of small revisions, so that a stream of single edges is read back as quickly as a file."""
    with snapshot(engine) as connection:
        pins = [model.revision for model in _pinning(connection, graph)]
        # Later ones are yet to be scored one by one.
        log = [each for each in revisions.listed(connection, graph.id) if each.number <= graph.revision]
    for (is_small, _), members in groupby(log, lambda each: (each.rows < _SMALL_ROWS, bisect_left(pins, each.number))):
        run = list(members)
        if is_small and len(run) >= shortest_run:
            with engine.begin() as connection:
                changes = revisions.read(connection, graph.id, after=run[0].number - 1, through=run[-1].number)
                erases = any(each.erases for each in run)
                revisions.rewrite(connection, graph.id, run, revisions.encode([changes]), erases=erases)


def fold_history(engine: sa.Engine, graph: StoredGraph, *, force: bool = False) -> int:
    """Replace the revisions that precede every model with the graph that they add up to.

    Returns the revision through which the log was folded, or 0.
    """
    with snapshot(engine) as connection:
        graph = graphs.by_id(connection, graph.id)
        pinning = _pinning(connection, graph)
        oldest = pinning[0] if pinning else graph
        run = [each for each in revisions.listed(connection, graph.id) if each.number <= oldest.revision]
        if not force and sum(each.rows for each in run) < _GROWTH * run[0].rows + _SMALL_ROWS:
            return 0
        changes = revisions.read(connection, graph.id, through=oldest.revision)
    chunks = revisions.encode(graph_changes(build_graph(oldest.schema, changes)))
    with engine.begin() as connection:
        revisions.rewrite(connection, graph.id, run, chunks, erases=False)
    return oldest.revision
