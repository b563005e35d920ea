"""Start the service for a benchmark, time calls to it, and watch its memory."""

import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from selectors import EVENT_READ, DefaultSelector
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
import psutil
from fastapi import FastAPI

HINSIGHT = [sys.executable, "-m", "hinsight.cli"]

empty_app = FastAPI()


@empty_app.get("/health/ready")
async def do_nothing() -> dict[str, bool]:
    return {"ready": True}


class Server(NamedTuple):
    port: int
    pid: int
    start_seconds: float

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


class Load(NamedTuple):
    per_second: float
    median_ms: float
    p99_ms: float


def get(path: str, **params: object) -> bytes:
    return f"GET {path}?{urlencode(params, doseq=True)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def post(path: str, body: bytes) -> bytes:
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def _read_reply(connection: socket.socket) -> None:
    head, _, body = connection.recv(1 << 16).partition(b"\r\n\r\n")
    if not head.startswith(b"HTTP/1.1 200"):
        raise ConnectionError((head + body + connection.recv(1 << 16) if head else b"closed").decode())
    missing = int(head.partition(b"content-length: ")[2].partition(b"\r")[0]) - len(body)
    while missing:
        missing -= len(connection.recv(missing))


def load(
    server: Server, requests: Iterable[bytes], connections: int = 8, until: float | Callable[[], bool] = 3.0
) -> Load:
    """Keep `connections` busy for `until` seconds, or until it is true. Plain sockets leave the CPU to the server."""
    started, times = time.perf_counter(), []
    pending = cycle(requests)
    is_over = until if callable(until) else lambda: time.perf_counter() - started > until
    with DefaultSelector() as selector:
        sent_at = {socket.create_connection(("127.0.0.1", server.port)): 0.0 for _ in range(connections)}
        for connection in sent_at:
            selector.register(connection, EVENT_READ, connection)
            sent_at[connection] = time.perf_counter()
            connection.sendall(next(pending))
        while selector.get_map():
            for key, _ in selector.select():
                _read_reply(key.data)
                times.append(time.perf_counter() - sent_at[key.data])
                if is_over():
                    selector.unregister(key.data)
                    key.data.close()
                else:
                    sent_at[key.data] = time.perf_counter()
                    key.data.sendall(next(pending))
    return Load(len(times) / (time.perf_counter() - started), *(1e3 * np.percentile(times, [50, 99])))


@contextmanager
def streaming(server: Server, requests: Iterator[bytes], per_second: float) -> Iterator[list[float]]:
    """Send `requests` at a steady rate, or as near as one connection gets, while the block runs. Gives their times."""
    times: list[float] = []
    done = threading.Event()

    def send() -> None:
        due = time.perf_counter()
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            while not done.wait(max(0, due - time.perf_counter())):
                request, begun = next(requests), time.perf_counter()
                connection.sendall(request)
                _read_reply(connection)
                times.append(time.perf_counter() - begun)
                due += 1 / per_second

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        try:
            yield times
        finally:
            done.set()
        sending.result()


def api_process(server: Server) -> psutil.Process:
    """The API under a `hinsight serve`."""
    return next(each for each in psutil.Process(server.pid).children() if each.cmdline()[-1] == "api")


def _is_ready(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(get("/health/ready"))
        return connection.recv(1 << 16).startswith(b"HTTP/1.1 200")
    return False


@contextmanager
def started(*command: str | Path) -> Iterator[Server]:
    """Run a server that takes `--port`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    begun = time.perf_counter()
    process = subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.DEVNULL)
    try:
        while not _is_ready(port):
            if process.poll() is not None:
                raise SystemExit(f"{command} did not start.")
            time.sleep(0.02)
        yield Server(port, process.pid, time.perf_counter() - begun)
    finally:
        process.terminate()
        process.wait()


def empty_route() -> Load:
    """The peer of every query route: FastAPI doing nothing."""
    with started(sys.executable, "-m", "uvicorn", f"{__name__}:empty_app", "--log-level", "warning") as server:
        return load(server, [get("/health/ready")])


class Cost:
    seconds = 0.0
    gigabytes = 0.0


@contextmanager
def measured(server: Server) -> Iterator[Cost]:
    """The time that the block takes, and the peak resident memory of the largest of the server's Python processes."""
    cost, done = Cost(), threading.Event()

    def watch() -> None:
        while True:
            with suppress(psutil.Error):
                children = [each for each in psutil.Process(server.pid).children(True) if "postgres" not in each.name()]
                for _ in range(20):
                    cost.gigabytes = max(cost.gigabytes, *(each.memory_info().rss / 1e9 for each in children))
                    if done.wait(0.05):
                        return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    begun = time.perf_counter()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - begun
        done.set()
        watcher.join()
