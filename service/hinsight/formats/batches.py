"""Rows of any format as columns of text, each row with the line that it came from."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.limits import COLUMN_BYTES, Limits
from hinsight.formats.options import FileOptions
from hinsight.formats.reports import ReadAs
from hinsight_core.arrays import Bools, Bytes, Ints, Longs
from hinsight_core.errors import InvalidInput, TooLarge

ID_ROLES = ("source", "target", "id", "source_type", "target_type", "edge_type", "type")
ROUNDED_ID = "the number is too long to have kept all its digits. Store the ids as text."
TRUTHS = {"false": 0, "no": 0, "0": 0, "true": 1, "yes": 1, "1": 1}


@dataclass
class Reading:
    """One pass over a file: what the caller said about it, and what has been found so far."""

    options: FileOptions
    limits: Limits
    sample: int | None = None  # Where only about this many rows are wanted.
    partial: bool = False  # The file may be cut anywhere.
    read_as: ReadAs = field(init=False)
    sheets: list[str] = field(default_factory=list)
    rows: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # By reason.
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.read_as = ReadAs(decimal=self.options.decimal, time_format=self.options.time_format)

    def skip_bad(self, error: InvalidInput, count: int = 1) -> None:
        """Count bad rows, of which `error` describes the first, or raise it unless they may be skipped."""
        if not self.options.skip_bad_rows:
            message = f"{error} To leave out bad rows, add skip_bad_rows=true."
            raise InvalidInput(message, **{"parameter": "skip_bad_rows"} | error.facts)
        if not self.skipped["bad row"]:
            self.notes.append(f"Bad rows were left out, such as this one. {error}")
        self.skipped["bad row"] += count

    def report(self) -> dict[str, Any]:
        """The fields that the reply to every upload has."""
        notes = self.notes if self.rows else ["The file has no rows of data."]
        counts = {"rows": self.rows, "skipped": sum(self.skipped.values()), "skipped_by": dict(self.skipped)}
        return counts | {"read_as": self.read_as, "notes": notes}


@dataclass
class Batch:
    reading: Reading
    cells: dict[str, Any]  # By role: texts, where an absent value is empty, or lists, or what they were parsed to.
    labels: dict[str, str]  # What the file calls the column of each role.
    lines: Longs
    records: Longs | None = None  # Their numbers, since JSON may have them all on one line.
    textual: set[str] = field(default_factory=set)  # Roles whose cells the format itself marks as text.
    absent: dict[str, Bools] = field(default_factory=dict)  # By role: the records that have no such field.
    dropped: Bools | None = None  # Rows that are skipped, and so are not checked any further.

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Longs, **replaced: pa.Array) -> "Batch":
        cells = {role: column.take(rows) for role, column in self.cells.items() if role not in replaced}
        records = None if self.records is None else self.records[rows]
        dropped = None if self.dropped is None else self.dropped[rows]
        absent = {role: each[rows] for role, each in self.absent.items()}
        return Batch(
            self.reading, cells | replaced, self.labels, self.lines[rows], records, self.textual, absent, dropped
        )

    def kept(self) -> "Batch":
        """The rows that were not skipped."""
        return self if self.dropped is None else replace(self.take(np.flatnonzero(~self.dropped)), dropped=None)

    def error(self, row: int, role: str, problem: str, **facts: object) -> InvalidInput:
        """`problem` has `{}` where the cell is to be quoted."""
        line, column = int(self.lines[row]), self.labels.get(role, role)
        if "{}" in problem:
            problem = problem.replace("{}", shown(str(self.cells[role][row])), 1)
        if self.records is None:
            place = f"{'Row' if self.reading.read_as.format == 'parquet' else 'Line'} {line}, column {shown(column)}"
        else:
            facts["record"] = int(self.records[row])
            place = f"Line {line}, record {facts['record']}, field {shown(column)}"
        return InvalidInput(f"{place}: {problem}", line=line, column=column, **facts)

    def refuse(self, bad: Bools, role: str, problem: str, **facts: object) -> None:
        """Refuse the file for the first row that is `bad`, or skip them all if the caller asked for that."""
        if bad.any() and (bad := self.drop(bad)).any():
            self.reading.skip_bad(self.error(int(bad.argmax()), role, problem, **facts), int(bad.sum()))

    def skip(self, unwanted: Bools, reason: str) -> None:
        if unwanted.any() and (count := int(self.drop(unwanted).sum())):
            self.reading.skipped[reason] += count

    def drop(self, rows: Bools) -> Bools:
        """Those of `rows` that were not dropped before."""
        before = np.zeros(len(self), np.bool_) if self.dropped is None else self.dropped
        self.dropped = before | rows
        return rows & ~before

    def skip_missing(self, role: str, values: list[str] | None = None) -> None:
        values = self.reading.options.missing if values is None else values
        if values and role in self.cells:
            self.skip(self.among(role, values), f"missing {role}")

    def among(self, role: str, values: list[str]) -> Bools:
        return mask(pc.is_in(self.texts(role), value_set=pa.array(values, pa.string())))

    def texts(self, role: str) -> pa.Array:
        column = self.cells[role]
        if isinstance(column, pa.ListArray):
            row = int(mask(pc.greater(column.value_lengths().fill_null(0), 1)).argmax())
            raise self.error(row, role, "a list is neither text nor a number. Give a single value.")
        return column

    def check_filled(self, role: str) -> None:
        problem = "the cell is empty. Fill it in, or skip such rows with the parameter missing= (no value)."
        self.refuse(byte_lengths(self.texts(role)) == 0, role, problem, parameter="missing", choices=[""])

    def check_text(self, role: str, most_bytes: int, may_be_empty: bool = False) -> None:
        offsets, utf8 = text_buffers(self.texts(role))
        lengths = offsets[1:] - offsets[:-1]
        if not may_be_empty and np.count_nonzero(lengths) < len(lengths):
            self.check_filled(role)
        if offsets[-1] - offsets[0] > most_bytes:
            problem = f"{{}} is longer than the limit of {most_bytes:,} bytes. Shorten it, or check the column."
            self.refuse(lengths > most_bytes, role, problem)
        if np.count_nonzero(utf8[offsets[0] : offsets[-1]]) < offsets[-1] - offsets[0]:
            self.refuse(mask(pc.match_substring(self.cells[role], "\0")), role, "{} has a NUL character. Remove it.")

    def flags(self, role: str, remedy: str = "Correct it, or rename the column.") -> Ints:
        """A column of truth values as 1 and 0, and -1 where it is empty."""
        places = pc.index_in(pc.ascii_lower(self.texts(role)), value_set=pa.array(["", *TRUTHS]))
        self.refuse(mask(places.is_null()), role, f"{{}} is neither true nor false. {remedy}")
        flags: Ints = np.array([-1, *TRUTHS.values()], np.int32)[places.fill_null(0).to_numpy()]
        return flags


def joined(batches: list[Batch]) -> Batch:
    """One batch of them all. Where JSON records differ, a field that a batch lacks is absent from its rows."""
    last = batches[-1]
    if len(batches) == 1:
        return last
    whole = Batch(last.reading, {}, last.labels, np.concatenate([each.lines for each in batches]))
    whole.records = None if last.records is None else np.arange(len(whole)) + last.records[-1] - len(whole) + 1
    whole.dropped = np.concatenate(
        [np.zeros(len(each), np.bool_) if each.dropped is None else each.dropped for each in batches]
    )
    for role in last.cells:
        columns = [each.cells[role] if role in each.cells else pa.repeat("", len(each)) for each in batches]
        if any(isinstance(column, pa.ListArray) for column in columns):
            columns = [as_lists(column) for column in columns]
        if sum(column.nbytes for column in columns) >= COLUMN_BYTES:
            message = f"The column {shown(last.labels[role])} holds over 2 GB; send the file in several parts."
            raise TooLarge(message, limit=COLUMN_BYTES)
        whole.cells[role] = pa.concat_arrays(columns)
        absent = (each.absent.get(role, np.full(len(each), role not in each.cells)) for each in batches)
        whole.absent[role] = np.concatenate(list(absent))
        if all(role in each.textual or role not in each.cells for each in batches):
            whole.textual.add(role)
    return whole


def as_lists(column: pa.Array) -> pa.ListArray:
    if isinstance(column, pa.ListArray):
        return column
    return pa.ListArray.from_arrays(np.arange(len(column) + 1, dtype=np.int32), column)


def shown(text: str, most: int = 60) -> str:
    """A user's text as an error quotes it."""
    return repr(text if len(text) <= most else text[: most - 3] + "...")


def mask(truths: pa.Array) -> Bools:
    array: Bools = truths.to_numpy(zero_copy_only=False)
    return array


def matching(texts: pa.Array, pattern: str) -> Bools:
    return mask(pc.match_substring_regex(texts, pattern))


def text_buffers(column: pa.Array) -> tuple[Ints, Bytes]:
    """Where each text starts, and the bytes."""
    _, offsets, utf8 = column.buffers()
    return np.frombuffer(offsets, np.int32, len(column) + 1, 4 * column.offset), np.frombuffer(utf8 or b"", np.uint8)


def byte_lengths(column: pa.Array) -> Ints:
    offsets, _ = text_buffers(column)
    return offsets[1:] - offsets[:-1]
