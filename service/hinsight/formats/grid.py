"""Rows of cells, as text files and spreadsheets have them: find the header, and cut out the columns."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.batches import Batch, cell_error, mask
from hinsight.formats.columns import Wanted, note_columns
from hinsight.formats.reports import ReadAs
from hinsight_core.arrays import Bools, Ints, Longs
from hinsight_core.errors import InvalidInput

_TOP_ROWS = 100  # The header is among these.
_MOST_COLUMNS = 16_384
_COMMENT = r"^(#|%|//|```)"
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")


class Line(NamedTuple):
    number: int
    cells: list[str]


class Rows(NamedTuple):
    cells: pa.Array  # Row after row.
    starts: Ints
    widths: Ints
    filled: Ints  # The width without the empty cells at the end.
    lines: Longs

    def where(self, chosen: Bools) -> "Rows":
        return Rows(self.cells, self.starts[chosen], self.widths[chosen], self.filled[chosen], self.lines[chosen])

    def top(self) -> list[Line]:
        count = max(1, np.searchsorted(self.widths[:_TOP_ROWS].cumsum(), 2 * _MOST_COLUMNS))
        spans = zip(self.lines[:count].tolist(), self.starts, self.widths, strict=False)
        return [Line(line, self.cells.slice(at, min(width, _MOST_COLUMNS)).to_pylist()) for line, at, width in spans]


@dataclass(frozen=True)
class Layout:
    first_line: int  # Where the data may start.
    names: list[str]
    found: dict[str, int]
    has_header: bool


def table_lines(top: list[Line]) -> list[Line]:
    """`top` without the comments above the table. `#tag` is no comment in a row as wide as the last one."""
    for at, (_, cells) in enumerate(top):
        is_tag = re.match(r"[#%/]+[^\s#%/]", cells[0]) and len(cells) == len(top[-1].cells) > 1
        if is_tag or not re.match(_COMMENT, cells[0]):
            return top[at:]
    return []


def named_layout(top: list[Line], wanted: Wanted) -> Layout | None:
    """The layout, if a row names every column that is required."""
    if wanted.by_number:
        return None
    for at, (line, names) in enumerate(top):
        if names[0] in ("#", "%") and at + 1 < len(top) and len(top[at + 1].cells) < len(names):
            names = names[1:]  # In `# source target`, the first space parts no columns.
        found = wanted.find(names, line)
        if not wanted.lacks(found):
            for above in table_lines(top[: at + 1])[:-1]:
                if len(above.cells) == len(names) and all(above.cells):
                    raise InvalidInput(
                        f"The header is on line {line}, but line {above.number} looks like a row of the table. "
                        "Move the header to the top, or remove the lines above it.",
                        line=above.number,
                    )
            return Layout(line + 1, names, found, has_header=True)
    return None


def numbered_layout(top: list[Line], wanted: Wanted, header: bool | None) -> Layout:
    """The layout of a table in which no row names the columns, or the reason why it has none."""
    rows = table_lines(top) or top
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    likeliest = max(rows, key=lambda row: (len(wanted.find(row.cells, row.number)), len(row.cells) == width))
    if header:
        return Layout(likeliest.number + 1, likeliest.cells, wanted.locate(likeliest.cells, likeliest.number), True)
    line, first = rows[0]
    found = wanted.numbered(width)
    has_number = any(_NUMBER.fullmatch(cell) for cell in first)
    if header is None and not wanted.by_number and (wanted.lacks(found) or not has_number):
        advice = " If the file has no header, add header=false and give the columns by number."
        wanted.locate(likeliest.cells, likeliest.number, advice)
    for role in wanted.lacks(found):
        raise InvalidInput(
            f"The rows have {width} column(s) and no names. Give {role}_column as a number from 1 to {width}"
            f"{f', or give every row the same one with {role}' if role.endswith('type') else ''}.",
            line=line,
            column=wanted.chosen.get(role, role),
            width=width,
        )
    if header is None and not has_number:
        message = f"Line {line} may be a header or the first row of data. Say which with header=true or header=false."
        raise InvalidInput(message, line=line)
    return Layout(line, [str(at + 1) for at in range(width)], found, has_header=False)


class Cutter:
    """Turns rows into batches, and refuses a row whose cells may have slipped out of their columns."""

    def __init__(self, layout: Layout, read_as: ReadAs, typed: bool = False) -> None:
        self._layout, self._read_as, self._typed = layout, read_as, typed
        self._labels = note_columns(read_as, layout.names, layout.found)
        named = [at for at, name in enumerate(layout.names) if name]
        self._least_width = max(*named, *layout.found.values()) + 1
        read_as.header = layout.has_header

    def cut(self, rows: Rows) -> Batch:
        layout = self._layout
        count = int(np.count_nonzero(rows.lines != layout.first_line - 1)) if layout.has_header else len(rows.lines)
        is_data = rows.lines >= layout.first_line
        lone = np.flatnonzero(rows.widths == 1)
        if len(lone) and self._least_width > 1:
            is_data[lone[mask(pc.match_substring_regex(rows.cells.take(rows.starts[lone]), _COMMENT))]] = False
        if not is_data.all():
            rows = rows.where(is_data)
        self._check_widths(rows)
        cells = {role: pc.take(rows.cells, rows.starts + at, boundscheck=False) for role, at in layout.found.items()}
        batch = self._without_headers(Batch(cells, self._labels, rows.lines, typed=self._typed))
        self._read_as.ignored_lines += count - len(batch)
        return batch

    def _check_widths(self, rows: Rows) -> None:
        names = self._layout.names
        bad = (rows.widths < self._least_width) | (rows.filled > len(names))
        if not bad.any():
            return
        line, width = int(rows.lines[bad.argmax()]), int(rows.widths[bad.argmax()])
        counts = f"the row has {width} cell(s) and the table has {len(names)} columns."
        if width < self._least_width:
            raise cell_error(line, names[width] or str(width + 1), f"{counts} Complete the row, or remove it.")
        raise cell_error(line, str(len(names) + 1), f"{counts} Put quotes around a cell that holds the delimiter.")

    def _without_headers(self, batch: Batch) -> Batch:
        """Files that were joined end to end repeat their header."""
        is_header = np.full(len(batch), self._layout.has_header)
        for role, label in batch.labels.items():
            if not is_header.any():
                return batch
            is_header &= batch.among(role, [label, "\ufeff" + label])
        return batch.take(np.flatnonzero(~is_header))
