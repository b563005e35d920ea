"""How the service's processes are set up."""

import gc
import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from hinsight.logs import configure_logging
from hinsight.settings import Settings


def prepare_process(settings: Settings) -> None:
    configure_logging(settings)
    # Imports and large replies make many objects and few cycles. The default of 700 spends a tenth of a start looking.
    gc.set_threshold(50_000)


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Spare the collector from ever looking at what the block makes, such as modules."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def die_with_parent() -> None:
    """End this spawned process as soon as its parent ends, even by SIGKILL."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, name="parent watch", daemon=True).start()
