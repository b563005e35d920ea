"""Lengths of time, as features and in words. Times are microseconds."""

import numpy as np

from hinsight_core.compiled import inlined

_RESOLUTION = 1e5  # The parts of a log's span that a feature can tell apart.
_UNITS = {"year": 365 * 86_400, "month": 30 * 86_400, "week": 7 * 86_400, "day": 86_400, "hour": 3600, "minute": 60}


@inlined
def recency(duration: int, span: int) -> np.float32:
    """1 for no time at all, falling with the logarithm to about 0 for the whole `span`."""
    return np.float32(1 - np.log(np.float32(1 + max(duration, 0) * (_RESOLUTION / span))) / np.log(_RESOLUTION))


def in_words(duration: float, rounding_up: bool = False) -> str:
    """Such as "3 weeks" or "day", to follow "every" or "the last"."""
    seconds = duration / 1e6
    # The largest unit that is not off by much once rounded.
    fitting = ((name, size) for name, size in _UNITS.items() if seconds >= 2 * size or 0.85 < seconds / size <= 1.15)
    name, size = next(fitting, ("second", 1))
    count = max(int(np.ceil(seconds / size)) if rounding_up else round(seconds / size), 1)
    return name if count == 1 else f"{count} {name}s"
