"""A worker's three loops: take trainings from the queue, recover stalled ones, and tend graphs."""

import asyncio
import logging
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import procrastinate
import sqlalchemy as sa

from hinsight.settings import Settings
from hinsight.storage import graphs, jobs
from hinsight.storage.database import CONNECTION_OPTIONS, OUTAGES, open_engine
from hinsight.worker.attempts import Attempts
from hinsight.worker.trainer import Trainer
from hinsight_core.errors import Conflict, NotFound

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 1
_SWEEP_SECONDS = 5


async def work(url: str, settings: Settings, trainer: Trainer) -> None:
    stop = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    engine = open_engine(url)
    attempts = Attempts(engine, settings, trainer)
    # A daemon, as upkeep may be cut short at any point and should not hold up a shutdown.
    threading.Thread(target=_keep_tending, args=(engine, settings), name="upkeep", daemon=True).start()
    connector = procrastinate.PsycopgConnector(
        conninfo=url, kwargs=CONNECTION_OPTIONS, min_size=1, max_size=3, timeout=3
    )
    app = procrastinate.App(connector=connector)

    @app.task(name=jobs.TRAIN)
    async def train(model_id: str) -> None:
        interrupted = threading.Event()
        attempt = asyncio.ensure_future(asyncio.to_thread(attempts.run, model_id, interrupted))
        try:
            await asyncio.shield(attempt)
        except asyncio.CancelledError:
            interrupted.set()
            await attempt

    async def recover() -> None:
        for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=settings.stalled_seconds):
            log.warning("Retrying the job of a worker that died or stalled.", extra={"facts": job.task_kwargs})
            await app.job_manager.retry_job(job)
        await asyncio.to_thread(_enqueue_orphans, engine, settings)

    async def consume() -> None:
        await app.run_worker_async(
            install_signal_handlers=False,
            shutdown_graceful_timeout=0,
            delete_jobs="always",
            fetch_job_polling_interval=_PAUSE_SECONDS,
            update_heartbeat_interval=settings.stalled_seconds / 5,
            stalled_worker_timeout=settings.stalled_seconds,
        )

    try:
        async with app.open_async():
            loops = [asyncio.create_task(_repeat(step, stop)) for step in (consume, recover)]
            await stop.wait()
            for loop in loops:
                loop.cancel()
            await asyncio.wait(loops)
    finally:
        attempts.trainer.kill()


async def _repeat(step: Callable[[], Awaitable[None]], stop: asyncio.Event) -> None:
    """The queue's worker gives up when Postgres goes away, so it is started again until Postgres is back."""
    while not stop.is_set():
        try:
            await step()
        except (*OUTAGES, procrastinate.exceptions.ConnectorException) as error:
            log.warning("The job queue is out of reach: %s", error.__cause__ or error)
        except Exception:
            log.exception("The worker hit a fault, and carries on.")
        if not stop.is_set():
            await asyncio.sleep(_PAUSE_SECONDS)


def _enqueue_orphans(engine: sa.Engine, settings: Settings) -> None:
    with engine.begin() as connection:
        jobs.enqueue_orphans(connection, settings.stalled_seconds)


def _keep_tending(engine: sa.Engine, settings: Settings) -> None:
    # Nothing is urgent at the start, when the API and the trainer need the cores.
    time.sleep(2 * _PAUSE_SECONDS)
    from hinsight.operations.upkeep import tend
    from hinsight.storage.model_cache import ModelCache

    cache, next_sweep = ModelCache(settings.data_dir), 0.0
    while True:
        graph = None
        try:
            with engine.begin() as connection:
                graph = graphs.claim_for_upkeep(connection, settings.stalled_seconds)
                if time.monotonic() > next_sweep:
                    cache.sweep(graphs.heads(connection).values(), settings.cache_bytes)
                    next_sweep = time.monotonic() + _SWEEP_SECONDS
            if graph is not None:
                # The graph was deleted meanwhile, or another worker got there first.
                with suppress(NotFound, Conflict):
                    tend(engine, settings, graph)
        except OUTAGES as error:
            log.warning("Upkeep waits for the database: %s", getattr(error, "orig", error))
        except Exception:
            log.exception("Upkeep failed, and will be tried again.")
        if graph is None:
            time.sleep(_PAUSE_SECONDS / 2)
