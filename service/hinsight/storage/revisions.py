"""The log of a graph: each accepted write, as chunks of changes.

A chunk is a zstd-compressed Arrow stream. Parquet is a little smaller, but for one edge it takes several times as long.
The stream's metadata holds its format, and a column that no row uses is left out.
"""

import uuid
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from hinsight.machine import upload_threads
from hinsight.storage.database import driver, streamed_bytes
from hinsight.storage.graphs import StoredGraph
from hinsight.storage.tables import graphs, revision_chunks, revisions
from hinsight_core.compiled import map_in_threads
from hinsight_core.errors import Conflict, Unavailable
from hinsight_core.graph.changes import BLANKS, CHANGES, as_time, blank_column
from hinsight_core.graph.schema import Schema

CHUNK_FORMAT = 2

_CHUNK_BYTES = 32 << 20
_INSERT_CHUNK = sa.insert(revision_chunks)
# Format 1 added multiples of this to `drift`, which otherwise counts the rows ever written.
_DRIFT_MARK = 1 << 40


class Revision(NamedTuple):
    id: uuid.UUID
    number: int
    drift: int
    rows: int
    erases: bool


class Position(NamedTuple):
    """A place in a log. It outlives the merging of revisions, which keeps every row."""

    revision: int
    drift: int


class Fresh(NamedTuple):
    position: Position
    schema: Schema
    changes: pa.Table


class Chunks(NamedTuple):
    parts: list[bytes]
    rows: int
    newest_time: int | None = None


def encode(tables: Iterable[pa.Table]) -> Chunks:
    """Each table gives at least one chunk."""
    parts, rows = [], 0
    for table in tables:
        rows += len(table)
        step = max(1, len(table) * _CHUNK_BYTES // max(1, table.get_total_buffer_size()))
        pieces = [table.slice(start, step) for start in range(0, max(1, len(table)), step)]
        parts += map_in_threads(_packed, pieces, upload_threads(len(pieces)))
    return Chunks(parts, rows)


def _packed(table: pa.Table) -> bytes:
    unused = [name for name, blank in BLANKS.items() if pc.max(table[name]).as_py() in (blank, None)]
    table = table.drop_columns(unused).replace_schema_metadata({"format": str(CHUNK_FORMAT)})
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as packed, pa.ipc.new_stream(packed, table.schema) as stream:
        stream.write_table(table)
    data: bytes = sink.getvalue().to_pybytes()
    return data


def _unpacked(data: bytes) -> pa.Table:
    """Format 1 has no metadata, and differs only in never having `time` and `value`."""
    table = pa.ipc.open_stream(pa.CompressedInputStream(pa.BufferReader(data), "zstd")).read_all()
    if (version := int((table.schema.metadata or {}).get(b"format", 1))) > CHUNK_FORMAT:
        raise Conflict(
            f"The graph's log has format {version}, and this hinsight reads up to {CHUNK_FORMAT}. Upgrade it."
        )
    stored = table.schema.names
    columns = [table[name] if name in stored else blank_column(name, len(table)) for name in CHANGES.names]
    return pa.Table.from_arrays(columns, schema=CHANGES)


def store_chunks(connection: sa.Connection, parts: Sequence[bytes]) -> uuid.UUID:
    """Store bytes under the id of a revision that this transaction will go on to make."""
    revision_id = uuid.uuid4()
    for position, data in enumerate(parts):
        connection.execute(_INSERT_CHUNK, {"revision_id": revision_id, "position": position, "data": data})
    return revision_id


_APPEND = sa.text("""
    WITH graph AS (
        UPDATE graphs SET revision = revision + 1, drift = drift + :rows, events = events + 1, schema = :declared,
            newest_time = greatest(newest_time, :newest_time)
        WHERE id = :graph_id AND schema = :schema AND revision = coalesce(:if_revision, revision)
        RETURNING id, revision, drift
    ), recorded AS (
        INSERT INTO revisions (id, graph_id, number, drift, rows, erases)
        SELECT :id, id, revision, drift, :rows, :erases FROM graph
    ), stored AS (
        INSERT INTO revision_chunks (revision_id, position, data) SELECT :id, :position, :data FROM graph
    )
    SELECT revision FROM graph
""").bindparams(sa.bindparam("schema", type_=JSONB), sa.bindparam("declared", type_=JSONB))


def append(
    connection: sa.Connection,
    graph: StoredGraph,
    declared: Schema,
    revision_id: uuid.UUID,
    chunks: Chunks,
    *,
    if_revision: int | None = None,
    erases: bool = False,
) -> int | None:
    """Take the next revision number and store the last of `chunks`, in one statement. The others are stored already.

    Returns None, having done nothing, unless the graph still has the schema of `graph` and is at `if_revision`.
    """
    values = {
        "graph_id": graph.id,
        "schema": (schema := graph.schema.to_json()),
        "declared": schema if declared is graph.schema else declared.to_json(),
        "if_revision": if_revision,
        "id": revision_id,
        "rows": chunks.rows,
        "newest_time": chunks.newest_time,
        "erases": erases,
        "position": len(chunks.parts) - 1,
        "data": chunks.parts[-1],
    }
    return connection.execute(_APPEND, values).scalar()


def listed(connection: sa.Connection, graph_id: uuid.UUID, after: int = 0) -> list[Revision]:
    statement = sa.select(*revisions.c[Revision._fields]).where(revisions.c.graph_id == graph_id)
    rows = connection.execute(statement.where(revisions.c.number > after).order_by(revisions.c.number))
    return [Revision(*row) for row in rows]


def row_count(connection: sa.Connection, graph_id: uuid.UUID, after: int = 0) -> int:
    statement = sa.select(sa.func.sum(revisions.c.rows)).where(revisions.c.graph_id == graph_id)
    return int(connection.execute(statement.where(revisions.c.number > after)).scalar() or 0)


def byte_count(connection: sa.Connection, graph_id: uuid.UUID) -> int:
    """The size of the log as it is stored."""
    statement = sa.select(sa.func.sum(sa.func.octet_length(revision_chunks.c.data))).join_from(
        revision_chunks, revisions
    )
    return int(connection.execute(statement.where(revisions.c.graph_id == graph_id)).scalar() or 0)


def correct_newest_time(connection: sa.Connection, graph: StoredGraph, newest: datetime | None) -> None:
    """Unless the graph has been written to since it was read."""
    is_same = (graphs.c.id == graph.id) & (graphs.c.revision == graph.revision)
    connection.execute(sa.update(graphs).where(is_same).values(newest_time=newest and as_time(newest)))


def read(connection: sa.Connection, graph_id: uuid.UUID, *, after: int = 0, through: int) -> pa.Table:
    """The changes of a range of revisions, in order. It starts early where `after` has been merged into a later one."""
    statement = (
        sa.select(revision_chunks.c.data)
        .join(revisions)
        .where(revisions.c.graph_id == graph_id, revisions.c.number > after, revisions.c.number <= through)
        .order_by(revisions.c.number, revision_chunks.c.position)
    )
    with streamed_bytes(connection, statement) as stored:
        parts = list(stored)
    return _joined(parts)


def _joined(parts: Sequence[bytes]) -> pa.Table:
    table = pa.concat_tables(map(_unpacked, parts)) if parts else CHANGES.empty_table()
    return table.combine_chunks() if len(parts) > 1 and len(parts) * 1000 > len(table) else table


# One statement needs no transaction to be consistent. Its first row is the graph's, and the others are chunks.
_SINCE = b"""
    WITH graph AS (
        SELECT g.id, g.revision, g.drift, g.schema FROM models m JOIN graphs g ON g.id = m.graph_id WHERE m.id = %s
    )
    SELECT 0 AS number, 0 AS position, revision, drift, convert_to(schema::text, 'UTF8') FROM graph
    UNION ALL
    SELECT r.number, c.position, NULL, NULL, c.data FROM revisions r, LATERAL (
        SELECT position, data FROM revision_chunks WHERE revision_id = r.id ORDER BY position
    ) c WHERE r.graph_id = (SELECT id FROM graph) AND r.number > %s
    ORDER BY number, position
"""


def read_since(connection: sa.Connection, model_id: str, position: Position) -> Fresh | None:
    """Exactly the changes after `position` to the graph of a model, or None: a deleted model's log is not kept."""
    with driver(connection).cursor(binary=True) as cursor:
        rows = cursor.execute(_SINCE, (model_id, position.revision)).fetchall()
    if not rows:
        return None
    (_, _, revision, drift, schema), table = rows[0], _joined([row[-1] for row in rows[1:]])
    seen = len(table) - (drift - position.drift) % _DRIFT_MARK
    if seen < 0 or revision < position.revision:
        raise Unavailable("The graph's log has gone back in time, as after a restore; retry.")
    return Fresh(Position(revision, drift), _parsed(schema), table.slice(seen))


@lru_cache(64)
def _parsed(schema: bytes) -> Schema:
    return Schema.from_json(orjson.loads(schema))


def rewrite(
    connection: sa.Connection, graph_id: uuid.UUID, run: Sequence[Revision], chunks: Chunks, *, erases: bool
) -> None:
    """Replace consecutive revisions with one that has the same effect."""
    revision_id = store_chunks(connection, chunks.parts)
    is_in_run = revisions.c.id == sa.any_(sa.literal([each.id for each in run], sa.ARRAY(sa.Uuid)))
    if connection.execute(sa.delete(revisions).where(is_in_run)).rowcount != len(run):
        raise Conflict("Another worker has compacted these revisions.")
    merged = run[-1]._replace(id=revision_id, rows=chunks.rows, erases=erases)
    connection.execute(sa.insert(revisions).values(graph_id=graph_id, **merged._asdict()))
