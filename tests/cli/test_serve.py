import os
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import psutil
import pytest

from tests.cli.processes import has_ended
from tests.services import START_SECONDS, GraphApi, edge_csv, eventually, free_port, is_ready, scratch_folder

HINSIGHT = [sys.executable, "-m", "hinsight.cli"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("HINSIGHT_")}


@pytest.fixture(scope="module")
def data_dir():
    with scratch_folder() as folder:
        yield folder / "data"


def run(*arguments, **variables):
    return subprocess.run([*HINSIGHT, *arguments], env=ENVIRONMENT | variables, capture_output=True, text=True)


@contextmanager
def demo(data_dir, port, *arguments):
    """Yield the process, at the head of its own group as in a terminal, and what it printed."""
    command = [*HINSIGHT, "demo", "--port", str(port), "--data-dir", data_dir, *arguments]
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            printed = ""
            while "Serving at" not in printed:
                printed += (line := process.stdout.readline())
                assert line, printed
            yield process, printed
        finally:
            process.terminate()


def part(process, name):
    return next((each for each in psutil.Process(process.pid).children() if name in each.cmdline()), None)


def follow_curl_lines(printed):
    urls = [shlex.split(line)[1:] for line in printed.splitlines() if line.startswith("curl ")]
    return [httpx.get(url, trust_env=False).raise_for_status().json() for (url,) in urls]


def test_the_demo_stops_cleanly_and_is_trained_once(data_dir):
    port = free_port()
    with demo(data_dir, port) as (process, printed):
        replies = follow_curl_lines(printed)
        assert "generated" in printed
        assert len(replies) == 9
        assert all(item["name"] in printed for reply in replies for item in reply.get("items", []))
        family = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 0
        eventually(lambda: all(map(has_ended, family)), 5)

    with demo(data_dir, port) as (process, printed):
        assert follow_curl_lines(printed) == replies
        assert len(GraphApi(f"http://127.0.0.1:{port}", "demo-shop").get("/models")["models"]) == 1


def test_parts_are_restarted_and_die_with_their_parent(data_dir, tmp_path):
    port, file = free_port(), tmp_path / "my edges.csv"
    odd = ["it's $(true) & [red]", "a b#c", "\x1b[2J"]
    file.write_bytes(edge_csv((f"user:{user}", "likes", f"tag:{tag}") for user in odd for tag in odd if user != tag))
    with demo(data_dir, port, file) as (process, printed):
        replies = follow_curl_lines(printed)
        assert odd[0] in printed
        assert "\x1b" not in printed

        killed = [part(process, "api"), part(process, "worker")]
        for each in killed:
            each.kill()
        eventually(lambda: all(map(has_ended, killed)) and is_ready(f"http://127.0.0.1:{port}"), START_SECONDS)
        assert follow_curl_lines(printed) == replies
        assert part(process, "worker") not in (None, *killed)

        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        eventually(lambda: all(map(has_ended, family)))


def test_a_taken_port_is_named(data_dir):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = run("serve", "--port", port, "--data-dir", data_dir)
    assert result.returncode == 1
    assert f"port {port}: Address already in use" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "variables", "advice"),
    [
        (["serve", "--host", "0.0.0.0"], {}, "set HINSIGHT_API_KEY"),
        (["serve", "--workers", "0"], {}, "workers: Input should be greater"),
        (["serve"], {"HINSIGHT_KEYS": "secret"}, "HINSIGHT_KEYS"),
        (["migrate"], {"HINSIGHT_DATABASE_URL": "postgres:me:secret@db"}, "postgresql://USER"),
        (["serve", "--port", "0"], {"HINSIGHT_DATABASE_URL": "postgresql://me:secret@/?host=/nowhere"}, "Cannot reach"),
        (["demo", "missing.csv"], {}, "missing.csv: No such file"),
    ],
)
def test_a_bad_start_gives_advice_and_no_secret(data_dir, arguments, variables, advice):
    result = run(*arguments, "--data-dir", data_dir, **variables)
    assert result.returncode != 0
    assert advice in result.stderr
    assert "Traceback" not in result.stderr
    assert "secret" not in result.stderr


def test_help_imports_nothing_heavy():
    result = run("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "serve" in result.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "pyarrow", "pydantic", "sqlalchemy", "httpx"}
