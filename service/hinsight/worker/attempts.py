"""Watch over one attempt at a model: claim it, report for it, and settle how it ended."""

import logging
import threading
import time

import sqlalchemy as sa

from hinsight.settings import Settings
from hinsight.storage import graphs, jobs, models
from hinsight.storage.database import OUTAGES
from hinsight.storage.models import StoredModel
from hinsight.worker.trainer import Outcome, Trainer
from hinsight_core.errors import NotFound
from hinsight_core.progress import Progress

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 0.25


class Attempts:
    """Runs one attempt at a time, in a trainer that is started ahead of it."""

    def __init__(self, engine: sa.Engine, settings: Settings, trainer: Trainer) -> None:
        self.engine, self.settings, self.trainer = engine, settings, trainer

    def run(self, model_id: str, interrupted: threading.Event) -> None:
        with self.engine.begin() as connection:
            claimed = models.claim(connection, model_id)
        if claimed is None:
            return
        started, tries = time.monotonic(), claimed.attempt - claimed.handed_back
        outcome: Outcome | None = Outcome("crashed", "Its worker died or stalled.")
        if tries <= self.settings.training_attempts:
            outcome = None
            try:
                outcome = self._watch(claimed, interrupted)
            finally:
                if outcome is None or not outcome.reusable:
                    self.trainer.kill()
        if outcome is None or outcome.kind != "done":
            self._settle(claimed, outcome, may_retry=tries < self.settings.training_attempts)
        facts = {"model": model_id, "attempt": claimed.attempt, "seconds": round(time.monotonic() - started, 2)}
        ending = "stopped" if outcome is None else f"{outcome.kind}. {outcome.reason}"
        log.info("Training %s", ending.strip(), extra={"facts": facts})
        if not interrupted.is_set():
            self._ensure_trainer()

    def _ensure_trainer(self) -> None:
        if not self.trainer.process.is_alive():
            self.trainer.kill()
            self.trainer = Trainer(self.settings)

    def _watch(self, claimed: StoredModel, interrupted: threading.Event) -> Outcome | None:
        """None if the attempt was interrupted, cancelled or overtaken."""
        self._ensure_trainer()
        progress, next_heartbeat = Progress("starting", 0), 0.0
        try:
            self.trainer.pipe.send(claimed)
            while not interrupted.is_set():
                if self.trainer.pipe.poll(0.1):
                    message = self.trainer.pipe.recv()
                    if isinstance(message, Outcome):
                        return message
                    progress = message
                if time.monotonic() >= next_heartbeat:
                    if not self._heartbeat(claimed, progress):
                        return None
                    next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
        except (EOFError, ConnectionError):
            return Outcome("crashed", "The training process was killed, perhaps for lack of memory.")
        return None

    def _heartbeat(self, claimed: StoredModel, progress: Progress) -> bool:
        try:
            with self.engine.begin() as connection:
                if models.report(connection, claimed, progress._asdict()):
                    return True
                # The trainer may have just published, with its outcome on the way.
                latest = models.find(connection, claimed.id)
                return latest is not None and latest.status == "ready" and latest.attempt == claimed.attempt
        except OUTAGES:
            return True

    def _settle(self, claimed: StoredModel, outcome: Outcome | None, *, may_retry: bool) -> None:
        """Changes nothing unless the attempt still holds the model. If this fails, it is found as an orphan."""
        try:
            with self.engine.begin() as connection:
                graphs.by_id(connection, claimed.graph_id, lock=True)
                if outcome is None or (outcome.kind == "crashed" and may_retry):
                    if models.requeue(connection, claimed, blameless=outcome is None):
                        jobs.enqueue(connection, claimed.graph_id, claimed.id)
                else:
                    tried = f" It was tried {self.settings.training_attempts} times." * (outcome.kind == "crashed")
                    models.end(connection, claimed, "failed", error=outcome.reason + tried)
                    graphs.call_for_upkeep(connection, claimed.graph_id)
        except NotFound:
            pass
