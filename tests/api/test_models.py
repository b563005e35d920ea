import io

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.graphs import planted_edges
from tests.services import eventually

ONLY_VECTORS = {"prep": None, "links": None}
ENDLESS = {"hin2vec": {"walks_per_node": 1000, "walk_length": 5000}, **ONLY_VECTORS}


def test_queries_wait_for_a_model(graph):
    assert "uploading edges creates one" in graph.get("/vectors", 404, node="user:1")["detail"]
    graph.post("/models", 404)
    graph.upload(planted_edges())
    assert "no model yet" in graph.get("/vectors", 409, node="user:1")["detail"]

    model = graph.post("/models", 202, **ENDLESS)
    eventually(lambda: graph.get("/vectors", 409, node="user:1")["progress"])
    assert graph.post(f"/models/{model['id']}/cancel")["status"] == "cancelled"
    assert graph.train()["version"] == 2
    assert graph.get(f"/models/{model['id']}")["status"] == "cancelled"


def test_activation_rollback_and_deletion(graph):
    graph.upload(planted_edges())
    first = graph.train(hin2vec={"dimensions": 16}, **ONLY_VECTORS)
    second = graph.train()
    assert second["config"] == first["config"]
    assert graph.get("/vectors", node="user:1")["model"] == second["id"]
    assert graph.get("/vectors", node="user:1", model=first["id"])["model"] == first["id"]
    assert '"prep": null' in graph.get("/related", 409, node="user:1")["detail"]

    candidate = graph.train(activate=False, **ONLY_VECTORS)
    assert not candidate["live"]
    assert graph.post(f"/models/{first['id']}/activate")["live"]
    assert graph.get("/vectors", node="user:1")["model"] == first["id"]
    graph.send("DELETE", f"/models/{first['id']}", 409)
    graph.send("DELETE", f"/models/{second['id']}", 204)
    graph.get("/vectors", 404, node="user:1", model=second["id"])
    assert [model["id"] for model in graph.get("/models")["models"]] == [candidate["id"], first["id"]]


def test_a_failed_training_says_why_and_the_live_model_serves_on(graph):
    graph.upload([("user:1", "bought", "item:1"), ("item:1", "made_by", "brand:1")])
    live = graph.train()
    graph.upload([("item:1", "made_by", "brand:1")], "/edges/delete")
    failed = graph.wait(graph.post("/models", 202, prep={"metapaths": ["item-brand-item"]}))
    assert failed["status"] == "failed"
    assert "no hop (item)-[made_by]-(brand)" in failed["error"]
    assert graph.get("/vectors", node="user:1")["model"] == live["id"]
    graph.post(f"/models/{failed['id']}/activate", 409)


@pytest.mark.parametrize(
    ("request_body", "message"),
    [
        ({"hin2vec": {"dimensions": 10**9}}, "hin2vec.dimensions"),
        ({"hin2vec": {"size": 3}}, "Unknown field 'hin2vec.size'"),
        ({"prep": {"metapaths": ["-".join(["user", "item"] * 25)]}}, "at most 8 hops"),
        ({"prep": {"metapaths": ["user-brand-user"]}}, "no hop user-brand"),
        ({"links": {"edge_types": ["sold"]}}, "No edge type 'sold'"),
        ({"ignore_edge_types": ["bought", "friend", "made_by"]}, "no edges to learn from"),
        ({"hin2vec": None, "prep": None, "links": None}, "nothing to train"),
    ],
)
def test_bad_requests_are_refused_before_they_are_queued(shop, request_body, message):
    assert message in shop.post("/models", 422, **request_body)["detail"]
    assert len(shop.get("/models")["models"]) == 1


def test_an_ignored_edge_type_still_filters(graph):
    graph.upload([*planted_edges(), ("item:1", "stock", "shop:north"), ("item:2", "stock", "shop:north")])
    graph.train(ignore_edge_types=["stock"])
    assert graph.get("/vectors", node="shop:north")["origin"] == "untrained"
    assert set(graph.listed("/neighbors", node="item:0", linked_to="shop:north")) == {"item:1", "item:2"}


def test_one_edge_trains_and_answers(graph):
    graph.upload([("user:1", "bought", "item:1")])
    graph.train()
    assert np.isfinite(graph.get("/vectors", node="user:1")["vector"]).all()
    assert graph.listed("/neighbors", node="user:1") == graph.listed("/links", node="user:1") == []
    assert graph.listed("/links", node="user:1", include_linked=True) == ["item:1"]
    assert graph.get("/relevance", source="user:1", target="item:1")["score"] >= 0


def test_the_row_order_does_not_change_the_vectors(graph, service_url):
    edges, vectors = planted_edges(), []
    for api, rows in ((graph, edges), (type(graph)(service_url), edges[::-1])):
        api.upload(rows)
        api.train(seed=3, threads=1)
        vectors.append(api.get("/vectors", node="user:7")["vector"])
    assert vectors[0] == vectors[1]


def test_a_model_shows_and_exports_what_it_learned(shop):
    model = f"/models/{shop.get()['live_model']}"
    learned = shop.get(f"{model}/metapaths")
    assert "(user)-[bought]-(item)" in [each["metapath"] for each in learned["hin2vec"]]
    assert learned["prep"]
    assert shop.get(f"{model}/visibility", node="user:1")["visibility"]
    table = pq.read_table(io.BytesIO(shop.send("GET", f"{model}/export").content))
    assert len(table) == shop.get()["nodes"]
    row = table.slice(5, 1).to_pylist()[0]
    assert row["vector"] == pytest.approx(shop.get("/vectors", node=f"{row['type']}:{row['id']}")["vector"])


def test_the_live_score_is_in_the_reply_and_the_metrics_and_models_can_be_compared(graph):
    def purchases(seed):
        return [edge for edge in planted_edges(per_user=4, seed=seed) if edge[1] == "bought"]

    graph.upload(purchases(0))
    assert "no ready model" in graph.get("/comparison", 409)["detail"]
    live, other = graph.train(hin2vec=None, prep=None), graph.train(activate=False)
    assert (other["options"], other["live_score"]) == ({"hin2vec": None, "prep": None}, None)
    assert "ndcg10_each" not in other["evaluation"][0]
    assert graph.get("/comparison")["basis"] == "held_out"

    graph.upload(purchases(1))
    (score,) = eventually(lambda: graph.get(f"/models/{live['id']}")["live_score"])
    assert score["ndcg10"] > score["baseline_ndcg10"] > 0
    labels = f'edge_type="bought",graph="{graph.name}",method="ranker",source_type="user",target_type="item"'
    assert f"hinsight_live_ndcg10{{{labels}}} {score['recent']['ndcg10']}" in graph.http.get("/metrics").text
    comparison = graph.get("/comparison", model=[live["id"], other["id"]])
    assert (comparison["basis"], comparison["edge_types"][0]["events"]) == ("later_events", score["events"])
    assert comparison["edge_types"][0]["scores"][0]["ndcg10"] == pytest.approx(score["ndcg10"])
