"""A stored model opened for queries, and brought up to date with its graph's log."""

from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from hinsight.storage import graphs, models, revisions
from hinsight.storage.database import snapshot
from hinsight.storage.model_cache import ModelCache
from hinsight_core.errors import NotFound
from hinsight_core.graph.changes import Action
from hinsight_core.model.view import View

# A stale model goes on taking fresh edges while its successor trains, up to this many times the limit.
OVERDRAFT = 4


@dataclass(frozen=True)
class Served:
    model_id: str
    view: View
    revision: int  # Every change up to here is in the view.
    examined: int  # Past `revision` and up to here, only erasures are.
    stale: bool = False


def open_model(engine: sa.Engine, cache: ModelCache, model_id: str, fresh_edges: int) -> Served:
    with engine.connect() as connection:
        stored = _still_stored(connection, model_id)
    view = View(cache.open(engine, stored))
    return catch_up(engine, Served(model_id, view, stored.revision, stored.revision), fresh_edges)


def catch_up(engine: sa.Engine, served: Served, fresh_edges: int) -> Served:
    with snapshot(engine) as connection:
        # The log is only kept whole for models that still exist.
        stored = _still_stored(connection, served.model_id)
        graph = graphs.by_id(connection, stored.graph_id)
        if graph.revision == served.examined:
            return served
        most_drift = stored.drift + OVERDRAFT * fresh_edges
        through = graph.revision
        if graph.drift > most_drift:
            later = revisions.listed(connection, graph.id, after=served.revision)
            through = max((each.number for each in later if each.drift <= most_drift), default=served.revision)
        changes = revisions.read(connection, graph.id, after=served.revision, through=through)
        if through < graph.revision:
            after = max(through, served.examined)
            rest = revisions.read(connection, graph.id, after=after, through=graph.revision, only_erasing=True)
            changes = pa.concat_tables([changes, rest.filter(pc.equal(rest["action"], int(Action.ERASE_NODE)))])
    view = served.view.patched(graph.schema, changes)
    stale = graph.drift - stored.drift > fresh_edges
    return replace(served, view=view, revision=through, examined=graph.revision, stale=stale)


def _still_stored(connection: sa.Connection, model_id: str) -> models.StoredModel:
    stored = models.find(connection, model_id)
    if stored is None:
        raise NotFound(f"Model {model_id} has been deleted.")
    return stored
