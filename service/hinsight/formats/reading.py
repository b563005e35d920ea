"""Tell a file's format from its bytes, and read it as batches."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from hinsight.formats.batches import Batch
from hinsight.formats.columns import Wanted
from hinsight.formats.delimited import read_delimited
from hinsight.formats.escaping import unescape
from hinsight.formats.limits import WHOLE_FILE_BYTES, Limits
from hinsight.formats.options import FileOptions
from hinsight.formats.parquet import read_parquet
from hinsight.formats.records import read_records
from hinsight.formats.reports import ReadAs
from hinsight.formats.unpacking import Body, as_utf8, blocks
from hinsight_core.errors import InvalidInput, TooLarge

# A table may start with `[title]` or `{guid}`, which JSON cannot.
# JSON below a comment or a code fence is still told that it is bad JSON.
_JSON = re.compile(rb"""(?:\s*+(?://|/\*|```)[^\n]*+){0,20}\s*+(\{\s*(["'}/]|\w+\s*:|$)|\[\s*([\[\]{"/]|$))""")


_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an xls workbook, or one with a password",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x1f\x8b": "gzipped twice",
    b"ARROW1": "an Arrow file",
    b"%PDF-": "a PDF",
}


def read_batches(body: Body, wanted: Wanted, options: FileOptions, limits: Limits, read_as: ReadAs) -> Iterator[Batch]:
    """The rows of the file, in batches that are never empty."""
    rows, file = 0, io.BytesIO(body) if isinstance(body, bytes) else body
    for batch in _read(file, wanted, options, limits, read_as):
        rows += len(batch)
        limits.check_rows(rows)
        if len(batch):
            yield unescape(batch)


def _read(file: BinaryIO, wanted: Wanted, options: FileOptions, limits: Limits, read_as: ReadAs) -> Iterator[Batch]:
    size = file.seek(0, io.SEEK_END)
    limits.check_bytes(size)
    unpacked = blocks(file, limits, read_as)
    head = next(unpacked, b"")
    if head.startswith(b"PAR1\x15"):
        whole = io.BytesIO(_whole(head, unpacked)) if read_as.compression else file
        return read_parquet(whole, size, wanted, limits, read_as)
    if head.startswith(b"PK\x03\x04"):
        from hinsight.formats.workbooks import read_workbook  # Its library is slow to import.

        return read_workbook(_whole(head, unpacked), wanted, options, limits, read_as)
    for start, kind in _OTHER_FORMATS.items():
        if head.startswith(start):
            raise InvalidInput(f"The upload is {kind}. Send CSV, JSON, JSON Lines, Parquet or xlsx, plain or gzipped.")
    text = as_utf8(head, unpacked, options.encoding, read_as)
    head = next(text, b"")
    if not head:
        raise InvalidInput("The upload is empty. Send the file as the body, as curl --data-binary @FILE does.")
    if _JSON.match(head) and options.delimiter is None:
        return read_records(head, text, wanted, read_as)
    return read_delimited(head, text, wanted, options, read_as)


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
