"""A stored model opened for queries, and brought up to date with its graph's log."""

from dataclasses import dataclass, replace

import sqlalchemy as sa

from hinsight.settings import Settings
from hinsight.storage import models, revisions
from hinsight.storage.database import single_statements
from hinsight.storage.model_cache import ModelCache
from hinsight.storage.revisions import Position
from hinsight_core.errors import NotFound
from hinsight_core.model.view import View


@dataclass(frozen=True)
class Served:
    """What it answers depends on the model and the revision alone. A stale model still sees every write."""

    model_id: str
    view: View
    position: Position  # Every change up to here is in the view.
    trained_at: Position
    ignored_edge_types: tuple[str, ...] = ()
    stale: bool = False

    @property
    def revision(self) -> int:
        return self.position.revision


def open_model(engine: sa.Engine, cache: ModelCache, model_id: str, settings: Settings) -> Served:
    with engine.connect() as connection:
        stored = models.find(connection, model_id)
    if stored is None:
        raise _deleted(model_id)
    view, position = View(cache.open(engine, stored)), Position(stored.revision, stored.drift)
    ignored = tuple(stored.config.get("ignore_edge_types", ()))
    return catch_up(engine, Served(model_id, view, position, position, ignored), settings)


def catch_up(engine: sa.Engine, served: Served, settings: Settings) -> Served:
    with single_statements(engine) as connection:
        fresh = revisions.read_since(connection, served.model_id, served.position)
    if fresh is None:
        raise _deleted(served.model_id)
    if fresh.position == served.position:
        return served
    if not served.view.can_follow(fresh.schema):
        return catch_up(engine, replace(served, view=View(served.view.model), position=served.trained_at), settings)
    view = served.view.patched(fresh.schema, fresh.changes)
    drift = view.graph.drift(served.ignored_edge_types)
    stale = drift.redeclared or settings.is_stale(drift.changes, drift.size)
    return replace(served, view=view, position=fresh.position, stale=stale)


def _deleted(model_id: str) -> NotFound:
    return NotFound(f"Model {model_id} has been deleted.")
