import itertools

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from hinsight.formats.edges import read_edges
from hinsight.formats.limits import Limits
from hinsight.formats.options import EdgeOptions
from hinsight.operations import compaction, purging, writes
from hinsight.serving.served import OVERDRAFT, catch_up, open_model
from hinsight.storage import models, revisions
from hinsight_core.errors import Conflict, InvalidInput, NotFound
from hinsight_core.graph.building import build_graph
from hinsight_core.graph.changes import Action
from hinsight_core.model.request import TrainingRequest
from tests.dictionary_graph import DictionaryGraph, assert_holds
from tests.graphs import SMALL_RELATIONS, change_row, edge_row, planted_edges, small_edges
from tests.services import edge_csv

START = [(f"{one}:0", edge_type, f"{other}:1", 1) for one, edge_type, other in SMALL_RELATIONS]
NAMES = (f"graph-{number}" for number in itertools.count())
WRITES = ["upsert", "upsert", "delete", "replace", "replace_sources"]
STEPS = st.tuples(
    st.sampled_from([*WRITES, *WRITES, "erase", "merge", "fold", "train", "look"]),
    st.lists(small_edges(), min_size=1, max_size=6, unique_by=lambda edge: (edge[1], frozenset(edge[:3:2]))),
)


def stored_changes(store):
    return store.call(revisions.read, store.graph().id, through=store.graph().revision)


def log(store):
    return store.call(revisions.listed, store.graph().id)


def write(store, expected, mode, edges):
    rows = []
    if mode.startswith("replace"):
        rows += [change_row(Action.CLEAR_RELATION if mode == "replace" else Action.CLEAR_SOURCE, *e[:3]) for e in edges]
    rows += [change_row(Action.DELETE_EDGE, *edge[:3]) if mode == "delete" else edge_row(*edge) for edge in edges]
    for row in rows:
        expected.apply(row)
    store.write(edges, **({"deleting": True} if mode == "delete" else {"mode": mode}))


@settings(max_examples=25)
@given(steps=st.lists(STEPS, min_size=8, max_size=25))
def test_the_log_and_every_view_equal_a_dictionary(store, steps):
    store.name, expected, views = next(NAMES), DictionaryGraph(["follows"]), {}
    store.write(START, directed=["follows"])
    for edge in START:
        expected.apply(edge_row(*edge))
    for step, edges in [*steps, ("look", None)]:
        if step in WRITES:
            write(store, expected, step, edges)
        elif step == "erase":
            store.erase(edges[0][0])
            expected.apply(change_row(Action.ERASE_NODE, edges[0][0]))
        elif step == "merge":
            compaction.merge_small_revisions(store.engine, store.graph(), shortest_run=2)
        elif step == "fold":
            compaction.fold_history(store.engine, store.graph(), force=True)
        elif step == "train" and expected.edges:
            store.train()
            store.call(models.delete, [model.id for model in store.models()[2:]])
        elif step == "look":
            for model in store.models():
                reopened = open_model(store.engine, store.cache, model.id, 1000)
                views[model.id] = catch_up(store.engine, views.get(model.id, reopened), 1000)
                assert_holds(views[model.id].view.graph, expected)
                assert_holds(reopened.view.graph, expected)
        assert_holds(build_graph(store.graph().schema, stored_changes(store)), expected)


def test_an_upload_of_many_chunks_is_stored_whole_or_not_at_all(store, monkeypatch):
    monkeypatch.setattr(revisions, "_CHUNK_BYTES", 1000)
    edges = [(f"user:{user}", "knows", f"user:{user + 1}") for user in range(300)]
    store.write(edges)
    assert stored_changes(store)["source"].to_pylist() == [str(user) for user in range(300)]

    def count_chunks(connection):
        return connection.execute(sa.text("SELECT count(*) FROM revision_chunks")).scalar()

    prepared = writes.prepare(
        store.graph(), lambda schema: read_edges(edge_csv(edges), EdgeOptions(), schema, Limits())
    )
    store.write(edges[:1], directed=["knows"], mode="replace")
    chunks = store.call(count_chunks)
    assert chunks > 5
    with pytest.raises(Conflict, match="stored as directed"):
        writes.commit(store.engine, store.name, prepared)
    assert (store.graph().revision, store.call(count_chunks)) == (2, chunks)


def test_upkeep_merges_small_revisions_but_never_across_a_model(store):
    for user in range(80):
        store.write([(f"user:{user}", "bought", "item:1")])
        if user == 39:
            store.queue()
    store.tend()
    assert [(each.number, each.rows) for each in log(store)] == [(40, 40), (80, 40)]


def test_upkeep_folds_overwritten_history_and_counts(store):
    edges = [(f"user:{user}", "bought", "item:1") for user in range(12_000)]
    for _ in range(3):
        store.write(edges)
    store.tend()
    assert [(each.number, each.rows) for each in log(store)] == [(3, 12_000)]
    graph = store.graph()
    assert (graph.counted_revision, graph.counts["edge_types"][0]["edges"]) == (3, 12_000)
    assert graph.tended_events == graph.events


def test_old_models_are_pruned_but_never_the_live_one(store):
    store.write(planted_edges(users=20, items=12))
    live = store.train()
    candidates = [store.train(TrainingRequest(**live.config | {"activate": False})) for _ in range(3)]
    store.tend()
    assert [model.id for model in store.models()] == [candidates[-1].id, live.id]


def test_past_the_limit_a_model_is_stale_and_is_retrained_once(store):
    def fresh(prefix, count):
        return store.write([(f"user:{prefix}{user}", "bought", "item:1") for user in range(count)])

    store.write(planted_edges(users=20, items=12))
    live, limit = store.train(), store.settings.fresh_edges
    served = open_model(store.engine, store.cache, live.id, limit)
    fresh("a", limit)
    store.tend()
    assert not catch_up(store.engine, served, limit).stale
    assert len(store.models()) == 1

    last_applied = fresh("b", 1)
    fresh("c", OVERDRAFT * limit)
    store.erase("user:3")
    served = catch_up(store.engine, served, limit)
    assert (served.stale, served.revision) == (True, last_applied)
    served.view.graph.node("user:b0")
    for absent in ("user:c0", "user:3"):
        with pytest.raises(NotFound):
            served.view.graph.node(absent)

    store.tend()
    successor, _ = store.models()
    assert (successor.status, successor.config) == ("queued", live.config)
    store.call(models.end, store.claim(successor), "failed")
    store.tend()
    assert len(store.models()) == 2


def test_a_change_of_direction_makes_the_model_stale(store):
    store.write([("user:1", "follows", "user:2")])
    live = store.train()
    store.write([("user:2", "follows", "user:1")], directed=["follows"], mode="replace")
    assert open_model(store.engine, store.cache, live.id, 1000).stale
    store.tend()
    assert store.models()[0].status == "queued"


def stored_text(store):
    chunks = store.call(lambda connection: connection.execute(sa.text("SELECT data FROM model_chunks")).scalars().all())
    return str(stored_changes(store).to_pylist()).encode() + b"".join(chunks)


def test_a_purge_leaves_no_byte_of_an_erased_node(store):
    store.write([*planted_edges(users=20, items=12), ("user:private-person", "bought", "item:1")])
    store.train()
    store.erase("user:private-person")
    store.tend()
    assert b"private-person" in stored_text(store)

    store.settings = store.settings.model_copy(update={"purge_seconds": 0})
    store.erase("user:1")
    store.tend()
    store.settings = store.settings.model_copy(update={"purge_seconds": 1000})
    store.erase("user:2")
    store.finish(store.claim(store.models()[0]))
    store.tend()
    assert b"private-person" not in stored_text(store)
    # The erasure that came during the purge did not hold it up, and waits for its own.
    assert store.graph().purging_since is None
    assert store.graph().purge_at is not None
    assert [model.id for model in store.models()] == [store.graph().live_model_id]


def test_a_purge_ends_even_if_nothing_is_left_to_train_on(store):
    store.write([("user:private-person", "bought", "item:1")])
    store.train()
    store.erase("user:private-person")
    purging.request_purge(store.engine, store.name)
    store.tend()
    claimed = store.claim(store.models()[0])
    with pytest.raises(InvalidInput, match="no edges"):
        store.finish(claimed)
    store.call(models.end, claimed, "failed")
    store.tend()
    assert b"private-person" not in stored_text(store)
    assert (store.graph().next_purge_at, store.graph().live_model_id) == (None, None)
