import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
import psycopg
import pytest

from tests.cluster import cluster
from tests.graphs import planted_edges
from tests.services import GraphApi, edge_csv, eventually, health

ONLY_VECTORS = {"prep": None, "links": None, "threads": 1}
ENDLESS = {"hin2vec": {"walks_per_node": 1000, "walk_length": 5000}, **ONLY_VECTORS}
SLOW = {"hin2vec": {"walks_per_node": 20, "walk_length": 1000}, **ONLY_VECTORS}


@pytest.fixture(scope="module")
def running():
    with cluster(apis=2, workers=2, stalled_seconds=3, training_attempts=2) as started:
        yield started


@pytest.fixture
def shop(running):
    api = GraphApi(running.apis[0].url)
    api.upload(planted_edges())
    yield api
    api.send("DELETE", "")


def descending(shop, model, attempt=1):
    def check():
        now = shop.get(f"/models/{model['id']}")
        return now["attempts"] == attempt and now["status"] == "running" and (now["progress"] or {}).get("loss")

    eventually(check, 120)


def busy_worker(running):
    def check():
        trainers = {worker: worker.trainer() for worker in running.workers}
        busy = [worker for worker, trainer in trainers.items() if trainer and trainer.cpu_percent(0.1) > 0]
        return busy[0] if len(busy) == 1 else None

    return eventually(check)


def test_a_paused_worker_is_replaced_and_one_model_is_published(running, shop):
    worker, replacement = running.workers
    replacement.stop()
    model = shop.post("/models", 202, **SLOW)
    descending(shop, model)
    paused = [psutil.Process(worker.process.pid), worker.trainer()]
    for process in paused:
        process.suspend()
    try:
        replacement.start()
        descending(shop, model, attempt=2)
    finally:
        for process in paused[::-1]:
            process.resume()
    ended = shop.wait(model)
    assert (ended["status"], ended["attempts"]) == ("ready", 2)
    assert running.published_twice() == []


def test_a_killed_training_is_retried_and_then_fails_with_the_reason(running, shop):
    live = shop.train(**ONLY_VECTORS)
    model = shop.post("/models", 202, **ENDLESS)
    for attempt in (1, 2):
        descending(shop, model, attempt)
        busy_worker(running).trainer().kill()
    assert "killed, perhaps for lack of memory" in shop.wait(model)["error"]
    assert shop.get("/vectors", node="user:1")["model"] == live["id"]


def test_a_stopped_worker_hands_its_job_back_and_a_cancel_ends_the_process(running, shop):
    model = shop.post("/models", 202, **ENDLESS)
    descending(shop, model)
    stopped = busy_worker(running)
    trainer = stopped.trainer()
    stopped.stop()
    assert not trainer.is_running()
    assert running.select(f"SELECT handed_back FROM models WHERE id = '{model['id']}'") == [(1,)]
    descending(shop, model, attempt=2)
    trainer = next(worker for worker in running.workers if worker is not stopped).trainer()
    shop.post(f"/models/{model['id']}/cancel")
    eventually(lambda: not trainer.is_running())
    stopped.start()


def test_while_postgres_is_down_models_answer_and_writes_get_503(running, shop):
    shop.train(**ONLY_VECTORS)
    before = shop.get("/neighbors", node="item:1")
    ((database,),) = running.select("SELECT current_database()")
    with psycopg.connect(running.database_url, dbname="template1", autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {database} ALLOW_CONNECTIONS false")
        try:
            connection.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [database])
            eventually(lambda: shop.http.get("/health/ready").json()["database"] == "down")
            assert shop.get("/neighbors", node="item:1") == before
            shop.upload([("user:new", "bought", "item:1")], status=503)
        finally:
            connection.execute(f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
    eventually(lambda: shop.http.get("/health/ready").json()["database"] == "up")
    assert shop.upload([("user:new", "bought", "item:1")])["revision"] == 2
    shop.train()


def test_clients_see_one_whole_model_through_activations_on_any_process(running, shop):
    models = [shop.train(hin2vec={"dimensions": size}, **ONLY_VECTORS)["id"] for size in (8, 16)]
    expected = {model: shop.get("/neighbors", node="item:1", model=model)["items"] for model in models}
    stop = threading.Event()

    def client(number):
        api, seen = GraphApi(running.apis[number % 2].url, shop.name), set()
        while not stop.wait(0.02):
            reply = api.get("/neighbors", node="item:1")
            assert reply["items"] == expected[reply["model"]]
            seen.add(reply["model"])
        return seen

    other = GraphApi(running.apis[1].url, shop.name)
    with ThreadPoolExecutor(32) as pool:
        clients = [pool.submit(client, number) for number in range(32)]
        try:
            for model in models * 10:
                shop.post(f"/models/{model}/activate")
                eventually(lambda model=model: other.get("/vectors", node="item:1")["model"] == model)
        finally:
            stop.set()
        assert set().union(*(each.result() for each in clients)) == set(models)


def test_a_stopping_api_finishes_its_requests_and_a_restart_loses_no_fresh_edge(running, shop):
    model, api = shop.train(**ONLY_VECTORS), running.apis[0]
    body = edge_csv([("user:new", "bought", "item:1")])
    head = f"POST /v1/graphs/{shop.name}/edges HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    with socket.create_connection(("127.0.0.1", api.settings["port"])) as connection:
        connection.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
        assert b" 100 " in connection.recv(1000)
        api.process.send_signal(signal.SIGTERM)
        eventually(lambda: health(api.url) is None)
        connection.sendall(body)
        assert b" 200 " in connection.recv(1000)
    api.process.wait(60)
    for path in (api.settings["data_dir"] / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:1000])
    api.start()
    api.wait_until_ready()
    for each in running.apis:
        vector = GraphApi(each.url, shop.name).get("/vectors", node="user:new")
        assert (vector["model"], vector["origin"]) == (model["id"], "inferred")


def test_a_removed_spool_folder_is_made_again_for_its_owner_alone(running, shop):
    folder = running.apis[0].settings["data_dir"] / "spool"
    shutil.rmtree(folder, ignore_errors=True)
    shop.upload([(f"user:{user}", "bought", f"item:{user % 60}") for user in range(100_000)])
    assert folder.stat().st_mode & 0o777 == 0o700


def test_a_full_disk_gives_503_and_passes(running, shop):
    api = running.apis[0]
    folders = [api.settings["data_dir"] / name for name in ("cache", "spool")]
    live = shop.train(**ONLY_VECTORS)
    large = [(f"user:{user}", "bought", f"item:{user % 60}") for user in range(300_000)]
    try:
        for folder in folders:
            folder.mkdir(0o700, exist_ok=True)
            if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "full", folder], check=False).returncode:
                pytest.skip("Only root can mount a tiny disk.")
        assert "disk has no room" in shop.upload(large, status=503)["detail"]
        newer = shop.train(seed=1, **ONLY_VECTORS)
        assert shop.get("/vectors", node="user:1")["model"] == live["id"]
    finally:
        for folder in folders:
            subprocess.run(["umount", "--lazy", "--quiet", folder], check=False)
    eventually(lambda: shop.get("/vectors", node="user:1")["model"] == newer["id"])
    assert shop.get()["revision"] == 1


def database_is(state, running):
    for api in running.apis:
        eventually(lambda api=api: GraphApi(api.url).http.get("/health/ready").json().get("database") == state)


def test_an_erasure_is_answered_only_once_a_busy_process_has_seen_it(running, shop):
    shop.train(**ONLY_VECTORS)
    other, busy = GraphApi(running.apis[1].url, shop.name), psutil.Process(running.apis[1].process.pid)
    other.get("/vectors", node="user:1")
    with ThreadPoolExecutor(1) as pool:
        busy.suspend()
        try:
            erasure = pool.submit(shop.post, "/nodes/delete", nodes=["user:1"])
            assert not wait([erasure], 1).done
        finally:
            busy.resume()
        erasure.result()
    other.get("/vectors", 404, node="user:1")


def test_a_rewind_is_noticed_though_the_revision_is_the_same_again(running, shop):
    shop.train(**ONLY_VECTORS)
    other, unaware = GraphApi(running.apis[1].url, shop.name), psutil.Process(running.apis[1].process.pid)
    try:
        with running.postgres.rewound():
            shop.upload([("user:lost", "bought", "item:1")])
            lost = shop.post("/nodes/delete", nodes=["user:1"])["revision"]
            other.get("/vectors", node="user:lost", min_revision=lost)
            unaware.suspend()
        eventually(lambda: shop.http.get("/v1/graphs").is_success)
        shop.upload([("user:later", "bought", "item:1")])
        assert shop.upload([("user:latest", "bought", "item:1")])["revision"] == lost
    finally:
        unaware.resume()
    for api in (shop, other):
        eventually(lambda api=api: api.http.get(f"/v1/graphs/{shop.name}/vectors?node=user:later").is_success)
        api.get("/vectors", node="user:1")
        api.get("/vectors", 404, node="user:lost")


def test_a_paused_postgres_gives_503_while_models_answer_and_a_training_goes_on(running, shop):
    shop.train(**ONLY_VECTORS)
    model, before = shop.post("/models", 202, **ENDLESS), shop.get("/neighbors", node="item:1")
    descending(shop, model)
    with running.postgres.paused():
        with ThreadPoolExecutor(20) as pool:
            writes = [pool.submit(shop.upload, [("user:new", "bought", "item:1")], status=503) for _ in range(20)]
            assert shop.get("/neighbors", node="item:1") == before
        assert all("out of reach" in each.result()["detail"] for each in writes)
        database_is("down", running)
    database_is("up", running)
    assert shop.get(f"/models/{model['id']}")["attempts"] == 1


def test_after_an_outage_a_busy_worker_is_heard_again_and_keeps_its_job(running, shop):
    model = shop.post("/models", 202, **ENDLESS)
    descending(shop, model)
    with running.postgres.stopped():
        # Long enough for a heartbeat to fail, and for every worker to count as stalled.
        time.sleep(4.5)
    ((back,),) = running.select("SELECT now()")
    heard = f"""SELECT 1 FROM procrastinate_jobs JOIN procrastinate_workers AS worker ON worker.id = worker_id
        WHERE last_heartbeat > timestamptz '{back}' + interval '4s'"""
    eventually(lambda: running.select(heard))
    assert shop.get(f"/models/{model['id']}")["attempts"] == 1


def test_a_job_that_a_rewind_gives_back_to_a_worker_that_has_finished_it_is_retried(running, shop):
    model = shop.post("/models", 202, **ENDLESS)
    descending(shop, model)
    trainer = busy_worker(running).trainer()
    with running.postgres.rewound():
        shop.post(f"/models/{model['id']}/cancel")
        eventually(lambda: not trainer.is_running() and not running.select("SELECT FROM procrastinate_jobs"))
    eventually(lambda: running.select(f"SELECT FROM models WHERE id = '{model['id']}' AND attempt = 2"))
    database_is("up", running)


def test_after_a_failover_the_old_primary_is_left_and_writes_resume(running, shop):
    shop.train(**ONLY_VECTORS)
    running.postgres.demote()
    try:
        shop.upload([("user:new", "bought", "item:1")], status=503)
        database_is("down", running)
    finally:
        running.postgres.promote()
    database_is("up", running)
    assert shop.upload([("user:new", "bought", "item:1")])["revision"] == 2
    assert shop.train()["revision"] == 2
