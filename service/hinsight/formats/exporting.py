"""Write edges and names as files that upload again, with no parameters, to the same graph."""

import io
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv

from hinsight.formats.escaping import escape
from hinsight.formats.streaming import parquet_stream
from hinsight_core.graph.changes import CHANGES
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
_EDGES = pa.schema([*map(CHANGES.field, _EDGE_COLUMNS), ("directed", pa.bool_())])
_NAMES = pa.schema([("type", CHANGES.field("source_type").type), ("id", pa.string()), ("name", pa.string())])

_TEXT_ROWS = 65_536
_JSON_ROWS = 1024  # Few, because no other thread runs while they become Python objects.


def write_edges(batches: Iterable[pa.Table], schema: Schema, format: ExportFormat) -> Iterator[bytes]:
    """`batches` are SET_EDGE changes of a graph that has `schema`."""
    tables = (batch.select(_EDGE_COLUMNS).append_column("directed", _directed(batch, schema)) for batch in batches)
    return _write(tables, _EDGES, "edges", format)


def write_names(batches: Iterable[pa.Table], format: ExportFormat) -> Iterator[bytes]:
    """`batches` are NAME_NODE changes."""
    tables = (batch.select(["source_type", "source", "target"]).rename_columns(_NAMES.names) for batch in batches)
    return _write(tables, _NAMES, "nodes", format)


def _directed(batch: pa.Table, schema: Schema) -> pa.Array:
    columns = [batch[name].combine_chunks() for name in ("edge_type", "source_type", "target_type")]
    labels = [column.dictionary.to_pylist() for column in columns]
    directed = np.zeros(len(batch), np.bool_)
    for relation in schema.relations:
        names = (relation.edge_type, relation.source_type, relation.target_type)
        if relation.directed and all(name in known for name, known in zip(names, labels, strict=True)):
            matches = zip(columns, labels, names, strict=True)
            directed |= np.all([column.indices.to_numpy() == known.index(name) for column, known, name in matches], 0)
    return pa.array(directed)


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
            if pa.types.is_floating(column.type):
                # By way of text, so that 0.1 is not written as 0.10000000149011612.
                column = column.cast(pa.string()).cast(pa.float64())
            columns.append((column.cast(pa.string()) if pa.types.is_dictionary(column.type) else column).to_pylist())
        names = table.column_names
        yield [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _json(tables: Iterable[pa.Table], collection: str) -> Iterator[bytes]:
    yield f'{{"{collection}": ['.encode()
    for at, records in enumerate(_records(tables)):
        yield (b",\n" if at else b"\n") + b",\n".join(map(orjson.dumps, records))
    yield b"\n]}\n"


def _delimited(tables: Iterable[pa.Table], columns: pa.Schema, delimiter: str) -> Iterator[bytes]:
    yield (delimiter.join(f'"{name}"' for name in (*columns.names, "escaped")) + "\n").encode()
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
    for table in _slices(tables, _TEXT_ROWS):
        text = io.BytesIO()
        pyarrow.csv.write_csv(escape(table), text, options)
        yield text.getvalue()
