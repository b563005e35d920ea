"""Training yields its progress and returns its result; the caller reports."""

from collections.abc import Callable, Generator
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")


class Progress(NamedTuple):
    stage: str
    fraction: float
    loss: float | None = None


Training = Generator[Progress, None, Result]


def finish(training: Training[Result], report: Callable[[Progress], object] = lambda _: None) -> Result:
    """Run `training` to its end."""
    while True:
        try:
            step = next(training)
        except StopIteration as stop:
            result: Result = stop.value
            return result
        report(step)


def between(start: float, end: float, training: Training[Result]) -> Training[Result]:
    """Run `training` as the part of a longer one that lies from `start` to `end`."""
    while True:
        try:
            step = next(training)
        except StopIteration as stop:
            result: Result = stop.value
            return result
        yield step._replace(fraction=start + (end - start) * step.fraction)
