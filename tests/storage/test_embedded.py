import os
import signal
import subprocess
import sys

import psutil
import psycopg
import pytest

from hinsight.storage.embedded import DataFolderInUse, embedded_postgres, shared_embedded_postgres
from hinsight_core.errors import Conflict, InvalidInput, Unavailable
from tests.cli.processes import has_ended
from tests.services import eventually, scratch_folder

HOLD_POSTGRES = """
import pathlib, sys
from hinsight.storage.embedded import embedded_postgres
with embedded_postgres(pathlib.Path(sys.argv[1])) as url:
    print(url, flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def data_dir():
    with scratch_folder() as folder:
        with embedded_postgres(folder / "my data") as url:
            run(url, "CREATE TABLE notes (note text)")
        yield folder / "my data"


def run(url, statement):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(statement)
        return [row[0] for row in cursor] if cursor.description else None


def postmaster(data_dir):
    return psutil.Process(int((data_dir / "postgres" / "postmaster.pid").read_text().split()[0]))


def test_it_is_durable_private_and_leaves_no_process(data_dir):
    with embedded_postgres(data_dir) as url:
        assert run(url, "SHOW fsync") == run(url, "SHOW synchronous_commit") == ["on"]
        assert run(url, "SHOW listen_addresses") == [""]
        assert run(url, "SELECT lower('ÉCOLE')") == ["école"]
        assert (data_dir / "postgres").stat().st_mode & 0o777 == 0o700
        processes = [postmaster(data_dir), *postmaster(data_dir).children()]
    assert all(map(has_ended, processes))


@pytest.mark.skipif(sys.platform != "linux", reason="Long socket paths go through /proc.")
@pytest.mark.parametrize("name", ["long " * 40, "a,b:c", "100% d'été & co"])
def test_a_moved_folder_works_under_any_name(data_dir, name):
    moved = data_dir.rename(data_dir.with_name(name))
    try:
        with embedded_postgres(moved) as url:
            assert run(url, "SELECT to_regclass('notes')::text") == ["notes"]
    finally:
        moved.rename(data_dir)


def test_a_second_owner_is_refused_but_a_guest_is_let_in(data_dir):
    with embedded_postgres(data_dir) as url:
        with pytest.raises(DataFolderInUse, match="--data-dir"), embedded_postgres(data_dir):
            pass
        with shared_embedded_postgres(data_dir) as shared:
            assert shared == url
        assert run(url, "SELECT 1") == [1]


def test_a_killed_postgres_comes_back_with_its_rows(data_dir):
    with embedded_postgres(data_dir) as url:
        run(url, "INSERT INTO notes VALUES ('before the crash')")
        killed = postmaster(data_dir)
        killed.kill()
        eventually(lambda: has_ended(killed))
        eventually(lambda: psycopg.pq.PGconn.ping(url.encode()) == psycopg.pq.Ping.OK)
        assert "before the crash" in run(url, "SELECT note FROM notes")


@pytest.mark.parametrize("also_killed", [(), ("sh",), ("sh", "postgres")], ids=["parent", "guard", "everything"])
def test_the_next_start_recovers_from_a_killed_parent(data_dir, also_killed):
    command = [sys.executable, "-c", HOLD_POSTGRES, data_dir]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        run(parent.stdout.readline().strip(), f"INSERT INTO notes VALUES ('{len(also_killed)}')")
        server = postmaster(data_dir)
        parent.send_signal(signal.SIGSTOP)
        for child in psutil.Process(parent.pid).children():
            if child.name() in also_killed:
                child.kill()
        parent.kill()
    if not also_killed:
        eventually(lambda: has_ended(server))
    with embedded_postgres(data_dir) as url:
        assert str(len(also_killed)) in run(url, "SELECT note FROM notes")
        assert has_ended(server)


def test_a_reused_process_number_is_left_alone(data_dir):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (data_dir / "postgres" / "postmaster.pid").write_text(f"{bystander.pid}\nready\n")
        with embedded_postgres(data_dir) as url:
            assert run(url, "SELECT 1") == [1]
        assert bystander.poll() is None


def test_a_failed_start_quotes_the_log(data_dir):
    control = data_dir / "postgres" / "global" / "pg_control"
    hidden = control.rename(control.with_name("hidden"))
    try:
        with pytest.raises(Unavailable, match="pg_control"), embedded_postgres(data_dir):
            pass
    finally:
        hidden.rename(control)


def test_another_major_version_is_refused():
    with scratch_folder() as folder:
        (folder / "postgres").mkdir()
        (folder / "postgres" / "PG_VERSION").write_text("16\n")
        with pytest.raises(Conflict, match="Postgres 16"), embedded_postgres(folder):
            pass


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root runs Postgres as another user.")
def test_a_closed_parent_folder_is_named_and_left_closed():
    with scratch_folder() as folder:
        closed = folder / "closed"
        closed.mkdir(mode=0o700)
        with pytest.raises(InvalidInput, match=r"may not enter .*/closed\."), embedded_postgres(closed / "data"):
            pass
        assert closed.stat().st_mode & 0o777 == 0o700
