"""A program that turns the workbook on its input into tables of text on its output, one Arrow stream for each sheet.

It is a process of its own because a few bytes of a workbook can ask for any amount of memory, and the library that
reads them ends its process when that is refused.
"""

import os
import re
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.limits import WORKBOOK_CELLS, WORKBOOK_MEMORY_BYTES, WORKBOOK_TEXT_BYTES

DAMAGED, TOO_LARGE = 3, 4  # Exit codes.
ERRORS = {
    "Div0": "#DIV/0!",
    "NA": "#N/A",
    "Name": "#NAME?",
    "Null": "#NULL!",
    "Num": "#NUM!",
    "Ref": "#REF!",
    "Value": "#VALUE!",
}

_KEPT_DIGITS = 15  # Of a number in a spreadsheet.


def _columns(workbook: fastexcel.ExcelReader, name: str, may_be_hidden: bool) -> list[pa.Array]:
    """The sheet as text, from cell A1."""
    sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.width or (sheet.visible != "visible" and not may_be_hidden):
        return []
    margin = sheet.selected_columns[0].absolute_index
    if (margin + sheet.width) * sheet.height > WORKBOOK_CELLS:
        sys.exit(TOO_LARGE)
    cells, errors = sheet.to_arrow_with_errors()
    del sheet
    if cells.nbytes > WORKBOOK_TEXT_BYTES:
        sys.exit(TOO_LARGE)
    columns = [pc.utf8_trim(column.fill_null(""), " \t") for column in cells.columns]
    corrections: dict[int, dict[int, str]] = {}
    for error in errors.errors if errors else ():
        (row, at), kind = error.offset_position, re.search(r"Error\((\w+)\)", error.detail)
        corrections.setdefault(at, {})[row] = ERRORS.get(kind[1] if kind else "", ERRORS["Value"])
    for at, row, text in _exact_numbers(workbook, name, columns):
        corrections.setdefault(at, {})[row] = text
    for at, texts in corrections.items():
        is_corrected = np.isin(np.arange(len(cells)), list(texts))
        columns[at] = pc.replace_with_mask(columns[at], is_corrected, pa.array([texts[row] for row in sorted(texts)]))
    return [pa.repeat("", len(cells))] * margin + columns


def _exact_numbers(
    workbook: fastexcel.ExcelReader, name: str, columns: list[pa.Array]
) -> Iterator[tuple[int, int, str]]:
    """As text, a tiny number comes rounded, even to 0, and a huge one with digits that it never had."""
    pattern = rf"^-?(0|0\.00\d{{6,}}|0\.00000\d+|\d{{{_KEPT_DIGITS + 1},}})$"
    doubts = [pc.match_substring_regex(column, pattern) for column in columns]
    if not any(each.true_count for each in doubts):
        return
    numbers = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_arrow()
    doubts = [pc.and_(each, pc.not_equal(numbers[at], 0)) for at, each in enumerate(doubts)]
    if not any(each.true_count for each in doubts):
        return
    # Only numbers, and not digits stored as text, can be read as truth values.
    truths = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean").to_arrow()
    for at, each in enumerate(doubts):
        for row in pc.indices_nonzero(pc.and_(each, truths[at].is_valid())).to_pylist():
            number = numbers[at][row].as_py()
            yield at, row, repr(number) if abs(number) < 1 else f"{number:.{_KEPT_DIGITS - 1}E}"


def _limit(kind: int, most: int) -> None:
    _, hard = resource.getrlimit(kind)
    most = most if hard == resource.RLIM_INFINITY else min(most, hard)
    with suppress(ValueError, OSError):  # macOS refuses a limit on data. The limits on cells and text still hold.
        resource.setrlimit(kind, (most, most))


def main(unpacked_bytes: int, chosen: str) -> None:
    """Write the sheet that is `chosen`, or else every visible one. Its time and memory follow the declared size."""
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_CPU, 5 + unpacked_bytes // 2_000_000)
    _limit(resource.RLIMIT_DATA, min(WORKBOOK_MEMORY_BYTES, (640 << 20) + 8 * unpacked_bytes))
    written = 0
    try:
        workbook = fastexcel.read_excel(sys.stdin.buffer.read())
        for name in workbook.sheet_names:
            # The other sheets are only named.
            is_read = name == chosen or chosen not in workbook.sheet_names
            columns = _columns(workbook, name, may_be_hidden=name == chosen) if is_read else []
            table = pa.table(columns, names=list(map(str, range(len(columns)))), metadata={"sheet": name})
            if (written := written + table.nbytes) > WORKBOOK_TEXT_BYTES:
                sys.exit(TOO_LARGE)
            with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as output:
                output.write_table(table)
    except MemoryError:
        sys.exit(TOO_LARGE)
    except fastexcel.FastExcelError:
        sys.exit(DAMAGED)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
    sys.stdout.buffer.flush()
    os._exit(0)  # A native thread that meets the interpreter's shutdown would abort, and the work would be lost.
