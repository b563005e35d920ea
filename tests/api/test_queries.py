import numpy as np
import pytest

from tests.graphs import planted_edges
from tests.services import references

EDGES = planted_edges()
LISTS = [
    ("/neighbors", {"node": "item:0"}),
    ("/related", {"node": "item:0"}),
    ("/links", {"node": "user:0", "edge_type": "bought", "include_linked": True}),
]
every_list = pytest.mark.parametrize(("route", "asked"), LISTS)


def bought_by(user):
    return {item for buyer, edge_type, item in EDGES if (buyer, edge_type) == (user, "bought")}


def made_by(brand):
    return {item for item, edge_type, maker in EDGES if (maker, edge_type) == (brand, "made_by")}


@every_list
def test_lists_find_the_planted_group(shop, route, asked):
    reply = shop.get(route, k=5, **asked)
    assert reply["model"] == shop.get()["live_model"]
    assert [int(item["id"]) % 4 for item in reply["items"]] == [0] * 5
    assert asked["node"] not in references(reply["items"])
    scores = [item["score"] for item in reply["items"]]
    assert scores == sorted(scores, reverse=True)


@every_list
def test_pages_agree(shop, route, asked):
    pages = [item for offset in (0, 2, 4) for item in shop.get(route, k=2, offset=offset, **asked)["items"]]
    assert pages == shop.get(route, k=6, **asked)["items"]


@every_list
def test_filters_keep_order_and_scores(shop, route, asked):
    everything = shop.get(route, k=1000, **asked)["items"]
    if route == "/related":
        assert 10 < len(everything) < 59
        assert min(item["score"] for item in everything) > 0
    else:
        assert len(everything) == 60 - (asked["node"] == "item:0")

    def among(wanted):
        return [item for item in everything if f"item:{item['id']}" in wanted]

    first, all_items = references(everything)[:2], set(references(everything))
    for filters, wanted in [
        ({"exclude": first}, all_items - set(first)),
        ({"candidates": ["item:7", "item:9", "item:58"]}, {"item:7", "item:9", "item:58"}),
        ({"linked_to": "brand:1"}, made_by("brand:1")),
        ({"linked_to": ["brand:1", "user:1"]}, made_by("brand:1") & bought_by("user:1")),
        ({"linked_to_any": ["brand:1", "brand:2"]}, made_by("brand:1") | made_by("brand:2")),
        ({"not_linked_to": "brand:0"}, all_items - made_by("brand:0")),
    ]:
        items = shop.get(route, **asked, **filters)["items"]
        assert references(items) == references(among(wanted))[:10]
        assert [item["score"] for item in items] == pytest.approx([each["score"] for each in among(wanted)[:10]], 1e-5)


@every_list
def test_unknown_filter_nodes_are_listed(shop, route, asked):
    reply = shop.get(route, exclude=["item:nope", "planet:1"], **asked)
    assert (len(reply["items"]), reply["unknown"]) == (10, ["item:nope", "planet:1"])
    assert shop.get(route, linked_to="brand:nope", **asked)["items"] == []


@every_list
def test_a_batch_answers_in_order_and_survives_an_unknown_node(shop, route, asked):
    options = {name: value for name, value in asked.items() if name != "node"}
    node_type = asked["node"].partition(":")[0]
    reply = shop.post(route, nodes=[f"{node_type}:1", f"{node_type}:nope", asked["node"]], **options)
    assert reply["results"][0]["node"] == {"type": node_type, "id": "1", "name": None}
    assert reply["results"][1] is None
    assert reply["results"][2]["items"] == shop.get(route, **asked)["items"]
    assert [error["index"] for error in reply["errors"]] == [1]


def test_a_filter_can_name_an_edge_type(shop):
    def neighbors(edge_type):
        link = {"node": "brand:1", "edge_type": edge_type}
        return references(shop.post("/neighbors", nodes=["item:0"], linked_to=[link])["results"][0]["items"])

    assert set(neighbors("made_by")) == made_by("brand:1")
    assert neighbors("bought") == []


def test_neighbours_are_scored_by_the_cosine_of_the_served_vectors(shop):
    nearest = shop.get("/neighbors", node="item:0")["items"][0]
    one = shop.get("/vectors", node="item:0")
    other, missing = shop.post("/vectors", nodes=[f"item:{nearest['id']}", "item:nope"])["vectors"]
    assert (one["origin"], len(one["vector"]), missing) == ("trained", 128, None)
    a, b = np.array(one["vector"]), np.array(other["vector"])
    assert nearest["score"] == pytest.approx(a @ b / np.linalg.norm(a) / np.linalg.norm(b), abs=1e-4)


def test_links_leave_out_what_is_linked_from_either_end(shop):
    items = set(shop.listed("/links", node="user:0", edge_type="bought", k=1000))
    assert items == {f"item:{item}" for item in range(60)} - bought_by("user:0")
    buyers = shop.listed("/links", node=min(bought_by("user:0")), edge_type="bought", k=1000)
    assert "user:0" not in buyers
    assert {node.partition(":")[0] for node in buyers} == {"user"}


def test_a_history_stands_in_for_a_node(shop):
    reply = shop.post("/links", history=["item:1", "item:5", "item:nope"], edge_type="bought", k=3)
    (result,) = reply["results"]
    assert [int(item["id"]) % 4 for item in result["items"]] == [1, 1, 1]
    assert not {"item:1", "item:5"} & set(references(result["items"]))
    assert reply["unknown"] == ["item:nope"]


def test_an_unknown_node_may_fall_back_to_popular_items(shop):
    shop.get("/links", 404, node="user:new", edge_type="bought")
    reply = shop.get("/links", node="user:new", edge_type="bought", fallback="popular")
    assert reply["fallback"] == "popular"
    buyers = [len({user for user, _, item in EDGES if item == each}) for each in references(reply["items"])]
    assert buyers == sorted(buyers, reverse=True)
    assert buyers[0] == max(len({user for user, _, item in EDGES if item == f"item:{each}"}) for each in range(60))


def test_the_shares_of_a_link_add_up_to_its_score(shop):
    for item in shop.get("/links", node="user:0", edge_type="bought", explain=True, offset=1)["items"]:
        assert sum(item["explanation"]["signals"].values()) == pytest.approx(item["score"], abs=1e-4)


def test_relevance_adds_up_and_is_explained(shop):
    reply = shop.get("/relevance", source="item:0", target="item:8", explain=True)
    assert sum(term["contribution"] for term in reply["metapaths"]) == pytest.approx(reply["score"])
    counts = {term["metapath"]: term["count"] for term in reply["metapaths"]}
    assert counts["(item)-[made_by]-(brand)-[made_by]-(item)"] == 1
    assert all(references(path["nodes"])[:: len(path["arrows"])] == ["item:0", "item:8"] for path in reply["paths"])
    assert reply["paths"]

    pairs = [["item:0", "item:8"], ["item:0", "item:nope"], ["user:0", "item:8"], ["item:8", "item:0"]]
    batch = shop.post("/relevance", pairs=pairs)
    between_types = shop.get("/relevance", source="user:0", target="item:8")["score"]
    assert batch["scores"] == pytest.approx([reply["score"], None, between_types, reply["score"]])
    assert [error["index"] for error in batch["errors"]] == [1]


@pytest.mark.parametrize(
    ("route", "params", "status", "message"),
    [
        ("/vectors", {"node": "item:nope"}, 404, "No item has the id 'nope'"),
        ("/vectors", {"node": "film:1"}, 404, "choose from brand, item, user"),
        ("/vectors", {"node": "1"}, 422, "type:id"),
        ("/vectors", {}, 422, "'node': Field required"),
        ("/vectors", {"node": "item:1", "nod": "x"}, 422, "Unknown parameter 'nod'"),
        ("/vectors", {"node": ["item:1", "item:2"]}, 422, "once"),
        ("/vectors", {"node": "item:1", "model": "nope"}, 404, "no model 'nope'"),
        ("/vectors", {"node": "item:1", "min_revision": 99}, 409, "at revision 1"),
        ("/neighbors", {"node": "item:1", "type": "film"}, 422, "choose from brand, item, user"),
        ("/neighbors", {"node": "item:1", "k": 1000, "offset": 1}, 422, "more than 1000"),
        ("/links", {"node": "user:1", "edge_type": "sold"}, 422, "choose from bought, friend, made_by"),
        ("/links", {"node": "user:1"}, 422, "give edge_type"),
        ("/links", {"node": "brand:1", "edge_type": "friend"}, 422, "no ranker"),
        ("/related", {"node": "user:1", "metapath": "user-brand-user"}, 422, "no hop user-brand"),
        ("/nothing", {}, 404, "no such GET route"),
    ],
)
def test_errors_say_what_exists(shop, route, params, status, message):
    reply = shop.send("GET", route, status, params=params)
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    assert message in reply.json()["detail"]


def test_bodies_are_checked(shop):
    assert "Unknown field 'node'" in shop.post("/vectors", 422, node="item:1")["detail"]
    assert "at most 1000" in shop.post("/vectors", 422, nodes=["item:1"] * 1001)["detail"]
    assert "nodes or history" in shop.post("/links", 422, edge_type="bought")["detail"]
    shop.send("POST", "/vectors", 422, content=b"[" * 100_000)
    shop.send("POST", "/vectors", 413, content=b" " * (17 << 20))
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert shop.send("POST", "/vectors", content=b'{"nodes": ["item:1"]}', headers=form).json()["errors"] == []
