"""What the routes of one API process share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa

from hinsight.api.access import Access
from hinsight.formats.limits import Limits
from hinsight.serving.catalog import Catalog
from hinsight.serving.snapshots import Snapshots
from hinsight.settings import Settings
from hinsight.storage.database import open_engine

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Threads:
    def __init__(self, count: int, name: str) -> None:
        self._pool = ThreadPoolExecutor(count, name)

    async def __call__(
        self, work: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._pool, partial(work, *args, **kwargs))


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.access = Access(settings)
        self.engine = open_engine(settings.required_database_url)
        self.catalog = Catalog(self.engine, settings)
        self.snapshots = Snapshots(self.catalog)
        self.limits = Limits(upload_bytes=settings.upload_bytes, rows=settings.upload_rows)
        self.spool = settings.data_dir / "spool"
        self.is_warm = False
        self.is_draining = False
        # Each kind of work has its own threads, so that none can starve another. Few uploads also bound memory.
        self.in_query_thread = Threads(4, "query")
        self.in_database_thread = Threads(8, "database")
        self.in_upload_thread = Threads(2, "upload")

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
