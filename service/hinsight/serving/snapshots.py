"""A graph at its current revision, whether or not it has a model."""

import asyncio
import time
import uuid
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from hinsight.serving.catalog import Catalog
from hinsight.storage import graphs, revisions
from hinsight.storage.database import snapshot
from hinsight.storage.rebuilding import check_rebuild
from hinsight_core.errors import HinsightError
from hinsight_core.graph.building import build_graph
from hinsight_core.graph.graph import Graph

_KEPT_SECONDS = 60


class Snapshot(NamedTuple):
    graph_id: uuid.UUID
    revision: int
    graph: Graph


class Snapshots:
    """The live view serves, unless an edge type has changed its direction since.

    Otherwise the log is read, one graph at a time and within the memory budget.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._building = asyncio.Lock()
        self._latest: Snapshot | None = None
        self._epoch = 0
        self._used_at = time.monotonic()

    async def current(self, name: str) -> Snapshot:
        head = await self.catalog.head(name)
        if head.live_model_id is not None:
            with suppress(HinsightError):
                served = await self.catalog.fetch(name, min_revision=head.revision)
                if not served.view.graph.drift().redeclared:
                    return Snapshot(head.id, served.revision, served.view.graph)
        async with self._building:
            is_kept = self._latest is not None and (self._latest.graph_id, self._epoch) == (head.id, head.epoch)
            if self._latest is None or not is_kept or self._latest.revision < head.revision:
                self._latest, self._epoch = None, head.epoch
                self._latest = await asyncio.to_thread(self._build, head.id)
            self._used_at = time.monotonic()
            asyncio.get_running_loop().call_later(_KEPT_SECONDS + 1, self._forget_if_unused)
            return self._latest

    def _build(self, graph_id: uuid.UUID) -> Snapshot:
        with snapshot(self.catalog.engine) as connection:
            stored = graphs.by_id(connection, graph_id)
            check_rebuild(connection, stored, self.catalog.settings)
            changes = revisions.read(connection, graph_id, through=stored.revision)
        graph = build_graph(stored.schema, changes)
        del changes
        pa.default_memory_pool().release_unused()
        return Snapshot(graph_id, stored.revision, graph)

    def _forget_if_unused(self) -> None:
        if time.monotonic() - self._used_at > _KEPT_SECONDS:
            self._latest = None
