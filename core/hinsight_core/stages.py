"""A training as a graph of stages, and how it is run on the threads of one machine."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, NamedTuple, Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from hinsight_core.memory import SIDE_BY_SIDE_BYTES
from hinsight_core.progress import Progress, Training, finish


@dataclass(frozen=True, eq=False)
class Stage:
    """The call `function(*inputs, rng=rng, threads=threads)`, where an input that is a stage stands for its result.

    The function returns its result, or a `Training` of it. It changes no input, so it can run anywhere, and again.
    """

    name: str  # Unique in its training. With the training's seed, it gives the stage's own.
    function: Callable[..., Any]
    inputs: tuple[Any, ...]
    work: float  # Its time beside the other stages', which sets its share of the progress and of the threads.
    working_bytes: int = 0
    alone: bool = False  # Whether it goes first, with all threads, as much else waits for it.

    @property
    def runs_alone(self) -> bool:
        return self.alone or 2 * self.working_bytes > SIDE_BY_SIDE_BYTES

    @property
    def needs(self) -> list["Stage"]:
        return list(dict.fromkeys(each for each in self.inputs if isinstance(each, Stage)))


class Done(NamedTuple):
    """`result` may be None for a stage that is not wanted."""

    result: Any


Event = tuple[Stage, Progress | Done]


class Runner(Protocol):
    def events(self, stages: Sequence[Stage], wanted: set[Stage], seed: int) -> Generator[Event, None, None]:
        """Run `stages`, each of which is listed after those that it needs. Closing the generator stops them."""


def run(wanted: Sequence[Stage], seed: int, runner: Runner) -> Training[dict[Stage, Any]]:
    """The results of the `wanted` stages. The progress is named after the largest stage that is running."""
    stages = list(dict.fromkeys(_in_order(wanted)))
    whole, done = sum(stage.work for stage in stages), 0.0
    fractions: defaultdict[Stage, float] = defaultdict(float)
    labels: dict[Stage, str] = {}
    results, goals = {}, set(wanted)
    with closing(runner.events(stages, goals, seed)) as events:
        for stage, event in events:
            # A stage that a cluster runs again starts from 0, but the whole never goes back.
            fraction = max(fractions[stage], 1 if isinstance(event, Done) else event.fraction)
            done += stage.work * (fraction - fractions[stage])
            fractions[stage] = fraction
            if isinstance(event, Done):
                results[stage] = event.result
                labels.pop(stage, None)
            elif stage not in results:
                labels[stage] = event.stage
                yield Progress(labels[max(labels, key=lambda each: each.work)], min(done / whole, 1), event.loss)
    return {stage: results[stage] for stage in wanted}


def _in_order(stages: Sequence[Stage]) -> Iterator[Stage]:
    for stage in stages:
        yield from _in_order(stage.needs)
        yield stage


def perform(
    name: str,
    function: Callable[..., Any],
    inputs: Sequence[Any],
    seed: int,
    threads: int,
    report: Callable[[Progress], object],
) -> Any:
    """Run one stage. Its random numbers depend on no other stage, so skipping one part does not change another."""
    result = function(*inputs, rng=np.random.default_rng([seed, *name.encode()]), threads=threads)
    return finish(result, report) if isinstance(result, Generator) else result


class Threads:
    """Runs stages on `count` threads, which the stages that can start share by their work."""

    def __init__(self, count: int) -> None:
        self.count = count

    def events(self, stages: Sequence[Stage], wanted: set[Stage], seed: int) -> Generator[Event, None, None]:
        inbox: SimpleQueue[tuple[Stage, Progress | Done | BaseException]] = SimpleQueue()
        stopped, blas = threading.Event(), ThreadpoolController().select(user_api="blas")

        def work(stage: Stage, inputs: list[Any], threads: int) -> None:
            def report(step: Progress) -> None:
                if stopped.is_set():
                    raise CancelledError
                inbox.put((stage, step))

            try:
                inbox.put((stage, Done(perform(stage.name, stage.function, inputs, seed, threads, report))))
            except BaseException as error:
                inbox.put((stage, error))

        backlog = Backlog(stages)
        running: dict[Stage, int] = {}  # The threads of each.
        with blas.limit(limits=1), ThreadPoolExecutor(self.count, "stage") as pool:
            try:
                while backlog.ready or running:
                    for stage, threads in self._startable(backlog.ready, running):
                        # BLAS has one setting for the whole process.
                        blas.limit(limits=threads if threads == self.count else 1)
                        pool.submit(work, stage, backlog.take(stage), threads)
                    event: Progress | Done | BaseException | None = None
                    while not isinstance(event, Done):
                        stage, event = inbox.get()
                        if isinstance(event, BaseException):
                            raise event
                        yield stage, Done(None) if isinstance(event, Done) and stage not in wanted else event
                    del running[stage]
                    backlog.finish(stage, event.result)
            finally:
                stopped.set()

    def _startable(self, ready: list[Stage], running: dict[Stage, int]) -> Iterator[tuple[Stage, int]]:
        """Add stages to `running`, the largest first, while there are threads and memory for them."""
        ready.sort(key=lambda stage: (not stage.runs_alone, -stage.work))
        whole = sum(stage.work for stage in (*ready, *running))
        for stage in ready[: self.count]:
            threads = self.count if stage.runs_alone else max(round(self.count * stage.work / whole), 1)
            free = self.count - sum(running.values())
            # Starting on a few spare threads would leave the others idle once they come free.
            if 2 * free <= threads or (stage.runs_alone and running):
                return
            if running and sum(each.working_bytes for each in (stage, *running)) > SIDE_BY_SIDE_BYTES:
                return
            running[stage] = min(threads, free)
            yield stage, running[stage]


class Backlog:
    """The stages that have not started, and the results that they need. A result is kept no longer than that."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self.ready = [stage for stage in stages if not stage.needs]
        self._missing = {stage: len(stage.needs) for stage in stages}
        self._users: defaultdict[Stage, list[Stage]] = defaultdict(list)
        for stage in stages:
            for need in stage.needs:
                self._users[need].append(stage)
        self._uses = Counter({stage: len(users) for stage, users in self._users.items()})
        self._results: dict[Stage, Any] = {}

    def take(self, stage: Stage) -> list[Any]:
        """The inputs of a ready stage, which now starts."""
        self.ready.remove(stage)
        inputs = [self._results[each] if isinstance(each, Stage) else each for each in stage.inputs]
        for need in stage.needs:
            self._uses[need] -= 1
            if not self._uses[need]:
                del self._results[need]
        return inputs

    def finish(self, stage: Stage, result: Any) -> None:
        for user in self._users[stage]:
            self._results[stage] = result
            self._missing[user] -= 1
            if not self._missing[user]:
                self.ready.append(user)
