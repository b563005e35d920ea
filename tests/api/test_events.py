"""Events, attributes and dislikes, as the log keeps them and the routes show them."""

import csv
import io

import pytest

from tests.services import GraphApi, references


def day(number):
    return f"2024-03-{number:02}T00:00:00Z"


def bought(user, item, number=None, weight=1):
    return f"user:{user}", "bought", f"item:{item}", weight, day(number) if number else ""


def stored(graph, **params):
    """The export's rows, as (user, item, day)."""
    rows = csv.DictReader(io.StringIO(graph.send("GET", "/edges", params=params).text))
    return sorted((row["source"], row["target"], int(row["time"][8:10] or 0)) for row in rows)


@pytest.fixture(params=["from the log", "from a model's view"])
def log(request, graph):
    """A graph with one unrelated edge."""
    graph.upload([("user:z", "bought", "item:z")])
    if request.param == "from a model's view":
        graph.train(hin2vec={"dimensions": 2}, prep=None, links=None)
    return graph


def test_an_edge_keeps_each_distinct_time_and_a_retry_changes_nothing(log):
    rows = [bought("a", "x", 1), bought("a", "x", 3), bought("a", "y", 2), bought("b", "y")]
    for _ in range(2):
        log.upload(rows)
    log.upload([bought("a", "x")])
    assert stored(log) == [("a", "x", 1), ("a", "x", 3), ("a", "y", 2), ("b", "y", 0), ("z", "z", 0)]
    assert stored(log, node="item:x") == [("a", "x", 1), ("a", "x", 3)]
    described = log.get()
    assert (described["edges"], described["events"], described["newest_time"]) == (4, 3, day(3))


def test_deleting_with_a_time_removes_the_event_and_without_the_edge(log):
    log.upload([bought("a", item, number) for item in "xy" for number in (1, 2)] + [bought("a", "w", 9)])
    log.upload([bought("a", "x", 2), bought("a", "y"), bought("a", "w", 9), bought("z", "z", 5)], "/edges/delete")
    assert stored(log) == [("a", "x", 1), ("z", "z", 0)]
    log.get("/nodes/history", 404, node="item:w")
    assert log.get()["newest_time"] == day(1)


def test_events_expire_as_newer_ones_come(log):
    log.upload([bought("a", "x", 1), bought("a", "x", 6), bought("a", "y", 2), bought("b", "y", 9)])
    log.upload([bought("b", "y", 9)], retention_days=7.5)
    assert stored(log) == [("a", "x", 6), ("a", "y", 2), ("b", "y", 9), ("z", "z", 0)]
    log.upload([("user:a", "saw", "item:x", 1, day(12))])
    log.upload([bought("c", "x", 3)])
    assert stored(log) == [("a", "x", 6), ("a", "x", 12), ("b", "y", 9), ("z", "z", 0)]
    assert [each["retention_days"] for each in log.get()["edge_types"]] == [7.5, None]


def test_a_history_is_newest_first_with_attributes_and_dislikes(log):
    log.upload([bought("a", "x", 1, 5), bought("a", "y", 4, 1), bought("a", "x", 6, 5), bought("a", "w", None, 4.1)])
    log.upload([("user:b", "follows", "user:a", 1, day(5))], directed="follows")
    log.upload([bought("b", "x", 2, 2)], dislike_below=3)
    items = [{"type": "item", "id": "x", "price": 2.5, "sold": True}, {"type": "user", "id": "a", "price": 3}]
    log.send("POST", "/nodes", params={"attributes": ["price", "sold"]}, json={"nodes": items})

    history = log.get("/nodes/history", node="user:a")
    assert (history["total"], history["node"]["attributes"]) == (5, {"price": 3})
    assert [
        (each["id"], each["time"], each["weight"], each["disliked"], each["direction"]) for each in history["items"]
    ] == [
        ("x", day(6), 5, False, None),
        ("b", day(5), 1, False, "in"),
        ("y", day(4), 1, True, None),
        ("x", day(1), 5, False, None),
        ("w", None, 4.1, False, None),
    ]
    assert history["items"][0]["attributes"] == {"price": 2.5, "sold": True}
    assert log.listed("/nodes/history", node="user:a", direction="out", offset=1, k=2) == ["item:y", "item:x"]
    assert log.listed("/nodes/history", node="user:a", edge_type="follows") == ["user:b"]
    log.get("/nodes/history", 422, node="user:a", edge_type="sold")

    described = log.get()
    assert described["node_types"][0]["attributes"] == {"price": "number", "sold": "boolean"}
    assert [(each["dislike_below"], each["dislikes"]) for each in described["edge_types"]] == [(3, 3), (None, 0)]


def test_attributes_and_events_are_erased_with_their_node_and_exports_upload_again(log, service_url):
    log.upload([bought("a", "x", 1, 5), bought("a", "x", 2, 5), bought("b", "x", 3, 1)], dislike_below=0.5)
    users = [{"type": "user", "id": name, "city": f"{name}-town", "bio": f"I am {name}"} for name in "ab"]
    log.send("POST", "/nodes", params={"attributes": "city", "text": "bio"}, json={"nodes": users})
    log.post("/nodes/delete", nodes=["user:b"])
    log.upload([bought("b", "y", 4)])
    assert log.get("/nodes/history", node="user:b")["node"]["attributes"] == {}

    copy = GraphApi(service_url)
    for source, target in (("/edges", "/edges"), ("/nodes/export", "/nodes")):
        exported = log.send("GET", source).content
        assert b"b-town" not in exported
        copy.send("POST", target, content=exported)
    assert stored(copy) == stored(log) == [("a", "x", 1), ("a", "x", 2), ("b", "y", 4), ("z", "z", 0)]
    for part in ("node_types", "edge_types"):
        assert copy.get()[part] == log.get()[part]
    assert copy.get("/nodes/history", node="user:a")["node"]["attributes"] == {"city": "a-town", "bio": "I am a"}


def test_a_search_takes_words_in_any_order_whatever_their_case_and_accents(log):
    names = {
        "1": "Matrix, The (1999)",
        "2": "Amélie",
        "3": "Große ŁÓDŹ",
        "4": "東京物語",
        "42": "A user's guide",
        "420": "",
    }
    log.upload([bought("42", "1"), bought("420", "1"), bought("420", "420")])
    log.post("/nodes", nodes=[{"type": "item", "id": key, "name": name} for key, name in names.items()])
    for text, wanted in {
        "the matrix": ["item:1"],
        "AMELIE": ["item:2"],
        "lodz grosse": ["item:3"],
        "物語": ["item:4"],
        "user 42": ["user:42", "user:420", "item:42"],
        "item:420": ["item:420"],
        "the amelie": [],
        ".*": [],
    }.items():
        assert references(log.get("/nodes", q=text)["items"]) == wanted, text
