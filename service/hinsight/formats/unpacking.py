"""The bytes of an upload, unpacked and within the limits, and its text as UTF-8."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import BinaryIO

import numpy as np

from hinsight.formats.batches import Reading
from hinsight_core.errors import InvalidInput

Body = bytes | BinaryIO  # A file must be able to seek.

BLOCK_BYTES = 1 << 20

_RECOGNISED = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_TO_BE_NAMED = ["cp1251", "cp1253", "cp932", "cp949", "gb18030"]  # A few names do not tell these apart for certain.


def blocks(file: BinaryIO, reading: Reading) -> Iterator[bytes]:
    file.seek(0)
    is_gzip = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    if not is_gzip:
        yield from iter(lambda: file.read(BLOCK_BYTES), b"")
        return
    reading.read_as.compression = "gzip"
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as unpacked:
            while block := unpacked.read(BLOCK_BYTES):
                reading.limits.check_unpacked(unpacked.tell(), file.tell())
                yield block
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        if not (reading.partial and isinstance(error, EOFError)):
            message = f"The gzip file is damaged or cut short ({error}); compress and send it again."
            raise InvalidInput(message) from error


def as_utf8(raw: Iterator[bytes], reading: Reading) -> Iterator[bytes]:
    """Blocks of whole UTF-8 characters, without a byte order mark."""
    line, decoder, given = 1, None, reading.options.encoding
    encoding = reading.read_as.encoding = "utf-8"
    for at, (block, following) in enumerate(pairwise(chain(raw, [b""] if reading.partial else [b"", b""]))):
        # Until a byte shows which character set this is, the text is the same in all that are recognised.
        if decoder is None and (given or not block.isascii() or b"\0" in block[:2]):
            encoding = given or _character_set(block + following[:4])
            reading.read_as.encoding = encoding.removesuffix("-sig")
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            utf8 = decoder.decode(block, final=not block).encode() if decoder else block
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += _line_ends(error.object[: error.start].decode(encoding, "replace").encode())
            raise _other_character_set(f"Line {line} is not {encoding} text", "cp1252", line=line) from error
        if utf8:
            yield utf8 if at else utf8.removeprefix(codecs.BOM_UTF8)
            line += _line_ends(utf8)


def _character_set(block: bytes) -> str:
    """Told from the first line past ASCII, so that damage further down is reported and not read as cp1252."""
    import chardet  # It is slow to import.

    start = int((np.frombuffer(block, np.uint8) > 127).argmax())
    text = block[:4096] if b"\0" in block[:4] else block[max(start - 256, 0) : start] + block[start:].split(b"\n", 1)[0]
    name = codecs.lookup(chardet.detect(text, include_encodings=_RECOGNISED + _TO_BE_NAMED)["encoding"] or "utf-8").name
    if name in _TO_BE_NAMED:
        raise _other_character_set("The text is not UTF-8, UTF-16 or cp1252", name)
    return name


def _other_character_set(problem: str, likely: str, **facts: object) -> InvalidInput:
    remedy = f"Save the file as UTF-8, or name its character set with the parameter, such as encoding={likely}."
    return InvalidInput(f"{problem}. {remedy}", parameter="encoding", **facts)


def _line_ends(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))) or text.count(b"\r")
