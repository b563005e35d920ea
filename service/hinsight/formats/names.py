"""Read a file of node names as changes to a graph."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.batches import groups
from hinsight.formats.columns import want
from hinsight.formats.limits import ID_BYTES, NAME_BYTES, NODE_TYPES, Limits
from hinsight.formats.options import NameOptions
from hinsight.formats.reading import read_batches
from hinsight.formats.reports import NameReport, ReadAs
from hinsight.formats.type_names import TypeNames, group_rows
from hinsight.formats.unpacking import Body
from hinsight.formats.upload import Upload
from hinsight_core.graph.changes import CHANGES, Action, changes
from hinsight_core.graph.schema import Schema

__all__ = ["NameReport", "read_names"]


def read_names(body: Body, options: NameOptions, stored: Schema, limits: Limits) -> Upload[NameReport]:
    """An empty name removes the node's name. Of several names for one node, the last counts."""
    columns = {"type": options.type_column, "id": options.id_column, "name": options.name_column}
    optional = () if options.id_column or options.name_column else ("escaped",)
    wanted = want("nodes", columns, {"type": options.type}, optional)
    known = TypeNames(stored.node_types, NODE_TYPES, "node type")
    constants = {"type": known.constant("type", options.type)} if options.type else {}
    read_as, rows, kept = ReadAs(), 0, 0
    parts: dict[str, list[pa.Table]] = defaultdict(list)
    for batch in read_batches(body, wanted, options, limits, read_as):
        rows += len(batch)
        if options.missing:
            batch = batch.take(
                np.flatnonzero(~(batch.among("id", options.missing) | batch.among("name", options.missing)))
            )
        if not len(batch):
            continue
        kept += len(batch)
        batch.check_text("id", ID_BYTES)
        batch.check_text("name", NAME_BYTES, may_be_empty=True)
        table = pa.table({"id": batch.cells["id"], "name": batch.cells["name"]})
        node_types, places = group_rows(batch, [("type", known)], constants)
        for (node_type,), chosen in zip(node_types, groups(places, len(node_types)), strict=True):
            parts[node_type].append(table.take(chosen))

    named = {node_type: _last_of_each_id(pa.concat_tables(parts[node_type])) for node_type in sorted(parts)}
    tables = [
        changes(Action.NAME_NODE, source_type=node_type, source=table["id"], target=table["name"])
        for node_type, table in named.items()
    ]
    report = NameReport(
        rows=rows,
        skipped=rows - kept,
        read_as=read_as,
        new_node_types=[node_type for node_type in named if node_type not in stored.node_types],
        names={node_type: len(table) for node_type, table in named.items()},
        repeats=kept - sum(map(len, tables)),
    )
    return Upload(pa.concat_tables(tables) if tables else CHANGES.empty_table(), Schema(tuple(named)), False, report)


def _last_of_each_id(table: pa.Table) -> pa.Table:
    encoded = pc.dictionary_encode(table["id"]).combine_chunks()
    if len(encoded.dictionary) == len(table):
        return table
    last = np.zeros(len(encoded.dictionary), np.int64)
    np.maximum.at(last, encoded.indices.to_numpy(), np.arange(len(table)))
    return table.take(last)
