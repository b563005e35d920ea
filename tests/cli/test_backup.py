import io
import subprocess
import sys

import psycopg
import pytest

from hinsight.storage.backup import back_up, restore
from hinsight_core.errors import Conflict, InvalidInput
from tests.graphs import planted_edges
from tests.services import GraphApi, new_database, scratch_folder, service

QUERIES = [
    ("/vectors", {"node": "user:new"}),
    ("/neighbors", {"node": "item:1"}),
    ("/links", {"node": "user:new", "edge_type": "bought", "explain": True}),
    ("/relevance", {"source": "item:1", "target": "item:5", "explain": True}),
    ("/related", {"node": "item:1"}),
    ("/nodes", {"q": "item"}),
]


def command(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "hinsight.cli", *arguments], capture_output=True, **options)


def answers(graph, model):
    pinned = [
        (route, params | ({} if route == "/nodes" else {"model": model, "min_revision": 2}))
        for route, params in QUERIES
    ]
    return [graph.edges(), *(graph.get(route, **params) for route, params in pinned)]


@pytest.fixture(scope="module")
def original():
    """A backup of a running embedded service, with an edge that is newer than the model."""
    with scratch_folder() as folder:
        with service(data_dir=folder / "data") as url:
            graph = GraphApi(url, "shop")
            graph.upload(planted_edges())
            model = graph.train()["id"]
            graph.upload([("user:new", "bought", "item:1")])
            expected = answers(graph, model)
            assert command("backup", folder / "shop.backup", "--data-dir", folder / "data").returncode == 0
        yield folder, model, expected


def test_a_restored_backup_gives_identical_replies(original, postgres_url, monkeypatch):
    folder, model, expected = original
    assert (folder / "shop.backup").stat().st_mode & 0o077 == 0

    # By way of an external database and pipes, into a new embedded one.
    with monkeypatch.context() as patch:
        patch.setenv("HINSIGHT_DATABASE_URL", new_database(postgres_url))
        assert command("restore", folder / "shop.backup").returncode == 0
        piped = command("backup", "-").stdout
    assert command("restore", "-", "--data-dir", folder / "restored", input=piped).returncode == 0

    with service(data_dir=folder / "restored") as url:
        graph = GraphApi(url, "shop")
        assert graph.get()["live_model"] == model
        assert answers(graph, model) == expected
        assert graph.upload([("user:new", "bought", "item:2")])["revision"] == 3
        assert graph.train()["version"] == 2


def test_a_damaged_backup_restores_nothing_and_a_whole_one_overwrites_nothing(original, database_url):
    whole = (original[0] / "shop.backup").read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (b"", whole[:middle], flipped):
        with pytest.raises(InvalidInput, match="Nothing was restored"):
            restore(database_url, io.BytesIO(damaged))
    assert restore(database_url, io.BytesIO(whole)).graphs == ["shop"]
    with pytest.raises(Conflict, match="already holds shop"):
        restore(database_url, io.BytesIO(whole))


def test_another_releases_database_is_refused(original, database_url):
    with psycopg.connect(database_url) as connection:
        connection.execute("UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(Conflict, match="another release"):
        back_up(database_url, io.BytesIO())
    with (original[0] / "shop.backup").open("rb") as file, pytest.raises(Conflict, match="another release"):
        restore(database_url, file)


def test_a_mistyped_data_folder_gives_no_empty_backup(tmp_path):
    result = command("backup", tmp_path / "backup", "--data-dir", tmp_path / "mistyped")
    assert b"no database" in result.stderr
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
