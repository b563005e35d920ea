"""Writes to a graph. Each is one transaction and one revision, or nothing at all."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from pydantic import BaseModel

from hinsight.formats.upload import Upload, declare
from hinsight.storage import graphs, revisions
from hinsight.storage.database import single_statements
from hinsight.storage.graphs import StoredGraph
from hinsight_core.errors import Conflict
from hinsight_core.graph.changes import Action, changes
from hinsight_core.graph.graph import split_reference
from hinsight_core.graph.schema import Schema

# No model can follow a change of direction, so one counts as more rows than any limit on fresh edges.
_REDECLARATION_DRIFT = 1 << 40

Reader = Callable[[Schema], Upload[Any]]


def write(
    engine: sa.Engine, name: str, read: Reader, *, create: bool, if_revision: int | None = None, dry_run: bool = False
) -> tuple[int, BaseModel]:
    """Store what `read` makes of a file, given the graph's schema. Returns the new revision and the report."""
    with single_statements(engine) as connection:
        before = graphs.find(connection, name) if create else graphs.get(connection, name)
    schema, revision = (before.schema, before.revision) if before else (Schema(), 0)
    _check_revision(revision, if_revision)
    upload = read(schema)
    declare(schema, upload)
    if dry_run:
        return revision, upload.report

    chunks = revisions.encode([upload.changes])
    with engine.begin() as connection:
        graph = _append(connection, name, chunks, create=create)
        _check_revision(graph.revision - 1, if_revision)
        # Another upload may have declared types since they were read above.
        declared = declare(graph.schema, upload)
        if declared != graph.schema:
            graphs.change(connection, graph.id, schema=graphs.schema_to_json(declared))
        if not set(graph.schema.relations) <= set(declared.relations):
            revisions.add_drift(connection, graph, _REDECLARATION_DRIFT)
    return graph.revision, upload.report


def erase(engine: sa.Engine, name: str, references: Sequence[str], purge_seconds: float) -> int:
    """Remove nodes with their names and edges, and schedule the purge of their bytes."""
    ids_by_type = defaultdict(list)
    with engine.begin() as connection:
        schema = graphs.get(connection, name).schema
        for reference in references:
            node_type, node_id = split_reference(schema, reference)
            ids_by_type[node_type].append(node_id)
        chunks = revisions.encode(
            changes(Action.ERASE_NODE, source_type=node_type, source=pa.array(ids))
            for node_type, ids in ids_by_type.items()
        )
        graph = _append(connection, name, chunks, create=False, erases=True)
        graphs.change(connection, graph.id, erased_revision=graph.revision)
        graphs.schedule_purge(connection, graph.id, purge_seconds)
    return graph.revision


def _append(
    connection: sa.Connection, name: str, chunks: revisions.Chunks, *, create: bool, erases: bool = False
) -> StoredGraph:
    # The bytes go first and the revision number is taken last, so that a large upload blocks no other.
    revision_id = revisions.store_chunks(connection, chunks)
    graph = graphs.take_revision(connection, name, chunks.rows, create=create)
    revision = revisions.Revision(revision_id, graph.revision, graph.drift, chunks.rows, erases)
    revisions.record(connection, graph.id, revision)
    return graph


def _check_revision(revision: int, expected: int | None) -> None:
    if expected is not None and revision != expected:
        raise Conflict(
            f"The graph is at revision {revision}, not {expected}, so nothing was stored. Read it again and retry.",
            revision=revision,
        )
