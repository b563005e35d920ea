import csv
import io
import json

import numpy as np
import pyarrow as pa
import pytest

from hinsight.formats.exporting import MEDIA_TYPES, write_edges, write_names
from hinsight_core.graph.changes import Action, changes
from hinsight_core.graph.schema import Relation, Schema
from tests.formats.uploads import built, described, edges, events, read, read_nodes

ALTERED = ["=1+1", "+1", "-a", "@a", "007", "1e5", "1.10", "1-2", "MARCH1", "true", "123456789012", "'x", "\tx", " =1"]
KEPT = [
    "42",
    "-7",
    "0",
    "ann",
    " padded ",
    'say "hi"',
    "a,b;c|d",
    "a\tb\r\nc",
    "张伟",
    "#tag",
    "source",
    "NA",
    "e\u0301",
]
SCHEMA = Schema(
    ("user", "=item"),
    (Relation("follows", "user", "user", True), Relation("knows", "user", "user"), Relation("likes", "user", "=item")),
)


def batch(relation, sources, targets, weights):
    return changes(
        Action.SET_EDGE,
        edge_type=relation.edge_type,
        source_type=relation.source_type,
        target_type=relation.target_type,
        source=pa.array(sources),
        target=pa.array(targets),
        weight=np.array(weights, np.float32),
    )


def batches():
    ids = ALTERED + KEPT
    follows, knows, likes = SCHEMA.relations
    return [
        batch(follows, ["a", "b", "b"], ["b", "a", "c"], [0, 1e-45, 3.4028235e38]),
        batch(knows, ["a"], ["b"], [1.234]),
        batch(likes, ids, ids[::-1], np.random.default_rng(0).random(len(ids))),
    ]


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_exported_edges_upload_to_the_same_graph(format):
    upload = read(b"".join(write_edges(batches(), SCHEMA, format)))
    assert upload.changes.to_pylist() == pa.concat_tables(batches()).to_pylist()
    assert upload.schema.relations == SCHEMA.relations
    assert upload.report.read_as.format == format


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_events_and_what_an_edge_type_remembers_upload_again(format):
    body = "source,target,weight,time\na,1,2,2024-01-31T08:26:00.000001Z\na,1,2,1950-01-01\nb,1,-4,\n"
    first = read(
        body, source_type="u", target_type="i", edge_type="e", negative=["e"], dislike_below=2.5, retention_days=90
    )
    again = read(b"".join(write_edges([first.changes], first.schema, format)))
    assert (events(again), again.schema) == (events(first), first.schema)


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_exported_names_and_attributes_upload_again(format):
    users = [{"id": text, "name": text, "size": text.replace("e\u0301", "é"), "zip": "123"} for text in ALTERED + KEPT]
    items = [
        {"id": 1, "size": -0.1, "type": "mug", "hidden": True, "added": "2024-01-31", "about": "=A mug", "v": [0.1, 2]},
        {"id": 2, "name": "Lamp", "size": 1e300},
    ]
    graph = built(
        read_nodes(json.dumps(users), type="user", attributes=["*"]),
        read_nodes(json.dumps(items), type="item", attributes=["*"], text=["about"], vector_column="v"),
    )
    again = built(read_nodes(b"".join(write_names(graph, format))))
    assert sorted(again.schema.attributes) == sorted(graph.schema.attributes)
    assert [described(again, name) for name in graph.nodes] == [described(graph, name) for name in graph.nodes]
    assert len(described(again, "item")["1"]) == 6


def test_a_spreadsheet_sees_text_and_other_ids_are_left_alone():
    text = b"".join(write_edges(batches()[2:], SCHEMA, "csv")).decode()
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert [row["source"] for row in rows] == ["'" + each for each in ALTERED] + KEPT
    assert {row["target_type"] for row in rows} == {"'=item"}


def test_an_apostrophe_in_a_file_of_the_users_own_is_kept():
    upload = read("source,source_type,target,target_type,edge_type\n'007,user,'71,film,likes\n")
    assert list(edges(upload)) == [("user:'007", "likes", "film:'71")]
