"""The nodes of one type. A node's row is its position here; its id is the text that users know it by."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.graph.texts import Texts


class Node(NamedTuple):
    type: str
    row: int


@dataclass(frozen=True)
class Nodes:
    """Built nodes come first, sorted by id. Nodes added since follow, and an erased node's row is never used again."""

    built_ids: Texts
    built_names: Texts
    added_ids: tuple[str, ...] = ()
    added_rows: dict[str, int] = field(default_factory=dict)
    changed_names: dict[int, str] = field(default_factory=dict)
    erased: Ints = field(default_factory=lambda: NO_ROWS)

    @staticmethod
    def build(sorted_ids: pa.Array, names: pa.Array | None = None) -> "Nodes":
        """`names` has a text for each id, empty where there is no name."""
        return Nodes(
            Texts.from_arrow(sorted_ids), Texts.from_arrow(pa.array([], pa.string()) if names is None else names)
        )

    @cached_property
    def built(self) -> int:
        """How many nodes there were when the graph was built, and so when its model was trained."""
        return len(self.built_ids)

    def __len__(self) -> int:
        """How many rows there are, erased ones included."""
        return self.built + len(self.added_ids)

    @cached_property
    def _erased(self) -> frozenset[int]:
        return frozenset(self.erased.tolist())

    def row(self, node_id: str) -> int:
        """The row of a node, or -1."""
        row = self.added_rows.get(node_id)
        if row is None:
            row = self.built_ids.search(node_id)
        return -1 if row < 0 or row in self._erased else row

    def ids_near(self, node_id: str) -> list[str]:
        """A few ids that sort next to an unknown one, those that continue it first."""
        place = abs(self.built_ids.search(node_id) + 1)
        rows = (row for row in (place, place + 1, place - 1) if 0 <= row < len(self))
        return [self.id(row) for row in rows if row not in self._erased]

    def id(self, row: int) -> str:
        return self.built_ids[row] if row < self.built else self.added_ids[row - self.built]

    def name(self, row: int) -> str | None:
        name = self.changed_names.get(row)
        if name is None and row < len(self.built_names):
            name = self.built_names[row]
        return name or None

    def ids(self, rows: Ints) -> list[str]:
        return [self.id(row) for row in rows.tolist()] if self.added_ids else self.built_ids.take(rows)

    def names(self, rows: Ints) -> list[str | None]:
        if not self.changed_names and not len(self.built_names):
            return [None] * len(rows)
        return [self.name(row) for row in rows.tolist()]

    def present(self) -> Ints:
        """The rows that are not erased."""
        return np.delete(np.arange(len(self), dtype=np.int32), self.erased)

    def id_column(self) -> pa.Array:
        """The id of every row."""
        return pa.concat_arrays([self.built_ids.to_arrow(), pa.array(self.added_ids, pa.large_string())])

    def name_column(self) -> pa.Array:
        """The name of every row, null where there is none."""
        changed = pa.array([*self.changed_names.values(), ""], pa.large_string())
        pool = pa.concat_arrays([self.built_names.to_arrow(), changed])
        places = np.full(len(self), len(pool) - 1)
        places[: len(self.built_names)] = np.arange(len(self.built_names))
        places[list(self.changed_names)] = np.arange(len(self.built_names), len(pool) - 1)
        names = pool.take(places)
        return pc.if_else(pc.equal(names, ""), None, names)
