import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hinsight import ServiceError, TrainingError
from hinsight.client import options, replies, uploads
from tests.graphs import planted_edges
from tests.services import edge_csv


@pytest.fixture(scope="module")
def trained(client, shop):
    return client.graph(shop.name)


def test_answers_are_those_of_the_http_api(trained, shop):
    assert trained.neighbors("item:1", k=3, exclude="item:5") == shop.get(
        "/neighbors", node="item:1", k=3, exclude="item:5"
    )
    assert trained.related("item:1", candidates={"item:9"}) == shop.get("/related", node="item:1", candidates="item:9")
    assert trained.links("user:1", edge_type="bought") == shop.get("/links", node="user:1", edge_type="bought")
    assert trained.relevance("item:1", "item:5") == shop.get("/relevance", source="item:1", target="item:5")
    visitor = shop.post("/links", history=["item:1"], edge_type="bought")["results"][0]
    assert trained.links_for_history(["item:1"], edge_type="bought")["items"] == visitor["items"]


def test_batches_of_any_size_keep_their_order(trained):
    users = [f"user:{number % 120}" for number in range(1003)]
    vectors = trained.vectors(np.array(users))
    assert (vectors.dtype, len(vectors)) == (np.float32, 1003)
    assert_array_equal(vectors[1002], trained.vector(users[1002]))

    rankings = trained.batch_links([*users, "user:nobody"], edge_type="bought", k=2)
    assert rankings[1002:] == [trained.links(users[1002], edge_type="bought", k=2), None]
    assert trained.batch_neighbors(["item:1"]) == [trained.neighbors("item:1")]
    assert trained.batch_related(pl.Series(["item:1"])) == [trained.related("item:1")]

    scores = trained.batch_relevance([("item:1", "item:nothing")] * 10_000 + [("item:1", "item:5")])
    assert np.isnan(scores[:-1]).all()
    assert_allclose(scores[-1], trained.relevance("item:1", "item:5")["score"], rtol=1e-5)


@pytest.mark.parametrize("method", ["vector", "vectors", "neighbors", "related"])
def test_an_unknown_node_is_a_404(trained, method):
    with pytest.raises(ServiceError, match="nobody") as raised:
        getattr(trained, method)("user:nobody")
    assert raised.value.status == 404


def test_an_export_is_whole_or_leaves_the_old_file(trained, tmp_path):
    path = tmp_path / "vectors.parquet"
    size = trained.export_vectors(path)
    with pytest.raises(ServiceError):
        trained.export_vectors(path, model="unknown")
    assert [file.stat().st_size for file in tmp_path.iterdir()] == [size]
    row = pl.read_parquet(path).filter(type="item", id="1")
    assert_allclose(row["vector"][0], trained.vector("item:1"))


def test_models_are_trained_watched_and_rolled_back(new_graph):
    new_graph.upload(edge_csv(planted_edges()), mutual="*")
    seen = []
    first = new_graph.train(hin2vec={"dimensions": 8}, prep=None, links=None, progress=seen.append)
    second = new_graph.train()
    assert seen[-1] == first
    assert new_graph.vector("user:1").shape == (8,)
    assert new_graph.models.activate(first["id"])["live"]
    assert new_graph.models.metapaths(first["id"])["prep"] is None
    new_graph.models.delete(second["id"])
    assert new_graph.models.all() == [new_graph.models.get(first["id"])]

    slow = new_graph.models.queue(hin2vec={"walks_per_node": 10_000, "walk_length": 1000})["id"]
    with pytest.raises(TimeoutError):
        new_graph.models.wait(slow, timeout=0)
    new_graph.models.cancel(slow)
    with pytest.raises(TrainingError, match="cancelled"):
        new_graph.models.wait(slow)


def test_the_declared_types_are_those_of_the_service(trained, new_graph, shop):
    document = shop.http.get("/openapi.json").json()

    def parameters(route):
        return {each["name"] for each in document["paths"]["/v1/graphs/{graph}" + route]["post"]["parameters"]}

    def fields(schema):
        return set(document["components"]["schemas"][schema]["properties"])

    for declared, accepted in [
        (uploads.EdgeOptions, parameters("/edges")),
        (uploads.NameOptions, parameters("/nodes")),
        (options.LinkOptions, fields("LinksBatch")),
        (options.NeighborOptions, fields("NeighborsBatch")),
        (options.RelatedOptions, fields("RelatedBatch")),
    ]:
        assert set(declared.__annotations__) <= accepted
    for declared, reply in [
        (replies.GraphInfo, trained.info()),
        (replies.Model, trained.models.all()[0]),
        (replies.Ranking, trained.links("user:1", edge_type="bought")),
        (replies.Relevance, trained.relevance("item:1", "item:5")),
        (replies.History, trained.history("user:1")),
        (replies.HistoryEntry, trained.history("user:1", k=1)["items"][0]),
        (replies.StoredEdgeType, trained.info()["edge_types"][0]),
        (uploads.EdgesWritten, new_graph.upload(edge_csv(planted_edges()), mutual="*")),
        (uploads.NamesWritten, new_graph.upload_names([{"type": "item", "id": 1, "name": "One"}])),
    ]:
        assert declared.__required_keys__ <= reply.keys()


def test_the_client_imports_no_numerics(service_url, shop):
    script = f"""
import sys
from hinsight import Client
Client({service_url!r}).graph({shop.name!r}).neighbors("item:1")
print(*{{"numpy", "pyarrow", "numba", "pydantic", "hinsight_core"}} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
