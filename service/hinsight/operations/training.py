"""One attempt at a queued model: read the graph, train, and publish."""

import logging
from collections.abc import Callable

import pyarrow as pa
import sqlalchemy as sa
from pydantic_core import to_jsonable_python
from threadpoolctl import threadpool_limits

from hinsight.machine import usable_cores
from hinsight.operations.budget import Size, check_budget
from hinsight.operations.counting import count
from hinsight.settings import Settings
from hinsight.storage import graphs, models, revisions
from hinsight.storage.model_cache import ModelCache
from hinsight.storage.models import StoredModel
from hinsight_core.errors import HinsightError
from hinsight_core.graph.building import build_graph
from hinsight_core.graph.graph import Graph
from hinsight_core.model.model import Model
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import Trained, train_model
from hinsight_core.progress import Progress, between, finish

log = logging.getLogger(__name__)


def train_and_publish(
    engine: sa.Engine, settings: Settings, claimed: StoredModel, report: Callable[[Progress], object]
) -> None:
    request = TrainingRequest.model_validate(claimed.config)
    cache = ModelCache(settings.data_dir)
    report(Progress("reading the graph", 0))
    graph = _read_graph(engine, settings, claimed, request)
    threads = min(usable_cores(), request.threads or usable_cores())
    with threadpool_limits(threads):
        training = train_model(graph, request, threads, _live_model(engine, cache, claimed))
        trained = finish(between(0.02, 0.98, training), report)
    report(Progress("storing the model", 0.98))
    publish(engine, cache, claimed, trained)


def _read_graph(engine: sa.Engine, settings: Settings, claimed: StoredModel, request: TrainingRequest) -> Graph:
    with engine.connect() as connection:
        changes = revisions.read(connection, claimed.graph_id, through=claimed.revision)
    graph, log_rows = build_graph(claimed.schema, changes), len(changes)
    del changes
    pa.default_memory_pool().release_unused()
    counts = count(graph)
    with engine.begin() as connection:
        graphs.store_counts(connection, claimed.graph_id, claimed.revision, counts.model_dump())
    check_budget(request, Size(counts.nodes, counts.edges, log_rows), settings)
    return graph


def _live_model(engine: sa.Engine, cache: ModelCache, claimed: StoredModel) -> Model | None:
    with engine.connect() as connection:
        live = models.find(connection, graphs.by_id(connection, claimed.graph_id).live_model_id)
    try:
        return cache.open(engine, live) if live else None
    except (HinsightError, ValueError) as error:
        # Training again is the remedy for a model that cannot be opened, so it must not depend on one.
        log.warning("The new vectors are not rotated onto the live model's: %s", error)
        return None


def publish(engine: sa.Engine, cache: ModelCache, claimed: StoredModel, trained: Trained) -> bool:
    """Store the model, mark it ready and make it live in one transaction, unless the attempt was shut out."""
    file = cache.write(trained.model)
    with engine.connect() as connection:
        checksum, size = cache.store(connection, claimed, file)
        graph = graphs.by_id(connection, claimed.graph_id, lock=True)
        values = {"evaluation": to_jsonable_python(trained.evaluation), "progress": Progress("ready", 1)._asdict()}
        if not models.end(connection, claimed, "ready", checksum=checksum, bytes=size, **values):
            return False
        live = models.find(connection, graph.live_model_id)
        is_overtaken = graph.activations != claimed.activations or (live is not None and live.version > claimed.version)
        if claimed.config["activate"] and not is_overtaken:
            graphs.set_live_model(connection, graph.id, claimed.id, chosen=False)
        graphs.call_for_upkeep(connection, graph.id)
        connection.commit()
    return True
