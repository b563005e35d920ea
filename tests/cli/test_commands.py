import json
import re

import polars as pl
import pytest

from tests.services import free_port

COLUMNS = ["--source-column", "userId", "--target-column", "movieId", "--weight-column", "rating"]
TYPES = ["--source-type", "user", "--target-type", "movie", "--edge-type", "rated"]


@pytest.fixture
def ratings(tmp_path):
    rows = [
        f"{user},{movie},{3 + user % 3},{1_700_000_000 + (7 * user + 13 * movie) % 50 * 86_400}"
        for user in range(20)
        for movie in range(10)
        if (user + movie) % 3
    ]
    (path := tmp_path / "my ratings.csv").write_text("\n".join(["userId,movieId,rating,timestamp", *rows]))
    return path


def test_from_a_file_to_a_named_recommendation(hinsight, graph, ratings, tmp_path):
    assert "nothing has changed" in hinsight("upload", graph.name, ratings, *COLUMNS, *TYPES, "--dry-run").out
    hinsight("status", graph.name, code=3)
    uploaded = hinsight("upload", graph.name, ratings, *COLUMNS, *TYPES).out
    assert "(user)-[rated]-(movie)" in uploaded
    assert "time = timestamp" in uploaded

    (names := tmp_path / "movies.csv").write_text("movieId,title\n0,[bold]Heat :smile: \x1b[2J\n")
    hinsight("names", graph.name, names, "--type", "movie", "--id-column", "movieId", "--name-column", "title")
    hinsight("links", graph.name, "user:0", code=4)
    trained = hinsight("train", graph.name, "--dimensions", 8, "--config", '{"seed": 3}').out
    for text in ("ready, live", "(user)-[rated]-(movie)", "popularity"):
        assert text in trained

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


def test_a_customer_gets_reasons_repeats_trends_and_a_history(hinsight, store):
    asked = ["links", store.name, "customer:c1", "--edge-type", "bought"]
    (again,) = store.get("/links", node="customer:c1", edge_type="bought", only_linked=True, explain=True, k=1)["items"]
    shown = hinsight(*asked, "--only-linked", "--explain", "-k", 1).out
    assert f"{again['name']} (product:{again['id']}): Bought every" in shown
    strongest = max(again["explanation"]["signals"].items(), key=lambda signal: abs(signal[1]))[0]
    assert again["explanation"]["labels"][strongest] in shown

    hop = {"edge_type": "bought", "type": "product"}
    trending = hinsight("links", store.name, "--method", "trending", "--edge-type", "bought", "--type", "product").out
    assert re.findall(r"product:p\d+", trending) == store.listed("/links", method="trending", **hop)
    basket = re.findall(r"product:p\d+", hinsight(*asked, "--history", "product:p1", "--history", "product:p30").out)
    assert basket == store.listed("/links", node="customer:c1", history=["product:p1", "product:p30"], **hop)
    assert re.search(r"returned +product:p\d+ .* yes", hinsight("history", store.name, "customer:c1").out)


def test_a_list_and_its_export_take_the_same_rules(hinsight, store, tmp_path):
    promotion = {"linked_to": ["category:Painting"], "slots": [2]}
    rules = ["--edge-type", "bought", "--where", "price<20", "--max-per", "brand:1", "--field", "price", "-k", 4]
    rules += ["--promote", json.dumps(promotion), "--boost", '{"where": ["price<8"], "factor": 3}']
    items = json.loads(hinsight("links", store.name, "customer:c1", *rules, "--json").out)["items"]
    assert [item.get("promoted", False) for item in items] == [False, True, False, False]
    assert max(item["attributes"]["price"] for item in items) < 20
    assert "promoted" in hinsight("links", store.name, "customer:c1", *rules).out

    hinsight("export", store.name, "links", tmp_path / "top.parquet", *rules)
    exported = pl.read_parquet(tmp_path / "top.parquet").filter(source="c1").sort("rank")
    assert exported.select("target", "price").rows() == [(item["id"], item["attributes"]["price"]) for item in items]
    assert "JSON" in hinsight("links", store.name, "customer:c1", "--boost", "2", code=2).err


def test_models_are_compared_and_the_live_one_is_scored(hinsight, rivals):
    comparison = json.loads(hinsight("compare", rivals.name, "--json").out)
    shown = hinsight("compare", rivals.name).out
    assert re.search(r"hin2vec.dimensions +8 +12", shown)
    for score in comparison["edge_types"][0]["scores"]:
        assert "{:.3f} ({:.3f} to {:.3f})".format(score["ndcg10"], *score["ndcg10_interval"]) in shown
    live = rivals.get(f"/models/{comparison['models'][0]}")["live_score"][0]
    assert re.search(rf"all +{live['events']} +{live['ndcg10']:.3f}", hinsight("status", rivals.name).out)


def test_each_kind_of_failure_has_its_exit_code(hinsight, shop, graph, ratings):
    assert "No such file" in hinsight("upload", graph.name, "missing.csv", code=2).err
    assert "userId" in hinsight("upload", graph.name, ratings, code=2).err
    assert "JSON" in hinsight("train", shop.name, "--config", "[]", code=2).err
    assert "--history" in hinsight("links", shop.name, code=2).err
    assert "nobody" in hinsight("neighbors", shop.name, "user:nobody", code=3).err
    assert "hinsight serve" in hinsight("status", "--url", f"http://127.0.0.1:{free_port()}", code=6).err
