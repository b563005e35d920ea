"""Turn what a caller wants to upload into the bytes of a request."""

import io
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Protocol, runtime_checkable

from hinsight.client.connection import Body, to_json
from hinsight.client.errors import ClientError
from hinsight.client.networks import Network


@runtime_checkable
class Frame(Protocol):
    """A table of pandas, polars, Arrow or DuckDB."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Rows = str | os.PathLike[str] | bytes | IO[bytes] | Frame | Network | Iterable[Mapping[str, Any]]
# Called with the bytes sent so far, and the bytes in all.
OnBytes = Callable[[int, int], object]

_BLOCK_BYTES = 1 << 20


def as_file(rows: Rows, collection: str) -> AbstractContextManager[IO[bytes]]:
    """`collection` is what the rows are: `edges` or `nodes`."""
    return seekable_file(rows if _is_file(rows) else _encoded(rows, collection))


def as_body(file: IO[bytes], progress: OnBytes | None) -> Body:
    start = file.tell()
    size = file.seek(0, os.SEEK_END) - start

    def blocks() -> Iterator[bytes]:
        file.seek(start)
        while block := file.read(_BLOCK_BYTES):
            yield block
            if progress:
                progress(file.tell() - start, size)

    return Body(blocks, size)


@contextmanager
def seekable_file(source: Any) -> Iterator[IO[bytes]]:
    """Open a path, or take an open file. A pipe is spooled to disk, so that it can be read twice."""
    with ExitStack() as stack:
        if isinstance(source, io.TextIOBase):
            raise ClientError("Open the file in binary mode, or give its path; the service works out its encoding.")
        is_path = isinstance(source, str | os.PathLike)
        file = stack.enter_context(Path(source).expanduser().open("rb")) if is_path else source
        if not file.seekable():
            spool = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, spool)
            spool.seek(0)
            file = spool
        yield file


def is_text(head: bytes) -> bool:
    """False for Parquet and xlsx, plain or gzipped, of which a part cannot be read."""
    with suppress(zlib.error):
        head = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head, 4)
    return not head.startswith((b"PAR1", b"PK\x03\x04"))


def _is_file(rows: object) -> bool:
    return isinstance(rows, str | os.PathLike) or callable(getattr(rows, "read", None))


def _encoded(rows: Any, collection: str) -> IO[bytes]:
    if isinstance(rows, bytes):
        return io.BytesIO(rows)
    if isinstance(rows, Frame):
        return _as_parquet(rows)
    if isinstance(rows, Mapping) or not isinstance(rows, Iterable):
        raise ClientError("Give a path, an open file, a data frame, a NetworkX graph or a list of dictionaries.")
    return io.BytesIO(to_json({collection: list(rows)}))


def _as_parquet(frame: Frame) -> IO[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = io.BytesIO()
    try:
        pq.write_table(pa.table(frame), file)
    except pa.ArrowException as error:
        raise ClientError(f"Give each column of the frame one type, as with astype(str). {error}") from error
    file.seek(0)
    return file
