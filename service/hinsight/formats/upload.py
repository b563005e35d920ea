"""A file that was read and checked, and what it does to a graph's schema."""

from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import pyarrow as pa

from hinsight.formats.limits import NODE_TYPES, RELATIONS
from hinsight_core.errors import Conflict, InvalidInput
from hinsight_core.graph.schema import Relation, Schema

Report = TypeVar("Report", covariant=True)


@dataclass(frozen=True)
class Upload(Generic[Report]):
    changes: pa.Table
    schema: Schema  # The types that `changes` mentions.
    redeclares: bool  # It replaces its edge types whole, and so may change their direction.
    report: Report


def declare(stored: Schema, upload: Upload[object]) -> Schema:
    """The schema of a graph once `upload` is written to it."""
    relations = list(stored.relations)
    for relation in upload.schema.relations:
        position = stored.positions.get(relation.key)
        if position is not None and relations[position].directed != relation.directed:
            if not upload.redeclares:
                raise direction_conflict(relations[position])
            relations[position] = replace(relations[position], directed=relation.directed)
    if upload.redeclares:
        for relation in stored.relations:
            if relation.edge_type in upload.schema.edge_types and relation.key not in upload.schema.positions:
                raise Conflict(f"Another write changed {relation.edge_type!r} during this upload; send it again.")
        stored = Schema(stored.node_types, tuple(relations))
    schema = stored.extended(upload.schema)
    check_type_counts(len(schema.node_types), len(schema.relations))
    return schema


def direction_conflict(stored: Relation) -> Conflict:
    return Conflict(
        f"The edge type {stored.edge_type!r} is stored as {'directed' if stored.directed else 'mutual'}. "
        "To change that, upload all of its edges with mode=replace.",
        edge_type=stored.edge_type,
    )


def check_type_counts(node_types: int, relations: int) -> None:
    remedy = "Check that the type columns hold types and not ids."
    if node_types > NODE_TYPES:
        raise InvalidInput(f"A graph can have at most {NODE_TYPES} node types. {remedy}", limit=NODE_TYPES)
    if relations > RELATIONS:
        message = f"A graph can have at most {RELATIONS} edge types, counted once for each pair of node types."
        raise InvalidInput(f"{message} {remedy}", limit=RELATIONS)
