"""Every node's vector as a file: Parquet, or the text format of word2vec."""

import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight.formats.streaming import parquet_stream
from hinsight_core.graph.graph import Graph
from hinsight_core.hin2vec.vectors import NodeVectors

_BATCH_FLOATS = 1_000_000
# Readers of word2vec text split on white space, so it is written as in a URL, and the percent sign with it.
_UNSAFE = re.compile(r"[\s%\x00-\x1f]")


def write_vectors(graph: Graph, vectors: NodeVectors, format: Literal["parquet", "word2vec"]) -> Iterator[bytes]:
    """The file's bytes, with a row for each node that is not erased."""
    texts = [(name, pa.string()) for name in ("type", "id", "name", "origin")]
    schema = pa.schema([*texts, ("vector", pa.list_(pa.float32(), vectors.dimensions))])
    tables = _tables(graph, vectors, schema)
    if format == "parquet":
        yield from parquet_stream(tables, schema)
        return
    yield f"{sum(len(nodes) - len(nodes.erased) for nodes in graph.nodes.values())} {vectors.dimensions}\n".encode()
    for table in tables:
        numbers = pc.binary_join(table["vector"].cast(pa.list_(pa.string())), " ")
        rows = zip(table["type"].to_pylist(), table["id"].to_pylist(), numbers.to_pylist(), strict=True)
        yield "".join(f"{_key(node_type, node_id)} {text}\n" for node_type, node_id, text in rows).encode()


def _key(node_type: str, node_id: str) -> str:
    return _UNSAFE.sub(lambda found: quote(found[0]), f"{node_type}:{node_id}")


def _tables(graph: Graph, vectors: NodeVectors, schema: pa.Schema) -> Iterator[pa.Table]:
    size = _BATCH_FLOATS // vectors.dimensions
    for node_type, nodes in graph.nodes.items():
        present, ids, names = nodes.present(), nodes.id_column(), nodes.name_column()
        for start in range(0, len(present), size):
            rows = present[start : start + size]
            matrix = vectors.of(node_type, rows)
            cases = [vectors.are_trained(node_type, rows), matrix.any(axis=1)]
            origins = np.select(cases, ["trained", "inferred"], "untrained")
            lists = pa.FixedSizeListArray.from_arrays(matrix.ravel(), vectors.dimensions)
            columns = [pa.repeat(node_type, len(rows)), ids.take(rows), names.take(rows), origins, lists]
            yield pa.Table.from_arrays(columns, schema=schema)
