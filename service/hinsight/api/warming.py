"""Compile or load the kernels as a process starts, those of writes first."""

import gc
import logging
import os
import threading

from hinsight.formats.warmup import warm_up_reading
from hinsight.serving.warmup import warm_up
from hinsight.settings import Settings
from hinsight.storage.sample import shared_sample
from hinsight_core.graph.building import build_graph
from hinsight_core.model.warmup import SCHEMA, sample_changes

log = logging.getLogger(__name__)


class Warmth:
    def __init__(self) -> None:
        self.for_writes = self.for_queries = self._has_sufficed = False

    def start(self, settings: Settings) -> None:
        threading.Thread(target=self._warm_up, args=(settings,), name="warm-up", daemon=True).start()

    def suffices(self, has_models: bool) -> bool:
        """With no model there is no query to answer, and data can be uploaded while the rest compiles."""
        self._has_sufficed |= self.for_queries or (self.for_writes and not has_models)
        return self._has_sufficed

    def _warm_up(self, settings: Settings) -> None:
        try:
            warm_up_reading()
            build_graph(SCHEMA, sample_changes(40, 300))
            self.for_writes = True
            log.info("Taking writes on http://%s:%s", settings.host, settings.port)
            warm_up(shared_sample(settings.data_dir))
        except Exception:
            # A process that can never be ready must not look as if it were still starting.
            log.exception("The kernels do not run on this machine.")
            os._exit(1)
        # The collector need never look at the libraries' objects again. A full pass over them takes 100 ms.
        gc.freeze()
        self.for_queries = True
        log.info("Ready on http://%s:%s", settings.host, settings.port)
