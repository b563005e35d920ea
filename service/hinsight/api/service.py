"""What the routes of one API process share."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from starlette.requests import Request

from hinsight.api.access import Access
from hinsight.api.memory import Allowance
from hinsight.api.scheduling import Scheduler
from hinsight.api.threads import Threads
from hinsight.api.warming import Warmth
from hinsight.formats.limits import Limits
from hinsight.serving.catalog import Catalog
from hinsight.serving.served import Served
from hinsight.serving.snapshots import Snapshots
from hinsight.settings import Settings
from hinsight.storage.database import open_engine

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.access = Access(settings)
        self.engine = open_engine(settings.required_database_url)
        self.catalog = Catalog(self.engine, settings)
        self.snapshots = Snapshots(self.catalog)
        self.limits = Limits(upload_bytes=settings.upload_bytes, rows=settings.upload_rows)
        self.spool = settings.data_dir / "spool"
        self.warmth = Warmth()
        self.queries = Scheduler(settings.query_seconds, lambda: self.warmth.for_queries)
        self.bodies = Allowance(128 << 20, min(5, settings.query_seconds), "bodies")
        self.replies = Allowance(256 << 20, settings.query_seconds, "replies")
        self.is_draining = False
        # Each kind of work has its own threads, so that none can starve another. Few uploads also bound memory.
        self.in_database_thread = Threads(8, "database")
        self.in_upload_thread = Threads(2, "upload")

    async def model(self, request: Request, model_id: str | None, min_revision: int | None = None) -> Served:
        """A model of the request's graph, once it has seen every write so far."""
        return await self.queries.wait(
            request, self.catalog.fetch(request.path_params["graph"], model_id, min_revision)
        )

    async def in_transaction(
        self,
        work: Callable[Concatenate[sa.Connection, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        def run() -> Result:
            with self.engine.begin() as connection:
                return work(connection, *args, **kwargs)

        return await self.in_database_thread(run)
