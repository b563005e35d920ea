"""The worker's loop of upkeep, over every graph that is due."""

import logging
import time
from contextlib import suppress

import sqlalchemy as sa

from hinsight.operations.scoring import Scorekeeper
from hinsight.operations.upkeep import maintain
from hinsight.settings import Settings
from hinsight.storage import graphs
from hinsight.storage.database import OUTAGES, cause_of
from hinsight.storage.model_cache import ModelCache
from hinsight.storage.reclaiming import remove_deleted
from hinsight_core.errors import Conflict, HinsightError, NotFound

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5
_SWEEP_SECONDS = 5


def keep_maintaining(engine: sa.Engine, settings: Settings) -> None:
    cache, next_sweep = ModelCache(settings.data_dir), 0.0
    scorekeeper = Scorekeeper(engine, cache, settings.loaded_models)
    while True:
        graph = None
        try:
            if time.monotonic() > next_sweep:
                next_sweep = time.monotonic() + _SWEEP_SECONDS
                with engine.connect() as connection:
                    heads = graphs.heads(connection).values()
                scorekeeper.close_others({model_id for head in heads for model_id in head.checksums})
                cache.sweep(heads, settings.cache_bytes)
                remove_deleted(engine)
            with engine.begin() as connection:
                graph = graphs.claim_for_upkeep(connection, settings.stalled_seconds)
            if graph is not None:
                # The graph was deleted meanwhile, or another worker got there first.
                with suppress(NotFound, Conflict):
                    maintain(engine, settings, scorekeeper, graph)
        except OUTAGES as error:
            log.warning("Upkeep waits for the database: %s", cause_of(error))
        except Exception as error:
            log.error(
                "Upkeep failed, and will be tried again. %s", error, exc_info=not isinstance(error, HinsightError)
            )
        if graph is None:
            time.sleep(_PAUSE_SECONDS)
