"""Start a worker."""

import asyncio

from hinsight.cluster import check_cluster
from hinsight.settings import Settings
from hinsight.worker.trainer import Trainer


def run_worker(settings: Settings) -> None:
    """Migrate, and then work until SIGTERM or SIGINT."""
    url = settings.required_database_url
    check_cluster(settings)
    # The trainer takes longest to get ready, so it starts before anything else is imported.
    trainer = Trainer(settings)
    try:
        from hinsight.storage.migrating import migrate
        from hinsight.worker.worker import work

        migrate(url)
        asyncio.run(work(url, settings, trainer))
    finally:
        trainer.kill()
