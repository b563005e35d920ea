"""Tell a file's format from its bytes, and read it as batches."""

import io
import re
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow.compute as pc

from hinsight.formats.batches import Batch, Reading, byte_lengths, matching
from hinsight.formats.columns import Wanted
from hinsight.formats.delimited import read_delimited
from hinsight.formats.escaping import unescape
from hinsight.formats.limits import WHOLE_FILE_BYTES
from hinsight.formats.parquet import read_parquet
from hinsight.formats.records import read_records
from hinsight.formats.unpacking import Body, as_utf8, blocks
from hinsight_core.errors import InvalidInput, TooLarge

# A table may start with `[title]` or `{guid}`, which JSON cannot.
# JSON below a comment or a code fence is still told that it is bad JSON.
_JSON = re.compile(rb"""(?:\s*+(?://|/\*|```)[^\n]*+){0,20}\s*+(\{\s*(["'}/]|\w+\s*:|$)|\[\s*([\[\]{"/]|$))""")
_POINT_ZERO = r"^(-?\d+)[.,]0$"

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an xls workbook, or one with a password",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x1f\x8b": "gzipped twice",
    b"ARROW1": "an Arrow file",
    b"%PDF-": "a PDF",
}


def read_batches(body: Body, wanted: Wanted, reading: Reading) -> Generator[Batch, None, None]:
    """The rows of the file, in batches that are never empty."""
    for batch in _read(io.BytesIO(body) if isinstance(body, bytes) else body, wanted, reading):
        reading.rows += len(batch)
        reading.limits.check_rows(reading.rows)
        if len(batch):
            yield batch


def with_exact_ids(batches: Iterable[Batch], roles: tuple[str, ...]) -> Iterator[Batch]:
    """Undo what exports and data frames do to ids: `'007` for 007, and `17850.0` in a column that has gaps."""
    doubts: dict[str, InvalidInput | None] = {}  # By role. None once an id is not written that way.
    for batch in batches:
        options, is_text = batch.reading.options, batch.reading.read_as.delimiter is not None
        for role in roles if is_text and options.whole_ids is not False else ():
            ids = batch.cells[role]
            if options.whole_ids:
                batch.cells[role] = pc.replace_substring_regex(ids, _POINT_ZERO, r"\1")
            elif doubts.get(role, True) and len(rows := np.flatnonzero(_has_id(batch, role))):
                is_whole = str(ids[rows[0]]).endswith((".0", ",0")) and matching(ids, _POINT_ZERO)[rows].all()
                doubts[role] = (doubts.get(role) or _two_readings(batch, rows[0], role)) if is_whole else None
        yield unescape(batch)
    for doubt in filter(None, doubts.values()):
        raise doubt


def _has_id(batch: Batch, role: str) -> np.ndarray:
    missing = batch.reading.options.missing
    return ~batch.among(role, ["", *missing]) if missing else byte_lengths(batch.cells[role])


def _two_readings(batch: Batch, row: int, role: str) -> InvalidInput:
    problem = (
        "every id is a whole number with a decimal zero, such as {}. Add whole_ids=true if that is the same node as "
        "the number without it, or whole_ids=false to keep the ids as they are written."
    )
    return batch.error(row, role, problem, parameter="whole_ids", choices=[True, False])


def _read(file: BinaryIO, wanted: Wanted, reading: Reading) -> Iterator[Batch]:
    size = file.seek(0, io.SEEK_END)
    reading.limits.check_bytes(size)
    unpacked = blocks(file, reading)
    head = next(unpacked, b"")
    if head.startswith(b"PAR1\x15"):
        whole = io.BytesIO(_whole(head, unpacked)) if reading.read_as.compression else file
        return read_parquet(whole, size, wanted, reading)
    if head.startswith(b"PK\x03\x04"):
        from hinsight.formats.workbooks import read_workbook  # Its library is slow to import.

        return read_workbook(_whole(head, unpacked), wanted, reading)
    if head.startswith(tuple(_OTHER_FORMATS)):
        kind = next(kind for start, kind in _OTHER_FORMATS.items() if head.startswith(start))
        raise InvalidInput(f"The upload is {kind}. Send CSV, JSON, JSON Lines, Parquet or xlsx, plain or gzipped.")
    text = as_utf8(chain([head], unpacked), reading)
    head = next(text, b"")
    if not head:
        raise InvalidInput("The upload is empty. Send the file as the body, as curl --data-binary @FILE does.")
    read = read_records if _JSON.match(head) and reading.options.delimiter is None else read_delimited
    return read(head, text, wanted, reading)


def _whole(head: bytes, rest: Iterator[bytes]) -> bytes:
    pieces, size = [head], len(head)
    for block in rest:
        pieces.append(block)
        if (size := size + len(block)) > WHOLE_FILE_BYTES:
            raise TooLarge(
                f"A workbook, or Parquet in gzip, can have at most {WHOLE_FILE_BYTES:,} bytes. Send it as CSV.",
                limit=WHOLE_FILE_BYTES,
            )
    return b"".join(pieces)
