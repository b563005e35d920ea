"""The job queue, made to outlast an outage of Postgres."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import procrastinate
from procrastinate.exceptions import ConnectorException
from procrastinate.manager import JobManager

from hinsight.storage.connecting import QueueConnection, connection_string
from hinsight.storage.database import OUTAGES

log = logging.getLogger(__name__)

PAUSE_SECONDS = 1


class _LastingJobManager(JobManager):
    """Procrastinate's heartbeat and listener each end at their first error, while its worker goes on without them."""

    async def update_heartbeat(self, worker_id: int) -> None:
        with suppress(ConnectorException):
            await super().update_heartbeat(worker_id)

    async def listen_for_jobs(self, **options: Any) -> None:
        await keep_doing(partial(super().listen_for_jobs, **options))


async def _leave_if_read_only(connection: QueueConnection) -> None:
    """The pool would keep its connections to a former primary for as long as they stay open."""
    if connection.info.parameter_status("default_transaction_read_only") == "on":
        await connection.close()


def open_queue(url: str) -> procrastinate.App:
    connector = procrastinate.PsycopgConnector(
        conninfo=connection_string(url),
        connection_class=QueueConnection,
        reset=_leave_if_read_only,
        # With any more, an outage just as the worker starts would end it.
        min_size=0,
        max_size=3,
        timeout=3,
        # Left to itself, the pool waits ever longer between tries.
        reconnect_timeout=2 * PAUSE_SECONDS,
    )
    app = procrastinate.App(connector=connector)
    app.job_manager = _LastingJobManager(connector)
    return app


async def keep_doing(step: Callable[[], Awaitable[None]]) -> None:
    """Repeat `step`, whatever it raises, until this task is cancelled."""
    task = asyncio.current_task()
    # A step that is cancelled during an outage may raise the outage instead.
    while task and not task.cancelling():
        try:
            await step()
        except (*OUTAGES, ConnectorException) as error:
            log.warning("The job queue is out of reach: %s", error.__cause__ or error)
        except Exception:
            log.exception("The worker hit a fault, and carries on.")
        if not task.cancelling():
            await asyncio.sleep(PAUSE_SECONDS)
