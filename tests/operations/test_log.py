import asyncio

import pyarrow as pa
import pytest
import sqlalchemy as sa

from hinsight.formats.edges import read_edges
from hinsight.formats.limits import Limits
from hinsight.formats.options import EdgeOptions
from hinsight.operations import compaction, purging, writes
from hinsight.serving.catalog import Catalog
from hinsight.serving.served import catch_up, open_model
from hinsight.serving.snapshots import Snapshots
from hinsight.storage import models, revisions
from hinsight_core.errors import Conflict, InvalidInput, NotFound, TooLarge
from hinsight_core.graph.changes import as_datetime
from hinsight_core.model.request import TrainingRequest
from tests.graphs import edge_row, planted_edges, table_of
from tests.operations.conftest import QUICK
from tests.services import edge_csv


def stored_changes(store):
    return store.call(revisions.read, store.graph().id, through=store.graph().revision)


def log(store):
    return store.call(revisions.listed, store.graph().id)


def test_an_upload_of_many_chunks_is_stored_whole_or_not_at_all(store, monkeypatch):
    monkeypatch.setattr(revisions, "_CHUNK_BYTES", 1000)
    edges = [(f"user:{user}", "knows", f"user:{user + 1}") for user in range(300)]
    store.write(edges, mutual=["*"])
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


def test_a_stale_model_sees_every_write_and_is_retrained_once(store):
    def fresh(prefix, count):
        return store.write([(f"user:{prefix}{user}", "bought", "item:1") for user in range(count)])

    store.write(planted_edges(users=20, items=12), mutual=["*"])
    live, limit = store.train(), store.settings.fresh_edges
    served = open_model(store.engine, store.cache, live.id, store.settings)
    for _ in range(3):
        fresh("a", limit)
    assert not catch_up(store.engine, served, store.settings).stale

    fresh("b", 10 * limit)
    revision = store.erase("user:3")
    served = catch_up(store.engine, served, store.settings)
    assert (served.stale, served.revision) == (True, revision)
    served.view.graph.node(f"user:b{10 * limit - 1}")
    with pytest.raises(NotFound):
        served.view.graph.node("user:3")

    store.tend()
    successor, _ = store.models()
    assert (successor.status, successor.config) == ("queued", live.config)
    store.call(models.end, store.claim(successor), "failed")
    store.tend()
    assert len(store.models()) == 2


def test_replacing_an_ignored_edge_type_keeps_filters_current_and_the_model_fresh(store):
    def stock(shop):
        return store.write([(f"item:{item}", "stock", f"shop:{shop}") for item in range(200)], mode="replace")

    store.write(planted_edges(users=20, items=12), mutual=["*"])
    stock("old")
    live = store.train(QUICK.model_copy(update={"ignore_edge_types": ("stock",)}))
    revision = stock("new")
    served = open_model(store.engine, store.cache, live.id, store.settings)
    graph = served.view.graph
    [hop] = graph.schema.hops_from["shop"]
    assert (served.stale, served.revision) == (False, revision)
    assert [graph.degrees(hop.number)[graph.node(shop).row] for shop in ("shop:old", "shop:new")] == [0, 200]


def test_merging_revisions_under_a_view_replays_none_of_them(store):
    store.write(planted_edges(users=20, items=12), mutual=["*"])
    served = open_model(store.engine, store.cache, store.train().id, store.settings)
    store.erase("user:3")
    store.write([("user:3", "bought", "item:1")])
    served = catch_up(store.engine, served, store.settings)
    store.write([("user:new", "bought", "item:2")])
    compaction.merge_small_revisions(store.engine, store.graph(), shortest_run=2)
    assert [each.rows for each in log(store)[1:]] == [3]
    fresh = store.call(revisions.read_since, served.model_id, served.position)
    assert fresh.changes["source"].to_pylist() == ["new"]
    reopened = open_model(store.engine, store.cache, served.model_id, store.settings)
    assert (reopened.revision, reopened.view.graph.node("user:3")) == (4, served.view.graph.node("user:3"))


def test_an_edge_type_that_came_after_the_model_follows_a_change_of_direction(store):
    store.write([("user:1", "bought", "item:1")])
    served = open_model(store.engine, store.cache, store.train().id, store.settings)
    store.write([("user:1", "follows", "user:2")], mutual=["*"])
    served = catch_up(store.engine, served, store.settings)
    store.write([("user:2", "follows", "user:1")], directed=["follows"], mode="replace")
    served = catch_up(store.engine, served, store.settings)
    graph, follows = served.view.graph, served.view.graph.schema.find("follows", "user", "user")
    assert (follows.directed, graph.nodes["user"].ids(graph.edges(follows).sources), served.stale) == (
        True,
        ["2"],
        False,
    )


def test_folding_keeps_events_and_drops_the_expired(store):
    rows = [("user:1", "bought", f"item:{item}", 1, f"2024-03-{day:02}") for item, day in ((1, 1), (2, 7), (2, 9))]
    store.write(rows, retention_days=5)
    compaction.fold_history(store.engine, store.graph(), force=True)
    folded = stored_changes(store).to_pylist()
    assert [(row["target"], as_datetime(row["time"]).day) for row in folded] == [("2", 7), ("2", 9)]


def test_a_graph_past_the_memory_budget_is_not_rebuilt_for_an_export(store):
    store.write(planted_edges(users=20, items=12))
    catalog = Catalog(store.engine, store.settings.model_copy(update={"training_memory": 1000}))
    with pytest.raises(TooLarge, match="HINSIGHT_TRAINING_MEMORY"):
        asyncio.run(Snapshots(catalog).current(store.name))


def test_a_chunk_of_format_1_is_read_and_a_newer_one_is_refused():
    def chunk(table):
        sink = pa.BufferOutputStream()
        with pa.CompressedOutputStream(sink, "zstd") as packed, pa.ipc.new_stream(packed, table.schema) as stream:
            stream.write_table(table)
        return sink.getvalue().to_pybytes()

    table = table_of([edge_row("user:1", "rated", "movie:2", 4)])
    assert revisions._unpacked(chunk(table.select(range(7)))).equals(table)
    with pytest.raises(Conflict, match="format 3"):
        revisions._unpacked(chunk(table.replace_schema_metadata({"format": "3"})))


def test_a_change_of_direction_makes_the_model_stale(store):
    store.write([("user:1", "follows", "user:2")], mutual=["*"])
    live = store.train()
    store.write([("user:2", "follows", "user:1")], directed=["follows"], mode="replace")
    assert open_model(store.engine, store.cache, live.id, store.settings).stale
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
