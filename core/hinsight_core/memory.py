"""What the parts of a training need of memory."""

from collections.abc import Sequence
from typing import NamedTuple

# Stages run side by side only while their working memory together stays within this. A larger one has enough rows to
# keep every thread busy, so it runs alone.
SIDE_BY_SIDE_BYTES = 1 << 30


class Memory(NamedTuple):
    """Estimates in bytes, beyond the graph itself."""

    kept: int  # Until the training ends.
    working: int  # Besides that, while the part is trained.


def peak_of(parts: Sequence[Memory], threads: int = 2) -> int:
    """The most that training `parts` holds at once."""
    largest = max(part.working for part in parts)
    return sum(part.kept for part in parts) + max(largest, min(threads * largest, SIDE_BY_SIDE_BYTES))
