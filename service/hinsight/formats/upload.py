"""A file that was read and checked, and what it does to a graph's schema."""

from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import pyarrow as pa

from hinsight.formats.limits import NODE_TYPES, RELATIONS
from hinsight_core.errors import Conflict, InvalidInput
from hinsight_core.graph.schema import Attribute, Relation, Schema

DAY_SECONDS = 86_400

Meanings = dict[str, dict[str, Any]]  # By edge type: fields of `Relation` that an upload sets.
Report = TypeVar("Report", covariant=True)


@dataclass(frozen=True)
class Upload(Generic[Report]):
    changes: pa.Table
    schema: Schema  # The types that `changes` mentions.
    redeclares: bool  # It removes what was stored, and so may change a direction or an attribute's kind.
    report: Report
    meanings: Meanings = field(default_factory=dict)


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
    attributes = {attribute.key: attribute for attribute in stored.attributes}
    for attribute in upload.schema.attributes:
        if attributes.get(attribute.key, attribute).encoding != attribute.encoding and not upload.redeclares:
            raise kind_conflict(attributes[attribute.key])
        attributes[attribute.key] = attribute
    if upload.meanings:
        relations = [replace(each, **upload.meanings.get(each.edge_type, {})) for each in relations]
    declared = Schema(stored.node_types, tuple(relations), tuple(attributes.values()))
    schema = (stored if declared == stored else declared).extended(upload.schema)
    check_type_counts(len(schema.node_types), len(schema.relations))
    return schema


def direction_conflict(stored: Relation) -> Conflict:
    return Conflict(
        f"The edge type {stored.edge_type!r} is stored as {'directed' if stored.directed else 'mutual'}. "
        "To change that, upload all of its edges with mode=replace.",
        edge_type=stored.edge_type,
        parameter="mode",
        choices=["replace"],
    )


def kind_conflict(stored: Attribute) -> Conflict:
    length = f" of {stored.dimensions} numbers" if stored.dimensions else ""
    return Conflict(
        f"The attribute {stored.name!r} of {stored.node_type} is stored as {stored.kind}{length}. To change that, "
        "upload all of its values with redeclare=true.",
        parameter="redeclare",
        choices=[True],
    )


def retention_days(relation: Relation) -> float | None:
    return relation.retention and relation.retention / DAY_SECONDS


def check_type_counts(node_types: int, relations: int) -> None:
    remedy = "Check that the type columns hold types and not ids."
    if node_types > NODE_TYPES:
        raise InvalidInput(f"A graph can have at most {NODE_TYPES} node types. {remedy}", limit=NODE_TYPES)
    if relations > RELATIONS:
        message = f"A graph can have at most {RELATIONS} edge types, counted once for each pair of node types."
        raise InvalidInput(f"{message} {remedy}", limit=RELATIONS)
