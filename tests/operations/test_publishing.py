import pytest
import sqlalchemy as sa

from hinsight.operations import models as operations
from hinsight.storage import jobs, models
from hinsight.storage.model_file import FORMAT_VERSION, map_model
from hinsight_core.errors import Conflict, InvalidInput, TooMany, Unavailable
from tests.graphs import planted_edges


@pytest.fixture(autouse=True)
def uploaded(store):
    store.write(planted_edges(users=20, items=12))


def query(store, sql):
    return store.call(lambda connection: connection.execute(sa.text(sql)).scalars().all())


@pytest.mark.parametrize("woken_first", [True, False])
def test_only_the_latest_attempt_publishes(store, woken_first):
    model = store.queue()
    paused, replacement = store.claim(model), store.claim(model)
    assert not store.call(models.report, paused, {})
    if woken_first:
        assert store.finish(paused).status == "running"
    assert store.finish(replacement).status == "ready"
    store.finish(paused)
    assert query(store, "SELECT DISTINCT attempt FROM model_chunks") == [2]
    assert store.claim(model) is None


def test_a_cancelled_model_is_never_published(store):
    claimed = store.claim(store.queue())
    operations.cancel(store.engine, store.name, claimed.id)
    assert store.finish(claimed).status == "cancelled"
    assert (store.graph().live_model_id, query(store, "SELECT 1 FROM model_chunks")) == (None, [])


def test_a_model_does_not_displace_one_that_was_chosen_after_it_was_queued(store):
    first, _ = store.train(), store.train()
    claimed = store.claim(store.queue())
    operations.activate(store.engine, store.name, first.id)
    assert store.finish(claimed).status == "ready"
    assert store.graph().live_model_id == first.id


def test_a_retried_model_does_not_displace_a_newer_one(store):
    older = store.claim(store.queue())
    newer = store.train()
    store.finish(older)
    assert store.graph().live_model_id == newer.id


def test_a_model_whose_job_was_lost_gets_another(store):
    model = store.queue()
    query(store, "DELETE FROM procrastinate_jobs RETURNING id")
    for _ in range(2):
        store.call(jobs.enqueue_orphans, 15)
    assert query(store, "SELECT args FROM procrastinate_jobs") == [{"model_id": model.id}]


def test_the_queue_has_a_limit(store):
    for _ in range(3):
        store.queue()
    with pytest.raises(TooMany, match="3 models queued"):
        store.queue()


@pytest.mark.parametrize(
    ("limit", "message"), [("training_memory", "GB of memory"), ("training_work", "multiply-adds")]
)
def test_a_training_past_the_budget_is_refused_with_the_estimate(store, limit, message):
    store.settings = store.settings.model_copy(update={limit: 1000})
    with pytest.raises(InvalidInput, match=rf"about [\d.e+]+ {message}"):
        store.queue()
    assert store.models() == []


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-100], lambda data: data[:-70] + bytes(range(70)), lambda _: b""]
)
def test_a_damaged_cache_file_is_fetched_again(store, damage):
    model = store.train()
    (path,) = store.cache.folder.iterdir()
    intact = path.read_bytes()
    path.write_bytes(damage(intact))
    store.cache.open(store.engine, model)
    assert path.read_bytes() == intact


def test_a_model_that_is_damaged_in_the_database_is_refused_and_can_be_replaced(store):
    model = store.train()
    next(store.cache.folder.iterdir()).unlink()
    query(store, "UPDATE model_chunks SET data = substring(data for 500) RETURNING 1")
    with pytest.raises(Unavailable, match="damaged"):
        store.cache.open(store.engine, model)
    assert store.train().status == "ready"


def test_a_newer_format_is_refused(store):
    store.train()
    (path,) = store.cache.folder.iterdir()
    data = path.read_bytes()
    path.write_bytes(data[:8] + (FORMAT_VERSION + 1).to_bytes(8, "little") + data[16:])
    with pytest.raises(Conflict, match=f"format version {FORMAT_VERSION + 1}"):
        map_model(path)
