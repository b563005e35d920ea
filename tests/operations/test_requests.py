"""A request keeps its meaning from one model to the next."""

import json

import psycopg
import pytest

from hinsight.operations import models as operations
from hinsight.operations import purging
from hinsight.storage import models
from hinsight.storage.database import open_engine
from hinsight.storage.migrating import migrate, upgrade
from hinsight_core.model.options import laid_over
from hinsight_core.model.request import TrainingRequest
from hinsight_migrations.versions.r003_model_life import DEFAULTS
from tests.graphs import planted_edges
from tests.services import new_database

SMALL = {"hin2vec": {"dimensions": 8}, "threads": 1}
EDGES = planted_edges(users=20, items=12)


@pytest.fixture(autouse=True)
def uploaded(store):
    store.write(EDGES)


def train(store, defaults=False, **options):
    queued = operations.queue(store.engine, store.name, TrainingRequest(**options), store.settings, defaults=defaults)
    return store.finish(store.claim(queued))


def purge(store):
    store.erase("user:1")
    purging.request_purge(store.engine, store.name)
    store.tend()
    successor = store.finish(store.claim(store.models()[0]))
    store.tend()
    assert (store.graph().next_purge_at, store.graph().live_model_id) == (None, successor.id)
    return successor


def test_a_request_changes_only_what_it_names(store):
    live = train(store, **SMALL, prep=None, links=None, ignore_edge_types=["made_by"])
    candidate = train(store, activate=False, hin2vec={"negatives": 2})
    assert candidate.config == live.config | {"activate": False, "hin2vec": live.config["hin2vec"] | {"negatives": 2}}
    operations.activate(store.engine, store.name, candidate.id)
    assert train(store).config == candidate.config | {"activate": True}
    assert train(store, defaults=True, links=None).config == TrainingRequest(links=None).model_dump(mode="json")


def test_leaving_a_preset_leaves_its_values():
    paper = TrainingRequest(hin2vec={"preset": "paper"}).model_dump(exclude_unset=True)
    assert operations.request_of(laid_over(paper, {"hin2vec": {"preset": None}})) == TrainingRequest()


@pytest.mark.parametrize(
    "options",
    [
        {"ignore_edge_types": ["made_by"]},
        {"links": {"edge_types": ["made_by"]}},
        {"prep": {"metapaths": ["item-brand-item", "user-item-user"], "type_pairs": [["brand", "user"]]}},
        {"hin2vec": {"dimensions": 8, "metapaths": ["item-brand"]}},
    ],
)
def test_a_type_that_has_lost_its_edges_blocks_neither_retraining_nor_the_purge(store, options):
    live = train(store, **{**SMALL, "links": None, **options})
    store.write([edge for edge in EDGES if edge[1] == "made_by"], deleting=True)
    successor = purge(store)
    assert successor.options == live.options
    assert ("ignore_edge_types" in options) or "for lack of edges" in successor.notes[0]


def test_a_purge_ends_where_only_ignored_edges_are_left(store):
    train(store, **SMALL, links=None, ignore_edge_types=["made_by"])
    store.write([edge for edge in EDGES if edge[1] != "made_by"], deleting=True)
    store.erase("user:1")
    purging.request_purge(store.engine, store.name)
    store.tend()
    store.call(models.end, store.claim(store.models()[0]), "failed")
    store.tend()
    assert (store.graph().next_purge_at, store.graph().live_model_id) == (None, None)


def test_a_short_metapath_keeps_its_meaning_beside_a_new_edge_type(store):
    options = {**SMALL, "links": None, "prep": {"metapaths": ["user-item-user"]}}
    train(store, **options)
    store.write([("user:2", "viewed", "item:1")])
    meant = ["(user)-[bought]-(item)-[bought]-(user)"]
    assert purge(store).config["prep"]["metapaths"] == meant
    assert train(store, **options).config["prep"]["metapaths"] == meant


def test_a_metapath_outlives_a_change_of_direction(store):
    train(store, **SMALL, links=None, prep={"metapaths": ["user-user-item"]})
    store.write([edge for edge in EDGES if edge[1] == "friend"], directed=["friend"], mode="replace")
    assert train(store).config["prep"]["metapaths"] == ["(user)-[friend]->(user)-[bought]-(item)"]


def test_an_upgrade_keeps_what_was_chosen_and_frees_what_was_a_default(postgres_url):
    url = new_database(postgres_url)
    engine = open_engine(url)
    with engine.begin() as connection:
        upgrade(connection, "002")
    engine.dispose()
    config = DEFAULTS | {"hin2vec": DEFAULTS["hin2vec"] | {"dimensions": 8}, "prep": None, "seed": 3, "activate": False}
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("INSERT INTO graphs (id, name, schema) VALUES (gen_random_uuid(), 'old', '{}')")
        connection.execute(
            """INSERT INTO models (id, graph_id, version, status, config, schema, revision, drift, activations)
            SELECT 'old', id, 1, 'queued', %s, schema, 0, 0, 0 FROM graphs""",
            [json.dumps(config)],
        )
        migrate(url)
        chosen = {"hin2vec": {"dimensions": 8}, "prep": None, "seed": 3}
        assert connection.execute("SELECT options FROM models").fetchall() == [(chosen,)]
    # Every option of that release is still one.
    TrainingRequest.model_validate(config)
