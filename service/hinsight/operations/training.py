"""One attempt at a queued model: read the graph, train, and publish."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import sqlalchemy as sa
from pydantic_core import to_jsonable_python
from threadpoolctl import threadpool_limits

from hinsight.cluster import open_cluster
from hinsight.machine import usable_cores
from hinsight.operations.budget import Size, check_budget
from hinsight.operations.counting import count
from hinsight.operations.models import live_options, request_of
from hinsight.operations.quality import why_held_back
from hinsight.settings import Settings
from hinsight.storage import graphs, models, revisions
from hinsight.storage.database import patiently
from hinsight.storage.model_cache import ModelCache
from hinsight.storage.models import StoredModel
from hinsight_core.errors import HinsightError
from hinsight_core.graph.building import build_graph
from hinsight_core.graph.graph import Graph
from hinsight_core.model.model import Model
from hinsight_core.model.options import narrowed
from hinsight_core.model.training import train_model
from hinsight_core.progress import Progress, between, finish

log = logging.getLogger(__name__)


_PUBLISHING_SECONDS = 120


def train_and_publish(
    engine: sa.Engine, settings: Settings, claimed: StoredModel, report: Callable[[Progress], object]
) -> None:
    cache = ModelCache(settings.data_dir)
    report(Progress("reading the graph", 0))
    graph, size = _read_graph(engine, claimed)
    with engine.connect() as connection:
        inherited = live_options(connection, graphs.by_id(connection, claimed.graph_id))
    options, notes = narrowed(claimed.options, inherited, graph)
    request = request_of(options, claimed.config["activate"])
    check_budget(request, size, settings)
    threads = min(usable_cores(), request.threads or usable_cores())
    with threadpool_limits(threads), open_cluster(settings, request.threads) as cluster:
        training = train_model(graph, request, threads, _live_model(engine, cache, claimed), cluster)
        trained = finish(between(0.02, 0.98, training), report)
    report(Progress("storing the model", 0.98))
    facts = {
        "config": request.model_dump(mode="json"),
        "notes": notes,
        "evaluation": to_jsonable_python(trained.evaluation),
    }
    with cache.write(trained.model).open("rb") as file:
        # An outage at this moment should not cost the training.
        patiently(lambda: _publish(engine, cache, claimed, file, facts), _PUBLISHING_SECONDS)


def _read_graph(engine: sa.Engine, claimed: StoredModel) -> tuple[Graph, Size]:
    with engine.connect() as connection:
        changes = revisions.read(connection, claimed.graph_id, through=claimed.revision)
    graph, log_rows = build_graph(claimed.schema, changes), len(changes)
    del changes
    pa.default_memory_pool().release_unused()
    counts = count(graph)
    with engine.begin() as connection:
        graphs.store_counts(connection, claimed.graph_id, claimed.revision, counts.model_dump())
    return graph, Size(counts.nodes, counts.edges, log_rows, counts.events)


def _live_model(engine: sa.Engine, cache: ModelCache, claimed: StoredModel) -> Model | None:
    with engine.connect() as connection:
        live = models.find(connection, graphs.by_id(connection, claimed.graph_id).live_model_id)
    try:
        return cache.open(engine, live) if live else None
    except (HinsightError, ValueError) as error:
        # Training again is the remedy for a model that cannot be opened, so it must not depend on one.
        log.warning("The new vectors are not rotated onto the live model's: %s", error)
        return None


def _publish(
    engine: sa.Engine, cache: ModelCache, claimed: StoredModel, file: IO[bytes], facts: dict[str, Any]
) -> None:
    """Store the model, mark it ready and make it live in one transaction, unless the attempt was shut out."""
    with engine.connect() as connection:
        # A commit whose acknowledgement was lost has ended the attempt too.
        if not models.is_held(connection, claimed):
            return
        size = cache.store(connection, claimed, file)
        graph = graphs.by_id(connection, claimed.graph_id, lock=True)
        live = models.find(connection, graph.live_model_id)
        is_overtaken = graph.activations != claimed.activations or (live is not None and live.version > claimed.version)
        is_wanted = claimed.config["activate"] and not is_overtaken
        # What a user asks for goes live as asked, and a purge cannot wait.
        is_gated = is_wanted and claimed.reason not in ("requested", "purge")
        held_back = why_held_back(facts["evaluation"], live) if is_gated and live else None
        ended = {"progress": Progress("ready", 1)._asdict(), "checksum": Path(file.name).stem, "bytes": size}
        if not models.end(connection, claimed, "ready", held_back=held_back, **ended, **facts):
            return
        if is_wanted and not held_back:
            graphs.set_live_model(connection, graph.id, claimed.id, chosen=False)
        graphs.call_for_upkeep(connection, graph.id)
        connection.commit()
    if held_back:
        log.warning("A model is held back. %s", held_back, extra={"facts": {"model": claimed.id}})
