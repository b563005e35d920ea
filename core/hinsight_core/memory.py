"""What the parts of a training need of memory."""

from collections.abc import Sequence
from typing import NamedTuple


class Memory(NamedTuple):
    """Estimates in bytes, beyond the graph itself."""

    kept: int  # Until the training ends.
    working: int  # Besides that, while the part is trained.


def peak_of(parts: Sequence[Memory]) -> int:
    """Parts are trained one after another."""
    return sum(part.kept for part in parts) + max(part.working for part in parts)
