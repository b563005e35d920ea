"""The child process that trains. Apart from its worker, it can be killed at once, and its memory returns."""

import logging
import multiprocessing
import os
import resource
import signal
import sys
from multiprocessing.connection import Connection
from typing import Literal, NamedTuple

from hinsight.processes import die_with_parent, prepare_process
from hinsight.settings import Settings
from hinsight_core.errors import HinsightError

log = logging.getLogger(__name__)

# A process that has stayed this small serves the next job too, which then starts at once.
_REUSABLE_BYTES = 1 << 30


class Outcome(NamedTuple):
    kind: Literal["done", "failed", "crashed"]  # After a crash, another attempt may succeed.
    reason: str = ""
    reusable: bool = False


class Trainer:
    """Send a claimed model down `pipe`; Progress comes back, and at last an Outcome."""

    def __init__(self, settings: Settings) -> None:
        # Spawned: a fork after FAISS or numba have started threads hangs.
        context = multiprocessing.get_context("spawn")
        self.pipe, child_pipe = context.Pipe()
        self.process = context.Process(target=_serve, args=(settings, child_pipe), name="hinsight trainer")
        self.process.start()
        child_pipe.close()

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(settings: Settings, pipe: Connection) -> None:
    # A signal to the whole group is the worker's to handle: it hands the job back first.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    die_with_parent()
    prepare_process(settings)

    from hinsight.machine import usable_cores
    from hinsight.operations.training import train_and_publish
    from hinsight.storage.database import OUTAGES, cause_of, open_engine
    from hinsight.storage.sample import shared_sample

    shared_sample(settings.data_dir, train=True)
    usable_cores()
    # Queries on the same host come first.
    os.nice(5)
    while True:
        claimed = pipe.recv()
        engine = open_engine(settings.required_database_url)
        try:
            train_and_publish(engine, settings, claimed, pipe.send)
            outcome = Outcome("done")
        except HinsightError as error:
            outcome = Outcome("failed", str(error))
        except MemoryError:
            outcome = Outcome("failed", "Training ran out of memory. Use fewer dimensions, or a larger machine.")
        except (*OUTAGES, OSError) as error:
            outcome = Outcome("crashed", f"The database or the disk failed: {cause_of(error)}.")
        except Exception as error:
            log.exception("Training failed.", extra={"facts": {"model": claimed.id}})
            outcome = Outcome(
                "failed", f"Training hit a fault in hinsight ({type(error).__name__}); see the worker's log."
            )
        engine.dispose()
        pipe.send(outcome._replace(reusable=_peak_bytes() < _REUSABLE_BYTES))


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
