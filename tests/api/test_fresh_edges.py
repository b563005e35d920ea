import io

import pyarrow.parquet as pq
import pytest

from tests.graphs import planted_edges
from tests.services import eventually


@pytest.fixture
def trained(graph):
    graph.upload(planted_edges())
    graph.train()
    return graph


def test_fresh_and_deleted_edges_count_without_training(trained):
    asked = {"node": "user:0", "edge_type": "bought"}
    top, vector = trained.listed("/links", **asked)[0], trained.get("/vectors", node="user:0")["vector"]
    pair = {"source": top, "target": "item:1", "measure": "pathcount", "metapath": "item-user-item"}
    count = trained.get("/relevance", **pair)["metapaths"][0]["count"]

    edges = [("user:0", "bought", top), ("user:0", "bought", "item:1")]
    revision = trained.upload(edges)["revision"]
    assert top not in trained.listed("/links", k=1000, min_revision=revision, **asked)
    assert trained.get("/relevance", **pair)["metapaths"][0]["count"] == count + 1
    assert trained.get("/vectors", node="user:0")["vector"] == vector

    trained.upload(edges, "/edges/delete")
    eventually(lambda: trained.listed("/links", **asked)[0] == top)
    assert trained.get("/relevance", **pair)["metapaths"][0]["count"] == count


def test_a_new_node_is_inferred_from_its_edges(trained):
    revision = trained.upload([("user:new", "bought", "item:1"), ("user:new", "bought", "item:5")])["revision"]
    vector = trained.get("/vectors", node="user:new", min_revision=revision)
    assert (vector["origin"], vector["revision"], vector["stale"]) == ("inferred", revision, False)
    for route, options in (("/links", {"edge_type": "bought"}), ("/neighbors", {}), ("/related", {})):
        reply = trained.get(route, node="user:new", k=3, **options)
        assert reply["origin"] == "inferred"
        assert [int(item["id"]) % 4 for item in reply["items"]] == [1, 1, 1]
    assert not {"item:1", "item:5"} & set(trained.listed("/links", node="user:new", edge_type="bought", k=1000))
    assert "user:new" in trained.listed("/neighbors", node="user:1", k=1000)


def test_new_types_and_names_show_at_once(trained):
    trained.upload([("item:3", "stocked", "shop:north")])
    revision = trained.post("/nodes", nodes=[{"type": "item", "id": "3", "name": "Kettle"}])["revision"]
    reply = trained.get("/links", node="user:0", edge_type="bought", linked_to="shop:north", min_revision=revision)
    assert [item["name"] for item in reply["items"]] == ["Kettle"]
    assert trained.get("/vectors", node="shop:north")["origin"] == "untrained"


def test_a_low_rating_is_not_recommended_back_and_is_no_evidence(trained):
    asked = {"node": "user:0", "edge_type": "bought", "k": 1000}
    before = trained.get("/links", **asked)["items"]
    revision = trained.upload([("user:0", "bought", f"item:{before[0]['id']}", 1)], min_weight=4)["revision"]
    assert trained.get("/links", min_revision=revision, **asked)["items"] == before[1:]


def test_a_rollback_loses_no_fresh_edge(trained):
    first = trained.get()["live_model"]
    trained.upload([("user:new", "bought", "item:1")])
    trained.train()
    assert trained.get("/vectors", node="user:new")["origin"] == "trained"
    trained.post(f"/models/{first}/activate")
    assert trained.get("/vectors", node="user:new")["origin"] == "inferred"


def test_an_erased_node_leaves_every_reply_at_once_and_storage_on_purge(trained):
    older, live = trained.get()["live_model"], trained.train()["id"]
    trained.post("/nodes/delete", nodes=["user:4", "brand:0"])
    for model in (older, live):
        trained.get("/vectors", 404, node="user:4", model=model)
        for route, options in (("/neighbors", {}), ("/related", {}), ("/links", {"edge_type": "friend"})):
            assert "user:4" not in trained.listed(route, node="user:0", k=1000, model=model, **options)
        paths = trained.get("/relevance", source="item:0", target="item:8", explain=True, model=model)["paths"]
        assert not [path for path in paths if "made_by" in path["metapath"]]
        exported = pq.read_table(io.BytesIO(trained.send("GET", f"/models/{model}/export").content)).to_pylist()
        assert ("user", "4") not in {(row["type"], row["id"]) for row in exported}
    assert not [edge for edge in trained.edges() if "user:4" in edge]
    assert "user:4" not in trained.listed("/nodes", q="4", k=1000)
    assert trained.get()["purge_at"] is not None

    assert trained.send("POST", "/purge", 202, params={"wait": 100}).json()["purge_at"] is None
    (survivor,) = trained.get("/models")["models"]
    assert survivor["live"]
    assert survivor["id"] not in (older, live)
