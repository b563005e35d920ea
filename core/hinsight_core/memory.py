"""What the parts of a training need of memory."""

from collections.abc import Sequence
from typing import NamedTuple

# Stages run side by side only while their working memory together stays within this. A larger one has enough rows to
# keep every thread busy, so it runs alone.
SIDE_BY_SIDE_BYTES = 512 << 20


class Memory(NamedTuple):
    """Estimates in bytes, beyond the graph itself."""

    kept: int  # Until the training ends.
    working: int  # Besides that, while the part is trained.


def peak_of(parts: Sequence[Memory]) -> int:
    """The most that training `parts` holds at once. A small part's validation fit may run beside its final fit."""
    side_by_side = min(sum(2 * part.working + part.kept for part in parts), SIDE_BY_SIDE_BYTES)
    return sum(part.kept for part in parts) + max(side_by_side, *(part.working for part in parts))
