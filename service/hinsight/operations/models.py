"""What users do to models: queue, cancel, activate and delete them."""

import sqlalchemy as sa

from hinsight.operations.budget import check_budget, estimated_size
from hinsight.settings import Settings
from hinsight.storage import graphs, jobs, models
from hinsight.storage.graphs import StoredGraph
from hinsight.storage.models import PENDING, StoredModel
from hinsight_core.errors import Conflict, TooMany
from hinsight_core.model.request import TrainingRequest


def queue(engine: sa.Engine, name: str, request: TrainingRequest | None, settings: Settings) -> StoredModel:
    """Queue a training on the current revision. No request repeats the live model's, or else means the defaults."""
    with engine.begin() as connection:
        graph = graphs.get(connection, name, lock=True)
        request = request or live_request(connection, graph)
        request.check(graph.schema)
        check_budget(request, estimated_size(connection, graph), settings)
        pending = sum(model.status in PENDING for model in models.of_graph(connection, graph.id))
        if pending >= settings.queued_models:
            raise TooMany(f"Graph {name!r} already has {pending} models queued or running; wait, or cancel one.")
        return add_to_queue(connection, graph, request)


def live_request(connection: sa.Connection, graph: StoredGraph) -> TrainingRequest:
    live = models.find(connection, graph.live_model_id)
    return TrainingRequest.model_validate({**live.config, "activate": True}) if live else TrainingRequest()


def add_to_queue(connection: sa.Connection, locked_graph: StoredGraph, request: TrainingRequest) -> StoredModel:
    model = models.add(connection, locked_graph, request.model_dump(mode="json"))
    jobs.enqueue(connection, locked_graph.id, model.id)
    return model


def cancel(engine: sa.Engine, name: str, model_id: str) -> None:
    """The worker notices at its next heartbeat, and nothing that it does afterwards is published."""
    with engine.begin() as connection:
        graph = graphs.get(connection, name, lock=True)
        model = models.get(connection, graph, model_id)
        if models.cancel(connection, model_id) is None and model.status != "cancelled":
            raise Conflict(f"Model {model_id} has already ended; only a queued or running model can be cancelled.")
        graphs.call_for_upkeep(connection, graph.id)


def activate(engine: sa.Engine, name: str, model_id: str) -> None:
    with engine.begin() as connection:
        graph = graphs.get(connection, name, lock=True)
        model = models.get(connection, graph, model_id)
        if model.status != "ready":
            raise Conflict(f"Model {model_id} is {model.status}; only a ready model can be activated.")
        graphs.set_live_model(connection, graph.id, model_id, chosen=True)


def delete(engine: sa.Engine, name: str, model_id: str) -> None:
    with engine.begin() as connection:
        graph = graphs.get(connection, name, lock=True)
        models.get(connection, graph, model_id)
        if graph.live_model_id == model_id:
            raise Conflict(f"Model {model_id} is live; activate another first, or delete the graph.")
        models.delete(connection, [model_id])
        graphs.call_for_upkeep(connection, graph.id)
