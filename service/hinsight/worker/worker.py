"""A worker's three loops: take trainings from the queue, recover stalled ones, and maintain graphs."""

import asyncio
import logging
import signal
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import sqlalchemy as sa

from hinsight.settings import Settings
from hinsight.storage import jobs
from hinsight.storage.database import open_engine
from hinsight.worker.attempts import Attempts
from hinsight.worker.queue import PAUSE_SECONDS, keep_doing, open_queue
from hinsight.worker.trainer import Trainer

log = logging.getLogger(__name__)

Result = TypeVar("Result")


async def work(url: str, settings: Settings, trainer: Trainer) -> None:
    stop = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    engine = open_engine(url)
    attempts = Attempts(engine, settings, trainer)
    # A daemon, as upkeep may be cut short at any point and should not hold up a shutdown.
    threading.Thread(target=_keep_maintaining, args=(engine, settings), name="upkeep", daemon=True).start()
    app, silent_since = open_queue(url), dict[int | None, float]()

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
        """Go by the model's heartbeat: a job whose end was lost in an outage or a rewind has a worker that is well."""
        nonlocal silent_since
        # An outage forgets every silence, so that those who are well get time to be heard again.
        earlier, silent_since = silent_since, {}
        taken = await app.job_manager.list_jobs_async(status="doing")
        in_training = await asyncio.to_thread(in_transaction, jobs.in_training, settings.stalled_seconds / 3)
        now, silent = time.monotonic(), [job for job in taken if job.task_kwargs["model_id"] not in in_training]
        still_silent = {}
        for job in silent:
            if now - (since := earlier.get(job.id, now)) < settings.stalled_seconds * 2 / 3:
                still_silent[job.id] = since
            else:
                log.warning("Retrying the job of a worker that died or stalled.", extra={"facts": job.task_kwargs})
                await app.job_manager.retry_job(job)
        await asyncio.to_thread(in_transaction, jobs.enqueue_orphans, settings.stalled_seconds)
        silent_since = still_silent

    def in_transaction(step: Callable[[sa.Connection, float], Result], seconds: float) -> Result:
        with engine.begin() as connection:
            return step(connection, seconds)

    async def consume() -> None:
        await app.run_worker_async(
            install_signal_handlers=False,
            shutdown_graceful_timeout=0,
            delete_jobs="always",
            fetch_job_polling_interval=PAUSE_SECONDS,
            update_heartbeat_interval=settings.stalled_seconds / 5,
            stalled_worker_timeout=settings.stalled_seconds,
        )

    try:
        async with app.open_async():
            loops = [asyncio.create_task(keep_doing(step)) for step in (consume, recover)]
            await stop.wait()
            for loop in loops:
                loop.cancel()
            await asyncio.wait(loops)
    finally:
        attempts.trainer.kill()


def _keep_maintaining(engine: sa.Engine, settings: Settings) -> None:
    # Nothing is urgent at the start, when the API and the trainer need the cores.
    time.sleep(2 * PAUSE_SECONDS)
    from threadpoolctl import threadpool_limits

    from hinsight.worker.maintaining import keep_maintaining

    with threadpool_limits(1, "blas"):
        keep_maintaining(engine, settings)
