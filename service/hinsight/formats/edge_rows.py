"""Check the rows of an edge file, and gather them by their types."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.batches import EMPTY_CELL, Batch, byte_lengths, groups
from hinsight.formats.limits import ID_BYTES, NODE_TYPES, RELATIONS, Limits
from hinsight.formats.options import EdgeOptions
from hinsight.formats.pairs import Pairs
from hinsight.formats.reports import ReadAs
from hinsight.formats.type_names import TypeNames, group_rows
from hinsight.formats.upload import check_type_counts
from hinsight.formats.weights import read_weights
from hinsight_core.arrays import Ints, Longs
from hinsight_core.graph.schema import Schema


class Kind(NamedTuple):
    """The types of a row, the way round that it has them."""

    edge_type: str
    source_type: str
    target_type: str


class EdgeRows:
    def __init__(self, options: EdgeOptions, stored: Schema, limits: Limits, read_as: ReadAs) -> None:
        self.rows = self.skipped = 0
        self.written: dict[Kind, list[Pairs]] = {}
        self.directions: dict[Kind, bool] = {}  # What the column `directed` says.
        self.replaced_sources: dict[tuple[str, ...], list[pa.Array]] = defaultdict(list)  # By edge and source type.
        self._options, self._limits, self._read_as = options, limits, read_as
        node_types = TypeNames(stored.node_types, NODE_TYPES, "node type")
        edge_types = TypeNames(stored.edge_types, RELATIONS, "edge type")
        self._roles = [("edge_type", edge_types), ("source_type", node_types), ("target_type", node_types)]
        self._constants = {
            role: known.constant(role, given) for role, known in self._roles if (given := getattr(options, role))
        }
        self._edge_count = self._split_bytes = self._unsplit_bytes = 0

    def add(self, batch: Batch) -> None:
        self.rows += len(batch)
        batch = self._without_missing(batch, "source")
        if not len(batch):
            return
        batch.check_text("source", ID_BYTES)
        if self._options.mode == "replace_sources":
            # Before rows without a target go: such a row says that its source has no edges now.
            combinations, places = group_rows(batch, self._roles[:2], self._constants)
            for types, rows in zip(combinations, groups(places, len(combinations)), strict=True):
                self.replaced_sources[types].append(batch.cells["source"].take(rows).unique())
        batch = self._without_missing(self._without_missing(self._one_target_a_row(batch), "target"), "weight")
        if not len(batch):
            return
        batch.check_text("target", ID_BYTES)
        if self._options.weight_column and "weight" in batch.cells:
            batch.refuse(byte_lengths(batch.cells["weight"]) == 0, "weight", EMPTY_CELL)
        combinations, places = group_rows(batch, self._roles, self._constants)
        pairs = Pairs(batch.cells["source"], batch.cells["target"], read_weights(batch, self._read_as))
        flags = batch.flags("directed") if "directed" in batch.cells else None
        for kind, rows in zip(map(Kind._make, combinations), groups(places, len(combinations)), strict=True):
            self.written.setdefault(kind, []).append(pairs.take(rows))
            check_type_counts(0, len(self.written) // 2)  # A relation may be written both ways round.
            if flags is not None and kind.source_type == kind.target_type:
                self._note_direction(kind, batch, rows[flags[rows] >= 0], flags)

    def _without_missing(self, batch: Batch, role: str) -> Batch:
        missing = self._options.missing
        if role == "weight" and not self._options.weight_column:
            missing = [value for value in missing if value]  # Edge types without weights leave that column empty.
        if not missing or role not in batch.cells:
            return batch
        kept = np.flatnonzero(~batch.among(role, missing))
        self.skipped += len(batch) - len(kept)
        return batch if len(kept) == len(batch) else batch.take(kept)

    def _one_target_a_row(self, batch: Batch) -> Batch:
        if pa.types.is_list(batch.cells["target"].type):
            batch = self._spread(batch, batch.cells["target"])
        if self._options.split and len(batch):
            whole = batch.cells["target"]
            lists = pc.split_pattern(whole, self._options.split)
            batch = self._spread(batch, lists)
            batch = replace(batch, cells=batch.cells | {"target": pc.utf8_trim_whitespace(batch.cells["target"])})
            # `a|b|` lists two targets, while an empty cell lacks one.
            is_whole = (byte_lengths(whole) == 0)[pc.list_parent_indices(lists).to_numpy()]
            batch = batch.take(np.flatnonzero(is_whole | (byte_lengths(batch.cells["target"]) > 0)))
        self._edge_count += len(batch)
        self._limits.check_rows(self._edge_count)
        return batch

    def _spread(self, batch: Batch, lists: pa.Array) -> Batch:
        rows, targets = pc.list_parent_indices(lists).to_numpy(), lists.flatten()
        copied = sum(byte_lengths(column) for role, column in batch.cells.items() if role != "target")
        self._unsplit_bytes += int(np.sum(copied)) + int(byte_lengths(targets).sum()) + len(targets)
        self._split_bytes += int(np.asarray(copied)[rows].sum())
        self._limits.check_unpacked(self._split_bytes, self._unsplit_bytes)
        return batch.take(rows, target=targets)

    def _note_direction(self, kind: Kind, batch: Batch, rows: Longs, flags: Ints) -> None:
        if len(rows):
            differing = rows[flags[rows] != self.directions.setdefault(kind, bool(flags[rows[0]]))]
            if len(differing):
                problem = f"earlier rows of {kind.edge_type!r} say otherwise. Give them all the same value."
                raise batch.error(differing[0], "directed", problem)
