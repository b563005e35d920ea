"""How the service's processes are set up."""

import gc
import multiprocessing
import os
import threading

from hinsight.logs import configure_logging
from hinsight.settings import Settings


def prepare_process(settings: Settings) -> None:
    configure_logging(settings)
    # Imports and large replies make many objects and few cycles. The default of 700 spends a tenth of a start looking.
    gc.set_threshold(50_000)


def die_with_parent() -> None:
    """End this spawned process as soon as its parent ends, even by SIGKILL."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, name="parent watch", daemon=True).start()
