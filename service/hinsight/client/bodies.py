"""Turn what a caller wants to upload into the bytes of a request."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from hinsight.client.connection import Body

Rows = str | os.PathLike[str] | Iterable[Mapping[str, Any]]
# Called with the bytes sent so far, and the bytes in all.
OnBytes = Callable[[int, int], object]

_BLOCK_BYTES = 1 << 20


@contextmanager
def upload_body(rows: Rows, collection: str, progress: OnBytes | None) -> Iterator[Body]:
    """`collection` is what the rows are: `edges` or `nodes`."""
    with _as_file(rows, collection) as file:
        size = file.seek(0, os.SEEK_END)

        def blocks() -> Iterator[bytes]:
            file.seek(0)
            while block := file.read(_BLOCK_BYTES):
                yield block
                if progress:
                    progress(file.tell(), size)

        yield Body(blocks, size)


def _as_file(rows: Rows, collection: str) -> BinaryIO:
    if isinstance(rows, str | os.PathLike):
        return Path(rows).expanduser().open("rb")
    return io.BytesIO(orjson.dumps({collection: list(rows)}))
