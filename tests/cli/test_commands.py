import json

import polars as pl
import pytest

from tests.services import free_port

COLUMNS = ["--source-column", "userId", "--target-column", "movieId", "--weight-column", "rating"]
TYPES = ["--source-type", "user", "--target-type", "movie", "--edge-type", "rated"]


@pytest.fixture
def ratings(tmp_path):
    rows = [f"{user},{movie},{1 + user % 5},0" for user in range(20) for movie in range(10) if (user + movie) % 3]
    (path := tmp_path / "my ratings.csv").write_text("\n".join(["userId,movieId,rating,timestamp", *rows]))
    return path


def test_from_a_file_to_a_named_recommendation(hinsight, graph, ratings, tmp_path):
    assert "nothing has changed" in hinsight("upload", graph.name, ratings, *COLUMNS, *TYPES, "--dry-run").out
    hinsight("status", graph.name, code=3)
    uploaded = hinsight("upload", graph.name, ratings, *COLUMNS, *TYPES).out
    assert "(user)-[rated]-(movie)" in uploaded
    assert "Not used: timestamp" in uploaded

    (names := tmp_path / "movies.csv").write_text("movieId,title\n0,[bold]Heat :smile: \x1b[2J\n")
    hinsight("names", graph.name, names, "--type", "movie", "--id-column", "movieId", "--name-column", "title")
    hinsight("links", graph.name, "user:0", code=4)
    trained = hinsight("train", graph.name, "--dimensions", 8, "--config", '{"seed": 3}').out
    assert all(text in trained for text in ("ready, live", "(movie)-[rated]-(user)", "popularity"))

    assert r"[bold]Heat :smile: \x1b[2J" in hinsight("links", graph.name, "user:0", "--explain").out
    assert "movie:0" in hinsight("nodes", graph.name, "heat").out
    (model,) = json.loads(hinsight("status", graph.name, "--json").out)["models"]
    assert (model["config"]["hin2vec"]["dimensions"], model["config"]["seed"]) == (8, 3)
    assert model["id"] in hinsight("status").out

    queued = json.loads(hinsight("train", graph.name, "--no-wait", "--no-activate", "--json").out)
    assert queued["id"] in hinsight("status", graph.name, "--wait").out
    assert graph.get()["live_model"] == model["id"]
    hinsight("activate", graph.name, queued["id"])
    assert graph.get()["live_model"] == queued["id"]

    hinsight("upload", graph.name, ratings, *COLUMNS, *TYPES, "--delete")
    assert graph.edges() == {}


@pytest.mark.parametrize(
    ("arguments", "params"),
    [
        (["neighbors", "item:1", "-k", 3, "--exclude", "item:5"], {"node": "item:1", "k": 3, "exclude": "item:5"}),
        (["related", "item:1", "--linked-to", "brand:1"], {"node": "item:1", "linked_to": "brand:1"}),
        (["links", "user:1", "--edge-type", "bought"], {"node": "user:1", "edge_type": "bought"}),
        (["relevance", "item:1", "item:5", "--explain"], {"source": "item:1", "target": "item:5", "explain": True}),
    ],
)
def test_json_is_the_services_reply_and_the_table_shows_it(hinsight, shop, arguments, params):
    command, *rest = arguments
    reply = shop.get(f"/{command}", **params)
    assert json.loads(hinsight(command, shop.name, *rest, "--json").out) == reply
    shown = hinsight(command, shop.name, *rest).out
    expected = [f"item:{item['id']}" for item in reply.get("items", [])] or [path["text"] for path in reply["paths"]]
    assert all(text in shown for text in expected)


def test_exports_take_their_format_from_the_ending(hinsight, shop, graph, tmp_path):
    hinsight("export", shop.name, "edges", tmp_path / "edges.jsonl")
    hinsight("upload", graph.name, tmp_path / "edges.jsonl")
    assert graph.edges() == shop.edges()
    hinsight("export", shop.name, "vectors", tmp_path / "vectors.txt")
    assert len((tmp_path / "vectors.txt").read_text().splitlines()) == 1 + shop.get()["nodes"]
    hinsight("export", shop.name, "edges", tmp_path / "edges.xlsx", code=2)
    assert "source_type" in hinsight("export", shop.name, "edges", "-").out


def test_exported_links_are_those_that_a_query_gives(hinsight, shop, tmp_path):
    hinsight("export", shop.name, "links", tmp_path / "top.parquet", "--edge-type", "bought", "-k", 3)
    exported = pl.read_parquet(tmp_path / "top.parquet").filter(source="1").sort("rank")["target"]
    assert [f"item:{each}" for each in exported] == shop.listed("/links", node="user:1", edge_type="bought", k=3)
    assert "Parquet" in hinsight("export", shop.name, "links", tmp_path / "top.csv", code=2).err
    assert "--edge-type" in hinsight("export", shop.name, "names", "-", "--edge-type", "bought", code=2).err


def test_each_kind_of_failure_has_its_exit_code(hinsight, shop, graph, ratings):
    assert "No such file" in hinsight("upload", graph.name, "missing.csv", code=2).err
    assert "userId" in hinsight("upload", graph.name, ratings, code=2).err
    assert "JSON" in hinsight("train", shop.name, "--config", "[]", code=2).err
    assert "--history" in hinsight("links", shop.name, code=2).err
    assert "nobody" in hinsight("neighbors", shop.name, "user:nobody", code=3).err
    assert "hinsight serve" in hinsight("status", "--url", f"http://127.0.0.1:{free_port()}", code=6).err
