"""Read CSV and its kin, whatever the delimiter.

Arrow parses each block in which every line is one full row. The csv module, which counts lines and takes uneven rows,
parses the others and the top of the file.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hinsight.formats.batches import Batch, Reading, byte_lengths, matching, shown
from hinsight.formats.columns import Wanted
from hinsight.formats.grid import (
    COMMENT,
    TOP_ROWS,
    Cutter,
    Layout,
    Line,
    named_layout,
    table_lines,
    unnamed_layout,
    usual_width,
)
from hinsight.formats.limits import COLUMNS, LINE_BYTES
from hinsight.machine import usable_cores
from hinsight_core.arrays import Longs
from hinsight_core.compiled import one_ahead
from hinsight_core.errors import InvalidInput, TooLarge, listing

_DELIMITERS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "pipe", "::": "::", " ": "space"}
_STAND_IN = "\x1f"  # For a delimiter of several bytes, which neither parser takes.
_FEW_BYTES = 2048  # Arrow takes longer to start than the csv module takes for these.
_FEW_COLUMNS = 16
_ENCLOSED = r'"(?:[^"\r\n]|"")*"'

csv.field_size_limit(max(csv.field_size_limit(), 4 * LINE_BYTES))


class _Dialect(NamedTuple):
    delimiter: str
    quoted: bool
    backslash: bool
    wary: bool = False  # Quotes may be ordinary characters after all, so they must not enclose whole rows.

    @property
    def mark(self) -> str:
        return self.delimiter if len(self.delimiter.encode()) == 1 else _STAND_IN

    def prepared(self, text: bytes) -> bytes:
        if self.backslash:
            text = re.sub(rb'\\["\\]?', lambda found: found[0].ljust(2, b"\\"), text)  # `\N` keeps its backslash.
        if self.delimiter == " " and b'"' not in text:
            return text.replace(b"\t", b" ")
        return text if self.mark == self.delimiter else text.replace(self.delimiter.encode(), _STAND_IN.encode())

    def reader(self, lines: Iterator[str]) -> Iterator[list[str]]:
        escape = "\\" if self.backslash else None
        quote = '"' if self.quoted else None
        return csv.reader(
            lines, delimiter=self.mark, quotechar=quote, escapechar=escape, skipinitialspace=True, strict=True
        )


class _Row(NamedTuple):
    line: int
    cells: list[str] | None  # None where its quotes are broken.
    text: str
    is_open: bool  # The text ends inside its quotes.


def read_delimited(head: bytes, rest: Iterator[bytes], wanted: Wanted, reading: Reading) -> Iterator[Batch]:
    dialect, top, layout = _settle(head, wanted, reading)
    read_as = reading.read_as
    read_as.format = "tsv" if dialect.delimiter == "\t" else "csv"
    read_as.delimiter, read_as.quoted = dialect.delimiter, dialect.quoted
    cutter = Cutter(layout, top, reading)
    above = b"".join(head.splitlines(keepends=True)[: layout.first_line - 1])
    is_large = len(head) > LINE_BYTES // 2 and reading.sample is None and usable_cores() > 1
    blocks = _blocks(chain([head[len(above) :]], rest), dialect, layout, reading)
    for columns, lines, uneven in one_ahead(blocks) if is_large else blocks:
        for row in uneven:
            _skip_uneven(row, layout, reading)
        yield cutter.cut(columns, lines)


def _blocks(
    blocks: Iterator[bytes], dialect: _Dialect, layout: Layout, reading: Reading
) -> Iterator[tuple[list[pa.Array], Longs, list[_Row]]]:
    """For each block: the columns of its rows, their lines, and the rows that do not fit the table."""
    held, line, width = b"", layout.first_line, len(layout.names)
    least = max(*(at for at, name in enumerate(layout.names) if name), *layout.found.values(), 0) + 1
    for block in chain(blocks, [None]):
        if block is None and (reading.partial or not held):
            return
        text = held + (b"\n" if block is None else block)
        end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
        if len(held) + re.match(rb"[^\r\n]*", block or b"").end() > LINE_BYTES:  # type: ignore[union-attr]
            message = f"Line {line} is longer than the limit of {LINE_BYTES:,} bytes. Check its line end and quotes."
            raise TooLarge(message, line=line, limit=LINE_BYTES)
        whole, held = dialect.prepared(text[:end]), text[end:]
        if len(whole) > _FEW_BYTES and (columns := _even_columns(whole, dialect, width)):
            yield _tidied(columns, whole, dialect), np.arange(line, line := line + len(columns[0])), []
            continue
        rows, written = list(_rows(whole, dialect, line)), text[:end].splitlines(keepends=True)
        if rows and rows[-1].is_open and block is not None:
            unfinished = rows.pop().line - line
            written, held = written[:unfinished], b"".join(written[unfinished:]) + held
        line += len(written)
        fits = [
            row.cells is not None and len(row.cells) >= least and not any(map(str.strip, row.cells[width:]))
            for row in rows
        ]
        even = [row for row, is_even in zip(rows, fits, strict=True) if is_even]
        cells = islice(zip(*(row.cells or () for row in even), strict=False), least)
        columns = [pa.array(column, pa.string()) for column in (cells if even else [()] * least)]
        uneven = [row for row, is_even in zip(rows, fits, strict=True) if not is_even]
        yield _tidied(columns, whole, dialect), np.array([row.line for row in even], np.int64), uneven


def _even_columns(text: bytes, dialect: _Dialect, width: int) -> list[pa.Array] | None:
    """The columns, if each line is one row of `width` cells whose quotes are all in their place."""
    mark = f"\\x{ord(dialect.mark):02x}"
    bare = rf'[ \t]*(?:[^" \t{mark}\r\n][^{mark}\r\n]*)?'
    has_quotes = dialect.quoted and b'"' in text
    if dialect.backslash or (has_quotes and not _is_all(text, rf"(?:{_ENCLOSED}|{bare})[{mark}\r\n]")):
        return None
    if width > _FEW_COLUMNS and width * max(text.count(b"\n"), text.count(b"\r")) > len(text):
        return None  # Arrow would fill each blank line with that many cells.
    names = [str(at) for at in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=dialect.mark, quote_char=has_quotes and '"', ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    has_runs = dialect.delimiter == " " and not all(byte_lengths(column).all() for column in columns)
    return None if has_runs else columns


def _is_all(text: bytes, pattern: str) -> bool:
    return bool(matching(pa.array([text]), f"^(?:{pattern})*$")[0])


def _rows(text: bytes, dialect: _Dialect, line: int) -> Iterator[_Row]:
    """The rows that are not blank."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for each in io.StringIO(text.decode(), newline=""):
            taken.append(each)
            yield each

    reader = dialect.reader(lines())
    while True:
        try:
            cells, is_open = next(reader, None), False
            if cells is None:
                return
        except csv.Error as error:
            is_open = "end of data" in str(error)
            cells = _mended("".join(taken), dialect) if not is_open else None
        if cells and dialect.wary and len(taken) > 1 and any("\t" in cell and "\n" in cell for cell in cells):
            cells = None
        if cells and dialect.delimiter == " " and not cells[-1]:
            cells.pop()
        if cells is None or "".join(cells).strip(" \t"):
            yield _Row(line, cells, "".join(taken), is_open)
        line += len(taken)
        taken.clear()


def _mended(text: str, dialect: _Dialect) -> list[str] | None:
    """The cells of a row that has spaces after a closing quote, or a cell such as `"Crocodile" Dundee`."""
    if '\\"' in text and not dialect.backslash:
        return None

    def enclosed(found: re.Match[str]) -> str:
        return '"' + found[0].strip().replace('"', '""') + '"' if found[2].strip() else found[1]

    mark = re.escape(dialect.mark)
    text = re.sub(rf'(?<![^{mark}])[ \t]*("(?:[^"\r\n]|"")*+")([^{mark}\r\n]*)', enclosed, text)
    try:
        return next(dialect.reader(iter([text])))
    except csv.Error:
        return None


def _tidied(columns: list[pa.Array], text: bytes, dialect: _Dialect) -> list[pa.Array]:
    """Drop the spaces around each cell, unless quotes enclose them."""
    has_quotes = dialect.quoted and b'"' in text
    if b" " in text or (dialect.delimiter != "\t" and b"\t" in text):
        trimmed = [pc.ascii_trim(column, " \t") for column in columns]
        if has_quotes and trimmed != columns:
            enclosed = set(
                re.findall(rb'"(?<![^%s\s]")([^"]*+(?:""[^"]*+)*+)"' % re.escape(dialect.mark).encode(), text)
            )
            padded = pa.array([each.replace(b'""', b'"') for each in enclosed if each != each.strip()], pa.string())
            trimmed = [pc.if_else(pc.is_in(old, padded), old, new) for old, new in zip(columns, trimmed, strict=True)]
        columns = trimmed
    if has_quotes and dialect.mark != dialect.delimiter:
        return [pc.replace_substring(column, _STAND_IN, dialect.delimiter) for column in columns]
    return columns


def _skip_uneven(row: _Row, layout: Layout, reading: Reading) -> None:
    line, cells, text = row.line, row.cells, row.text.rstrip("\r\n").replace(_STAND_IN, reading.read_as.delimiter or "")
    if cells is None and '\\"' in text and reading.options.escape is None:
        message = f"Line {line} has a backslash before a quote: {shown(text, 200)}. If that is how the file writes a "
        raise InvalidInput(
            message + "quote in a cell, add escape=backslash.", line=line, parameter="escape", choices=["backslash"]
        )
    if cells is None:
        raise InvalidInput(
            f"Line {line} opens a quote that is not closed at the end of its cell: {shown(text, 200)}. Close it and "
            "double the quotes inside it, or add quoted=false if quotes are ordinary characters in this file.",
            line=line,
            parameter="quoted",
            choices=[False],
        )
    if len(cells) == 1 and COMMENT.match(cells[0].lstrip()):
        reading.read_as.ignored_lines += 1
        return
    names, is_short = layout.names, len(cells) < len(layout.names)
    remedy = "Complete the row." if is_short else "Put quotes around a cell that holds the delimiter."
    column = names[len(cells)] or str(len(cells) + 1) if is_short else str(len(names) + 1)
    message = (
        f"Line {line}, column {shown(column)}: the row {shown(text, 200)} has {len(cells)} cell(s) and the table has "
        f"{len(names)} columns. {remedy}"
    )
    reading.rows += 1
    reading.skip_bad(InvalidInput(message, line=line, column=column, row=[cell[:200] for cell in cells[:200]]))


def _settle(head: bytes, wanted: Wanted, reading: Reading) -> tuple[_Dialect, list[Line], Layout]:
    """The delimiter under which a row names the columns, or else the one that gives an even table."""
    options = reading.options
    hint = re.match(rb'"?sep=([\t,;|])"?[\t,;]*[\r\n]', head)
    given = options.delimiter or (hint and hint[1].decode())
    is_matrix = head.startswith(b"%%MatrixMarket")
    if is_matrix and not re.match(rb"\S+ +matrix +coordinate", head, re.IGNORECASE):
        raise InvalidInput("The file is a dense Matrix Market array. Save it in the coordinate format.", line=1)
    tops: dict[_Dialect, list[Line]] = {}
    for delimiter in [given] if given else [each for each in _DELIMITERS if each.encode() in head] or [","]:
        dialect = _dialect(head, delimiter, reading)
        rows = islice(_rows(dialect.prepared(head), dialect, 1), bool(hint), TOP_ROWS)
        top = [Line(row.line, [cell.strip(" \t") for cell in (row.cells or [row.text])[:COLUMNS]]) for row in rows]
        if is_matrix:
            top = [each for each in top if not each.cells[0].startswith("%")][1:]  # The first row is the size.
        if layout := named_layout(top, wanted, options.header):
            return dialect, top, layout
        if top:
            tops[dialect] = top
    if not tops:
        raise InvalidInput("The file starts with no rows. Send a header and rows, or remove the blank lines.", line=1)
    dialect = _most_even(tops, wanted)
    return dialect, tops[dialect], unnamed_layout(tops[dialect], wanted, False if is_matrix else options.header)


def _dialect(head: bytes, delimiter: str, reading: Reading) -> _Dialect:
    quoted, backslash = reading.options.quoted, reading.options.escape == "backslash"
    if quoted is not None or delimiter != "\t" or backslash or head.startswith(b'"'):
        return _Dialect(delimiter, quoted is not False, backslash)
    # Some programs quote the cells of a TSV and some never do. One that does leaves no stray quote.
    cell = rf' *(?:{_ENCLOSED}|"(?:[^"\t]|"")*") *|[^"\t\r\n]*'
    lines = head + b"\n" if len(head) < LINE_BYTES // 2 else head[: head.rfind(b"\n") + 1]
    return _Dialect(delimiter, b'"' not in head or _is_all(lines, rf"(?:{cell})[\t\r\n]"), False, wary=True)


def _most_even(tops: dict[_Dialect, list[Line]], wanted: Wanted) -> _Dialect:
    shares, widths = {}, {}
    for dialect, top in tops.items():
        widths[dialect], count = usual_width(rows := table_lines(top))
        shares[dialect] = count / len(rows) if widths[dialect] > 1 else 0
    # Spaces are common inside cells, so they count only where nothing else parts most rows.
    best = max((share for dialect, share in shares.items() if dialect.delimiter != " "), default=0)
    if best <= 0.5:
        return max(shares, key=shares.__getitem__)
    tied = [dialect for dialect, share in shares.items() if share == best and dialect.delimiter != " "]
    fitting = [dialect for dialect in tied if wanted.numbered(widths[dialect]) is not None]
    if len(fitting) > 1 and fitting[0].delimiter != "\t":
        choices = [_DELIMITERS[dialect.delimiter] for dialect in fitting]
        message = f"The rows can be split in several ways. Choose from {listing(f'delimiter={c}' for c in choices)}."
        raise InvalidInput(message, line=1, parameter="delimiter", choices=choices)
    return (fitting or tied)[0]
