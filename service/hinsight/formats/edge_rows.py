"""Check the rows of an edge file, and gather them by their types."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.batches import TRUTHS, Batch, Reading, byte_lengths
from hinsight.formats.limits import HEAVIEST, ID_BYTES, NODE_TYPES, RELATIONS
from hinsight.formats.numbers import read_numbers
from hinsight.formats.options import EdgeOptions
from hinsight.formats.pairs import Pairs, no_times
from hinsight.formats.type_names import TypeNames, group_rows, skip_untyped
from hinsight.formats.upload import check_type_counts
from hinsight_core.arrays import Floats, Longs
from hinsight_core.graph.schema import Schema

_LIGHTEST = float(np.finfo(np.float32).smallest_subnormal)


class Kind(NamedTuple):
    """The types of a row, the way round that it has them."""

    edge_type: str
    source_type: str
    target_type: str


class EdgeRows:
    def __init__(self, options: EdgeOptions, stored: Schema, reading: Reading) -> None:
        self.written: dict[Kind, list[Pairs]] = {}
        self.stated: dict[tuple[Kind, str], str] = {}  # What an export's columns `directed` and `declares` say.
        self.replaced_sources: dict[tuple[str, ...], list[pa.Array]] = defaultdict(list)  # By edge and source type.
        self._options, self._limits = options, reading.limits
        node_types = TypeNames(stored.node_types, NODE_TYPES, "node type")
        edge_types = TypeNames(stored.edge_types, RELATIONS, "edge type")
        self._roles = [("edge_type", edge_types), ("source_type", node_types), ("target_type", node_types)]
        self._constants = {
            role: known.constant(role, given) for role, known in self._roles if (given := getattr(options, role))
        }
        self._edge_count = self._split_bytes = self._unsplit_bytes = 0

    def add(self, batch: Batch) -> None:
        batch.skip_missing("source")
        skip_untyped(batch)
        batch.check_text("source", ID_BYTES)
        if self._options.mode == "replace_sources" and len(batch := batch.kept()):
            # Before rows without a target go: such a row says that its source has no edges now.
            for types, rows in group_rows(batch, self._roles[:2], self._constants):
                self.replaced_sources[types].append(batch.cells["source"].take(rows).unique())
        batch = self._one_target_a_row(batch)
        batch.skip_missing("target")
        batch.check_text("target", ID_BYTES)
        batch.cells["weight"] = self._weights(batch) if "weight" in batch.cells else np.ones(len(batch), np.float32)
        if not len(batch := batch.kept()):
            return
        times = batch.cells["time"] if "time" in batch.cells else no_times(len(batch))
        pairs = Pairs(batch.cells["source"], batch.cells["target"], batch.cells["weight"], times)
        for types, rows in group_rows(batch, self._roles, self._constants):
            self.written.setdefault(kind := Kind(*types), []).append(pairs.take(rows))
            check_type_counts(0, len(self.written) // 2)  # A relation may be written both ways round.
            for role in ("directed", "declares") if kind.source_type == kind.target_type else ("declares",):
                if role in batch.cells:
                    self._note_stated(kind, batch, rows, role)

    def _weights(self, batch: Batch) -> Floats:
        """Where the column was not chosen by name, edge types without weights may leave it empty."""
        options = self._options
        batch.skip_missing("weight", [value for value in options.missing if value or options.weight_column])
        if options.weight_column:
            batch.check_filled("weight")
        numbers = read_numbers(batch, "weight", empty="1")
        sizes = np.abs(numbers)
        if options.skip_below is not None:
            batch.skip(numbers < options.skip_below, f"weight under {options.skip_below:g}")
        problem = (
            "{} is not a weight. Give a number of up to 3e38, or skip such rows by listing the value in `missing`."
        )
        batch.refuse(~(sizes <= HEAVIEST), "weight", problem)
        # Rounding must not turn a weight into 0, which means that the edge is never walked.
        return np.asarray(np.sign(numbers) * np.minimum(np.maximum(sizes, _LIGHTEST), HEAVIEST), np.float32)

    def _one_target_a_row(self, batch: Batch) -> Batch:
        if isinstance(batch.cells["target"], pa.ListArray):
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
        copied = sum(byte_lengths(batch.texts(role)) for role in batch.cells if role not in ("target", "time"))
        self._unsplit_bytes += int(np.sum(copied)) + int(byte_lengths(targets).sum()) + len(targets)
        self._split_bytes += int(np.asarray(copied)[rows].sum())
        self._limits.check_unpacked(self._split_bytes, self._unsplit_bytes)
        return batch.take(rows, target=targets)

    def _note_stated(self, kind: Kind, batch: Batch, rows: Longs, role: str) -> None:
        texts = batch.texts(role).take(rows)
        for text in filter(None, texts.unique().to_pylist()):
            stated = str(TRUTHS.get(text.lower(), "")) if role == "directed" else text
            if not stated or self.stated.setdefault((kind, role), stated) != stated:
                problem = f"{{}} is not what the other rows of {kind.edge_type!r} say. Give them all the same value."
                problem = problem if stated else "{} is neither true nor false. Correct it, or rename the column."
                raise batch.error(rows[pc.index(texts, text).as_py()], role, problem)
