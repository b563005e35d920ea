"""Start real services and databases for tests, and call them."""

import csv
import io
import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psycopg

# A first start compiles every kernel.
START_SECONDS = 400
# Loading certificates would cost more than most calls.
PLAIN_HTTP = {"trust_env": False, "verify": False}
COLUMNS = ("source", "source_type", "target", "target_type", "edge_type", "weight")


def eventually(check, seconds=60):
    """Return the first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return result


@contextmanager
def scratch_folder():
    """Unlike pytest's folders, it lets Postgres through when that runs as another user."""
    with tempfile.TemporaryDirectory(prefix="hinsight test ", ignore_cleanup_errors=True) as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def new_database(postgres_url):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    parts = urlsplit(postgres_url)
    return f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def start(*arguments, log=None, **settings):
    """Start `hinsight ARGUMENTS`."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HINSIGHT_")}
    environment |= {f"HINSIGHT_{name.upper()}": str(value) for name, value in settings.items()}
    return subprocess.Popen([sys.executable, "-m", "hinsight.cli", *arguments], env=environment, stderr=log)


@contextmanager
def command(*arguments, **options):
    """Run `hinsight ARGUMENTS` until the block ends."""
    process = start(*arguments, **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


def health(url):
    """The status of the readiness route, or None where nothing listens."""
    try:
        return httpx.get(f"{url}/health/ready", **PLAIN_HTTP).status_code
    except httpx.TransportError:
        return None


def is_ready(url):
    return health(url) == 200


@contextmanager
def service(part="serve", log=None, **settings):
    """Yield the URL of a ready `hinsight serve` or `hinsight api`."""
    port = free_port()
    with (
        scratch_folder() as folder,
        command(part, log=log, **{"port": port, "data_dir": folder / "data", **settings}) as process,
    ):
        url = f"http://127.0.0.1:{port}"
        eventually(lambda: is_ready(url) or process.poll() is not None, START_SECONDS)
        assert process.poll() is None, "the service did not start"
        yield url


def edge_csv(edges):
    """`("user:1", "rated", "movie:2")` edges, each with an optional weight and then time, in the five-column format."""
    text = io.StringIO()
    rows = [
        (*one.split(":", 1)[::-1], *other.split(":", 1)[::-1], kind, *(rest or [1]))
        for one, kind, other, *rest in edges
    ]
    header = (*COLUMNS, "time") if any(len(row) > len(COLUMNS) for row in rows) else COLUMNS
    csv.writer(text).writerows([header, *((*row, "")[: len(header)] for row in rows)])
    return text.getvalue().encode()


def references(items):
    return [f"{item['type']}:{item['id']}" for item in items]


class GraphApi:
    """One graph of a service. A call must get the `status` that it names, or else a success."""

    def __init__(self, url, name=None, key=None):
        self.name = name or f"graph-{uuid.uuid4().hex[:8]}"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=120, **PLAIN_HTTP)

    def send(self, method, path, status=None, **request):
        reply = self.http.request(method, f"/v1/graphs/{self.name}{path}", **request)
        assert reply.status_code == status if status else reply.is_success, f"{reply.status_code} {reply.text}"
        return reply

    def get(self, path="", status=None, **params):
        return self.send("GET", path, status, params=params).json()

    def post(self, path, status=None, **body):
        return self.send("POST", path, status, json=body).json()

    def upload(self, edges, path="/edges", status=None, **params):
        """New edge types within one node type are mutual, unless `directed` names them."""
        if path == "/edges" and params.get("directed") != "*":
            params.setdefault("mutual", "*")
        return self.send("POST", path, status, params=params, content=edge_csv(edges)).json()

    def wait(self, model):
        while model["status"] in ("queued", "running"):
            model = self.get(f"/models/{model['id']}", wait=30)
        return model

    def train(self, **request):
        model = self.wait(self.post("/models", 202, **request))
        assert model["status"] == "ready", model["error"]
        return model

    def listed(self, path, **params):
        return references(self.get(path, **params)["items"])

    def edges(self, **params):
        """The stored edges, as a dictionary of weights."""
        rows = csv.DictReader(io.StringIO(self.send("GET", "/edges", params=params).content.decode("utf-8-sig")))
        return {
            (f"{row['source_type']}:{row['source']}", row["edge_type"], f"{row['target_type']}:{row['target']}"): float(
                row["weight"]
            )
            for row in rows
        }
