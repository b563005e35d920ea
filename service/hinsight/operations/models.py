"""What users do to models: queue, cancel, activate and delete them."""

import sqlalchemy as sa
from pydantic import ValidationError

from hinsight.operations.budget import check_budget, estimated_size
from hinsight.settings import Settings
from hinsight.storage import graphs, jobs, models
from hinsight.storage.graphs import StoredGraph
from hinsight.storage.models import PENDING, Reason, StoredModel
from hinsight_core.errors import Conflict, InvalidInput, TooMany
from hinsight_core.model.options import Options, carried_over, laid_over, spelled_out
from hinsight_core.model.request import TrainingRequest


def queue(
    engine: sa.Engine, name: str, request: TrainingRequest, settings: Settings, *, defaults: bool = False
) -> StoredModel:
    """Queue a training on the current revision, with what `request` names over the live model's options."""
    changes = request.model_dump(
        mode="json", exclude_unset=True, include=set(TrainingRequest.model_fields) - {"activate"}
    )
    with engine.begin() as connection:
        graph = graphs.get(connection, name, lock=True)
        inherited = live_options(connection, graph)
        options = laid_over({} if defaults else inherited, spelled_out(changes, inherited, graph.schema))
        whole = request_of(options, request.activate)
        whole.check(graph.schema)
        check_budget(whole, estimated_size(connection, graph), settings)
        pending = sum(model.status in PENDING for model in models.of_graph(connection, graph.id))
        if pending >= settings.queued_models:
            raise TooMany(f"Graph {name!r} already has {pending} models queued or running; wait, or cancel one.")
        return _add_to_queue(connection, graph, whole, options, "requested")


def retrain(connection: sa.Connection, locked_graph: StoredGraph, reason: Reason) -> StoredModel:
    options = live_options(connection, locked_graph)
    return _add_to_queue(connection, locked_graph, request_of(options), options, reason)


def live_options(connection: sa.Connection, graph: StoredGraph) -> Options:
    live = models.find(connection, graph.live_model_id)
    return carried_over(live.options, live.schema, graph.schema) if live else {}


def request_of(options: Options, activate: bool = True) -> TrainingRequest:
    try:
        return TrainingRequest.model_validate({**options, "activate": activate})
    except ValidationError as error:
        raise InvalidInput(
            f"The request does not fit the live model's options: {error.errors()[0]['msg']}. "
            'Send "defaults": true to start from the defaults.'
        ) from None


def _add_to_queue(
    connection: sa.Connection, locked_graph: StoredGraph, request: TrainingRequest, options: Options, reason: Reason
) -> StoredModel:
    model = models.add(connection, locked_graph, request.model_dump(mode="json"), options, reason)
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
        models.update(connection, model_id, held_back=None)


def delete(engine: sa.Engine, name: str, model_id: str) -> None:
    with engine.begin() as connection:
        graph = graphs.get(connection, name, lock=True)
        models.get(connection, graph, model_id)
        if graph.live_model_id == model_id:
            raise Conflict(f"Model {model_id} is live; activate another first, or delete the graph.")
        models.delete(connection, [model_id])
