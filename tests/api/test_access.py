import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from hinsight.settings import Settings
from hinsight_core.errors import InvalidInput
from tests import services
from tests.services import GraphApi

WRITER, READER, SHOP_WRITER = "writer-0123456789", "reader-0123456789", "shop-writer-0123456789"
READ_BY_POST = ("links", "neighbors", "vectors", "relevance", "related", "preview")
EDGE = [("user:1", "bought", "item:1")]


@pytest.fixture(scope="module")
def log_path(tmp_path_factory):
    return tmp_path_factory.mktemp("keyed") / "log"


@pytest.fixture(scope="module")
def keyed_url(postgres_url, log_path):
    """Two API processes behind one port."""
    keys = json.dumps([{"key": READER}, {"key": SHOP_WRITER, "access": "write", "graphs": ["shop"]}])
    settings = {"database_url": services.new_database(postgres_url), "api_key": WRITER, "keys": keys, "workers": 2}
    with log_path.open("w") as log, services.service("api", log, log_reads=True, **settings) as url:
        for name in ("shop", "other"):
            GraphApi(url, name, WRITER).upload(EDGE)
        yield url


@pytest.mark.parametrize("key", [None, "wrong", WRITER[:-1], WRITER + "0"])
def test_a_missing_or_wrong_key_is_refused_on_every_route(keyed_url, key):
    api = GraphApi(keyed_url, key=key)
    routes = api.http.get("/openapi.json").json()["paths"]
    for path, methods in routes.items():
        for method in methods:
            reply = api.http.request(method, path.format(graph="shop", model_id="1"))
            assert (reply.status_code == 401) != path.startswith("/health/"), (method, path)
    assert api.http.get("/metrics").headers["www-authenticate"] == "Bearer"


def test_a_read_key_queries_and_writes_nothing(keyed_url):
    api = GraphApi(keyed_url, "shop", READER)
    assert api.get()["edges"] == 1
    assert "no model yet" in api.post("/vectors", 409, nodes=["user:1"])["detail"]
    for path, methods in api.http.get("/openapi.json").json()["paths"].items():
        for method in methods:
            if method != "get" and path.rpartition("/")[2] not in READ_BY_POST:
                assert api.http.request(method, path.format(graph="shop", model_id="1")).status_code == 403


def test_a_key_can_be_limited_to_named_graphs(keyed_url):
    shop = GraphApi(keyed_url, "shop", SHOP_WRITER)
    shop.upload(EDGE)
    for name in ("other", "absent"):
        GraphApi(keyed_url, name, SHOP_WRITER).get(status=403)
    assert [graph["name"] for graph in shop.http.get("/v1/graphs").json()["graphs"]] == ["shop"]


def test_logs_are_json_with_request_ids_and_no_keys(keyed_url, log_path):
    reply = GraphApi(keyed_url, "shop", READER).send("GET", "", headers={"X-Request-Id": "trace-7"})
    assert reply.headers["x-request-id"] == "trace-7"
    services.eventually(lambda: "trace-7" in log_path.read_text())
    (entry,) = [entry for entry in map(json.loads, log_path.read_text().splitlines()) if "trace-7" in entry.values()]
    assert (entry["path"], entry["status"]) == ("/v1/graphs/shop", 200)
    assert "0123456789" not in log_path.read_text()


def test_metrics_count_by_route_template_over_all_processes(keyed_url):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda at: GraphApi(keyed_url, f"g{at}", READER).get("/models", 404), range(16)))
    line = 'hinsight_request_seconds_count{method="GET",route="/v1/graphs/{graph}/models",status="404"} 16.0'
    services.eventually(lambda: line in GraphApi(keyed_url, key=READER).http.get("/metrics").text)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:8000"}, 200),
    ],
)
def test_without_keys_no_web_page_gets_in(service_url, headers, status):
    assert httpx.get(f"{service_url}/v1/graphs", headers=headers, trust_env=False).status_code == status


@pytest.mark.parametrize("keys", [{}, {"api_key": "short"}])
def test_without_strong_keys_only_loopback_is_allowed(keys):
    with pytest.raises(InvalidInput, match="HINSIGHT_API_KEY"):
        Settings(host="0.0.0.0", **keys).check_exposure()
    Settings(host="0.0.0.0", api_key=WRITER).check_exposure()
    Settings(host="::1", **keys).check_exposure()
