import io
import secrets
from pathlib import Path

import psycopg
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from hinsight.operations import purging
from hinsight.storage import graphs, model_cache, reclaiming
from hinsight.storage.backup import back_up, restore
from hinsight.storage.polling import Poller
from tests.graphs import planted_edges
from tests.services import eventually, new_database

CHUNKS = "SELECT (SELECT count(*) FROM revision_chunks) + (SELECT count(*) FROM model_chunks)"


def scalar(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(sql).fetchone()[0]


def files_with(url, parts):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CHECKPOINT")
    folder = Path(scalar(url, "SHOW data_directory"), scalar(url, "SELECT pg_relation_filepath('graphs')")).parent
    return [path.name for path in folder.iterdir() if any(part in path.read_bytes() for part in parts)]


def stored_parts(store):
    """Pieces of every chunk as it is stored, since compression hides an id from a search."""
    statement = sa.text("SELECT data FROM revision_chunks UNION ALL SELECT data FROM model_chunks")
    chunks = store.call(lambda connection: connection.scalars(statement).all())
    return {chunk[at : at + 64] for chunk in chunks for at in (len(chunk) // 3, len(chunk) // 2)}


def test_a_purge_takes_the_old_bytes_out_of_the_tables_files(store, database_url, monkeypatch):
    store.write([(f"user:{secrets.token_hex(16)}", "bought", f"item:{at % 9}") for at in range(400)])
    store.write([("user:private", "bought", "item:1")])
    store.train()
    before = stored_parts(store)
    store.erase("user:private")
    purging.request_purge(store.engine, store.name)
    store.tend()
    store.finish(store.claim(store.models()[0]))
    assert files_with(database_url, before)

    with psycopg.connect(database_url) as backup, monkeypatch.context() as patch:
        patch.setattr(reclaiming, "_PATIENCE_SECONDS", 0.1)
        backup.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        backup.execute("SELECT FROM graphs")
        store.tend()
        assert store.graph().next_purge_at is not None
    store.tend()
    assert store.graph().next_purge_at is None
    kept = store.call(
        lambda connection: b"".join(
            connection.scalars(sa.text("SELECT data FROM model_chunks UNION ALL SELECT data FROM revision_chunks"))
        )
    )
    gone = {part for part in before if part not in kept}
    assert gone
    assert files_with(database_url, gone) == []


def test_deleting_a_graph_leaves_its_bytes_to_the_worker_and_out_of_backups(store, database_url, postgres_url):
    store.write(planted_edges(users=20, items=12))
    store.train()
    store.call(graphs.delete, store.name)
    assert scalar(database_url, CHUNKS) == 2
    file, restored = io.BytesIO(), new_database(postgres_url)
    back_up(database_url, file)
    restore(restored, file)
    reclaiming.remove_deleted(store.engine)
    assert scalar(restored, CHUNKS) == scalar(database_url, CHUNKS) == 0


@given(st.binary(max_size=50))
def test_a_chunk_of_any_length_is_compressed_without_loss(data):
    assert model_cache._expanded(model_cache._compressed(data), len(data)) == data


def test_a_poll_reads_only_the_graphs_that_changed_and_misses_nothing(store, monkeypatch):
    for store.name in ("one", "two", "three"):
        store.write([("user:1", "bought", "item:1")])
    poller, read, heads = Poller(store.engine), [], graphs.heads
    monkeypatch.setattr(graphs, "heads", lambda *given, **named: read.append(heads(*given, **named)) or read[-1])

    def is_current():
        return poller.poll().heads == store.call(heads, 1)

    assert is_current()
    for change in (store.train, lambda: store.erase("user:1"), lambda: store.call(graphs.delete, "one")):
        change()
        assert is_current()

    def reads_one():
        store.write([("user:2", "bought", "item:1")])
        return is_current() and list(read[-1]) == ["three"]

    # Any open transaction on the server widens what is read.
    eventually(reads_one)
