import socket
from concurrent.futures import ThreadPoolExecutor

from tests.services import GraphApi, edge_csv, references

RATED = [("user:1", "rated", "movie:1", 4), ("user:1", "rated", "movie:2", 2), ("user:2", "rated", "movie:2", 5)]
BRANDS = [("movie:1", "made_by", "studio:a", 1)]


def weights(edges):
    return {edge[:3]: edge[3] for edge in edges}


def test_a_graph_is_created_counted_listed_and_deleted(graph):
    assert graph.upload(RATED, dry_run=True)["revision"] == 0
    graph.get(status=404)
    reply = graph.upload(RATED + BRANDS)
    assert (reply["revision"], reply["rows"]) == (1, 4)
    described = graph.get()
    assert (described["nodes"], described["edges"], described["counted_revision"]) == (5, 4, 1)
    assert {each["type"]: each["nodes"] for each in described["node_types"]} == {"movie": 2, "studio": 1, "user": 2}
    assert graph.name in [each["name"] for each in graph.http.get("/v1/graphs").json()["graphs"]]
    graph.send("DELETE", "", 204)
    graph.get(status=404)
    graph.upload(BRANDS)
    assert graph.edges() == weights(BRANDS)


def test_a_bad_row_stores_nothing(graph):
    body = edge_csv(RATED) + b"3,user\r\n"
    problem = graph.send("POST", "/edges", 422, content=body).json()
    assert problem["line"] == 5
    graph.get(status=404)


def test_a_broken_connection_stores_nothing(graph):
    graph.upload(BRANDS)
    body = edge_csv(RATED)
    head = f"POST /v1/graphs/{graph.name}/edges HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body) + 9}\r\n\r\n"
    with socket.create_connection((graph.http.base_url.host, graph.http.base_url.port)) as connection:
        connection.sendall(head.encode() + body)
        connection.shutdown(socket.SHUT_WR)
        connection.recv(1000)
    assert graph.upload(BRANDS)["revision"] == 2
    assert graph.edges() == weights(BRANDS)


def test_writes_set_replace_and_delete(graph):
    graph.upload(RATED + BRANDS)
    graph.upload([("movie:1", "rated", "user:1", 3)])
    assert graph.edges(node="movie:1") == {("user:1", "rated", "movie:1"): 3, **weights(BRANDS)}
    graph.upload([("user:1", "rated", "movie:3", 1)], mode="replace_sources")
    assert graph.edges() == {("user:1", "rated", "movie:3"): 1, **weights(RATED[2:] + BRANDS)}
    graph.upload(RATED[:1], mode="replace")
    assert graph.edges() == weights(RATED[:1] + BRANDS)
    graph.upload(BRANDS, "/edges/delete")
    assert graph.edges() == weights(RATED[:1])
    assert [each["type"] for each in graph.get()["node_types"]] == ["movie", "user"]


def test_an_empty_upload_changes_nothing(graph):
    graph.upload(RATED)
    assert graph.upload([])["revision"] == 2
    assert graph.edges() == weights(RATED)


def test_a_write_can_insist_on_a_revision(graph):
    graph.upload(RATED, if_revision=0)
    assert graph.upload(BRANDS, status=409, if_revision=0)["revision"] == 1
    assert graph.edges() == weights(RATED)


def test_concurrent_writes_get_every_revision_once(graph):
    def write(user):
        api = GraphApi(graph.http.base_url, graph.name)
        return api.upload([(f"user:{user}", f"kind{user % 5}", "movie:1")])["revision"]

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(write, range(24))) == list(range(1, 25))
    assert len(graph.edges()) == 24


def test_of_concurrent_writes_that_insist_on_one_revision_one_is_stored(graph):
    def status(user):
        body = edge_csv([(f"user:{user}", "rated", "movie:9")])
        return graph.http.post(f"/v1/graphs/{graph.name}/edges?if_revision=1", content=body).status_code

    graph.upload(RATED)
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(status, range(16))) == [200] + [409] * 15
    assert len(graph.edges()) == 4


def test_a_direction_changes_only_by_replacing(graph):
    graph.upload([("user:1", "follows", "user:2")])
    graph.upload([("user:2", "follows", "user:1")], status=409, directed="follows")
    graph.upload([("user:1", "follows", "user:2"), ("user:2", "follows", "user:1")], directed="follows", mode="replace")
    assert len(graph.edges()) == len(graph.edges(node="user:1")) == 2


def test_exports_upload_to_the_same_graph(graph, service_url):
    awkward = [("user:New York, NY", "follows", "user:=1+1", 0.1), ("user:007", "follows", "user:x:y", 0)]
    graph.upload(RATED + awkward, directed="follows")
    graph.post("/nodes", nodes=[{"type": "movie", "id": "1", "name": '"Crocodile" Dundee'}])
    for file_format in ("csv", "tsv", "jsonl", "parquet"):
        copy = GraphApi(service_url)
        for source, target in (("/edges", "/edges"), ("/nodes/export", "/nodes")):
            copy.send("POST", target, content=graph.send("GET", source, params={"format": file_format}).content)
        assert copy.edges() == graph.edges()
        assert copy.get()["edge_types"] == graph.get()["edge_types"]
        assert copy.get("/nodes", q="dundee")["items"] == graph.get("/nodes", q="dundee")["items"] != []


def test_nodes_are_found_by_id_or_name(graph):
    graph.upload(RATED)
    names = {"1": "Alien", "2": "Aliens", "3": "An Alien Came"}
    graph.post("/nodes", nodes=[{"type": "movie", "id": key, "name": name} for key, name in names.items()])
    assert [item["name"] for item in graph.get("/nodes", q="aLiEn")["items"]] == list(names.values())
    assert references(graph.get("/nodes", q="2")["items"]) == ["movie:2", "user:2"]
    assert references(graph.get("/nodes", type="user", k=1)["items"]) == ["user:1"]
    graph.get("/nodes", 422, type="film")
