"""Write a file piece by piece, so that a reply can start before its last row is known."""

import io
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq


class _Outbox(io.RawIOBase):
    """A file that holds only what was written since it was last emptied."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._pieces.append(bytes(data))
        return len(data)

    def empty(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def parquet_stream(tables: Iterable[pa.Table], schema: pa.Schema) -> Iterator[bytes]:
    """The bytes of one Parquet file that holds `tables`, which all have `schema`."""
    outbox = _Outbox()
    with pq.ParquetWriter(outbox, schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table)
            yield outbox.empty()
    yield outbox.empty()
