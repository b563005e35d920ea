"""Rows of any format as columns of text, each row with the line that it came from."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.columns import shown
from hinsight_core.arrays import Bools, Bytes, Ints, Longs
from hinsight_core.errors import InvalidInput

EMPTY_CELL = "the cell is empty. Fill it in, remove the row, or skip such rows with the parameter missing= (no value)."
ROUNDED_ID = "the number is too long to have kept all its digits. Store the ids as text."

_TRUE, _FALSE = ("true", "yes", "1"), ("false", "no", "0")


@dataclass(frozen=True)
class Batch:
    cells: dict[str, pa.Array]  # By role. An absent value is empty text. A target may be a list of texts.
    labels: dict[str, str]  # What the file calls the column of each role.
    lines: Longs
    unit: str = "Line"
    typed: bool = False  # The format has numbers of its own, whose text always has a decimal point.
    records: Longs | None = None  # Their numbers, since JSON may have them all on one line.

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Longs, **replaced: pa.Array) -> "Batch":
        cells = {role: column.take(rows) for role, column in self.cells.items() if role not in replaced}
        records = None if self.records is None else self.records[rows]
        return replace(self, cells=cells | replaced, lines=self.lines[rows], records=records)

    def error(self, row: int, role: str, problem: str) -> InvalidInput:
        record = None if self.records is None else int(self.records[row])
        return cell_error(int(self.lines[row]), self.labels.get(role, role), problem, self.unit, record)

    def refuse(self, bad: Bools, role: str, problem: str) -> None:
        """Raise for the first row that is `bad`. `problem` has `{}` where the cell is to be quoted."""
        if bad.any():
            row = int(bad.argmax())
            raise self.error(row, role, problem.replace("{}", shown(self.cells[role][row].as_py())))

    def check_text(self, role: str, most_bytes: int, may_be_empty: bool = False) -> None:
        offsets, utf8 = text_buffers(self.cells[role])
        lengths = offsets[1:] - offsets[:-1]
        if not may_be_empty and np.count_nonzero(lengths) < len(lengths):
            self.refuse(lengths == 0, role, EMPTY_CELL)
        if lengths.max() > most_bytes:
            problem = f"{{}} is longer than the limit of {most_bytes:,} bytes. Shorten it, or check the column."
            self.refuse(lengths > most_bytes, role, problem)
        if np.count_nonzero(utf8[offsets[0] : offsets[-1]]) < offsets[-1] - offsets[0]:
            has_nul = mask(pc.match_substring(self.cells[role], "\0"))
            self.refuse(has_nul, role, "{} has a NUL character. Remove it.")

    def flags(self, role: str) -> Ints:
        """A column of truth values as 1 and 0, and -1 where it is empty."""
        words = pa.array(["", *_FALSE, *_TRUE])
        places = pc.index_in(pc.ascii_lower(self.cells[role]), value_set=words)
        self.refuse(mask(places.is_null()), role, "{} is neither true nor false. Correct it, or rename the column.")
        flags: Ints = np.array([-1] + [0] * len(_FALSE) + [1] * len(_TRUE), np.int32)[places.to_numpy()]
        return flags

    def among(self, role: str, values: list[str]) -> Bools:
        return mask(pc.is_in(self.cells[role], value_set=pa.array(values, pa.string())))


def cell_error(line: int, column: str, problem: str, unit: str = "Line", record: int | None = None) -> InvalidInput:
    if record is None:
        return InvalidInput(f"{unit} {line}, column {shown(column)}: {problem}", line=line, column=column)
    message = f"{unit} {line}, record {record}, field {shown(column)}: {problem}"
    return InvalidInput(message, line=line, column=column, record=record)


def mask(truths: pa.Array) -> Bools:
    array: Bools = truths.to_numpy(zero_copy_only=False)
    return array


def text_buffers(column: pa.Array) -> tuple[Ints, Bytes]:
    """Where each text starts, and the bytes."""
    _, offsets, utf8 = column.buffers()
    return np.frombuffer(offsets, np.int32, len(column) + 1, 4 * column.offset), np.frombuffer(utf8 or b"", np.uint8)


def byte_lengths(column: pa.Array) -> Ints:
    offsets, _ = text_buffers(column)
    return offsets[1:] - offsets[:-1]


def groups(places: Ints, count: int) -> list[Longs]:
    """The rows at each of `count` places, in order."""
    if count == 1:
        return [np.arange(len(places))]
    order = np.argsort(places.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(order, np.bincount(places, minlength=count).cumsum()[:-1])
