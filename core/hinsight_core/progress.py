"""Training yields its progress and returns its result; the caller reports."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")


class Progress(NamedTuple):
    stage: str
    fraction: float
    loss: float | None = None


Training = Generator[Progress, None, Result]


def finish(training: Training[Result], report: Callable[[Progress], object] = lambda _: None) -> Result:
    """Run `training` to its end. An error from `report` stops it."""
    with closing(training):
        while True:
            try:
                step = next(training)
            except StopIteration as stop:
                result: Result = stop.value
                return result
            report(step)


def between(start: float, end: float, training: Training[Result]) -> Training[Result]:
    """Run `training` as the part of a longer one that lies from `start` to `end`."""
    return _changed(training, lambda step: step._replace(fraction=start + (end - start) * step.fraction))


def without_loss(training: Training[Result]) -> Training[Result]:
    """Run `training` beside another, whose loss is the one to show."""
    return _changed(training, lambda step: step._replace(loss=None))


def _changed(training: Training[Result], change: Callable[[Progress], Progress]) -> Training[Result]:
    with closing(training):
        while True:
            try:
                step = next(training)
            except StopIteration as stop:
                result: Result = stop.value
                return result
            yield change(step)
