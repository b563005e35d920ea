"""`hinsight.fit` against the service that it stands in for."""

import subprocess
import sys

import networkx as nx
import pandas as pd
import pytest

import hinsight
from tests.graphs import planted_edges
from tests.services import COLUMNS, edge_csv

EDGES = edge_csv(planted_edges())
NODES = pd.DataFrame({"id": range(60), "title": [f"Kettle {item}" for item in range(60)], "price": range(60)})
NODE_OPTIONS = {"type": "item", "name_column": "title", "attributes": "price"}
TRAINING = {"hin2vec": {"dimensions": 8}, "threads": 1, "seed": 3}


@pytest.fixture(scope="module")
def model():
    return hinsight.fit(EDGES, mutual="friend", nodes=NODES, node_options=NODE_OPTIONS, progress=False, **TRAINING)


def answers(model):
    replies = [
        model.links("user:1", edge_type="bought", explain=True, where="price<30", fields=["price"]),
        model.links_for_history(["item:1", "item:5"], edge_type="bought", k=3),
        model.neighbors("item:1", exclude={"item:5"}),
        model.related("user:1", k=3),
        model.relevance("item:1", "item:5", explain=True),
        *model.batch_neighbors(["user:2", "user:3"], k=2),
    ]
    numbers = model.vector("user:1"), model.vectors(["item:1", "user:2"]), model.batch_relevance([("item:1", "item:2")])
    return [reply | {"model": None, "revision": None} for reply in replies], [each.tolist() for each in numbers]


def test_it_answers_exactly_as_a_service_does(model, service_url):
    with hinsight.Client(service_url) as client:
        graph, local = client.graph("fitted"), hinsight.LocalGraph()
        assert local.upload(EDGES, mutual="friend") == graph.upload(EDGES, mutual="friend")
        assert local.upload_names(NODES, **NODE_OPTIONS) == graph.upload_names(NODES, **NODE_OPTIONS)
        assert graph.train(**TRAINING)["evaluation"] == model.evaluation
        assert answers(model) == answers(graph)
    assert answers(model)[0][0]["items"][0]["name"].startswith("Kettle")


def test_a_saved_model_answers_the_same_even_once_its_file_is_replaced(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = hinsight.load(tmp_path / "model")
    loaded.save(tmp_path / "model")
    assert answers(loaded) == answers(model) == answers(hinsight.load(tmp_path / "model"))
    assert (loaded.evaluation, loaded.config) == (model.evaluation, model.config)


@pytest.mark.parametrize(
    "spoil", [lambda _: b"", lambda _: EDGES, lambda own: own[:-99], lambda own: own[:999] + b"?" + own[1000:]]
)
def test_a_damaged_file_is_refused(model, tmp_path, spoil):
    path = tmp_path / "model"
    model.save(path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(hinsight.ServiceError, match="cut short or damaged"):
        hinsight.load(path)


def test_mistakes_are_the_errors_of_the_client(model):
    for status, complaint, mistake in [
        (404, "No user has the id 'nobody'", lambda: model.vector("user:nobody")),
        (404, "No user has the id 'nobody'", lambda: model.neighbors("user:nobody")),
        (422, "'k'", lambda: model.neighbors("user:1", k=0)),
        (422, "Unknown option 'dimensions'", lambda: hinsight.fit(EDGES, dimensions=8)),
        (422, "hin2vec.dimensions", lambda: hinsight.fit(EDGES, mutual="friend", hin2vec={"dimensions": 0})),
        (422, "no edges", lambda: hinsight.LocalGraph().fit()),
        (422, "have learned these labels", lambda: model.classify("made_by")),
    ]:
        with pytest.raises(hinsight.ServiceError, match=complaint) as caught:
            mistake()
        assert caught.value.status == status


def test_a_refused_or_dry_upload_leaves_nothing():
    graph = hinsight.LocalGraph()
    graph.upload(edge_csv([("user:1", "bought", "item:1"), ("user:2", "bought", "item:1")]))
    graph.upload(edge_csv([("user:3", "saw", "ad:1")]), dry_run=True)
    with pytest.raises(hinsight.ServiceError):
        graph.upload(edge_csv([("user:4", "bought", "item:1"), ("user:5", "bought", "item:1", "heavy")]))
    graph.delete_edges([dict(zip(COLUMNS, ("2", "user", "1", "item", "bought"), strict=False))])
    assert repr(graph.fit(progress=False)) == "<hinsight model of 1 item, 1 user>"


def test_events_expire_as_in_a_service():
    graph = hinsight.LocalGraph()
    graph.upload(edge_csv([("user:1", "saw", "item:1", 1, "2020-01-01")]), retention_days=10)
    graph.upload(edge_csv([("user:2", "saw", "item:2", 1, "2020-03-01")]))
    graph.upload(edge_csv([("user:3", "saw", "item:2", 1, "2020-02-01")]))
    assert repr(graph.fit(progress=False)) == "<hinsight model of 1 item, 1 user>"


def test_progress_is_shown_or_handed_over(capsys):
    steps, club = [], {"source_type": "member", "target_type": "member", "edge_type": "knows"}
    hinsight.fit(nx.karate_club_graph(), progress=steps.append, **club)
    assert capsys.readouterr().err == ""
    hinsight.fit(nx.karate_club_graph(), links=None, **club)
    assert steps[0]["fraction"] < steps[-1]["fraction"]
    assert "% node vectors" in capsys.readouterr().err


def test_importing_the_package_stays_light():
    program = "import sys, hinsight; hinsight.Client; print({'numba', 'numpy', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
