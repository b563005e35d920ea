"""The nodes of one type. A node's row is its position here; its id is the text that users know it by."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hinsight_core.arrays import NO_ROWS, Bools, Floats, Ints, Longs, stored
from hinsight_core.graph.columns import Column, VectorColumn, empty_column, written
from hinsight_core.graph.schema import Attribute
from hinsight_core.graph.texts import Texts, Vocabulary

NAME = Attribute("", "", "words")


class Node(NamedTuple):
    type: str
    row: int


@stored("graph.nodes", "vocabulary name_texts attributes erased described_in")
@dataclass(frozen=True)
class Nodes:
    """Built nodes come first, sorted by id. Nodes added since follow, in the order in which the log first has them.

    An erased built node never gets its row back, because the model knows it by that row.
    """

    vocabulary: Vocabulary
    name_texts: Column | None = None
    attributes: dict[str, Column] = field(default_factory=dict)
    # Sorted rows that are no nodes: erased ones, and added ones that have no edge, name or attribute left.
    erased: Ints = field(default_factory=lambda: NO_ROWS)
    # By row, 0 or a number that no other write of its name or attributes has in this process. It may end early.
    described_in: Longs = field(default_factory=lambda: np.empty(0, np.int64))

    @staticmethod
    def build(sorted_ids: pa.Array, names: pa.Array | None = None) -> "Nodes":
        """`names` has a text for each id, empty where there is no name."""
        vocabulary = Vocabulary(Texts.from_arrow(sorted_ids))
        if names is None or not len(names):
            return Nodes(vocabulary)
        rows = np.arange(len(names), dtype=np.int32)
        return Nodes(vocabulary, written(empty_column(NAME, len(rows)), rows, names.cast(pa.large_binary())))

    @cached_property
    def built(self) -> int:
        """How many nodes there were when the graph was built, and so when its model was trained."""
        return self.vocabulary.built_count

    @property
    def built_ids(self) -> Texts:
        return self.vocabulary.built

    def __len__(self) -> int:
        """How many rows there are, erased ones included."""
        return self.built + self.vocabulary.added_count

    def row(self, node_id: str) -> int:
        """The row of a node, or -1."""
        row = self.vocabulary.code(node_id)
        return -1 if len(self.erased) and self.are_erased(row) else row

    def are_erased(self, rows: Ints | int) -> Bools:
        if not len(self.erased):
            return np.zeros(np.shape(rows), np.bool_)
        return np.asarray(self.erased.take(self.erased.searchsorted(np.int32(rows)), mode="clip") == rows)

    def ids_near(self, node_id: str) -> list[str]:
        """A few ids that sort next to an unknown one, those that continue it first."""
        place = abs(self.built_ids.search(node_id) + 1)
        rows = (row for row in (place, place + 1, place - 1) if 0 <= row < len(self))
        return [self.id(row) for row in rows if not self.are_erased(row)]

    def id(self, row: int) -> str:
        return self.vocabulary[row]

    def name(self, row: int) -> str | None:
        return self.names(np.array([row], np.int32))[0] if self.name_texts is not None else None

    def ids(self, rows: Ints) -> list[str]:
        return self.vocabulary.take(rows)

    def names(self, rows: Ints) -> list[str | None]:
        return [None] * len(rows) if self.name_texts is None else self.name_texts.take(rows)

    def texts(self, rows: Ints) -> list[str | None]:
        """The learned text of each row, besides its name: its `words` attributes, one to a line."""
        columns = [each.take(rows) for _, each in sorted(self.attributes.items()) if each.attribute.kind == "words"]
        return ["\n".join(filter(None, texts)) or None for texts in zip([None] * len(rows), *columns, strict=True)]

    def content_vectors(self, rows: Ints) -> tuple[Floats, Bools]:
        """The user's own vectors, with zeros for none, and which rows have one. Without any they have no dimensions."""
        for column in self.attributes.values():
            if isinstance(column, VectorColumn):
                return column.rows(rows)
        return np.empty((len(rows), 0), np.float32), np.zeros(len(rows), np.bool_)

    def described_rows(self) -> Ints:
        """The sorted rows whose name or attributes have been written or erased since the graph was built."""
        return np.flatnonzero(self.described_in).astype(np.int32)

    def present(self) -> Ints:
        """The rows that are not erased."""
        return np.delete(np.arange(len(self), dtype=np.int32), self.erased)

    def id_column(self) -> pa.Array:
        """The id of every row."""
        return self.vocabulary.to_arrow()

    def name_column(self) -> pa.Array:
        """The name of every row, null where there is none."""
        return pa.nulls(len(self), pa.large_string()) if self.name_texts is None else self.name_texts.to_arrow()
