"""Cause random faults under writes, erasures, training and queries, and then check every promise.

python -m tests.chaos [FAULTS [SEED [MOST_MINUTES]]]
"""

import itertools
import math
import random
import signal
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil

from tests.cluster import cluster
from tests.graphs import planted_edges
from tests.services import GraphApi, edge_csv, eventually, is_ready

REQUEST = {"hin2vec": {"dimensions": 16}, "links": None, "threads": 1}
HANGING_SECONDS = 45


class Traffic:
    """Callers that go on whatever fails, and remember what they were told."""

    def __init__(self, apis):
        self.clients = [GraphApi(api.url, "shop") for api in apis]
        self.sent, self.acknowledged, self.models, self.erased = {}, {}, [], []
        self.answers, self.slowest, self.bad_replies, self.hanging = 0, 0, [], []
        self.uploads = itertools.count()
        # The periods that a rewind has undone, and when each upload, model and erasure was asked for and answered.
        self.undone, self.periods = [], {}

    def call(self, client, method, path, expected=(), **request):
        started = time.monotonic()
        try:
            reply = client.http.request(method, f"/v1/graphs/shop{path}", timeout=HANGING_SECONDS, **request)
        except httpx.TimeoutException:
            self.hanging.append(f"{method} {path}")
            return None
        except httpx.TransportError:
            return None
        self.slowest = max(self.slowest, time.monotonic() - started)
        if not reply.is_success and reply.status_code not in (429, 503, *expected):
            self.bad_replies.append(f"{method} {path}: {reply.status_code} {reply.text}")
        return reply.json() if reply.is_success else None

    def may_be_undone(self, key):
        asked, answered = self.periods[key]
        return any(asked < end and answered > start for start, end in self.undone)

    def write(self, rng):
        """Each upload has its own source, so that the stored edges show how much of it arrived."""
        source, size, asked = f"user:upload-{next(self.uploads)}", rng.choice([1, 1, 1, 20, 200]), time.monotonic()
        self.sent[source] = size
        edges = [(source, "bought", f"item:{item}") for item in rng.sample(range(2000), size)]
        if reply := self.call(rng.choice(self.clients), "POST", "/edges", content=edge_csv(edges)):
            self.periods[source], self.acknowledged[source] = (asked, time.monotonic()), reply["revision"]

    def erase(self, rng):
        node, asked, (client, other) = (
            f"user:private-{next(self.uploads)}",
            time.monotonic(),
            rng.sample(self.clients, 2),
        )
        self.call(other, "POST", "/edges", content=edge_csv([(node, "bought", "item:1")]))
        if self.call(other, "GET", "/vectors", [404], params={"node": node}) and self.call(
            client, "POST", "/nodes/delete", json={"nodes": [node]}
        ):
            is_served = self.call(other, "GET", "/vectors", [404], params={"node": node}) is not None
            self.periods[node] = asked, time.monotonic()
            self.erased.append((node, is_served))

    def train(self, rng):
        asked = time.monotonic()
        if reply := self.call(rng.choice(self.clients), "POST", "/models", json=REQUEST):
            self.periods[reply["id"]] = asked, time.monotonic()
            self.models.append(reply["id"])

    def query(self, rng):
        route, node = rng.choice(["/neighbors", "/related"]), f"item:{rng.randrange(60)}"
        if reply := self.call(rng.choice(self.clients), "GET", route, params={"node": node}):
            self.answers += 1
            if len(reply["items"]) != 10:
                self.bad_replies.append(f"{route}: {reply}")


class Faults:
    """Each returns whether it could be caused. Postgres and trainers are restarted by the product itself."""

    KINDS = ("kill_api", "kill_worker", "kill_trainer", "kill_postgres", "pause", "rewind", "fail_over", "hold_open")

    def __init__(self, running, traffic, rng):
        self.running, self.traffic, self.rng, self.held = running, traffic, rng, []

    def kill_api(self):
        # One API is always up, or there would be no writes to lose.
        return all(is_ready(api.url) for api in self.running.apis) and self._replace(self.running.apis)

    def kill_worker(self):
        return self._replace(self.running.workers)

    def kill_trainer(self):
        return self._kill(self.rng.choice(self.running.workers).trainer())

    def kill_postgres(self):
        return self._kill(self.running.postgres.process())

    def pause(self):
        with self.running.postgres.paused():
            # A process that is starting waits only 10 s for Postgres.
            time.sleep(self.rng.choice([0.5, 3, 8]))
        return True

    def rewind(self):
        started = time.monotonic()
        with self.running.postgres.rewound():
            time.sleep(self.rng.uniform(0.2, 2))
        self.traffic.undone.append((started, time.monotonic()))
        return True

    def fail_over(self):
        self.running.postgres.demote()
        self.running.postgres.promote()
        return True

    def hold_open(self):
        """Callers that say nothing, stop within their headers, or stop within their body."""
        head = b"POST /v1/graphs/shop/edges HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n"
        port = self.rng.choice(self.running.apis).settings["port"]
        self.held = still_open(self.held)
        with suppress(ConnectionError):
            for said in (b"", head, head + b"\r\nsource,target\nheld,") * 20:
                self.held.append(socket.create_connection(("127.0.0.1", port)))
                self.held[-1].sendall(said)
            return True
        return False

    def _replace(self, parts):
        part = self.rng.choice(parts)
        part.stop(signal.SIGKILL)
        part.start()
        return True

    def _kill(self, process):
        with suppress(psutil.NoSuchProcess):
            if process is not None:
                process.kill()
                return True
        return False


def still_open(connections):
    """Close those that the server has answered or closed."""
    for connection in connections:
        with suppress(BlockingIOError):
            with suppress(ConnectionError):
                connection.recv(1, socket.MSG_DONTWAIT)
            connection.close()
    return [each for each in connections if each.fileno() >= 0]


def keep_doing(action, pause, seed, stop):
    rng = random.Random(seed)
    while not stop.wait(pause):
        action(rng)


def cause_chaos(faults, count, kinds, longest_lull, most_minutes):
    running, traffic, rng, caused, stop = faults.running, faults.traffic, faults.rng, Counter(), threading.Event()
    callers = [
        (traffic.write, 0.1),
        (traffic.write, 0.1),
        (traffic.query, 0.05),
        (traffic.erase, 0.5),
        (traffic.train, 2),
    ]
    with ThreadPoolExecutor(len(callers)) as pool:
        calls = [pool.submit(keep_doing, action, pause, rng.random(), stop) for action, pause in callers]
        try:
            deadline = time.monotonic() + 60 * most_minutes
            while caused.total() < count and time.monotonic() < deadline:
                before = len(traffic.acknowledged)
                eventually(lambda before=before: len(traffic.acknowledged) > before, 120)
                time.sleep(rng.uniform(0, longest_lull))
                fewest = min(caused[kind] for kind in kinds)
                kind = rng.choice([each for each in kinds if caused[each] <= fewest + count // 40])
                caused[kind] += getattr(faults, kind)()
                for part in (*running.apis, *running.workers):
                    assert part.process.poll() is None, f"a {part.role} gave up by itself"
        finally:
            stop.set()
        for call in calls:
            call.result()
    return caused


def served_wrongly(traffic, stored):
    """What a rewind undid must be gone from every process, and what was written after it must be there."""
    wrong, sources = [], list(traffic.sent)
    for client in traffic.clients:
        revision = client.get()["revision"]
        for at in range(0, len(sources), 1000):
            batch = sources[at : at + 1000]
            reply = client.post("/neighbors", nodes=["item:1"], exclude=batch, min_revision=revision)
            wrong += set(reply.get("unknown", ())) ^ {each for each in batch if not stored[each]}
    return wrong


def audit(faults):
    running, traffic = faults.running, faults.traffic
    for api, client in zip(running.apis, traffic.clients, strict=True):
        api.wait_until_ready()
        eventually(lambda client=client: client.http.get("/health/ready").json().get("database") == "up")
        eventually(lambda client=client: client.http.get("/v1/graphs").is_success)

    def unfinished():
        return running.select("SELECT id FROM models WHERE status IN ('queued', 'running') AND graph_id IS NOT NULL")

    # A worker may queue a retraining at any time, so only those that are pending now have to end.
    pending = set(unfinished())
    with suppress(AssertionError):
        eventually(
            lambda: (
                pending.isdisjoint(unfinished())
                and not still_open([each for each in faults.held if each.fileno() >= 0])
            ),
            180,
        )
    stored = Counter(source for source, _, _ in traffic.clients[0].edges())
    published = {model_id for (model_id,) in running.select("SELECT model_id FROM publications")}
    kept = {each: revision for each, revision in traffic.acknowledged.items() if not traffic.may_be_undone(each)}
    erased = [(node, is_served) for node, is_served in traffic.erased if not traffic.may_be_undone(node)]
    return {
        "acknowledged uploads missing": [each for each in kept if stored[each] != traffic.sent[each]],
        "uploads half stored": [each for each, size in traffic.sent.items() if stored[each] not in (0, size)],
        "revisions given twice": [each for each, count in Counter(kept.values()).items() if count > 1],
        "nodes served unlike they are stored": served_wrongly(traffic, stored),
        "erased nodes served or stored": [node for node, is_served in erased if is_served or stored[node]],
        "jobs stuck": sorted(pending.intersection(unfinished())),
        "acknowledged models never published": [
            each for each in traffic.models if each not in published and not traffic.may_be_undone(each)
        ],
        "models published twice": running.published_twice(),
        "requests left hanging": traffic.hanging,
        "stalled connections left open": [each.getsockname() for each in faults.held if each.fileno() >= 0],
        "bad replies": traffic.bad_replies,
    }


def run(count, seed=0, log=None, kinds=Faults.KINDS, longest_lull=3, most_minutes=math.inf):
    """Returns what was done, and what went wrong by kind."""
    settings = {"stalled_seconds": 3, "stalled_client_seconds": 3, "training_attempts": 1000, "queued_models": 2}
    with cluster(apis=2, workers=2, log=log, **settings) as running:
        traffic = Traffic(running.apis)
        traffic.clients[0].upload(planted_edges(), mutual="*")
        traffic.clients[0].train(**REQUEST)
        faults = Faults(running, traffic, random.Random(seed))
        caused = cause_chaos(faults, count, kinds, longest_lull, most_minutes)
        broken = audit(faults)
    done = {"faults": dict(caused), "uploads": len(traffic.sent), "acknowledged": len(traffic.acknowledged)}
    done |= {"erasures": len(traffic.erased), "models": len(traffic.models), "answers": traffic.answers}
    return done | {"slowest reply": round(traffic.slowest, 1)}, broken


def main(count="300", seed="0", most_minutes="inf"):
    with tempfile.NamedTemporaryFile("w", prefix="hinsight-chaos-", suffix=".log", delete=False) as log:
        print(f"Causing {count} faults. The services log to {log.name}.", flush=True)
        done, broken = run(int(count), int(seed), log, most_minutes=float(most_minutes))
    print(done)
    for kind, found in broken.items():
        print(f"{kind}: {len(found)} {found[:5] or ''}")
    sys.exit(any(broken.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
