"""Short ways to read an upload and to look at what it holds."""

from functools import reduce

import pyarrow as pa
import pytest

from hinsight.formats.edges import read_edges
from hinsight.formats.limits import Limits
from hinsight.formats.names import read_names
from hinsight.formats.options import EdgeOptions, NameOptions
from hinsight.formats.upload import declare
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.building import build_graph
from hinsight_core.graph.changes import Action
from hinsight_core.graph.schema import Schema

HEADER = "source,source_type,target,target_type,edge_type,weight\n"
RATED = {"source_type": "user", "target_type": "movie", "edge_type": "rated"}


def read(body, stored=None, limits=None, deleting=False, **options):
    body = body.encode() if isinstance(body, str) else body
    return read_edges(body, EdgeOptions(**options), stored or Schema(), limits or Limits(), deleting)


def read_nodes(body, stored=None, **options):
    body = body.encode() if isinstance(body, str) else body
    return read_names(body, NameOptions(**options), stored or Schema(), Limits())


def built(*uploads):
    """The graph that these uploads make."""
    return build_graph(reduce(declare, uploads, Schema()), pa.concat_tables(upload.changes for upload in uploads))


def described(graph, node_type):
    """The name and attributes of each node, by its id."""
    nodes = graph.nodes[node_type]
    columns = {"name": nodes.name_column()} | {name: column.to_arrow() for name, column in nodes.attributes.items()}
    rows = zip(nodes.id_column().to_pylist(), pa.table(columns).to_pylist(), strict=True)
    return {node: {name: value for name, value in row.items() if value is not None} for node, row in rows}


def events(upload):
    rows = upload.changes.to_pylist()
    return sorted((row["source"], row["target"], row["time"], row["weight"]) for row in rows)


def edges(upload):
    """The weight of each (source, edge type, target) that the upload sets."""
    rows = [row for row in upload.changes.to_pylist() if row["action"] == Action.SET_EDGE]
    found = {
        (f"{row['source_type']}:{row['source']}", row["edge_type"], f"{row['target_type']}:{row['target']}"): row[
            "weight"
        ]
        for row in rows
    }
    assert len(found) == len(rows)
    return found


def pairs(upload):
    return {(row["source"], row["target"]): row["weight"] for row in upload.changes.to_pylist()}


def place(error):
    return error.facts["line"], error.facts.get("column")


def refusal(body, error=InvalidInput, **options):
    with pytest.raises(error) as caught:
        read(body, **options)
    return caught.value
