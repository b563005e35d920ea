"""The log of a graph: each accepted write, as Parquet chunks of changes."""

import uuid
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from hinsight.storage.database import stream_bytes
from hinsight.storage.graphs import StoredGraph, change
from hinsight.storage.tables import revision_chunks, revisions
from hinsight_core.errors import Conflict
from hinsight_core.graph.changes import CHANGES

_CHUNK_BYTES = 32 << 20
_LABELS = [field.name for field in CHANGES if pa.types.is_dictionary(field.type)]
_INSERT_CHUNK, _INSERT_REVISION = sa.insert(revision_chunks), sa.insert(revisions)


class Revision(NamedTuple):
    id: uuid.UUID
    number: int
    drift: int
    rows: int
    erases: bool


class Chunks(NamedTuple):
    parquets: list[bytes]
    rows: int


def encode(tables: Iterable[pa.Table]) -> Chunks:
    parquets, rows = [], 0
    for table in tables:
        rows += len(table)
        step = max(1, len(table) * _CHUNK_BYTES // max(1, table.get_total_buffer_size()))
        for start in range(0, len(table), step):
            sink = pa.BufferOutputStream()
            options = {"use_dictionary": _LABELS, "write_statistics": False, "store_schema": False}
            pq.write_table(table.slice(start, step), sink, compression="zstd", **options)
            parquets.append(sink.getvalue().to_pybytes())
    return Chunks(parquets, rows)


def store_chunks(connection: sa.Connection, chunks: Chunks) -> uuid.UUID:
    """Store the bytes of a revision that this transaction will go on to `record`."""
    revision_id = uuid.uuid4()
    for position, parquet in enumerate(chunks.parquets):
        connection.execute(_INSERT_CHUNK, {"revision_id": revision_id, "position": position, "parquet": parquet})
    return revision_id


def record(connection: sa.Connection, graph_id: uuid.UUID, revision: Revision) -> None:
    connection.execute(_INSERT_REVISION, {"graph_id": graph_id, **revision._asdict()})


def listed(connection: sa.Connection, graph_id: uuid.UUID, after: int = 0) -> list[Revision]:
    statement = sa.select(*revisions.c[Revision._fields]).where(revisions.c.graph_id == graph_id)
    rows = connection.execute(statement.where(revisions.c.number > after).order_by(revisions.c.number))
    return [Revision(*row) for row in rows]


def row_count(connection: sa.Connection, graph_id: uuid.UUID, after: int = 0) -> int:
    statement = sa.select(sa.func.sum(revisions.c.rows)).where(revisions.c.graph_id == graph_id)
    return int(connection.execute(statement.where(revisions.c.number > after)).scalar() or 0)


def read(
    connection: sa.Connection, graph_id: uuid.UUID, *, after: int = 0, through: int, only_erasing: bool = False
) -> pa.Table:
    """The changes of a range of revisions, in order. It may start early: replaying a change is harmless."""
    statement = (
        sa.select(revision_chunks.c.parquet)
        .join(revisions)
        .where(revisions.c.graph_id == graph_id, revisions.c.number > after, revisions.c.number <= through)
        .order_by(revisions.c.number, revision_chunks.c.position)
    )
    parquets = list(stream_bytes(connection, statement.where(revisions.c.erases) if only_erasing else statement))
    tables = [CHANGES.empty_table()]
    for parquet in parquets:
        file = pq.ParquetFile(pa.BufferReader(parquet), read_dictionary=_LABELS)
        tables.append(file.read(use_threads=False))
    table = pa.concat_tables(tables)
    return table.combine_chunks() if len(parquets) * 1000 > len(table) else table


def rewrite(
    connection: sa.Connection, graph_id: uuid.UUID, run: Sequence[Revision], chunks: Chunks, *, erases: bool
) -> None:
    """Replace consecutive revisions with one that has the same effect."""
    revision_id = store_chunks(connection, chunks)
    is_in_run = revisions.c.id == sa.any_(sa.literal([each.id for each in run], sa.ARRAY(sa.Uuid)))
    if connection.execute(sa.delete(revisions).where(is_in_run)).rowcount != len(run):
        raise Conflict("Another worker has compacted these revisions.")
    record(connection, graph_id, run[-1]._replace(id=revision_id, rows=chunks.rows, erases=erases))


def add_drift(connection: sa.Connection, graph: StoredGraph, drift: int) -> None:
    """Let the revision that was just recorded count as `drift` more rows."""
    change(connection, graph.id, drift=graph.drift + drift)
    is_latest = (revisions.c.graph_id == graph.id) & (revisions.c.number == graph.revision)
    connection.execute(sa.update(revisions).where(is_latest).values(drift=graph.drift + drift))
