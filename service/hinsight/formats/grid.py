"""Rows of cells, as text files and spreadsheets have them: find the header, and cut out the columns."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hinsight.formats.batches import Batch, Reading, byte_lengths
from hinsight.formats.columns import Wanted, note_columns, or_constant, parameter_of
from hinsight_core.arrays import Longs
from hinsight_core.errors import InvalidInput

TOP_ROWS = 100  # The header is among these.
COMMENT = re.compile(r"#|%|//|```")

_VALUE = re.compile(r"-?\d[\d.,:/ T-]*")  # A number or a date, which names no column.


class Line(NamedTuple):
    number: int
    cells: list[str]


class Layout(NamedTuple):
    first_line: int  # Where the data may start.
    names: list[str]
    found: dict[str, int]
    has_header: bool


def table_lines(top: list[Line]) -> list[Line]:
    """`top` without the comments above the table. `#tag` is no comment in a row as wide as the last one."""
    for at, (_, cells) in enumerate(top):
        is_tag = re.match(r"[#%/]+[^\s#%/]", cells[0]) and len(cells) == len(top[-1].cells) > 1
        if is_tag or not COMMENT.match(cells[0]):
            return top[at:]
    return top


def usual_width(rows: list[Line]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    return max(Counter(len(cells) for _, cells in rows).items(), key=lambda pair: pair[::-1])


def named_layout(top: list[Line], wanted: Wanted, header: bool | None) -> Layout | None:
    """The layout, if a row names every column that is required."""
    if header is False or wanted.by_number or not wanted.required:
        return None
    for at, (line, names) in enumerate(top):
        if names[0] in ("#", "%") and at + 1 < len(top) and len(top[at + 1].cells) < len(names):
            names = names[1:]  # In `# source target`, the first space parts no columns.
        if wanted.is_named_by(names):
            for above in table_lines(top[: at + 1])[:-1]:
                if len(above.cells) == len(names) and all(above.cells) and not COMMENT.match(above.cells[0]):
                    raise InvalidInput(
                        f"The header is on line {line}, but line {above.number} looks like a row of the table. "
                        "Move the header to the top, or remove the lines above it.",
                        line=above.number,
                    )
            return Layout(line + 1, names, wanted.find(names, line, are_cells=True), True)
    return None


def unnamed_layout(top: list[Line], wanted: Wanted, header: bool | None) -> Layout:
    """The layout where the columns are given by number or all are wanted, or else the reason why there is none."""
    rows = table_lines(top)
    (width, _), (line, first), heading = usual_width(rows), rows[0], _heading(rows)
    numbers = [str(at + 1) for at in range(width)]
    if header is None and not wanted.required:
        header = heading is not None
    if header:
        line, names = heading or rows[0]
        names = names + numbers[len(names) :]
        return Layout(line + 1, names, wanted.locate(names, line, are_cells=True), True)
    found, has_value = wanted.numbered(width), any(map(_VALUE.fullmatch, first))
    if header is None and not wanted.by_number and (found is None or not has_value):
        advice = " If the file has no header, add header=false and give the columns by number."
        wanted.locate((heading or rows[0]).cells, (heading or rows[0]).number, True, advice)
    if found is None:
        role = next(role for role in wanted.required if wanted.chosen.get(role) not in numbers)
        raise InvalidInput(
            f"The rows have {width} column(s) and no names. Give {parameter_of(role)} as a number from 1 to {width}"
            f"{or_constant(role)}.",
            line=line,
            column=wanted.chosen.get(role, role),
            width=width,
            parameter=parameter_of(role),
            choices=numbers[:200],
        )
    if header is None and (not has_value or (heading and heading.number > line)):
        line = heading.number if heading else line
        message = f"Line {line} may be a header or the first row of data. Say which with header=true or header=false."
        raise InvalidInput(message, line=line, parameter="header", choices=[True, False])
    return Layout(line, numbers, found, False)


def _heading(rows: list[Line]) -> Line | None:
    """The first row that spans the table, unless it has numbers or dates, or words that recur below it."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    usual, (width, _) = sorted(filled)[len(filled) // 2], usual_width(rows)
    for at, (_, cells) in enumerate(rows):
        if 2 * filled[at] > usual and (len(cells) >= width or filled[at] >= usual):
            below = [other for _, other in rows[at + 1 :] if other != cells]
            recurs = any(one and one == two for other in below for one, two in zip(cells, other, strict=False))
            return None if recurs or any(map(_VALUE.fullmatch, cells)) else rows[at]
    return None


class Cutter:
    """Turns the columns of a table into batches, without its blank rows and repeated headers."""

    def __init__(self, layout: Layout, top: list[Line], reading: Reading) -> None:
        self._layout, self._reading = layout, reading
        self._labels = note_columns(reading.read_as, layout.names, layout.found)
        reading.read_as.header = layout.has_header
        reading.read_as.ignored_lines += sum(line < layout.first_line - layout.has_header for line, _ in top)

    def cut(self, columns: list[pa.Array], lines: Longs) -> Batch:
        batch = Batch(
            self._reading, {role: columns[at] for role, at in self._layout.found.items()}, self._labels, lines
        )
        is_blank = np.ones(len(lines), np.bool_)
        for column in columns:
            if is_blank.any():
                is_blank &= byte_lengths(column) == 0
        # Files that were joined end to end repeat their header.
        is_header = np.full(len(lines), self._layout.has_header)
        for role, label in self._labels.items():
            if is_header.any():
                is_header &= batch.among(role, [label, "\ufeff" + label])
        self._reading.read_as.ignored_lines += int(np.count_nonzero(is_header))
        is_data = ~(is_blank | is_header)
        return batch if is_data.all() else batch.take(np.flatnonzero(is_data))
