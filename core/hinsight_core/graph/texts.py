"""Many strings in two flat arrays, so that they can be mapped from a file and shared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from hinsight_core.arrays import Bytes, Ints, Longs
from hinsight_core.compiled import kernel


@dataclass(frozen=True)
class Texts:
    offsets: Longs
    utf8: Bytes

    @staticmethod
    def from_arrow(strings: pa.Array) -> "Texts":
        _, offsets, utf8 = (strings := strings.cast(pa.large_string())).buffers()
        bounds = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
        return Texts(bounds - bounds[0], np.frombuffer(utf8, np.uint8)[bounds[0] : bounds[-1]].copy())

    def to_arrow(self) -> pa.Array:
        return pa.LargeStringArray.from_buffers(len(self), pa.py_buffer(self.offsets), pa.py_buffer(self.utf8))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview]:
        return self.offsets.data, self.utf8.data

    def __getitem__(self, row: int) -> str:
        offsets, utf8 = self._views
        return str(utf8[offsets[row] : offsets[row + 1]], "utf-8")

    def take(self, rows: Ints) -> list[str]:
        offsets, utf8 = self._views
        return [str(utf8[offsets[row] : offsets[row + 1]], "utf-8") for row in rows.tolist()]

    def search(self, text: str) -> int:
        """The row of `text` or, where it would stand at row r, -1 - r. The texts must be sorted."""
        return _search(self.offsets, self.utf8, text.encode("utf-8", "surrogatepass"))


@kernel
def _search(offsets: Longs, utf8: Bytes, wanted: bytes) -> int:
    low, high = 0, len(offsets) - 1
    while low < high:
        middle = (low + high) // 2
        start, length = offsets[middle], offsets[middle + 1] - offsets[middle]
        order = length - len(wanted)
        for at in range(min(length, len(wanted))):
            if utf8[start + at] != wanted[at]:
                order = 1 if utf8[start + at] > wanted[at] else -1
                break
        if order == 0:
            return middle
        if order < 0:
            low = middle + 1
        else:
            high = middle
    return -1 - low
