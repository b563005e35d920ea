"""The demo's shop, trained once for each service, for tests that need times, repeats and attributes."""

from functools import cache

import pytest

from hinsight import Client
from hinsight.cli.shop import generate_shop
from tests.services import GraphApi, eventually


@cache
def _trained(service_url):
    api = GraphApi(service_url)
    edges, nodes = generate_shop()
    with Client(service_url) as client:
        graph = client.graph(api.name)
        graph.upload(edges, negative="returned")
        graph.upload_names(nodes, attributes=["price", "released"])
        graph.train(hin2vec={"dimensions": 16}, links={"edge_types": ["bought"]})
    return api


@cache
def _trained_twice(service_url):
    api = GraphApi(service_url)
    bought = sorted((row for row in generate_shop()[0] if row["edge_type"] == "bought"), key=lambda row: row["time"])
    with Client(service_url) as client:
        graph = client.graph(api.name)
        graph.upload(bought[:1500])
        live = graph.train(hin2vec={"dimensions": 8}, prep=None)
        graph.train(hin2vec={"dimensions": 12}, activate=False)
        graph.upload(bought[1500:1850])
        eventually(lambda: graph.models.get(live["id"])["live_score"])
    return api


@pytest.fixture
def rivals(service_url):
    """A live model and another, of vector lengths 8 and 12, with events written since. Tests only read it."""
    return _trained_twice(service_url)


@pytest.fixture
def store(service_url):
    """Tests only read it."""
    return _trained(service_url)
