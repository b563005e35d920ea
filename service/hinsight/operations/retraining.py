"""When the live model is trained again, when a model that was held back goes live, and which models are kept."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from hinsight.operations.models import retrain
from hinsight.operations.quality import has_decayed, has_passed, on_trial
from hinsight.settings import Settings
from hinsight.storage import graphs, models
from hinsight.storage.graphs import StoredGraph
from hinsight.storage.models import PENDING, Reason, StoredModel

_RECENT_REQUEST = timedelta(days=7)
# A score that no training mends must not keep the worker training.
_REST_PER_TRAINING = 10


def maintain_models(engine: sa.Engine, settings: Settings, seen: StoredGraph, is_stale: bool, size: int) -> bool:
    """`is_stale` and `size` describe the live model of the graph as `seen`. Returns whether a training is pending."""
    with engine.begin() as connection:
        graph = graphs.by_id(connection, seen.id, lock=True)
        every, now = models.of_graph(connection, graph.id), graphs.now(connection)
        models.delete(connection, _surplus(graph, every, settings.kept_models, now))
        live = next((model for model in every if model.id == graph.live_model_id), None)
        if (held := on_trial(graph, every)) and has_passed(held):
            graphs.set_live_model(connection, graph.id, held.id, chosen=False)
            models.update(connection, held.id, held_back=None)
            live = None
        is_pending = any(model.status in PENDING for model in every)
        # Measured from the latest try, so that a failure is not repeated at once and a rollback is not undone.
        tried = next((model for model in every if model.config["activate"] or model is live), None)
        if is_pending or not live or not tried or live.id != seen.live_model_id or tried.revision == graph.revision:
            if graph.retrain_at is not None:
                graphs.change(connection, graph.id, retrain_at=None)
            return is_pending
        reason: Reason | None = None
        if is_stale and (tried is live or settings.is_stale(graph.drift - tried.drift, size)):
            reason = "changes"
        elif tried is live and _has_rested(live, now) and has_decayed(live):
            reason = "decay"
        elif graph.retrain_at is None:
            graphs.change(connection, graph.id, retrain_at=graphs.in_seconds(settings.retrain_seconds))
        elif graph.retrain_at <= now:
            reason = "age"
        if reason:
            retrain(connection, graph, reason)
        return reason is not None


def _has_rested(model: StoredModel, now: datetime) -> bool:
    started, ended = model.started_at or now, model.ended_at or now
    return now - ended > _REST_PER_TRAINING * (ended - started)


def next_removed(graph: StoredGraph, every: Sequence[StoredModel], kept: int, now: datetime) -> str | None:
    """The ready model that would go if one more were asked for and went live."""
    coming = [replace(model, id="", status="ready", reason="requested", created_at=now) for model in every[:1]]
    surplus = _surplus(replace(graph, live_model_id=""), [*coming, *every], kept, now)
    return next((model.id for model in every if model.id in surplus and model.status == "ready"), None)


def _surplus(graph: StoredGraph, every: Sequence[StoredModel], kept: int, now: datetime) -> list[str]:
    ready = [model for model in every if model.status == "ready"]
    newest_others = [model for model in ready if model.id != graph.live_model_id][:2]

    def worth(model: StoredModel) -> tuple[bool, ...]:
        """A run of automatic retrainings does not push out a model that someone has asked for of late."""
        is_recent_request = model.reason == "requested" and now - model.created_at < _RECENT_REQUEST
        return model.id == graph.live_model_id, model in newest_others, model not in newest_others and is_recent_request

    ready.sort(key=worth, reverse=True)
    unsuccessful = [model for model in every if model.status in ("failed", "cancelled")]
    # The newest stays too, as whoever trained it may be about to try it.
    return [model.id for model in (*ready[kept:], *unsuccessful[kept:]) if model is not every[0]]
