import gzip
import io
import json
import subprocess

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

from hinsight import ClientError, ServiceError

RATINGS = {"who": ["007", "NA", "张伟"], "what": [1, 2, 2], "stars": [4.5, 1.0, 3.0]}
CSV = "who,what,stars\n007,1,4.5\nNA,2,1\n张伟,2,3\n".encode()
COLUMNS = {"source_column": "who", "target_column": "what", "weight_column": "stars"}
TYPES = {"source_type": "user", "target_type": "film", "edge_type": "rated"}
STORED = {
    ("user:007", "rated", "film:1"): 4.5,
    ("user:NA", "rated", "film:2"): 1,
    ("user:张伟", "rated", "film:2"): 3,
}


@pytest.fixture
def stored(new_graph):
    def read():
        new_graph.export_edges(file := io.BytesIO(), format="jsonl")
        return {
            (f"{row['source_type']}:{row['source']}", row["edge_type"], f"{row['target_type']}:{row['target']}"): row[
                "weight"
            ]
            for row in map(json.loads, file.getvalue().splitlines())
        }

    return read


@pytest.mark.parametrize(
    "rows",
    [
        CSV,
        io.BytesIO(gzip.compress(CSV)),
        pd.DataFrame(RATINGS),
        pd.DataFrame(RATINGS).set_index("who").astype({"what": "category"}),
        pl.DataFrame(RATINGS),
        pd.DataFrame(RATINGS).to_dict("records"),
        (
            {"who": who, "what": np.int64(what), "stars": stars}
            for who, what, stars in zip(*RATINGS.values(), strict=True)
        ),
    ],
    ids=["bytes", "file", "pandas", "indexed", "polars", "dictionaries", "generator"],
)
def test_every_kind_of_table_gives_the_same_edges(new_graph, stored, rows):
    assert new_graph.upload(rows, **COLUMNS, **TYPES)["edges"] == 3
    assert stored() == STORED


def test_a_path_and_a_pipe_report_progress(new_graph, stored, tmp_path):
    (path := tmp_path / "my ratings.csv").write_bytes(CSV)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        for source in (path, str(path), cat.stdout):
            seen = {}
            new_graph.upload(source, progress=seen.__setitem__, mode="replace", **COLUMNS, **TYPES)
            assert seen == {len(CSV): len(CSV)}
            assert stored() == STORED


def test_a_networkx_graph_keeps_its_types_weights_and_names(new_graph, stored):
    network = nx.Graph()
    network.add_node(1, type="film", name="Skyfall")
    network.add_edge("user:007", 1, edge_type="rated", weight=4.5)
    network.add_edge("user:007", ("user", "x:y"), type="friend")
    written = new_graph.upload(network)
    new_graph.upload_names(network)
    assert not any(each["directed"] for each in written["edge_types"])
    assert {(frozenset(edge), weight) for edge, weight in stored().items()} == {
        (frozenset({"user:007", "rated", "film:1"}), 4.5),
        (frozenset({"user:007", "friend", "user:x:y"}), 1),
    }
    assert new_graph.find_nodes("sky") == [{"type": "film", "id": "1", "name": "Skyfall"}]


def test_a_directed_networkx_graph_stays_directed(new_graph, stored):
    new_graph.upload(nx.DiGraph([(1, 2), (2, 1), (2, 3)]), source_type="user", target_type="user", edge_type="follows")
    assert set(stored()) == {(f"user:{one}", "follows", f"user:{other}") for one, other in [(1, 2), (2, 1), (2, 3)]}


@pytest.mark.parametrize(
    ("rows", "options", "advice"),
    [
        (nx.Graph([(1, 2)]), TYPES, "no source end"),
        (nx.Graph([(1, 2)]), {"edge_type": "knows"}, "no `type` attribute"),
        (nx.Graph([("a:1", "a:2")]), {}, "no `edge_type` attribute"),
        (io.StringIO("a,b"), {}, "binary mode"),
        (pd.DataFrame({"who": [1, "a"]}), {}, "one type"),
        (RATINGS, {}, "list of dictionaries"),
    ],
)
def test_unclear_input_is_refused(new_graph, rows, options, advice):
    with pytest.raises(ClientError, match=advice):
        new_graph.upload(rows, **options)


def test_a_refusal_carries_the_servers_message(new_graph):
    with pytest.raises(ServiceError, match="3") as raised:
        new_graph.upload(CSV.replace(b"NA,2,1", b"NA,2,five"), **COLUMNS, **TYPES)
    assert (raised.value.status, raised.value.problem["line"]) == (422, 3)
    assert str(raised.value) == raised.value.problem["detail"]


def test_edges_nodes_and_graphs_are_removed(client, new_graph, stored):
    new_graph.upload(CSV, **COLUMNS, **TYPES)
    new_graph.delete_edges(b"who,what,stars\n007,1,1\n", **COLUMNS, **TYPES)
    new_graph.erase_nodes("user:NA")
    assert stored() == {("user:张伟", "rated", "film:2"): 3}
    assert new_graph.purge(wait=60)["purge_at"] is None
    new_graph.delete()
    assert new_graph.name not in [graph["name"] for graph in client.graphs()]


@pytest.mark.parametrize("name", ["", "..", "a/models", "a?b"])
def test_a_name_cannot_reach_another_route(client, name):
    with pytest.raises(ServiceError) as raised:
        client.graph(name).info()
    assert raised.value.status in (404, 422)


def test_suggested_uploads_store_events_names_and_attributes(new_graph, tmp_path):
    (path := tmp_path / "orders.csv").write_text("user_id,item_id,item_name,price,ordered_at\n1,7,Mug,4.5,2024-01-31\n")
    for upload in new_graph.preview(path)["uploads"]:
        (new_graph.upload if upload["route"] == "edges" else new_graph.upload_names)(path, **upload["parameters"])
    new_graph.export_edges(edges := io.BytesIO(), format="jsonl")
    new_graph.export_names(names := io.BytesIO(), format="jsonl")
    assert json.loads(edges.getvalue()).items() >= {"edge_type": "bought", "time": "2024-01-31T00:00:00Z"}.items()
    assert json.loads(names.getvalue()).items() >= {"type": "item", "id": "7", "name": "Mug", "price": 4.5}.items()
