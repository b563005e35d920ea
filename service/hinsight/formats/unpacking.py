"""The bytes of an upload, unpacked and within the limits, and its text as UTF-8."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import charset_normalizer
import numpy as np

from hinsight.formats.limits import Limits
from hinsight.formats.reports import ReadAs
from hinsight_core.errors import InvalidInput

Body = bytes | BinaryIO  # A file must be able to seek.

BLOCK_BYTES = 2 << 20

_RECOGNISED = ["cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_SAMPLE_BYTES = 4096
_ASCII = re.compile(rb"[\x00-\x7f]*")


def blocks(file: BinaryIO, limits: Limits, read_as: ReadAs) -> Iterator[bytes]:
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
    line, is_first = 1, True
    decoder = None
    read_as.encoding = "utf-8"
    for block in chain([head], rest, [b""]):
        # Until a byte shows which character set this is, the text is the same in all that are recognised.
        if decoder is None and (encoding or not block.isascii() or b"\0" in block[:2]):
            read_as.encoding = encoding or _character_set(block)
            decoder = codecs.getincrementaldecoder(read_as.encoding)()
        try:
            utf8 = decoder.decode(block, final=not block).encode() if decoder else block
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += _line_ends(error.object[: error.start].decode(read_as.encoding, "replace").encode())
            raise InvalidInput(
                f"Line {line} is not {read_as.encoding} text. Save the file as UTF-8, or name its character set "
                "with the `encoding` parameter, such as encoding=cp1251.",
                line=line,
            ) from error
        if utf8:
            yield utf8.removeprefix(codecs.BOM_UTF8) if is_first else utf8
            is_first = False
            line += _line_ends(utf8)


def _character_set(block: bytes) -> str:
    """UTF-8 if the first character past ASCII is. Other old sets cannot be told from cp1252 by a few names."""
    start = _ASCII.match(block).end()  # type: ignore[union-attr]
    first = block[start : start + 4].decode(errors="replace")[:1]
    if b"\0" not in block[:2] and (first != "\ufffd" or start + 4 > len(block) >= BLOCK_BYTES):
        return "utf-8"
    sample = block[max(start - _SAMPLE_BYTES, 0) // 4 * 4 :][: 2 * _SAMPLE_BYTES]
    best = charset_normalizer.from_bytes(sample, cp_isolation=_RECOGNISED, preemptive_behaviour=False).best()
    return codecs.lookup(best.encoding).name if best else "utf-8"


def _line_ends(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))) or text.count(b"\r")
