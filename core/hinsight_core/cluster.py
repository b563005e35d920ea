"""Run the stages of a training on a Dask cluster. Only this module needs the extra `dask`.

Dask moves the data, runs the stages and notices lost workers. Each worker is given one stage at a time, as a stage
uses all of its threads. Every result also comes back here, so a lost worker costs only the stage that it was running.
"""

import io
import pickle
import time
import uuid
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from distributed import Client, Future, KilledWorker, get_worker
from distributed.protocol import dask_deserialize, dask_serialize
from distributed.worker import thread_state
from threadpoolctl import threadpool_limits

from hinsight_core.errors import TrainingFailed
from hinsight_core.intrinsics.caching import package_digest
from hinsight_core.progress import Progress
from hinsight_core.stages import Backlog, Done, Event, Stage, perform

WAIT_SECONDS = 60.0  # For the scheduler's reply, and for a worker when there is none.
MOST_ATTEMPTS = 3  # At one stage.

_TOPIC = "hinsight"
_REPORT_SECONDS = 0.2
_POLL_SECONDS = 0.5


class Parcel:
    """A value that Dask does not look into. It travels without what it has cached, such as a FAISS handle."""

    def __init__(self, value: Any) -> None:
        self.value = value


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) or not is_dataclass(value):
            return NotImplemented
        cls = type(value)
        kept = {name: each for name, each in vars(value).items() if not _is_cached(cls, name)}
        return object.__new__, (cls,), kept


def _is_cached(cls: type, name: str) -> bool:
    return isinstance(getattr(cls, name, None), cached_property)


def frames_of(parcel: Parcel) -> tuple[dict[str, Any], list[memoryview]]:
    """An empty header, and the bytes to send. No array is copied."""
    file, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
    _Pickler(file, 5, buffer_callback=buffers.append).dump(parcel.value)
    return {}, [file.getbuffer(), *(each.raw() for each in buffers)]


def _parcel_of(header: dict[str, Any], frames: list[memoryview]) -> Parcel:
    # Dask's frames may be read-only or unaligned, and kernels are compiled for neither.
    return Parcel(pickle.loads(frames[0], buffers=[np.frombuffer(each, np.uint8).copy() for each in frames[1:]]))


dask_serialize.register(Parcel, frames_of)
dask_deserialize.register(Parcel, _parcel_of)


def _work(name: str, seed: int, threads: int, function: Parcel, *inputs: Parcel) -> Parcel:
    """One stage, on a Dask worker."""
    worker, key, reported = get_worker(), thread_state.key, 0.0

    def report(step: Progress) -> None:
        nonlocal reported
        # Dask cannot interrupt a thread. It only marks a task that was cancelled, or whose client has gone.
        if getattr(worker.state.tasks.get(key), "state", None) != "executing":
            raise CancelledError
        if time.monotonic() > reported + _REPORT_SECONDS:
            reported = time.monotonic()
            worker.log_event(_TOPIC, [key, step.stage, float(step.fraction), step.loss and float(step.loss)])

    with threadpool_limits(threads):
        return Parcel(perform(name, function.value, [each.value for each in inputs], seed, threads, report))


@dataclass
class _Attempt:
    stage: Stage
    inputs: list[Any]
    future: Any = None


class Cluster:
    """Runs stages on the workers of `client`, each with up to `most_threads` of its worker's threads."""

    def __init__(self, client: Client, most_threads: int | None = None) -> None:
        self.client, self.most_threads = client, most_threads

    def events(self, stages: Sequence[Stage], wanted: set[Stage], seed: int) -> Generator[Event, None, None]:
        session = _Session(self.client, self.most_threads, stages, seed)
        try:
            yield from session.events()
        except (OSError, CancelledError) as error:
            raise TrainingFailed(
                f"The Dask scheduler at {session.address} stopped answering. Train again once it is back."
            ) from error
        finally:
            session.close()


class _Session:
    """One training's use of a cluster."""

    def __init__(self, client: Any, most_threads: int | None, stages: Sequence[Stage], seed: int) -> None:
        self._client, self._most_threads, self._seed = client, most_threads, seed
        self.address = client.scheduler.address
        self._backlog = Backlog(stages)
        self._retries: list[_Attempt] = []
        self._losses = Counter[Stage]()
        self._running: dict[str, _Attempt] = {}  # By worker.
        self._held: dict[str, dict[int, Future]] = {}  # For each checked worker, its inputs by their `id`.
        self._uses = Counter(id(each) for stage in stages for each in (stage.function, *stage.inputs))
        self._inbox: SimpleQueue[Any] = SimpleQueue()
        self._busy_at = time.monotonic()

    def events(self) -> Generator[Event, None, None]:
        self._check_release("scheduler", self._client.run_on_scheduler)
        self._client.subscribe_topic(_TOPIC, lambda event: self._inbox.put(event[1]))
        yield self._backlog.ready[0], Progress("waiting for the cluster", 0)
        while self._backlog.ready or self._retries or self._running:
            workers = self._ask(self._client.scheduler.identity, n_workers=-1)["workers"]
            for worker in list(self._running):
                yield from self._collect(worker, worker in workers)
            self._held = {worker: held for worker, held in self._held.items() if worker in workers}
            self._start(workers)
            with suppress(Empty):
                # None says that a stage has ended.
                for message in (self._inbox.get(timeout=_POLL_SECONDS), *self._drained()):
                    for attempt in self._running.values():
                        if message and message[0] == attempt.future.key:
                            yield attempt.stage, Progress(*message[1:])

    def close(self) -> None:
        """Dask forgets what no future refers to. It does the same when this process is killed."""
        for future in [each.future for each in self._running.values()]:
            future.release()
        for held in self._held.values():
            for future in held.values():
                future.release()
        # Nothing can be sent once the scheduler is gone.
        with suppress(Exception):
            self._client.unsubscribe_topic(_TOPIC)

    def _ask(self, call: Callable[..., Any], **arguments: Any) -> Any:
        return self._client.sync(call, callback_timeout=WAIT_SECONDS, **arguments)

    def _drained(self) -> list[Any]:
        return [self._inbox.get() for _ in range(self._inbox.qsize())]

    def _start(self, workers: dict[str, Any]) -> None:
        """Give the next stages to the idle workers."""
        idle = [name for name, each in workers.items() if name not in self._running and each["status"] == "running"]
        # Other trainings may use the cluster too. After that, a worker that has the inputs saves sending them.
        idle.sort(key=lambda name: (_is_busy(workers[name]), -len(self._held.get(name, ()))))
        waiting: list[_Attempt | Stage] = [*self._retries, *self._backlog.ready[: len(idle)]]
        for each in waiting:
            stage = each if isinstance(each, Stage) else each.stage
            roomy = [name for name, about in workers.items() if not 0 < about["memory_limit"] < stage.working_bytes]
            if workers and not roomy:
                raise TrainingFailed(
                    f"The stage {stage.name!r} needs about {stage.working_bytes / 1e9:.2f} GB, which is over the "
                    "memory limit of every Dask worker. Give one more memory, or use fewer dimensions."
                )
            if worker := next((name for name in idle if name in roomy), None):
                idle.remove(worker)
                self._retries = [other for other in self._retries if other is not each]
                attempt = _Attempt(each, self._backlog.take(each)) if isinstance(each, Stage) else each
                self._submit(attempt, worker, workers[worker]["nthreads"])
        if self._running:
            self._busy_at = time.monotonic()
        elif time.monotonic() > self._busy_at + WAIT_SECONDS:
            raise TrainingFailed(
                f"The Dask scheduler at {self.address} has had no worker for {WAIT_SECONDS:.0f} s. Start one."
            )

    def _submit(self, attempt: _Attempt, worker: str, threads: int) -> None:
        stage = attempt.stage
        keys = [id(each) for each in (stage.function, *stage.inputs)]
        try:
            if worker not in self._held:
                self._check_release(f"worker at {worker}", lambda ask: self._client.run(ask, workers=[worker])[worker])
            held = self._held.setdefault(worker, {})
            values = dict(zip(keys, (stage.function, *attempt.inputs), strict=True))
            if parcels := {key: Parcel(value) for key, value in values.items() if key not in held}:
                sent = self._client.scatter(list(parcels.values()), workers=[worker], hash=False, timeout=2)
                held.update(zip(parcels, sent, strict=True))
            arguments = stage.name, self._seed, min(threads, self._most_threads or threads), *map(held.get, keys)
            key = f"{_TOPIC}-{uuid.uuid4().hex}"
            attempt.future = self._client.submit(_work, *arguments, key=key, workers=[worker])
        except (OSError, KeyError, CancelledError):
            self._lose(attempt, worker)
        else:
            attempt.future.add_done_callback(lambda _: self._inbox.put(None))
            self._running[worker] = attempt

    def _collect(self, worker: str, is_there: bool) -> Generator[Event, None, None]:
        attempt = self._running[worker]
        if is_there and not attempt.future.done():
            return
        try:
            if not is_there:
                raise CancelledError
            result = attempt.future.result().value
        except (KilledWorker, CancelledError):
            self._running.pop(worker).future.release()
            self._lose(attempt, worker)
            return
        del self._running[worker]
        stage = attempt.stage
        self._held[worker][id(stage)] = attempt.future
        self._uses.subtract(id(each) for each in (stage.function, *stage.inputs))
        for held in self._held.values():
            for key in [key for key in held if not self._uses[key]]:
                held.pop(key).release()
        self._backlog.finish(stage, result)
        yield stage, Done(result)

    def _lose(self, attempt: _Attempt, worker: str) -> None:
        # If it is the scheduler that is gone, this says so.
        self._ask(self._client.scheduler.identity, n_workers=0)
        for future in self._held.pop(worker, {}).values():
            future.release()
        self._losses[attempt.stage] += 1
        if self._losses[attempt.stage] == MOST_ATTEMPTS:
            raise TrainingFailed(
                f"{MOST_ATTEMPTS} Dask workers were lost in the stage {attempt.stage.name!r}, most likely for lack of "
                "memory. See their logs, and give them more."
            )
        self._retries.append(attempt)

    def _check_release(self, what: str, run: Callable[[Callable[[], Any]], Any]) -> None:
        # A local function is sent as code, so it also runs where hinsight is not installed.
        def digest_there() -> bytes | None:
            try:
                from hinsight_core.intrinsics.caching import package_digest
            except ImportError:
                return None
            return package_digest()

        if run(digest_there) != package_digest():
            raise TrainingFailed(
                f"The Dask {what} has another version of hinsight, or none. Install the same one everywhere."
            )


def _is_busy(worker: dict[str, Any]) -> bool:
    return bool(worker["metrics"].get("task_counts", {}).get("executing"))
