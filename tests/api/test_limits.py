"""A service with tight limits, and callers that stall."""

import json
import socket
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest

from tests import services
from tests.graphs import planted_edges

CONNECTIONS = 24


@pytest.fixture(scope="module")
def log_path(tmp_path_factory):
    return tmp_path_factory.mktemp("limited") / "log"


@pytest.fixture(scope="module")
def database(postgres_url):
    return services.new_database(postgres_url)


@pytest.fixture(scope="module")
def limited(database, log_path):
    limits = {"connections": CONNECTIONS, "stalled_client_seconds": 2}
    with (
        log_path.open("w") as log,
        services.service(log=log, database_url=database, **limits) as url,
    ):
        graph = services.GraphApi(url, "shop")
        graph.upload([edge for edge in planted_edges(users=400) if edge[1] == "bought"])
        graph.train(links=None, prep=None, hin2vec={"dimensions": 8})
        yield graph


@pytest.fixture
def connect(limited):
    def connect(sent=b"", url=None):
        address = "127.0.0.1", urlsplit(url or str(limited.http.base_url)).port
        connection = stack.enter_context(socket.create_connection(address, timeout=60))
        connection.sendall(sent)
        return connection

    with ExitStack() as stack:
        yield connect


def posting(path, length):
    return f"POST /v1/graphs/shop{path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def until_closed(connection):
    received = bytearray()
    with suppress(ConnectionResetError):
        while part := connection.recv(1 << 20):
            received += part
    return bytes(received)


def test_stalled_requests_are_ended_and_store_nothing(limited, connect):
    silent, half_a_head = connect(), connect(b"GET /health/live HTTP/1.1\r\nHo")
    rows = services.edge_csv([("user:late", "bought", "item:1")])
    bodies = connect(posting("/vectors", 15 << 20) + b" " * (1 << 20)), connect(posting("/edges", 5000) + rows)
    assert until_closed(silent) == until_closed(half_a_head) == b""
    for connection in bodies:
        head, _, problem = until_closed(connection).partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 408")
        assert "stalled" in json.loads(problem)["detail"]
    assert limited.get()["revision"] == 1


def test_endless_headers_are_refused(connect):
    connection = connect(b"GET /health/live HTTP/1.1\r\n")
    with suppress(ConnectionError):
        for _ in range(1000):
            connection.sendall(b"X-Padding: " + b"x" * 50_000 + b"\r\n")
        connection.sendall(b"\r\n")
    assert not until_closed(connection).startswith(b"HTTP/1.1 200")


def test_idle_connections_make_way_and_the_log_says_so(limited, connect, log_path):
    idle = [connect() for _ in range(3 * CONNECTIONS)]
    assert services.is_ready(str(limited.http.base_url).rstrip("/"))
    assert until_closed(idle[0]) == b""
    assert f"All {CONNECTIONS} connections are in use" in log_path.read_text()


def test_an_unread_reply_is_dropped_and_a_read_one_is_whole(limited, connect, log_path):
    question = {"nodes": [f"user:{at % 400}" for at in range(1000)], "k": 399}
    body = json.dumps(question).encode()
    unread = connect(posting("/neighbors", len(body)) + body)
    services.eventually(lambda: "not being read" in log_path.read_text())
    whole = limited.send("POST", "/neighbors", content=body)
    assert [len(result["items"]) for result in whole.json()["results"]] == [399] * 1000
    assert 0 < len(until_closed(unread)) < len(whole.content)


def test_work_ends_when_its_caller_hangs_up(connect, log_path):
    body = json.dumps({"nodes": ["user:1"] * 1000, "k": 399}).encode()
    connect(posting("/neighbors", len(body)) + body).close()
    services.eventually(lambda: '/neighbors","status":499' in log_path.read_text())


def test_a_query_over_its_budget_is_refused_and_a_shutdown_waits_for_no_stall(database, limited, connect):
    with services.service("api", database_url=database, query_seconds=2) as url:
        graph = services.GraphApi(url, "shop")
        services.eventually(lambda: graph.http.get("/v1/graphs/shop/neighbors?node=user:1").is_success)
        refused = graph.post("/neighbors", 413, nodes=["user:1"] * 1000, k=1000)
        assert "over its budget" in refused["detail"]
        stalled = connect(posting("/vectors", 100) + b"{", url)
        graph.get("/vectors", node="user:1")
    assert b"stalled for 2 s" in until_closed(stalled)
