"""The models that this process serves, kept current by polling. A query that finds its model here does no SQL.

All state changes on the event loop. Threads only build the next immutable `Served`.
"""

import asyncio
import logging
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import sqlalchemy as sa

from hinsight.serving.served import Served, catch_up, open_model
from hinsight.settings import Settings
from hinsight.storage import graphs, models, polling
from hinsight.storage.database import OUTAGES, cause_of
from hinsight.storage.graphs import Head
from hinsight.storage.model_cache import ModelCache
from hinsight_core.errors import Conflict, HinsightError, Unavailable

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
_REVISION_WAIT_SECONDS = 5
_RETRY_SECONDS = 1
_IDLE_SECONDS = 300
_SWEEP_SECONDS = 5


@dataclass
class _Slot:
    graph_id: uuid.UUID
    served: Served | None = None
    epoch: int = 0  # Of the head that `served` was opened under.
    update: asyncio.Task[None] | None = None
    failure: Exception | None = None
    retry_at: float = 0
    used_at: float = field(default_factory=time.monotonic)

    def has_seen(self, head: Head, revision: int) -> bool:
        """After a rewind, a number may stand for another revision than the one that was seen."""
        is_comparable = self.epoch == head.epoch or not revision
        return self.served is not None and is_comparable and self.served.revision >= revision


class Catalog:
    def __init__(self, engine: sa.Engine, settings: Settings) -> None:
        self.engine, self.settings, self.cache = engine, settings, ModelCache(settings.data_dir)
        self.heads: dict[str, Head] = {}
        self.database_is_up = False
        self.has_loaded = False
        self._slots: dict[str, _Slot] = {}
        # The model that answers for each graph: the live one, or its predecessor until that is open.
        self._answering: dict[uuid.UUID, str] = {}
        self._polling = asyncio.Lock()
        self._polled_at = self._good_until = 0.0
        self._failed_at = -float("inf")
        self._database = polling.Poller(engine)
        self._poller, self._loaders = ThreadPoolExecutor(1, "poll"), ThreadPoolExecutor(4, "load")

    @property
    def open_models(self) -> int:
        return sum(slot.served is not None for slot in self._slots.values())

    @property
    def has_models(self) -> bool:
        """Whether any graph has a model that could be asked, or may have, as no poll has told yet."""
        return not self.has_loaded or any(head.checksums for head in self.heads.values())

    async def keep_current(self) -> None:
        try:
            await self._keep_polling()
        finally:
            # Or else the next erasure would wait for the lease to run out.
            with suppress(*OUTAGES):
                self._poller.submit(self._database.leave).result()

    async def _keep_polling(self) -> None:
        next_sweep = time.monotonic() + _SWEEP_SECONDS
        while True:
            try:
                await self.refresh()
                self.has_loaded |= all(slot.served or slot.failure for slot in self._slots.values())
                if time.monotonic() > next_sweep:
                    next_sweep = time.monotonic() + _SWEEP_SECONDS
                    self._loaders.submit(self.cache.sweep, list(self.heads.values()), self.settings.cache_bytes)
            except OUTAGES:
                await asyncio.sleep(_RETRY_SECONDS / 2)
            except Exception:
                log.exception("Polling failed, and goes on.")
            await asyncio.sleep(POLL_SECONDS)

    async def refresh(self) -> None:
        """Learn of everything that was committed before this call. Callers that arrive together share a poll."""
        asked_at = time.monotonic()
        async with self._polling:
            if self._polled_at > asked_at:
                if not self.database_is_up:
                    raise sa.exc.TimeoutError("The last poll failed.")
                return
            self._polled_at = time.monotonic()
            try:
                poll = await asyncio.get_running_loop().run_in_executor(self._poller, self._database.poll)
            except (*OUTAGES, sa.exc.ProgrammingError) as error:
                # Its tables are missing while a dump is being restored.
                if self.database_is_up:
                    log.error("The database is out of reach; open models keep answering: %s", cause_of(error))
                self.database_is_up, self._failed_at = False, time.monotonic()
                raise sa.exc.TimeoutError(cause_of(error)) from error
            (self.heads, self._good_until), self.database_is_up = poll, True
            self._follow_heads()

    def at_hand(self, name: str, model_id: str | None, min_revision: int | None) -> Served | None:
        """The model to answer from, if that takes no waiting."""
        head = self.heads.get(name)
        if head is None or (model_id is not None and model_id not in head.checksums):
            return None
        slot = self._slots.get(model_id or self._answering.get(head.id, ""))
        if slot is None or slot.served is None or not slot.has_seen(head, max(head.erased_revision, min_revision or 0)):
            return None
        # Past its lease, this process may have missed an erasure. Cut off, it answers as best it can.
        if self.database_is_up and time.monotonic() > self._good_until:
            return None
        slot.used_at = time.monotonic()
        return slot.served

    async def fetch(self, name: str, model_id: str | None = None, min_revision: int | None = None) -> Served:
        """The given model or else the live one, having seen everything that was committed before this call."""
        try:
            head = await self.head(name)
        except OUTAGES:
            if served := self.at_hand(name, model_id, min_revision):
                return served
            raise
        model_id = model_id or head.live_model_id
        if model_id is None or model_id not in head.checksums:
            raise await asyncio.get_running_loop().run_in_executor(self._loaders, self._why_not_ready, name, model_id)
        if min_revision is not None and min_revision > head.revision:
            raise Conflict(f"Graph {name!r} is at revision {head.revision}; min_revision cannot be higher.")
        slot = self._slots.setdefault(model_id, _Slot(head.id))
        slot.used_at = time.monotonic()
        while slot.served is None or slot.epoch < head.epoch:
            await self._updated(model_id, slot)
        try:
            async with asyncio.timeout(_REVISION_WAIT_SECONDS):
                while slot.served.revision < head.revision:
                    await self._updated(model_id, slot)
        except TimeoutError:
            raise Unavailable(f"Model {model_id} has not caught up with revision {head.revision} yet; retry.") from None
        self._follow_heads()
        return slot.served

    async def head(self, name: str) -> Head:
        await self.refresh()
        if name not in self.heads:
            raise graphs.unknown_graph(name)
        return self.heads[name]

    async def settle(self) -> None:
        """Return once no API process that can reach the database would answer without the erasures before this call."""
        asked = await asyncio.to_thread(polling.ask_every_process, self.engine)
        deadline = time.monotonic() + 2 * polling.LEASE_SECONDS
        # The first poll brings the question, and the second gives this process' answer.
        await self.refresh()
        await self.refresh()
        while True:
            after_outage = time.monotonic() < self._failed_at + polling.LEASE_SECONDS
            if await asyncio.to_thread(polling.have_answered, self.engine, asked, after_outage=after_outage):
                return
            if time.monotonic() > deadline:
                raise Unavailable("The change is stored, but an API process has not confirmed it yet; retry.")
            await asyncio.sleep(POLL_SECONDS / 4)

    def _follow_heads(self) -> None:
        heads = {head.id: head for head in self.heads.values()}
        answering = {}
        for head in heads.values():
            if (live := head.live_model_id) is None:
                continue
            if live not in self._slots and (head.id in self._answering or self._has_room()):
                self._slots[live] = _Slot(head.id)
            current = live if live in self._slots and self._slots[live].served else self._answering.get(head.id)
            if current in self._slots:
                answering[head.id] = current
        self._answering = {graph_id: model_id for graph_id, model_id in answering.items() if model_id}

        now = time.monotonic()
        for model_id, slot in list(self._slots.items()):
            owner = heads.get(slot.graph_id)
            is_stored = owner is not None and model_id in owner.checksums
            is_live = owner is not None and model_id in (owner.live_model_id, self._answering.get(slot.graph_id))
            if not is_live and (not is_stored or now - slot.used_at > _IDLE_SECONDS):
                del self._slots[model_id]
            elif owner and is_stored and not slot.has_seen(owner, owner.revision):
                self._start_update(model_id, slot)
        self._close_surplus()

    def _has_room(self) -> bool:
        return len(self._slots) < self.settings.loaded_models

    def _close_surplus(self) -> None:
        """Close the models unused for longest. Requests that hold one finish with it."""
        if (surplus := self.open_models - self.settings.loaded_models) > 0:
            is_open = [model_id for model_id, slot in self._slots.items() if slot.served]
            for model_id in sorted(is_open, key=lambda each: self._slots[each].used_at)[:surplus]:
                graph_id = self._slots.pop(model_id).graph_id
                if self._answering.get(graph_id) == model_id:
                    del self._answering[graph_id]

    def _start_update(self, model_id: str, slot: _Slot) -> None:
        if slot.update is None and time.monotonic() >= slot.retry_at:
            slot.update = asyncio.create_task(self._update(model_id, slot))

    async def _updated(self, model_id: str, slot: _Slot) -> None:
        self._start_update(model_id, slot)
        if slot.update is not None:
            await asyncio.shield(slot.update)
        if isinstance(slot.failure, HinsightError):
            raise slot.failure.with_traceback(None)
        if slot.failure is not None:
            raise Unavailable(f"Model {model_id} cannot be opened just now ({type(slot.failure).__name__}); retry.")

    async def _update(self, model_id: str, slot: _Slot) -> None:
        epoch = next((head.epoch for head in self.heads.values()), 0)
        if slot.served is None or slot.epoch != epoch:
            step = partial(open_model, self.engine, self.cache, model_id, self.settings)
        else:
            step = partial(catch_up, self.engine, slot.served, self.settings)
        try:
            slot.served, slot.failure = await asyncio.get_running_loop().run_in_executor(self._loaders, step), None
            slot.epoch = epoch
        except Exception as error:
            if slot.failure is None:
                is_expected = isinstance(error, (HinsightError, OSError, *OUTAGES))
                log.warning("Model %s cannot be brought up to date: %s", model_id, error, exc_info=not is_expected)
            slot.failure, slot.retry_at = error, time.monotonic() + _RETRY_SECONDS
        slot.update = None

    def _why_not_ready(self, name: str, model_id: str | None) -> HinsightError:
        with self.engine.connect() as connection:
            graph = graphs.get(connection, name)
            found = [models.get(connection, graph, model_id)] if model_id else models.of_graph(connection, graph.id)
        if not found:
            return Conflict(f"Graph {name!r} has no model yet; train one with POST /v1/graphs/{name}/models.")
        latest = found[0]
        state = {
            "queued": "is queued; wait for it",
            "running": f"is {(latest.progress or {}).get('fraction', 0):.0%} trained; wait for it",
            "ready": "is ready; activate it, or ask again if it has only just ended",
            "failed": f"failed ({latest.error}); train again",
            "cancelled": "was cancelled; train again",
        }[latest.status]
        facts = {"model": latest.id, "model_status": latest.status, "progress": latest.progress}
        return Conflict(f"Graph {name!r} has no model to answer from. Model {latest.id} {state}.", **facts)
