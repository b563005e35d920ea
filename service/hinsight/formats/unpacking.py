"""The bytes of an upload, unpacked and within the limits, and its text as UTF-8."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hinsight.formats.limits import Limits
from hinsight.formats.reports import ReadAs
from hinsight_core.errors import InvalidInput

BLOCK_BYTES = 2 << 20

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def open_body(body: Path | bytes) -> BinaryIO:
    return io.BytesIO(body) if isinstance(body, bytes) else body.open("rb")


def blocks(file: BinaryIO, limits: Limits, read_as: ReadAs) -> Iterator[bytes]:
    limits.check_bytes(file.seek(0, io.SEEK_END))
    file.seek(0)
    is_gzip = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    if not is_gzip:
        yield from iter(lambda: file.read(BLOCK_BYTES), b"")
        return
    read_as.compression = "gzip"
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as unpacked:
            while block := unpacked.read(BLOCK_BYTES):
                limits.check_unpacked(unpacked.tell(), file.tell())
                yield block
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InvalidInput(f"The gzip file is damaged or cut short ({error}); compress and send it again.") from error


def as_utf8(head: bytes, rest: Iterator[bytes], encoding: str | None, read_as: ReadAs) -> Iterator[bytes]:
    """Blocks of whole UTF-8 characters, without a byte order mark."""
    marked = next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)
    read_as.encoding = marked or encoding or "utf-8"
    decoder = codecs.getincrementaldecoder(read_as.encoding)()
    line, is_first = 1, True
    for block in chain([head], rest, [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += _line_ends(error.object[: error.start].decode(error.encoding, "replace").encode())
            raise InvalidInput(
                f"Line {line} is not {read_as.encoding} text. Save the file as UTF-8, or name its character set "
                "with the `encoding` parameter, such as encoding=cp1252.",
                line=line,
            ) from error
        if text:
            utf8 = (text.lstrip("\ufeff") if is_first else text).encode()
            is_first = False
            yield utf8
            line += _line_ends(utf8)


def _line_ends(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))) or text.count(b"\r")
