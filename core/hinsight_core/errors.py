"""The ways a request can fail. Each message names the cause and the remedy."""

from collections.abc import Iterable

_MOST_LISTED = 30


class HinsightError(Exception):
    """A failure that is safe to show to the caller. `facts` repeat parts of the message for programs."""

    def __init__(self, message: str, **facts: object) -> None:
        super().__init__(message)
        self.facts = facts


class InvalidInput(HinsightError):
    """The request or file cannot be right, whatever is stored."""


class NotFound(HinsightError):
    """The graph, model or node does not exist."""


class Conflict(HinsightError):
    """The request is sound, but does not fit the present state."""


class TooLarge(HinsightError):
    """The input is past a stated size limit."""


class TooMany(HinsightError):
    """A queue is full."""


class Unavailable(HinsightError):
    """The same request may succeed shortly."""


class TrainingFailed(HinsightError):
    """Training cannot give a model that is fit to serve."""


def listing(names: Iterable[object]) -> str:
    """Join the choices that an error offers, cut short where there are very many."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - _MOST_LISTED} more" if len(texts) > _MOST_LISTED else ""
    return ", ".join(texts[:_MOST_LISTED]) + rest or "(none)"
