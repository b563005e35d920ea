import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import httpx

import hinsight
from tests.graphs import planted_edges
from tests.services import references


def test_only_the_console_files_are_served_and_under_a_strict_policy(service_url):
    with httpx.Client(base_url=service_url, trust_env=False) as http:
        for path, media_type in [("/", "text/html"), ("/console/main.js", "text/javascript")]:
            headers = http.get(path).raise_for_status().headers
            assert headers["content-type"].startswith(media_type)
            assert "default-src 'none'" in headers["content-security-policy"]
            assert "unsafe" not in headers["content-security-policy"]
        for path in ["/console/", "/console/lib", "/console/%2e%2e/settings.py"]:
            assert http.get(path).status_code == 404
        assert not [path for path in http.get("/openapi.json").json()["paths"] if path == "/" or "console" in path]


def test_the_modules_import_in_no_circle_and_each_is_used():
    folder = Path(hinsight.__file__).parent.resolve() / "console"
    imports = {
        path: {(path.parent / name).resolve() for name in re.findall(r'from "(.*)";', path.read_text())}
        for path in folder.rglob("*.js")
    }
    TopologicalSorter(imports).prepare()
    assert set().union(*imports.values()) == imports.keys() - {folder / "main.js"}


def test_the_map_samples_the_best_linked_of_every_type(shop):
    path = f"/models/{shop.get()['live_model']}/map"
    every, sample = shop.get(path)["points"], shop.get(path, k=30)["points"]
    assert len(every) == shop.get()["nodes"]
    assert len(sample) == 30
    assert shop.get(path, k=30)["points"] == sample
    shares = Counter(point["type"] for point in sample)
    for node_type in {point["type"] for point in every}:
        most = sorted((point["edges"] for point in every if point["type"] == node_type), reverse=True)
        assert [point["edges"] for point in sample if point["type"] == node_type] == most[: max(1, shares[node_type])]
    assert sample[0]["edges"] == len(shop.edges(node=references(sample)[0]))
    assert {point["type"] for point in shop.get(path, type="item")["points"]} == {"item"}
    shop.get(path, 422, k=5001)
    assert "choose from" in shop.send("GET", path, 422, params={"type": "nothing"}).text


def test_the_map_leaves_out_erased_nodes(graph):
    graph.upload(planted_edges())
    path = f"/models/{graph.train(prep=None, links=None, hin2vec={'dimensions': 8})['id']}/map"
    erased, *rest = references(graph.get(path)["points"])
    graph.post("/nodes/delete", nodes=[erased])
    assert sorted(references(graph.get(path)["points"])) == sorted(rest)
