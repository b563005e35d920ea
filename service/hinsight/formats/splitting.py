"""Split delimited text into cells.

Arrow's CSV reader cannot say on which line a row stood, allow spaces before a quote, or keep `"Crocodile" Dundee`.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hinsight.formats.grid import Rows
from hinsight.formats.limits import LINE_BYTES
from hinsight_core.arrays import Bytes, Ints, Longs
from hinsight_core.compiled import kernel

_TAB, _LF, _CR, _SPACE, _QUOTE = b'\t\n\r "'


class Quotes(IntEnum):
    LITERAL = 0
    ENCLOSE = 1
    WARY = 2  # They enclose cells, but never what looks like whole rows.


class Split(NamedTuple):
    rows: Rows
    used: int  # The bytes that the rows took up. The rest starts a row that is not complete.
    next_line: int
    stray_quotes: int
    unclosed: bool  # The rest has a quote that no further text can close.
    too_long: bool


def split_rows(text: bytes, delimiter: str, quotes: Quotes, first_line: int, is_last: bool) -> Split:
    """The rows of `text` that are not blank. Spaces around a cell are dropped, unless quotes enclose them."""
    padded = np.frombuffer(text + b"\n" if is_last else text, np.uint8)
    most_cells, most_rows = len(padded) + 1, len(padded) // 2 + 2
    data, offsets = np.empty(len(padded), np.uint8), np.empty(most_cells + 1, np.int32)
    starts, filled, lines = np.empty(most_rows, np.int32), np.empty(most_rows, np.int32), np.empty(most_rows, np.int64)
    offsets[0] = starts[0] = 0
    mark = np.frombuffer(delimiter.encode(), np.uint8)
    count, used, line, strays, unclosed, too_long = _split(
        padded, mark, int(quotes), first_line, is_last, LINE_BYTES, data, offsets, starts, filled, lines
    )
    cells = pa.Array.from_buffers(pa.string(), int(starts[count]), [None, pa.py_buffer(offsets), pa.py_buffer(data)])
    rows = Rows(cells, starts[:count], np.diff(starts[: count + 1]), filled[:count], lines[:count])
    return Split(rows, used, line, strays, unclosed, too_long or (len(text) - used > LINE_BYTES and not unclosed))


@kernel
def _is_mark(text: Bytes, at: int, mark: Bytes) -> bool:
    step = 0
    while step < len(mark) and at + step < len(text) and text[at + step] == mark[step]:
        step += 1
    return step == len(mark)


@kernel
def _closing_quote(text: Bytes, at: int, mark: int) -> tuple[int, int, bool]:
    """The first quote from `at` that is not doubled, the line ends before it, and whether a mark comes before it."""
    line_ends, has_mark = 0, False
    while at < len(text) - 1:
        byte = text[at]
        if byte == _QUOTE:
            if text[at + 1] != _QUOTE:
                return at, line_ends, has_mark
            at += 1
        elif byte == _LF or (byte == _CR and text[at + 1] != _LF):
            line_ends += 1
        elif byte == mark:
            has_mark = True
        at += 1
    return len(text), line_ends, has_mark


@kernel
def _split(
    text: Bytes,
    mark: Bytes,
    quotes: int,
    line: int,
    is_last: bool,
    most_bytes: int,
    data: Bytes,
    offsets: Ints,
    starts: Ints,
    filled: Ints,
    lines: Longs,
) -> tuple[int, int, int, int, bool, bool]:
    """Fill `data` and `offsets` with the cells, and the last three with the rows. Returns the counts of `Split`."""
    end, first, is_single = len(text), int(mark[0]), len(mark) == 1
    # Spaces as the delimiter come in runs, so they are padding too.
    padding = _SPACE if first == _TAB else _TAB
    at = row_start = size = cells = rows = strays = inner_lines = last_filled = 0
    while True:
        while at < end and (text[at] == _SPACE or text[at] == padding):
            at += 1
        cell_start, is_enclosed = size, False
        if at < end and text[at] == _QUOTE and quotes != 0:
            close, line_ends, has_mark = _closing_quote(text, at + 1, first)
            if line_ends > 0 and has_mark and quotes == 2:
                return rows, row_start, line, strays, True, False
            after = close + 1
            while after < end and (text[after] == _SPACE or text[after] == padding):
                after += 1
            if after + len(mark) > end and not is_last and (after >= end or text[after] == first):
                break
            if after < end and first == _SPACE and after > close + 1 and text[after] != _LF and text[after] != _CR:
                after, is_enclosed = close + 1, True
            elif after < end:
                is_enclosed = text[after] == _LF or text[after] == _CR or _is_mark(text, after, mark)
            if is_enclosed:
                at += 1
                while at < close:
                    data[size] = text[at]
                    size += 1
                    at += 2 if text[at] == _QUOTE else 1
                at = after
                inner_lines += line_ends
            elif line_ends > 0 or close == end:
                return rows, row_start, line, strays, True, False
        if not is_enclosed:
            while at < end:
                byte = text[at]
                if byte == first and (is_single or _is_mark(text, at, mark)):
                    break
                if byte <= _QUOTE:
                    if byte == _LF or byte == _CR or (byte == _TAB and first == _SPACE):  # noqa: SIM109
                        break
                    strays += byte == _QUOTE
                data[size] = byte
                size += 1
                at += 1
            while size > cell_start and (data[size - 1] == _SPACE or data[size - 1] == padding):
                size -= 1
        if at >= end or (text[at] == _CR and at + 1 == end):
            break
        cells += 1
        offsets[cells] = size
        if size > cell_start:
            last_filled = cells - starts[rows]
        if text[at] != _LF and text[at] != _CR:
            at += len(mark)
            continue
        if at - row_start > most_bytes:
            return rows, row_start, line, strays, False, True
        at += 2 if text[at] == _CR and text[at + 1] == _LF else 1
        if last_filled > 0:
            filled[rows], lines[rows] = last_filled, line
            rows += 1
            starts[rows] = cells
        cells = starts[rows]
        line += inner_lines + 1
        row_start, inner_lines, last_filled = at, 0, 0
    return rows, row_start, line, strays, False, False
