"""A training as a graph of stages, and how it is run on the threads of one machine."""

import threading
from bisect import insort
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
    work: float  # Its time beside the other stages', which sets its share of the progress and its turn.
    working_bytes: int = 0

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
    """Runs up to `at_once` stages side by side, where memory allows, and gives each `count` threads.

    Stages that each had a fixed share of the cores would leave some idle whenever one of them ends or works alone.
    """

    def __init__(self, count: int, at_once: int = 1) -> None:
        self.count, self.at_once = count, at_once

    def events(self, stages: Sequence[Stage], wanted: set[Stage], seed: int) -> Generator[Event, None, None]:
        inbox: SimpleQueue[tuple[Stage, Progress | Done | BaseException]] = SimpleQueue()
        stopped, blas = threading.Event(), ThreadpoolController().select(user_api="blas")

        def work(stage: Stage, inputs: list[Any]) -> None:
            def report(step: Progress) -> None:
                if stopped.is_set():
                    raise CancelledError
                inbox.put((stage, step))

            try:
                inbox.put((stage, Done(perform(stage.name, stage.function, inputs, seed, self.count, report))))
            except BaseException as error:
                inbox.put((stage, error))

        backlog = Backlog(stages)
        running: set[Stage] = set()
        with blas.limit(limits=1), ThreadPoolExecutor(self.at_once, "stage") as pool:
            try:
                while backlog.ready or running:
                    starting = []
                    while backlog.ready and self._has_room(backlog.ready[0], running):
                        running.add(backlog.ready[0])
                        starting.append((backlog.ready[0], backlog.take(backlog.ready[0])))
                    if starting:
                        # BLAS has one setting for the whole process, and its threads spin while they wait.
                        blas.limit(limits=self.count if len(running) == 1 else 1)
                    while starting:
                        pool.submit(work, *starting.pop(0))
                    event: Progress | Done | BaseException | None = None
                    while not isinstance(event, Done):
                        stage, event = inbox.get()
                        if isinstance(event, BaseException):
                            raise event
                        yield stage, Done(None) if isinstance(event, Done) and stage not in wanted else event
                    running.remove(stage)
                    backlog.finish(stage, event.result)
            finally:
                stopped.set()

    def _has_room(self, stage: Stage, running: set[Stage]) -> bool:
        needed = sum(each.working_bytes for each in (stage, *running))
        return not running or (len(running) < self.at_once and needed <= SIDE_BY_SIDE_BYTES)


class Backlog:
    """The stages that have not started, and the results that they need. A result is kept no longer than that."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self._missing = {stage: len(stage.needs) for stage in stages}
        self._users: defaultdict[Stage, list[Stage]] = defaultdict(list)
        for stage in stages:
            for need in stage.needs:
                self._users[need].append(stage)
        self._uses = Counter({stage: len(users) for stage, users in self._users.items()})
        self._results: dict[Stage, Any] = {}
        # The longest chain of work goes first. So the validation fits end, and are freed, before the final ones start.
        self._turns: dict[Stage, float] = {}
        for stage in reversed(stages):
            self._turns[stage] = min((self._turns[user] for user in self._users[stage]), default=0) - stage.work
        self.ready = sorted((stage for stage in stages if not stage.needs), key=self._turns.__getitem__)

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
                insort(self.ready, user, key=self._turns.__getitem__)
