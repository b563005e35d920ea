"""One model and one revision give one answer, whatever a process saw on the way there."""

import json
from random import Random

import pytest

from hinsight.formats.limits import Limits
from hinsight.formats.names import read_names
from hinsight.formats.options import NameOptions
from hinsight.operations import compaction, writes
from hinsight.serving.answers import answer
from hinsight.serving.served import catch_up, open_model
from hinsight.storage import models, revisions
from hinsight_core.errors import HinsightError
from hinsight_core.graph.building import build_graph
from hinsight_core.model.request import TrainingRequest
from tests import services
from tests.dictionary_graph import DictionaryGraph, assert_holds
from tests.graphs import planted_edges

REQUEST = TrainingRequest(hin2vec={"dimensions": 8}, threads=1)
STEPS = {"write": 8, "delete": 4, "describe": 3, "erase": 2, "replace": 1, "redeclare": 1, "merge": 2, "fold": 1}
USERS = [f"user:{name}" for name in (0, 1, 2, 3, "z", "y", "x")]
ITEMS = [f"item:{name}" for name in (0, 1, 2, 3, "z", "y", "x", "w")]
QUESTIONS = [
    *(
        ("links", {"node": user, "edge_type": "bought", "k": 100, "explain": True, "fields": ["*"]})
        for user in USERS[2:6]
    ),
    *(
        ("links", {"node": "user:1", "edge_type": "bought", "k": 100, "method": each})
        for each in ("trending", "hin2vec")
    ),
    ("links", {"node": "user:0", "edge_type": "bought", "k": 100, "include_linked": True, "where": ["price<3"]}),
    ("links", {"node": "user:x", "edge_type": "friend", "k": 100}),
    ("links", {"node": "item:y", "edge_type": "bought", "k": 100}),
    *((route, {"node": item, "k": 100}) for route in ("neighbors", "related") for item in ITEMS[3:6]),
    *(("vectors", {"node": node}) for node in ("item:w", "user:z", "user:3")),
    ("relevance", {"source": "item:z", "target": "item:1", "explain": True}),
]


def day(number):
    return f"2024-03-{number:02}"


def first_edges(random):
    edges = planted_edges(users=40, items=24)
    return [(*edge, 4, day(random.randint(1, 20)) if edge[1] == "bought" else "") for edge in edges]


def random_write(random, step):
    """The route and the arguments of one small write, on few enough nodes that writes undo each other."""

    def edge():
        ends = random.choice(
            [(USERS, "bought", ITEMS)] * 4 + [(USERS, "friend", USERS), (ITEMS, "made_by", ["brand:0", "brand:new"])]
        )
        time = day(random.randint(19, 23)) if ends[1] == "bought" and random.random() < 0.8 else ""
        return random.choice(ends[0]), ends[1], random.choice(ends[2]), random.choice([5, 4, 1, 0, -1]), time

    edges = [edge() for _ in range(random.randint(1, 4))]
    if step == "describe":
        name, price = random.choice(["Red mug", "Blue mug", ""]), random.choice([1, 5.5])
        return "/nodes", [{"type": "item", "id": random.choice(ITEMS)[5:], "name": name, "price": price}], {}
    if step == "erase":
        return "/nodes/delete", [random.choice(USERS[2:] + ITEMS[2:])], {}
    if step == "redeclare":
        meaning = random.choice([{"dislike_below": 2}, {"dislike_below": 4.5}, {"retention_days": 18}])
        return "/edges", [("user:0", "bought", "item:0", 5, day(20))], meaning
    if step == "replace":
        stock = [(item, "stock", "shop:1", 1, "") for item in random.sample(ITEMS, 3)]
        return "/edges", *random.choice([(stock, {"mode": "replace"}), (edges, {"mode": "replace_sources"})])
    return "/edges/delete" if step == "delete" else "/edges", edges, {}


def write(store, route, rows, options):
    def read(schema):
        return read_names(json.dumps({"nodes": rows}).encode(), NameOptions(attributes=["price"]), schema, Limits())

    if route == "/nodes":
        writes.commit(store.engine, store.name, writes.prepare(store.graph(), read))
    elif route == "/nodes/delete":
        store.erase(*rows)
    else:
        store.write(rows, route == "/edges/delete", **options)


def replies(served):
    def reply(route, parameters):
        try:
            return answer(served.view, route, parameters)
        except HinsightError as error:
            return str(error)

    return served.revision, served.stale, [reply(*question) for question in QUESTIONS]


@pytest.mark.parametrize("seed", [0])
def test_a_view_that_followed_the_log_answers_as_one_opened_now(store, seed):
    random, expected, following = Random(seed), DictionaryGraph(), {}

    def record():
        graph = store.graph()
        for row in store.call(revisions.read, graph.id, after=graph.revision - 1, through=graph.revision).to_pylist():
            expected.apply(row)

    store.write(first_edges(random), mutual=["*"])
    record()
    for number, step in enumerate(random.choices(list(STEPS), list(STEPS.values()), k=60)):
        if number % 25 == 0:
            model = store.train(REQUEST)
            store.call(models.delete, [each.id for each in store.models()[2:]])
            # The older model goes on being asked, as after a rollback.
            following = dict(list(following.items())[-1:])
            following[model.id] = open_model(store.engine, store.cache, model.id, store.settings)
        if step == "merge":
            compaction.merge_small_revisions(store.engine, store.graph(), shortest_run=2)
        elif step == "fold":
            compaction.fold_history(store.engine, store.graph(), force=True)
        else:
            write(store, *random_write(random, step))
            record()
        for model_id in following:
            if random.random() < 0.6 or number % 5 == 4:
                following[model_id] = served = catch_up(store.engine, following[model_id], store.settings)
                answered = replies(served) if random.random() < 0.5 or number % 5 == 4 else None
            if number % 5 == 4:
                reopened = replies(open_model(store.engine, store.cache, model_id, store.settings))
                for question, one, other in zip(QUESTIONS, answered[2], reopened[2], strict=True):
                    assert one == other, (number, question)
                assert answered[:2] == reopened[:2]
                assert sum(isinstance(each, dict) for each in answered[2]) > 3
                assert_holds(served.view.graph, expected)
    graph = store.graph()
    assert_holds(build_graph(graph.schema, store.call(revisions.read, graph.id, through=graph.revision)), expected)


def test_a_process_that_starts_now_replies_as_the_one_that_has_run_all_along(database_url):
    def http_replies(graph, revision):
        asked = ((f"/v1/graphs/{graph.name}/{route}", {**each, "min_revision": revision}) for route, each in QUESTIONS)
        return [graph.http.get(path, params=parameters).json() for path, parameters in asked]

    random = Random(0)
    with services.service(database_url=database_url) as url:
        graph = services.GraphApi(url)
        graph.upload(first_edges(random))
        first = graph.train(hin2vec={"dimensions": 8})
        for number, step in enumerate(random.choices(list(STEPS), list(STEPS.values()), k=70)):
            route, rows, options = random_write(random, step)
            if route.startswith("/edges"):
                revision = graph.upload(rows, route, **options)["revision"]
            else:
                parameters = {"attributes": "price"} if route == "/nodes" else {}
                revision = graph.send("POST", route, params=parameters, json={"nodes": rows}).json()["revision"]
            if number == 20:
                graph.train()
            if number == 30:
                graph.post(f"/models/{first['id']}/activate")
            if number % 7 == 6:
                answered = http_replies(graph, revision)
        assert {each["model"] for each in answered if "model" in each} == {first["id"]}
        with services.service("api", database_url=database_url) as other_url:
            assert http_replies(services.GraphApi(other_url, graph.name), revision) == answered
