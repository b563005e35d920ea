"""Write edges and nodes as files that upload again, with no parameters, to the same graph."""

import io
from collections.abc import Iterable, Iterator
from typing import Literal
from urllib.parse import urlencode

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hinsight.formats.columns import OTHER, plain
from hinsight.formats.escaping import escape
from hinsight.formats.relations import declares
from hinsight.formats.streaming import parquet_stream
from hinsight.formats.times import TIMESTAMP, written_times
from hinsight_core.graph.changes import CHANGES, NO_TIME
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Schema

ExportFormat = Literal["csv", "tsv", "json", "jsonl", "parquet"]

MEDIA_TYPES: dict[str, str] = {
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}

_EDGE_COLUMNS = ["source", "source_type", "target", "target_type", "edge_type", "weight"]
_NODE_COLUMNS = ("type", "id", "name", "declares", "escaped")
_TYPES = {"number": pa.float64(), "boolean": pa.bool_(), "time": TIMESTAMP, "vector": pa.list_(pa.float32())}

_TEXT_ROWS = 65_536
_JSON_ROWS = 1024  # Few, because no other thread runs while they become Python objects.


def write_edges(batches: Iterable[pa.Table], schema: Schema, format: ExportFormat) -> Iterator[bytes]:
    """`batches` are SET_EDGE changes of a graph that has `schema`, each of one relation."""
    columns = [*map(CHANGES.field, _EDGE_COLUMNS), ("directed", pa.bool_()), ("time", TIMESTAMP)]
    columns += [("declares", pa.string())] * any(map(declares, schema.relations))

    def table(batch: pa.Table) -> pa.Table:
        relation = schema.find(*(batch[name][0].as_py() for name in ("edge_type", "source_type", "target_type")))
        assert relation is not None
        times = batch["time"].to_numpy()
        more = [pa.repeat(relation.directed, len(batch)), pa.array(times, TIMESTAMP, mask=times == NO_TIME)]
        more.append(pa.repeat(declares(relation), len(batch)))
        return pa.table([*batch.select(_EDGE_COLUMNS).columns, *more][: len(columns)], pa.schema(columns))

    return _write(map(table, filter(len, batches)), pa.schema(columns), "edges", format)


def write_names(graph: Graph, format: ExportFormat) -> Iterator[bytes]:
    """A row for each node that has a name or an attribute. The first of each type declares its attributes' kinds."""
    types = {name: pa.string() for name in _NODE_COLUMNS[:3]}
    for attribute in graph.schema.attributes:
        kind = _TYPES.get(attribute.kind, pa.string())
        if types.setdefault(_heading(attribute.name), kind) != kind:  # Node types may differ on what `size` is.
            types[_heading(attribute.name)] = pa.string()
    columns = pa.schema(types | ({"declares": pa.string()} if graph.schema.attributes else {}))
    tables = (table for node_type in graph.nodes for table in _node_tables(graph, node_type, columns))
    return _write(tables, columns, "nodes", format)


def _heading(attribute: str) -> str:
    """Marked where it would be taken for another column, or a spreadsheet would run it."""
    return OTHER + attribute if plain(attribute) in _NODE_COLUMNS or not attribute[0].isalpha() else attribute


def _node_tables(graph: Graph, node_type: str, columns: pa.Schema) -> Iterator[pa.Table]:
    nodes, attributes = graph.nodes[node_type], graph.schema.attributes_of(node_type)
    values = {"name": nodes.name_column()} | {_heading(name): nodes.attributes[name].to_arrow() for name in attributes}
    rows = nodes.present()
    rows = rows[np.any([np.asarray(column.is_valid()) for column in values.values()], axis=0)[rows]]
    values["id"], kinds = nodes.id_column(), urlencode({name: each.kind for name, each in attributes.items()})
    step = _TEXT_ROWS // (1 + sum(each.dimensions for each in attributes.values()) // 64)
    for start in range(0, len(rows), step):
        chosen = rows[start : start + step]
        cells = {name: column.take(chosen) for name, column in values.items()}
        cells["type"] = pa.repeat(node_type, len(chosen))
        cells["declares"] = pa.array([None if start else kinds] + [None] * (len(chosen) - 1), pa.string())
        arrays = [cells.get(each.name, pa.nulls(len(chosen), each.type)) for each in columns]
        arrays = [
            _as_text(array) if each.type == pa.string() else array for array, each in zip(arrays, columns, strict=True)
        ]
        yield pa.table(arrays, columns.names).cast(columns)


def _as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if pa.types.is_nested(column.type):
        return pc.binary_join_element_wise("[", pc.binary_join(column.cast(pa.list_(pa.string())), ", "), "]", "")
    return written_times(column) if pa.types.is_timestamp(column.type) else column.cast(pa.string())


def _write(tables: Iterable[pa.Table], columns: pa.Schema, collection: str, format: ExportFormat) -> Iterator[bytes]:
    if format == "parquet":
        texts = pa.schema(
            [each.with_type(pa.string()) if pa.types.is_dictionary(each.type) else each for each in columns]
        )
        return parquet_stream((table.cast(texts) for table in tables), texts)
    if format == "jsonl":
        return (b"\n".join(map(orjson.dumps, records)) + b"\n" for records in _records(tables))
    if format == "json":
        return _json(tables, collection)
    return _delimited(tables, columns, "," if format == "csv" else "\t")


def _slices(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    return (table.slice(start, rows) for table in tables for start in range(0, len(table), rows))


def _records(tables: Iterable[pa.Table]) -> Iterator[list[dict[str, object]]]:
    for table in _slices(tables, _JSON_ROWS):
        columns = []
        for column in table.columns:
            # By way of text, so that 0.1 is not written as 0.10000000149011612.
            if column.type == pa.float32():
                column = column.cast(pa.string()).cast(pa.float64())
            elif pa.types.is_list(column.type):
                column = column.cast(pa.list_(pa.string())).cast(pa.list_(pa.float64()))
            elif pa.types.is_dictionary(column.type) or pa.types.is_timestamp(column.type):
                column = _as_text(column)
            columns.append(column.to_pylist())
        names = table.column_names
        yield [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _json(tables: Iterable[pa.Table], collection: str) -> Iterator[bytes]:
    yield f'{{"{collection}": ['.encode()
    for at, records in enumerate(_records(tables)):
        yield (b",\n" if at else b"\n") + b",\n".join(map(orjson.dumps, records))
    yield b"\n]}\n"


def _delimited(tables: Iterable[pa.Table], columns: pa.Schema, delimiter: str) -> Iterator[bytes]:
    yield (delimiter.join('"' + name.replace('"', '""') + '"' for name in (*columns.names, "escaped")) + "\n").encode()
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
    for table in map(escape, _slices(tables, _TEXT_ROWS)):
        cells = [_as_text(each) if each.type in (TIMESTAMP, _TYPES["vector"]) else each for each in table.columns]
        text = io.BytesIO()
        pyarrow.csv.write_csv(pa.table(cells, table.column_names), text, options)
        yield text.getvalue()
