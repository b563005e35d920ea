import uuid

import pytest

from hinsight import Client


@pytest.fixture(scope="module")
def client(service_url):
    with Client(service_url) as opened:
        yield opened


@pytest.fixture
def new_graph(client):
    return client.graph(f"client.{uuid.uuid4().hex[:8]}")
