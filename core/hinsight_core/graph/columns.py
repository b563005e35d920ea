"""One attribute, or the name, of every node of a type."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hinsight_core.arrays import Bools, Doubles, Floats, Ints, stored
from hinsight_core.graph.changes import as_datetime
from hinsight_core.graph.lanes import distinct
from hinsight_core.graph.schema import Attribute
from hinsight_core.graph.texts import Texts, Vocabulary

# A column is built anew, without replaced values, once this many and a share of its rows have been added.
_SPARE_VALUES = 1024


@dataclass(frozen=True)
class _Cells:
    """A cell for each row. Cells past `size` are missing ones, kept so that new rows seldom need a copy."""

    attribute: Attribute
    cells: NDArray[Any]
    size: int

    MISSING: ClassVar[Any] = -1

    def has(self, rows: Ints) -> Bools:
        return np.asarray(self.cells[rows] >= 0)

    def resized(self, size: int) -> Self:
        cells = self.cells
        if size > len(cells):
            cells = np.pad(cells, (0, size + self.size // 8 - len(cells)), constant_values=self.MISSING)
        return self if size == self.size else replace(self, cells=cells, size=size)

    def without(self, rows: Ints) -> Self:
        return self._with_cells(rows, self.MISSING) if self.has(rows).any() else self

    def forked(self) -> Self:
        """A copy that shares nothing which `with_values` appends to."""
        return self

    def _with_cells(self, rows: Ints, new: Any, **others: Any) -> Self:
        cells = self.cells.copy()
        cells[rows] = new
        return replace(self, cells=cells, **others)


@stored("graph.number_column", "attribute cells size")
@dataclass(frozen=True)
class NumberColumn(_Cells):
    """Numbers, booleans as 0 and 1, or times in microseconds."""

    MISSING: ClassVar[Any] = np.nan

    @property
    def values(self) -> Doubles:
        """By row, with NaN for none."""
        return self.cells[: self.size]

    def has(self, rows: Ints) -> Bools:
        return np.asarray(~np.isnan(self.cells[rows]))

    def take(self, rows: Ints) -> list[Any]:
        return [None if number != number else self._plain(number) for number in self.cells[rows].tolist()]

    def _plain(self, number: float) -> Any:
        if self.attribute.kind == "time":
            return as_datetime(int(number))
        if self.attribute.kind == "boolean":
            return bool(number)
        return int(number) if number.is_integer() and abs(number) <= 1 << 53 else number

    def to_arrow(self) -> pa.Array:
        numbers = pa.array(self.values, from_pandas=True)
        if self.attribute.kind == "time":
            return numbers.cast(pa.int64(), safe=False).cast(pa.timestamp("us", "UTC"))
        return numbers.cast(pa.bool_()) if self.attribute.kind == "boolean" else numbers

    def with_values(self, rows: Ints, encoded: pa.Array) -> Self:
        return self._with_cells(rows, np.frombuffer(Texts.from_arrow(encoded).utf8, np.float64))


@stored("graph.text_column", "attribute cells size labels")
@dataclass(frozen=True)
class TextColumn(_Cells):
    labels: Vocabulary = field(default_factory=lambda: Vocabulary(Texts.from_arrow(pa.array([], pa.string()))))

    @property
    def codes(self) -> Ints:
        """By row, the place of its text in `labels`, or -1. Codes only say which texts are equal, within one view."""
        return self.cells[: self.size]

    def code(self, text: str) -> int:
        """The code of `text`, or -1 if no node has ever had it."""
        return self.labels.code(text)

    def take(self, rows: Ints) -> list[Any]:
        labels = self.labels
        return [None if code < 0 else labels[code] for code in self.cells[rows].tolist()]

    def to_arrow(self) -> pa.Array:
        return self.labels.to_arrow().take(pa.array(self.codes, mask=self.codes < 0))

    def forked(self) -> Self:
        return replace(self, labels=self.labels.forked()) if self.labels.added_count else self

    def with_values(self, rows: Ints, encoded: pa.Array) -> Self:
        texts = pc.dictionary_encode(encoded.view(pa.large_string()))
        codes = self.labels.codes(texts.dictionary)
        new = np.flatnonzero(codes < 0)
        codes[new] = np.arange(len(self.labels), len(self.labels) + len(new))
        column = self._with_cells(rows, codes[texts.indices.to_numpy()])
        if not len(self.labels) or self.labels.added_count + len(new) > self.size // 8 + _SPARE_VALUES:
            return column._built(pa.concat_arrays([self.labels.to_arrow(), texts.dictionary.take(new)]))
        return replace(column, labels=self.labels.extended(texts.dictionary.take(new).to_pylist()))

    def _built(self, labels: pa.Array) -> Self:
        """With those of the `labels` that are in use, sorted."""
        used = distinct(self.cells[self.cells >= 0])
        used = used[pc.sort_indices(labels.take(used)).to_numpy()]
        code_of = np.full(len(labels) + 1, -1, np.int32)
        code_of[used] = np.arange(len(used))
        return replace(self, cells=code_of[self.cells], labels=Vocabulary(Texts.from_arrow(labels.take(used))))


@stored("graph.vector_column", "attribute cells size built added added_count")
@dataclass(frozen=True)
class VectorColumn(_Cells):
    """A cell is a row of `built`, and then of `added`, which successive versions share."""

    built: Floats
    added: Floats
    added_count: int = 0

    def rows(self, rows: Ints) -> tuple[Floats, Bools]:
        """The vectors of `rows`, with zeros for none, and which of them have one."""
        cells = self.cells[rows]
        vectors = np.zeros((len(cells), self.attribute.dimensions), np.float32)
        is_added = cells >= len(self.built)
        is_built = (cells >= 0) & ~is_added
        vectors[is_built], vectors[is_added] = (
            self.built[cells[is_built]],
            self.added[cells[is_added] - len(self.built)],
        )
        return vectors, cells >= 0

    def take(self, rows: Ints) -> list[Any]:
        return [vector.tolist() if has_one else None for vector, has_one in zip(*self.rows(rows), strict=True)]

    def to_arrow(self) -> pa.Array:
        vectors, has_one = self.rows(np.arange(self.size, dtype=np.int32))
        return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1], mask=pa.array(~has_one))

    def forked(self) -> Self:
        return replace(self, added=self.added[: self.added_count])

    def with_values(self, rows: Ints, encoded: pa.Array) -> Self:
        vectors = np.frombuffer(Texts.from_arrow(encoded).utf8, np.float32).reshape(len(rows), -1)
        if not len(self.built) and not self.added_count:
            order = np.argsort(rows)
            return self._with_cells(rows[order], np.arange(len(rows)), built=vectors[order])
        added, count = self.added, self.added_count + len(rows)
        if count > len(added):
            added = np.empty((2 * count, vectors.shape[1]), np.float32)
            added[: self.added_count] = self.added[: self.added_count]
        added[self.added_count : count] = vectors
        cells = len(self.built) + np.arange(self.added_count, count)
        column = self._with_cells(rows, cells, added=added, added_count=count)
        if count <= self.size + _SPARE_VALUES:
            return column
        used = np.flatnonzero(column.cells >= 0).astype(np.int32)
        fresh = {"built": column.rows(used)[0], "added": added[:0].copy(), "added_count": 0}
        return column._with_cells(used, np.arange(len(used)), **fresh)


Column = NumberColumn | TextColumn | VectorColumn


def empty_column(attribute: Attribute, size: int) -> Column:
    if attribute.is_text:
        return TextColumn(attribute, np.full(size, -1, np.int32), size)
    if attribute.kind == "vector":
        none = np.empty((0, attribute.dimensions), np.float32)
        return VectorColumn(attribute, np.full(size, -1, np.int32), size, none, none)
    return NumberColumn(attribute, np.full(size, np.nan), size)


def written(column: Column, rows: Ints, encoded: pa.Array) -> Column:
    """`column` with distinct `rows` set to values as the log holds them. An empty one removes the value."""
    is_given = pc.binary_length(encoded).to_numpy() > 0
    column = column.without(rows[~is_given])
    return column.with_values(rows[is_given], encoded.filter(is_given)) if is_given.any() else column
