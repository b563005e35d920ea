"""What `links` is asked beyond one node: time, baskets, dislikes, directions, and types that came later."""

import io

import pyarrow.parquet as pq
import pytest

from tests.graphs import planted_edges
from tests.services import GraphApi, references

SMALL = {"hin2vec": {"dimensions": 8}}
START, DAY = 1_700_000_000, 86_400
BOUGHT = [edge for edge in planted_edges(users=60, items=40) if edge[1] == "bought"]


def row(source, edge_type, target, **more):
    (source_type, source_id), (target_type, target_id) = source.split(":"), target.split(":")
    ends = {"source": source_id, "source_type": source_type, "target": target_id, "target_type": target_type}
    return {**ends, "edge_type": edge_type, **more}


def write(graph, rows, **params):
    return graph.send("POST", "/edges", params=params, json={"edges": rows}).json()["revision"]


@pytest.fixture(scope="module")
def timed(service_url):
    """Everybody bought `classic` long ago, and a third have just bought `hit`."""
    graph = GraphApi(service_url)
    rows = [row(*edge, time=START + at * 37 % 200 * DAY) for at, edge in enumerate(BOUGHT)]
    rows += [row(f"user:{user}", "bought", "item:classic", time=START) for user in range(60)]
    rows += [row(f"user:{user}", "bought", "item:hit", time=START + 200 * DAY + user) for user in range(20, 40)]
    rows += [row("user:1", "returned", "item:classic"), row("user:1", "returned", "item:hit")]
    rows += [row("user:1", "follows", "user:2"), row("user:3", "follows", "user:1")]
    write(graph, rows, negative="returned", directed="follows")
    graph.model = graph.train(links={"edge_types": ["bought"]}, **SMALL)["id"]
    return graph


def bought_by(user):
    return {item for buyer, _, item in BOUGHT if buyer == user} | {"item:classic"}


def test_trending_needs_no_node_and_is_the_fallback(timed):
    trending = timed.get("/links", method="trending")
    assert (references(trending["items"])[0], "fallback" in trending) == ("item:hit", False)
    assert timed.listed("/links", method="popularity")[0] == "item:classic"
    stranger = timed.get("/links", node="user:stranger", fallback="popular")
    assert (stranger["items"], stranger["fallback"]) == (trending["items"], "popular")
    assert "give node or history" in timed.get("/links", 422)["detail"]


def test_repeats_are_ranked_alone_or_among_the_new(timed):
    new, again, both = (
        set(timed.listed("/links", node="user:2", k=100, **option))
        for option in ({}, {"only_linked": True}, {"include_linked": True})
    )
    assert again == bought_by("user:2")
    assert (new | again, new & again, len(both)) == (both, set(), 42)


def test_a_basket_shifts_a_list_and_is_never_in_it(timed):
    basket = [min(bought_by("user:2")), "item:1", "item:5", "item:9"]
    for option in ({}, {"include_linked": True}, {"only_linked": True}):
        alone = timed.get("/links", node="user:2", k=100, exclude=basket, **option)["items"]
        (shopping,) = timed.post("/links", nodes=["user:2"], history=basket, k=100, **option)["results"]
        assert shopping["node"]["id"] == "2"
        assert set(references(shopping["items"])) == set(references(alone))
        assert shopping["items"] != alone
    stranger = timed.get("/links", node="user:stranger", history=basket, fallback="popular")
    assert stranger["items"] == timed.get("/links", history=basket)["items"]
    assert "one node" in timed.post("/links", 422, nodes=["user:1", "user:2"], history=basket)["detail"]


def test_a_history_is_ordered(timed):
    history = ["item:0", "item:4", "item:1", "item:5"]
    assert timed.get("/links", history=history)["items"] != timed.get("/links", history=history[::-1])["items"]


@pytest.mark.parametrize(
    ("route", "options"),
    [
        ("/links", {}),
        ("/links", {"include_linked": True}),
        ("/links", {"only_linked": True}),
        ("/links", {"method": "trending"}),
        ("/links", {"candidates": ["item:hit", "item:3", "item:7", "item:11"]}),
        ("/links", {"promote": [{"candidates": ["item:hit"], "slots": [1]}]}),
        ("/neighbors", {"type": "item"}),
        ("/related", {"type": "item"}),
    ],
)
def test_a_dislike_under_another_edge_type_is_never_listed(timed, route, options):
    listed = references(timed.post(route, nodes=["user:1"], k=100, **options)["results"][0]["items"])
    assert listed
    assert not {"item:hit", "item:classic"} & set(listed)


def test_a_dislike_is_never_exported(timed):
    reply = timed.send("GET", f"/models/{timed.model}/links", params={"k": 100, "include_linked": True})
    pairs = {(each["source"], each["target"]) for each in pq.read_table(io.BytesIO(reply.content)).to_pylist()}
    assert (("2", "hit") in pairs, ("1", "hit") in pairs) == (True, False)


def test_an_explanation_names_the_nodes_own_links(timed):
    explanations = [item["explanation"] for item in timed.get("/links", node="user:2", explain=True, k=3)["items"]]
    for explanation in explanations:
        assert explanation["reasons"]
        assert set(explanation["labels"]) == set(explanation["signals"])
    causes = {node for explanation in explanations for node in references(explanation["because"])}
    assert set() < causes <= bought_by("user:2") | {"user:1"}


@pytest.mark.parametrize(
    ("direction", "wanted"), [("out", {"user:2"}), ("in", {"user:3"}), (None, {"user:2", "user:3"})]
)
def test_a_filter_can_name_a_direction(timed, direction, wanted):
    link = {"node": "user:1", "edge_type": "follows", "direction": direction}
    assert (
        set(references(timed.post("/neighbors", nodes=["user:0"], linked_to=[link])["results"][0]["items"])) == wanted
    )


def test_a_model_says_what_it_can_be_asked(timed):
    queries = timed.get(f"/models/{timed.model}/queries")
    assert {(hop["source_type"], hop["edge_type"], hop["timed"]) for hop in queries["links"]} == {
        ("user", "bought", True),
        ("item", "bought", True),
    }
    assert ["item", "item"] in queries["related"]
    assert queries["neighbors"] == ["item", "user"]


def test_a_question_keeps_its_meaning_when_an_edge_type_appears(graph):
    def check(**known):
        assert graph.get("/links", node="user:1", **known) == graph.get("/links", node="user:1", edge_type="bought")
        short = graph.get("/related", node="user:1", metapath="user-item-user", measure="pathsim")
        full = graph.get(
            "/related", node="user:1", metapath="(user)-[bought]-(item)-[bought]-(user)", measure="pathsim"
        )
        assert short == full

    graph.upload(BOUGHT)
    graph.train(**SMALL)
    check(min_revision=graph.upload([(user, "aimed_at", item) for user, _, item in BOUGHT[::3]])["revision"])
    for _ in range(2):
        graph.train()
        assert graph.listed("/links", node="user:1", edge_type="aimed_at")
        check()


def test_a_graph_of_only_zero_weights_answers(graph):
    graph.upload([(*edge, 0) for edge in BOUGHT])
    graph.train(**SMALL)
    listed = graph.listed("/links", node="user:1", k=100)
    assert set(listed) == {item for _, _, item in BOUGHT} - bought_by("user:1")
