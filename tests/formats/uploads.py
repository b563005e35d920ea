"""Short ways to read an upload and to look at what it holds."""

import pytest

from hinsight.formats.edges import read_edges
from hinsight.formats.limits import Limits
from hinsight.formats.options import EdgeOptions
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.changes import Action
from hinsight_core.graph.schema import Schema

HEADER = "source,source_type,target,target_type,edge_type,weight\n"
RATED = {"source_type": "user", "target_type": "movie", "edge_type": "rated"}


def read(body, stored=None, limits=None, deleting=False, **options):
    body = body.encode() if isinstance(body, str) else body
    return read_edges(body, EdgeOptions(**options), stored or Schema(), limits or Limits(), deleting)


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
