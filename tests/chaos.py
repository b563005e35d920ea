"""Kill random processes under writes, training and queries, and then check every promise.

python -m tests.chaos [KILLS [SEED]]
"""

import itertools
import random
import signal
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
VICTIMS = ("api", "worker", "trainer", "postgres")


class Traffic:
    """Callers that go on whatever fails, and remember what they were told."""

    def __init__(self, apis):
        self.clients = [GraphApi(api.url, "shop") for api in apis]
        self.sent, self.acknowledged, self.models = {}, {}, []
        self.answers, self.bad_replies = 0, []
        self.uploads = itertools.count()

    def call(self, rng, method, path, **request):
        try:
            reply = rng.choice(self.clients).http.request(method, f"/v1/graphs/shop{path}", **request)
        except httpx.TransportError:
            return None
        if not reply.is_success and reply.status_code not in (429, 503):
            self.bad_replies.append(f"{method} {path}: {reply.status_code} {reply.text}")
        return reply.json() if reply.is_success else None

    def write(self, rng):
        """Each upload has its own source, so that the stored edges show how much of it arrived."""
        source, size = f"user:upload-{next(self.uploads)}", rng.choice([1, 1, 1, 20, 200])
        self.sent[source] = size
        edges = [(source, "bought", f"item:{item}") for item in rng.sample(range(2000), size)]
        if reply := self.call(rng, "POST", "/edges", content=edge_csv(edges)):
            self.acknowledged[source] = reply["revision"]

    def train(self, rng):
        if reply := self.call(rng, "POST", "/models", json=REQUEST):
            self.models.append(reply["id"])

    def query(self, rng):
        route = rng.choice(["/neighbors", "/related"])
        if reply := self.call(rng, "GET", route, params={"node": f"item:{rng.randrange(60)}"}):
            self.answers += 1
            if len(reply["items"]) != 10:
                self.bad_replies.append(f"{route}: {reply}")


def kill(running, victim, rng):
    """Returns whether there was such a process. Postgres and trainers are restarted by the product itself."""
    if victim in ("api", "worker"):
        # One API is always up, or there would be no writes to lose.
        parts = running.workers if victim == "worker" else running.apis
        if victim == "api" and not all(is_ready(api.url) for api in parts):
            return False
        part = rng.choice(parts)
        part.stop(signal.SIGKILL)
        part.start()
        return True
    process = running.postgres() if victim == "postgres" else rng.choice(running.workers).trainer()
    with suppress(psutil.NoSuchProcess):
        if process is not None:
            process.kill()
            return True
    return False


def keep_doing(action, pause, seed, stop):
    rng = random.Random(seed)
    while not stop.wait(pause):
        action(rng)


def cause_chaos(running, traffic, kills, rng):
    killed, stop = Counter(), threading.Event()
    callers = [(traffic.write, 0.05), (traffic.write, 0.05), (traffic.query, 0.02), (traffic.train, 0.5)]
    with ThreadPoolExecutor(len(callers)) as pool:
        calls = [pool.submit(keep_doing, action, pause, rng.random(), stop) for action, pause in callers]
        try:
            while killed.total() < kills:
                before = len(traffic.acknowledged)
                eventually(lambda before=before: len(traffic.acknowledged) > before, 120)
                time.sleep(rng.uniform(0, 4))
                fewest = min(killed[victim] for victim in VICTIMS)
                victim = rng.choice([each for each in VICTIMS if killed[each] <= fewest + kills // 20])
                killed[victim] += kill(running, victim, rng)
                for part in (*running.apis, *running.workers):
                    assert part.process.poll() is None, f"a {part.role} gave up by itself"
        finally:
            stop.set()
        for call in calls:
            call.result()
    return killed


def audit(running, traffic):
    for api in running.apis:
        api.wait_until_ready()
    client = traffic.clients[0]
    eventually(lambda: client.http.get("/v1/graphs").is_success)

    def unfinished():
        return running.select("SELECT id FROM models WHERE status IN ('queued', 'running')")

    with suppress(AssertionError):
        eventually(lambda: not unfinished(), 180)
    stored = Counter(source for source, _, _ in client.edges())
    published = {model_id for (model_id,) in running.select("SELECT model_id FROM publications")}
    return {
        "acknowledged uploads missing": [each for each in traffic.acknowledged if stored[each] != traffic.sent[each]],
        "uploads half stored": [each for each, size in traffic.sent.items() if stored[each] not in (0, size)],
        "revisions given twice": [each for each, count in Counter(traffic.acknowledged.values()).items() if count > 1],
        "jobs stuck": unfinished(),
        "acknowledged models never published": sorted(set(traffic.models) - published),
        "models published twice": running.published_twice(),
        "bad replies": traffic.bad_replies,
    }


def run(kills, seed=0, log=None):
    """Returns what was done, and what went wrong by kind."""
    settings = {"stalled_seconds": 3, "training_attempts": 1000, "queued_models": 2, "fresh_edges": 20_000}
    with cluster(apis=2, workers=2, log=log, **settings) as running:
        traffic = Traffic(running.apis)
        traffic.clients[0].upload(planted_edges())
        traffic.clients[0].train(**REQUEST)
        killed = cause_chaos(running, traffic, kills, random.Random(seed))
        faults = audit(running, traffic)
    done = {"kills": dict(killed), "uploads": len(traffic.sent), "acknowledged": len(traffic.acknowledged)}
    return done | {"models": len(traffic.models), "answers": traffic.answers}, faults


def main(kills="100", seed="0"):
    with tempfile.NamedTemporaryFile("w", prefix="hinsight-chaos-", suffix=".log", delete=False) as log:
        print(f"Making {kills} kills. The services log to {log.name}.", flush=True)
        done, faults = run(int(kills), int(seed), log)
    print(done)
    for kind, found in faults.items():
        print(f"{kind}: {len(found)} {found[:5] or ''}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
