"""A scripted server stands in for a service that is restarting, since only it can fail on cue."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hinsight import Client, ClientError, ServiceError, ServiceUnreachable
from tests.services import free_port

HANG_UP = None


@contextmanager
def answering(*statuses, **options):
    """Yield a graph, and the requests that arrive for it. The last status repeats."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status = statuses[min(len(received), len(statuses) - 1)]
            received.append((self.headers["Authorization"], self.rfile.read(int(self.headers["Content-Length"]))))
            if status is not HANG_UP:
                self.send_response(status)
                self.end_headers()
                self.wfile.write(b'{"revision": 1}' if status == 200 else b"<html>")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            with Client(f"http://127.0.0.1:{server.server_port}", "key", **options) as client:
                yield client.graph("shop"), received
        finally:
            server.shutdown()


def test_an_upload_is_sent_again_whole():
    with answering(503, HANG_UP, 200) as (graph, received):
        assert graph.upload(b"a,b\n") == {"revision": 1}
    assert received == [("Bearer key", b"a,b\n")] * 3


@pytest.mark.parametrize("failure", [503, HANG_UP])
@pytest.mark.parametrize("call", [lambda graph: graph.models.queue(), lambda graph: graph.upload(b"a", if_revision=0)])
def test_what_may_have_happened_is_not_done_twice(call, failure):
    with answering(failure, 200) as (graph, received), pytest.raises(ClientError):
        call(graph)
    assert len(received) == 1


def test_a_refusal_is_not_retried():
    with answering(422, 200) as (graph, received), pytest.raises(ServiceError, match="422"):
        graph.upload(b"a")
    assert len(received) == 1


def test_retries_come_to_an_end():
    with answering(503, retry_seconds=0.2) as (graph, _), pytest.raises(ServiceError, match="503"):
        graph.upload(b"a")


def test_a_missing_service_is_named():
    with pytest.raises(ServiceUnreachable, match="hinsight serve"):
        Client(f"http://127.0.0.1:{free_port()}").graphs()
    with pytest.raises(ClientError, match="not a URL"):
        Client("localhost:8000")
