"""Many strings in two flat arrays, so that they can be mapped from a file and shared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight_core.arrays import Bytes, Ints, Longs, stored
from hinsight_core.compiled import inlined, kernel

# Letters that Unicode does not split into a plain one and an accent, and the second form of a Greek s.
_SPELLINGS = {
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "\u0131": "i",
    "ς": "\u03c3",
    "\u2019": "'",
}


def folded(texts: pa.Array) -> pa.Array:
    """`texts` as a search compares them: in lower case, and without accents."""
    texts = texts.cast(pa.large_string())
    is_other = pc.invert(pc.string_is_ascii(texts))
    others = pc.utf8_lower(pc.utf8_normalize(texts.filter(is_other), "NFKD"))
    others = pc.replace_substring_regex(others, r"[\x{0300}-\x{036f}]", "")
    for letter, spelling in _SPELLINGS.items():
        others = pc.replace_substring(others, letter, spelling)
    return pc.replace_with_mask(pc.ascii_lower(texts), is_other, others)


@stored("graph.texts", "offsets utf8")
@dataclass(frozen=True)
class Texts:
    offsets: Longs
    utf8: Bytes

    @staticmethod
    def from_arrow(strings: pa.Array) -> "Texts":
        _, offsets, utf8 = (strings := strings.cast(pa.large_binary())).buffers()
        bounds = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
        return Texts(bounds - bounds[0], np.frombuffer(utf8, np.uint8)[bounds[0] : bounds[-1]].copy())

    def to_arrow(self) -> pa.Array:
        return pa.LargeStringArray.from_buffers(len(self), pa.py_buffer(self.offsets), pa.py_buffer(self.utf8))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview]:
        return self.offsets.data, self.utf8.data

    @cached_property
    def folded(self) -> pa.Array:
        return folded(self.to_arrow())

    def __getitem__(self, row: int) -> str:
        offsets, utf8 = self._views
        return str(utf8[offsets[row] : offsets[row + 1]], "utf-8")

    def take(self, rows: Ints) -> list[str]:
        offsets, utf8 = self._views
        return [str(utf8[offsets[row] : offsets[row + 1]], "utf-8") for row in rows.tolist()]

    def search(self, text: str) -> int:
        """The row of `text` or, where it would stand at row r, -1 - r. The texts must be sorted."""
        return _search(self.offsets, self.utf8, text.encode("utf-8", "surrogatepass"))


@stored("graph.vocabulary", "built added added_codes added_count")
@dataclass(frozen=True)
class Vocabulary:
    """Numbered texts: the sorted ones that it was built with, and then those added since.

    Successive versions share the added texts, and each reads only its first `added_count`.
    """

    built: Texts
    added: Sequence[str] = ()
    added_codes: Mapping[str, int] = field(default_factory=dict)
    added_count: int = 0

    @cached_property
    def built_count(self) -> int:
        return len(self.built)

    def __len__(self) -> int:
        return self.built_count + self.added_count

    def __getitem__(self, code: int) -> str:
        return self.built[code] if code < self.built_count else self.added[code - self.built_count]

    def take(self, codes: Ints) -> list[str]:
        return [self[code] for code in codes.tolist()] if self.added_count else self.built.take(codes)

    def code(self, text: str) -> int:
        """The highest code of `text`, or -1."""
        code = self.added_codes.get(text, -1)
        return code if 0 <= code < self.built_count + self.added_count else max(self.built.search(text), -1)

    def codes(self, texts: pa.Array) -> Ints:
        wanted = Texts.from_arrow(texts)
        codes = _search_each(self.built.offsets, self.built.utf8, wanted.offsets, wanted.utf8)
        if not self.added_count:
            return codes
        added = np.array([self.added_codes.get(text, -1) for text in texts.to_pylist()], np.int32)
        return np.where((added >= 0) & (added < len(self)), added, codes)

    def to_arrow(self) -> pa.Array:
        built = self.built.to_arrow()
        return pa.concat_arrays([built, pa.array(self.added[: self.added_count], built.type)]) if self.added else built

    def folded(self) -> pa.ChunkedArray:
        """Every text as a search compares it."""
        return pa.chunked_array([self.built.folded, folded(pa.array(self.added[: self.added_count], pa.string()))])

    def forked(self) -> "Vocabulary":
        """A copy that shares no added texts."""
        added = list(self.added[: self.added_count])
        return Vocabulary(
            self.built, added, {text: code for code, text in enumerate(added, len(self.built))}, len(added)
        )

    def extended(self, texts: list[str]) -> "Vocabulary":
        """With `texts` added. Only one version may be made from this one, unless it is forked first."""
        if not texts:
            return self
        added: Any = self.added if self.added_count else []
        codes: Any = self.added_codes if self.added_count else {}
        added.extend(texts)
        codes.update(zip(texts, range(len(self), len(self) + len(texts)), strict=True))
        return Vocabulary(self.built, added, codes, len(added))


@kernel
def _search_each(offsets: Longs, utf8: Bytes, wanted_offsets: Longs, wanted_utf8: Bytes) -> Ints:
    rows = np.empty(len(wanted_offsets) - 1, np.int32)
    for at in range(len(rows)):
        rows[at] = max(_search(offsets, utf8, wanted_utf8[wanted_offsets[at] : wanted_offsets[at + 1]]), -1)
    return rows


@inlined
def _search(offsets: Longs, utf8: Bytes, wanted: bytes | Bytes) -> int:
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
