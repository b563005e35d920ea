"""Read a file of nodes, with their names and attributes, as changes to a graph."""

import re
from collections.abc import Iterable, Iterator
from typing import cast, get_args
from urllib.parse import parse_qsl

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.attributes import is_filled, kind_of, read_values
from hinsight.formats.batches import Batch, Reading, joined, shown
from hinsight.formats.columns import OTHER, Wanted, is_number, parameter_of, want
from hinsight.formats.limits import ATTRIBUTES, ID_BYTES, NAME_BYTES, NODE_TYPES, Limits
from hinsight.formats.options import NameOptions
from hinsight.formats.reading import read_batches, with_exact_ids
from hinsight.formats.reports import NameReport
from hinsight.formats.times import settle_order
from hinsight.formats.type_names import TypeNames, group_rows, skip_untyped
from hinsight.formats.unpacking import Body
from hinsight.formats.upload import Upload, kind_conflict
from hinsight_core.arrays import Bools, Longs
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.changes import CHANGES, Action, attribute_changes, changes
from hinsight_core.graph.schema import Attribute, AttributeKind, Schema

__all__ = ["NameReport", "gather_names", "name_columns", "read_names"]

# How `attributes` and `text` give a column: `UnitPrice`, or `price=UnitPrice:number`.
_CHOICE = re.compile(r"(?:(?P<name>[^=]+)=)?(?P<column>.+?)(?::(?P<kind>number|boolean|time|text))?", re.DOTALL)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


def read_names(body: Body, options: NameOptions, stored: Schema, limits: Limits) -> Upload[NameReport]:
    """Of a node's rows, the commonest value that is not empty counts. Where all are empty, the value is removed."""
    reading = Reading(options, limits)
    return gather_names(read_batches(body, name_columns(options), reading), options, stored, reading)


def name_columns(options: NameOptions) -> Wanted:
    columns = {"type": options.type_column, "id": options.id_column, "name": options.name_column}
    given = {
        f"{parameter}:{each.strip()}": each.strip()
        for parameter in ("attributes", "text")
        for each in ",".join(getattr(options, parameter)).split(",")
        if each.strip()
    }
    others = given.pop(OTHER + "*", None) is not None
    columns |= {role: _choice(role)["column"] for role in given}
    if options.vector_column:
        columns["vector"] = options.vector_column
    optional: tuple[str, ...] = ("name",) if len(columns) > 3 or others or options.name_column == "" else ()
    if not options.id_column and not options.name_column:
        optional += ("declares", "escaped")  # Exports have these.
    return want("nodes", columns, {"type": options.type}, optional, others)


def _choice(role: str) -> re.Match[str]:
    return cast(re.Match[str], _CHOICE.fullmatch(role.partition(":")[2]))


def gather_names(
    batches: Iterable[Batch], options: NameOptions, stored: Schema, reading: Reading
) -> Upload[NameReport]:
    known = TypeNames(stored.node_types, NODE_TYPES, "node type")
    constants = {"type": known.constant("type", options.type)} if options.type else {}
    nodes: list[_Nodes] = []
    if parts := list(with_exact_ids(batches, ("id",))):
        batch = joined(parts)
        del parts
        for role, column in name_columns(options).chosen.items():
            if role not in batch.cells:
                message = f"No record has the field {shown(column)}. Name the right one with {parameter_of(role)}."
                raise InvalidInput(message, column=column, parameter=parameter_of(role))
        batch.skip_missing("id")
        skip_untyped(batch)
        if batch.cells.keys() <= {"type", "id", "name", "escaped"}:
            batch.skip_missing("name")
        batch.check_text("id", ID_BYTES)
        _refuse_total(batch)
        if len(batch := batch.kept()):
            groups = dict(group_rows(batch, [("type", known)], constants))
            nodes = [
                _Nodes(name, batch if len(groups) == 1 else batch.take(groups[name,]), options, stored)
                for (name,) in sorted(groups)
            ]
    tables = [table for each in nodes for table in each.changes()]
    attributes = tuple(attribute for each in nodes for attribute in each.attributes.values())
    report = NameReport(
        **reading.report(),
        new_node_types=[each.type for each in nodes if each.type not in stored.node_types],
        names={each.type: each.named for each in nodes},
        unnamed=sum(each.unnamed for each in nodes),
        nodes={each.type: each.count for each in nodes},
        attributes={attribute.name: attribute.kind for attribute in attributes},
        repeats=sum(len(each.batch) - each.count for each in nodes),
    )
    schema = Schema(tuple(each.type for each in nodes), (), attributes)
    return Upload(pa.concat_tables(tables or [CHANGES.empty_table()]), schema, options.redeclare, report)


def _refuse_total(batch: Batch) -> None:
    """A spreadsheet's last row may add up the others."""
    last, cells = len(batch) - 1, batch.cells
    is_sheet = last > 0 and batch.reading.read_as.header
    if is_sheet and _TOTAL.fullmatch(str(cells["id"][last])) and not ("name" in cells and str(cells["name"][last])):
        batch.refuse(np.arange(len(batch)) == last, "id", "{} looks like a row of totals. Remove it, or move it up.")


def _blank_missing(batch: Batch) -> None:
    """A value that is `missing` says nothing, whereas an empty one removes what is stored."""
    missing = batch.reading.options.missing
    for role, cells in batch.cells.items() if missing else ():
        if isinstance(cells, pa.StringArray) and (":" in role or role in ("name", "vector")):
            is_missing = batch.among(role, missing)
            batch.cells[role] = pc.if_else(is_missing, "", cells)
            batch.absent[role] = batch.absent.get(role, False) | is_missing


class _Nodes:
    """The rows of one node type, checked and parsed."""

    def __init__(self, node_type: str, batch: Batch, options: NameOptions, stored: Schema) -> None:
        self.type, self._stored, self._redeclares = node_type, stored.attributes_of(node_type), options.redeclare
        self.named = self.unnamed = 0
        self.attributes: dict[str, Attribute] = {}  # By role.
        _blank_missing(batch)
        if "name" in batch.cells:
            batch.check_text("name", NAME_BYTES, may_be_empty=True)
        kinds = self._kinds(batch)
        for role in (role for role, (_, kind) in kinds.items() if kind == "time"):
            settle_order(batch, role)
        for role, (name, kind) in kinds.items():
            batch.cells[role] = values = read_values(batch, role, kind)
            dimensions = pc.max(values.value_lengths()).as_py() if kind == "vector" else 0
            # Where no row has a vector, the rows only remove stored ones.
            attribute = self._stored.get(name) if dimensions is None else Attribute(node_type, name, kind, dimensions)
            if attribute:
                self.attributes[role] = attribute
                if self._changes_kind(attribute) and not options.redeclare:
                    raise kind_conflict(self._stored[name])
        self.batch = batch.kept()
        encoded = self.batch.cells["id"].dictionary_encode()
        self._nodes, self.count = encoded.indices.to_numpy().astype(np.int64), len(encoded.dictionary)

    def _changes_kind(self, attribute: Attribute) -> bool:
        return self._stored.get(attribute.name, attribute).encoding != attribute.encoding

    def _kinds(self, batch: Batch) -> dict[str, tuple[str, AttributeKind]]:
        """The name and kind of the attribute in each role: as the caller says, as is stored, or as its cells are."""
        names = TypeNames(self._stored, ATTRIBUTES, "attribute")
        texts = batch.texts("declares").unique().to_pylist() if "declares" in batch.cells else []
        exported = {name: kind for text in texts for name, kind in parse_qsl(text) if kind in get_args(AttributeKind)}
        found: dict[str, tuple[str, AttributeKind]] = {}  # The role and kind, by name.
        for role in (role for role in batch.cells if ":" in role or role == "vector"):
            kind: str | None
            if role == "vector":
                vectors = (each.name for each in self._stored.values() if each.kind == "vector")
                name, kind = next(vectors, "vector"), "vector"
            else:
                name, column, kind = _choice(role).groups()
                name = name or (batch.labels[role] if is_number(column) else column.removeprefix(OTHER))
                kind = "words" if role.startswith("text:") else kind or exported.get(name)
            name = names.constant(parameter_of(role), name)
            is_other_types = exported and not is_filled(batch, role).any()  # An export has every type's columns.
            if kind is None and name in self._stored and not (self._redeclares or is_other_types):
                kind = self._stored[name].kind
            if kind is None and (kind := kind_of(batch, role)) != "empty":
                kind = "boolean" if name == "hidden" else "text" if kind in ("list", "vector") else kind
            if name in found and kind != "words":
                raise InvalidInput(f"Two columns would be the attribute {name!r}; choose one.", parameter="attributes")
            if kind != "empty":
                found[name] = role, cast(AttributeKind, kind)
        return {role: (name, kind) for name, (role, kind) in found.items()}

    def changes(self) -> Iterator[pa.Table]:
        cells = self.batch.cells
        if "name" in cells:
            rows = self._commonest("name", is_named := is_filled(self.batch, "name"))
            self.named = int(is_named[rows].sum())
            self.unnamed = len(rows) - self.named
            yield changes(
                Action.NAME_NODE, source_type=self.type, source=cells["id"].take(rows), target=cells["name"].take(rows)
            )
        for role, attribute in self.attributes.items():
            if self._changes_kind(attribute):
                yield changes(Action.CLEAR_ATTRIBUTE, edge_type=attribute.name, source_type=self.type)
            values = cells[role]
            is_given = is_filled(self.batch, role) if attribute.is_text else np.asarray(values.is_valid())
            rows = self._commonest(role, is_given)
            yield attribute_changes(attribute, cells["id"].take(rows), values.take(rows))

    def _commonest(self, role: str, is_given: Bools) -> Longs:
        """For each node that has a say, the row with its commonest value. Of equally common ones, the last."""
        rows = np.flatnonzero(~self.batch.absent.get(role, np.zeros(len(self.batch), np.bool_)))
        if self.count == len(self.batch) or not len(rows):
            return rows
        values, nodes = self.batch.cells[role], self._nodes[rows]
        is_list = isinstance(values, pa.ListArray)
        codes = rows if is_list else values.dictionary_encode("encode").indices.to_numpy()[rows]
        _, places, counts = np.unique(nodes * len(values) + codes, return_inverse=True, return_counts=True)
        order = np.lexsort((counts[places] * is_given[rows], nodes))
        return np.asarray(rows[order[np.append(np.diff(nodes[order]) != 0, True)]])
