"""An answer is worked out in steps, and says what each will cost. Whoever runs it decides where, and whether at all."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeVar

import orjson

from hinsight.serving.describing import to_json
from hinsight.serving.replies import EntryError
from hinsight_core.errors import NotFound

Result = TypeVar("Result")
Entry = TypeVar("Entry")

_ESTIMATE_SECONDS = 3e-5


class Cost(NamedTuple):
    """Estimated seconds of the next step, and of what is known to follow it."""

    step: float
    rest: float = 0


Work = Generator[Cost, None, Result]


def complete(work: Work[Result]) -> Result:
    """Do all of `work`, whatever it costs."""
    try:
        while True:
            next(work)
    except StopIteration as stop:
        result: Result = stop.value
        return result


def one_step(seconds: float, call: Callable[..., Result], *arguments: object) -> Work[Result]:
    yield Cost(seconds)
    return call(*arguments)


def answer_each(
    entries: Sequence[Entry], answer: Callable[[Entry], Work[Any]], cost: Callable[[Entry], float]
) -> Work[tuple[list[Any], list[EntryError]]]:
    """Answer a batch in order. An unknown node makes its own entry null."""
    answers: list[orjson.Fragment | None] = []
    errors: list[EntryError] = []
    for index, entry in enumerate(entries):
        # Only now, since the first entry pays for whatever is prepared on first use.
        if index == len(errors) + 1 and answers[-1] is not None:
            yield Cost(_ESTIMATE_SECONDS * len(entries))
            yield Cost(0, sum(_cost_if_known(cost, each) for each in entries[index:]))
        try:
            # Encoded one by one, as one long call would hold up every other thread.
            answers.append(orjson.Fragment(to_json((yield from answer(entry)))))
        except NotFound as error:
            answers.append(None)
            errors.append({"index": index, "detail": str(error)})
            yield Cost(0)
    return answers, errors


def _cost_if_known(cost: Callable[[Entry], float], entry: Entry) -> float:
    try:
        return cost(entry)
    except NotFound:
        return 0
