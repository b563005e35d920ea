"""Follow each live model through its graph's log in the worker, and score it on the events as they come."""

import time
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from hinsight.operations.quality import on_trial
from hinsight.operations.tallies import STORED_SERIES, Point, Series, Sums, Trial
from hinsight.storage import graphs, models, revisions
from hinsight.storage.database import snapshot
from hinsight.storage.graphs import StoredGraph
from hinsight.storage.model_cache import ModelCache
from hinsight.storage.models import StoredModel
from hinsight_core.graph.changes import NO_TIME
from hinsight_core.model.scoring import Replay, Scored
from hinsight_core.model.view import View

# However fast events come, scoring takes a few hundredths of a core.
_EVENTS_PER_SECOND = 5
_MOST_EVENTS = 1000
_IDLE_SECONDS = 600
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass
class Followed:
    model: StoredModel
    view: View
    revision: int
    used_at: float = field(default_factory=time.monotonic)

    @staticmethod
    def open(engine: sa.Engine, cache: ModelCache, model: StoredModel) -> "Followed":
        return Followed(model, View(cache.open(engine, model)), model.revision)

    def advance(self, engine: sa.Engine, graph: StoredGraph, through: int) -> View:
        if not self.view.can_follow(graph.schema):
            self.view, self.revision = View(self.view.model), self.model.revision
        if through > self.revision:
            with engine.connect() as connection:
                changes = revisions.read(connection, graph.id, after=self.revision, through=through)
            self.view, self.revision = self.view.patched(graph.schema, changes), through
        self.used_at = time.monotonic()
        return self.view


def replay_since(engine: sa.Engine, graph: StoredGraph, followed: Sequence[Followed], after: int) -> Replay:
    """The changes between revision `after` and that of `graph`, for the models to be scored on."""
    views = [each.advance(engine, graph, after) for each in followed]
    with snapshot(engine) as connection:
        sizes = [each.rows for each in revisions.listed(connection, graph.id, after) if each.number <= graph.revision]
        changes = revisions.read(connection, graph.id, after=after, through=graph.revision)
    return Replay(views, graph.schema, changes, sizes)


class Scorekeeper:
    """One for each worker. It keeps views open, so that a round costs only what was written since the last."""

    def __init__(self, engine: sa.Engine, cache: ModelCache, most_views: int) -> None:
        self._engine, self._cache, self._most_views = engine, cache, most_views
        self._followed: dict[str, Followed] = {}
        # When each graph had last used up its share of scoring.
        self._spent_until: dict[uuid.UUID, float] = {}

    def follow(self, graph: StoredGraph, every: Sequence[StoredModel], live: StoredModel) -> View:
        """Score the events since the last round, and return the live model's view of `graph`."""
        after, held = max(live.revision, live.scored_revision), on_trial(graph, every)
        # The first events of a trial are those that its model has not seen.
        rivals = [held] if held and held.revision <= after else []
        followed = [self._open(model, after) for model in (live, *rivals)]
        if after < graph.revision:
            now = time.monotonic()
            spent_until = max(self._spent_until.get(graph.id, -float("inf")), now - _MOST_EVENTS / _EVENTS_PER_SECOND)
            allowance = round((now - spent_until) * _EVENTS_PER_SECOND)
            replay = replay_since(self._engine, graph, followed, after)
            scored = list(replay.scores(allowance, seed=after))
            for each, view in zip(followed, replay.views_at(), strict=True):
                each.view, each.revision = view, graph.revision
            self._spent_until[graph.id] = spent_until + len(scored) / _EVENTS_PER_SECOND
            self._store(graph, live, rivals, scored)
        return followed[0].advance(self._engine, graph, graph.revision)

    def close_others(self, stored: Collection[str]) -> None:
        """Keep only the views of `stored` models that were used of late."""
        idle_since = time.monotonic() - _IDLE_SECONDS
        latest = sorted(self._followed.values(), key=lambda each: -each.used_at)[: self._most_views]
        self._followed = {
            each.model.id: each for each in latest if each.model.id in stored and each.used_at > idle_since
        }
        self._spent_until = {graph_id: at for graph_id, at in self._spent_until.items() if at > idle_since}

    def _open(self, model: StoredModel, after: int) -> Followed:
        # A view that is ahead of the stored scores dates from before a rewind.
        if model.id not in self._followed or self._followed[model.id].revision > after:
            self._followed[model.id] = Followed.open(self._engine, self._cache, model)
        return self._followed[model.id]

    def _store(self, graph: StoredGraph, live: StoredModel, rivals: list[StoredModel], scored: list[Scored]) -> None:
        with self._engine.begin() as connection:
            series = {"live_score": _extended(live, scored, graphs.now(connection))} if scored else {}
            graphs.by_id(connection, graph.id, lock=True)
            if models.store_score(connection, live, graph.revision, **series):
                for held in rivals:
                    models.update(connection, held.id, trial=_tried(held, scored).model_dump())


def _extended(live: StoredModel, scored: list[Scored], now: datetime) -> object:
    stored = STORED_SERIES.validate_python(live.live_score or [])
    by_link = {(each.edge_type, each.source_type, each.target_type): each for each in stored}
    for each in scored:
        edge_type, source_type, target_type = each.link
        empty = Series(edge_type=edge_type, source_type=source_type, target_type=target_type, baseline=each.baseline)
        at = now if each.time == NO_TIME else _EPOCH + timedelta(microseconds=each.time)
        point = Point(start=at, end=at, model=Sums.of(each.ndcg10[0]), baseline=Sums.of(each.baseline_ndcg10))
        by_link.setdefault(each.link, empty).add(point)
    return STORED_SERIES.dump_python(list(by_link.values()), mode="json")


def _tried(held: StoredModel, scored: list[Scored]) -> Trial:
    trial = Trial.model_validate(held.trial or {})
    trial.live += Sums.of(*(each.ndcg10[0] for each in scored))
    trial.difference += Sums.of(*(each.ndcg10[1] - each.ndcg10[0] for each in scored))
    return trial
