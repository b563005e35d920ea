"""Writes to a graph. Each is one transaction and one revision, or nothing at all."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import sqlalchemy as sa

from hinsight.formats.upload import Upload, declare
from hinsight.operations.retention import expiries, written_times
from hinsight.storage import graphs, revisions
from hinsight.storage.database import single_statements
from hinsight.storage.graphs import StoredGraph
from hinsight_core.errors import Conflict
from hinsight_core.graph.changes import Action, changes
from hinsight_core.graph.graph import split_reference
from hinsight_core.graph.schema import Schema

Reader = Callable[[Schema], Upload[Any]]


class Prepared(NamedTuple):
    """An upload that was read and checked against its graph, which is None where the upload will create it."""

    graph: StoredGraph | None
    upload: Upload[Any]
    chunks: revisions.Chunks


def look_up(engine: sa.Engine, name: str, *, create: bool) -> StoredGraph | None:
    with single_statements(engine) as connection:
        return graphs.find(connection, name) if create else graphs.get(connection, name)


def check(graph: StoredGraph | None, read: Reader, if_revision: int | None = None) -> Upload[Any]:
    """All that a dry run does. `read` makes changes of a file, given the schema."""
    schema, revision = (graph.schema, graph.revision) if graph else (Schema(), 0)
    _check_revision(revision, if_revision)
    upload = read(schema)
    declare(schema, upload)
    return upload


def prepare(graph: StoredGraph | None, read: Reader, if_revision: int | None = None) -> Prepared:
    """All of a write's computing, and none of its waiting."""
    upload = check(graph, read, if_revision)
    schema, newest = (graph.schema, graph.newest_time) if graph else (Schema(), None)
    times = written_times(upload.changes)
    expired = list(expiries(schema, newest, declare(schema, upload), times))
    chunks = revisions.encode([pa.concat_tables([upload.changes, *expired]) if expired else upload.changes])
    return Prepared(graph, upload, chunks._replace(newest_time=times[1] if times else None))


def commit(engine: sa.Engine, name: str, prepared: Prepared, if_revision: int | None = None) -> int:
    """Store an upload, and return the graph's new revision. A graph that was deleted meanwhile stays deleted."""
    graph, upload, chunks = prepared
    is_one_statement = graph is not None and len(chunks.parts) == 1
    with single_statements(engine) if is_one_statement else engine.begin() as connection:
        # The bytes go first and the revision number is taken last, so that a large upload blocks no other.
        revision_id = revisions.store_chunks(connection, chunks.parts[:-1])
        graph = graph or graphs.get_or_create(connection, name)
        while True:
            _check_revision(graph.revision, if_revision)
            declared = declare(graph.schema, upload)
            if number := revisions.append(connection, graph, declared, revision_id, chunks, if_revision=if_revision):
                return number
            # Another request has changed the graph since it was read.
            graph = graphs.by_id(connection, graph.id)


def erase(engine: sa.Engine, name: str, references: Sequence[str], purge_seconds: float) -> int:
    """Remove nodes with their names, attributes and edges, and schedule the purge of their bytes."""
    ids_by_type = defaultdict(list)
    with engine.begin() as connection:
        graph = graphs.get(connection, name, lock=True)
        for reference in references:
            node_type, node_id = split_reference(graph.schema, reference)
            ids_by_type[node_type].append(node_id)
        chunks = revisions.encode(
            changes(Action.ERASE_NODE, source_type=node_type, source=pa.array(ids))
            for node_type, ids in ids_by_type.items()
        )
        revision_id = revisions.store_chunks(connection, chunks.parts[:-1])
        revisions.append(connection, graph, graph.schema, revision_id, chunks, erases=True)
        graphs.change(connection, graph.id, erased_revision=graph.revision + 1)
        graphs.schedule_purge(connection, graph.id, purge_seconds)
    return graph.revision + 1


def _check_revision(revision: int, expected: int | None) -> None:
    if expected is not None and revision != expected:
        raise Conflict(
            f"The graph is at revision {revision}, not {expected}, so nothing was stored. Read it again and retry.",
            revision=revision,
        )
