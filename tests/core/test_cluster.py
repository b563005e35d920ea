"""Stages on a real local Dask cluster."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

import hinsight
from hinsight.cluster import check_cluster, open_cluster
from hinsight.settings import Settings
from hinsight_core import cluster as clustering
from hinsight_core.cluster import Cluster
from hinsight_core.errors import InvalidInput, TrainingFailed
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.progress import Progress, finish
from hinsight_core.stages import Stage, run
from tests import services
from tests.dask_cluster import dask_cluster
from tests.graphs import graph_of, planted_edges


@pytest.fixture(scope="module")
def cluster():
    with dask_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster.address, timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, 120)
        yield client


def holdings(client):
    tasks = client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
    return tasks + sum(client.run(lambda dask_worker: len(dask_worker.data) + len(dask_worker.state.tasks)).values())


def note(path, *_, rng, threads):
    """Adds a line to a file. Returns the process that ran it."""
    with Path(path).open("a") as file:
        file.write("ran\n")
    return os.getpid()


def meet(folder, rng, threads):
    (folder / str(os.getpid())).touch()
    services.eventually(lambda: len(list(folder.iterdir())) == 2)
    return os.getpid()


def endless(path, rng, threads):
    try:
        while True:
            time.sleep(0.01)
            yield Progress("endless", 0.5, 2.5)
    finally:
        path.touch()


def fail(rng, threads):
    raise InvalidInput("No such meta-path.", limit=3)


def die_once(path, earlier, rng, threads):
    if not path.exists():
        path.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return earlier


def test_a_cluster_trains_the_model_that_one_thread_does_and_keeps_nothing(client):
    graph, request = graph_of(planted_edges()), TrainingRequest(hin2vec={"dimensions": 8})
    live = finish(train_model(graph, request, 1)).model
    # An open model has cached what cannot be pickled.
    assert live.vectors.searchers and live.graph.nodes["user"].id(0)
    here, steps = finish(train_model(graph, request, 1, live)), []
    there = finish(train_model(graph, request, 1, live, Cluster(client)), steps.append)
    np.testing.assert_array_equal(there.model.vectors.embedding.vectors, here.model.vectors.embedding.vectors)
    assert there.evaluation == here.evaluation
    assert len({step.stage for step in steps}) > 2
    services.eventually(lambda: holdings(client) == 0)


def finished_tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def test_fit_takes_a_client(client):
    before, edges = finished_tasks(client), services.edge_csv(planted_edges())
    here, there = (hinsight.fit(edges, mutual="*", links=None, threads=1, client=each) for each in (None, client))
    assert there.neighbors("item:1") == here.neighbors("item:1")
    assert finished_tasks(client) > before


def test_a_service_trains_on_the_cluster_and_serves_on_without_it(postgres_url):
    with (
        dask_cluster(1) as cluster,
        services.service(database_url=services.new_database(postgres_url), dask_scheduler=cluster.address) as url,
    ):
        api = services.GraphApi(url)
        api.upload(planted_edges())
        live = api.train()
        slow = {"start": "random", "walks_per_node": 10_000, "walk_length": 5000}
        queued = api.post("/models", 202, hin2vec=slow, prep=None, links=None)
        services.eventually(lambda: (api.get(f"/models/{queued['id']}")["progress"] or {}).get("loss"))
        cluster.close()
        assert f"scheduler at {cluster.address}" in api.wait(queued)["error"]
        assert api.get("/vectors", node="item:1")["model"] == live["id"]


def test_stages_run_side_by_side(client, tmp_path):
    results = finish(run([Stage(name, meet, (tmp_path,), 1) for name in "ab"], 0, Cluster(client)))
    assert len(set(results.values()) - {os.getpid()}) == 2


def test_an_error_arrives_whole_and_stops_the_rest(client, tmp_path):
    with pytest.raises(InvalidInput, match="No such meta-path") as caught:
        finish(run([Stage("a", endless, (tmp_path / "stopped",), 1), Stage("b", fail, (), 1)], 0, Cluster(client)))
    assert caught.value.facts == {"limit": 3}
    services.eventually(lambda: holdings(client) == 0)


def test_killing_the_job_stops_its_stages(cluster, client, tmp_path):
    program = f"""
from tests.core.test_cluster import *
stage = Stage("a", endless, (Path({str(tmp_path / "stopped")!r}),), 1)
for step in run([stage], 0, Cluster(Client({cluster.address!r}))):
    if step == ("endless", 0.5, 2.5):
        os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == -signal.SIGKILL
    services.eventually((tmp_path / "stopped").exists)
    services.eventually(lambda: holdings(client) == 0)


def test_another_version_is_refused(client, monkeypatch):
    def change(dask_worker, digest):
        from hinsight_core.intrinsics import caching

        dask_worker.real_digest = getattr(dask_worker, "real_digest", caching.package_digest)
        caching.package_digest = (lambda: digest) if digest else dask_worker.real_digest

    client.run(change, digest=b"older")
    try:
        with pytest.raises(TrainingFailed, match=r"worker at tcp://127\.0\.0\.1:\d+ has another version"):
            finish(run([Stage("a", fail, (), 1)], 0, Cluster(client)))
    finally:
        client.run(change, digest=None)


def test_a_lost_worker_costs_only_its_running_stage(cluster, client, tmp_path):
    first = Stage("first", note, (tmp_path / "runs",), 1)
    second = Stage("second", die_once, (tmp_path / "died", first), 1)
    assert finish(run([second], 0, Cluster(client)))[second] in [each.pid for each in cluster.workers.values()]
    killed = int((tmp_path / "died").read_text())
    ended = services.eventually(lambda: [each.pid for each in cluster.workers.values() if each.poll() is not None])
    assert ended == [killed]
    assert (tmp_path / "runs").read_text() == "ran\n"
    services.eventually(lambda: holdings(client) == 0)
    cluster.add_worker()


def test_a_cluster_that_cannot_train_says_why(monkeypatch):
    with dask_cluster(0) as cluster, Client(cluster.address, timeout=120, set_as_default=False) as client:
        with monkeypatch.context() as patch, pytest.raises(TrainingFailed, match="has had no worker"):
            patch.setattr(clustering, "WAIT_SECONDS", 1)
            finish(run([Stage("a", fail, (), 1)], 0, Cluster(client)))
        cluster.add_worker(memory="2GB")
        with pytest.raises(TrainingFailed, match=r"'a' needs about 3\.00 GB"):
            finish(run([Stage("a", fail, (), 1, 3 * 10**9)], 0, Cluster(client)))


def test_a_scheduler_that_is_away_is_named(monkeypatch):
    monkeypatch.setattr("hinsight.cluster._CONNECT_SECONDS", 0.2)
    with dask_cluster(0) as cluster:
        pass
    refusal = pytest.raises(TrainingFailed, match=f"Cannot reach the Dask scheduler at {cluster.address}")
    with refusal, open_cluster(Settings(dask_scheduler=cluster.address), None):
        pass


@pytest.mark.parametrize(
    ("address", "complaint"),
    [
        ("tcp://scheduler.invalid:8786", "must be reached by tls://"),
        ("tcp://127.0.0.1.invalid:8786", "must be reached by tls://"),
        ("tls://scheduler.invalid:8786", "needs HINSIGHT_DASK_TLS_CA"),
        ("127.0.0.1:8786", "Write the Dask scheduler's address"),
        ("tcp://127.0.0.1", "Write the Dask scheduler's address"),
    ],
)
def test_unsafe_settings_are_refused_before_any_connection(address, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        check_cluster(Settings(dask_scheduler=address))
