import io

import pyarrow.parquet as pq
import pytest

from tests.graphs import planted_edges


def exported(graph, **params):
    reply = graph.send("GET", f"/models/{graph.get()['live_model']}/links", params=params)
    lists = {}
    for row in pq.read_table(io.BytesIO(reply.content)).to_pylist():
        items = lists.setdefault(f"{row['source_type']}:{row['source']}", [])
        items.append({"type": row["target_type"], "id": row["target"], "name": None, "score": row["score"]})
        assert row["rank"] == len(items)
    return lists


@pytest.mark.parametrize(
    ("edge_type", "options", "count"),
    [("bought", {}, 120), ("bought", {"source_type": "item"}, 60), ("friend", {}, 120)],
)
def test_the_export_holds_what_queries_answer(shop, edge_type, options, count):
    lists = exported(shop, edge_type=edge_type, k=4, **options)
    assert len(lists) == count
    results = shop.post("/links", nodes=list(lists), edge_type=edge_type, k=4)["results"]
    assert [result["items"] for result in results] == list(lists.values())


def test_the_export_follows_fresh_edges_and_erasures(graph):
    graph.upload(planted_edges())
    graph.train()
    graph.post("/nodes/delete", nodes=["user:4", "item:8"])
    revision = graph.upload([("user:new", "bought", "item:1")])["revision"]
    graph.get("/links", node="user:new", edge_type="bought", min_revision=revision)
    lists = exported(graph, edge_type="bought", k=1000)
    assert "user:4" not in lists
    assert {item["id"] for item in lists["user:new"]} == {str(item) for item in range(60)} - {"1", "8"}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "give edge_type"),
        ({"edge_type": "sold"}, "choose from bought, friend, made_by"),
        ({"edge_type": "bought", "source_type": "film"}, "choose from brand, item, user"),
        ({"edge_type": "bought", "source_type": "brand"}, "no ranker"),
        ({"edge_type": "bought", "k": 1001}, "1000"),
    ],
)
def test_a_bad_export_is_refused_before_it_starts(shop, params, message):
    assert message in shop.get(f"/models/{shop.get()['live_model']}/links", 422, **params)["detail"]


def test_a_model_reports_its_evaluation(shop):
    evaluation = shop.get(f"/models/{shop.get()['live_model']}")["evaluation"]
    by_hop = {(each["source_type"], each["edge_type"]): each for each in evaluation}
    assert len(by_hop) == 5
    methods = by_hop["user", "bought"]["methods"]
    assert set(methods) == {"ranker", "hin2vec", "prep", "popularity"}
    assert set(methods["ranker"]) == {"ndcg10", "ndcg10_interval", "recall10", "recall100", "map", "coverage"}
    assert methods["ranker"]["ndcg10"] > methods["popularity"]["ndcg10"]
