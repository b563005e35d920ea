"""The Python client of the HTTP API."""

import os
from typing import Self

from hinsight.client.connection import Connection
from hinsight.client.errors import ClientError, ServiceError, ServiceUnreachable, TrainingError
from hinsight.client.graph import Graph
from hinsight.client.replies import GraphInfo

__all__ = ["Client", "ClientError", "Graph", "ServiceError", "ServiceUnreachable", "TrainingError"]


class Client:
    """A pool of connections to one service. Threads may share it.

    `url` defaults to HINSIGHT_URL and then to this machine, and `key` to HINSIGHT_API_KEY. `timeout` is the seconds to
    wait for a reply. While the service is briefly away, calls that are safe to repeat are retried for `retry_seconds`.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float = 60, retry_seconds: float = 15
    ) -> None:
        url = url or os.environ.get("HINSIGHT_URL") or f"http://127.0.0.1:{os.environ.get('HINSIGHT_PORT') or 8000}"
        self._connection = Connection(url, key or os.environ.get("HINSIGHT_API_KEY"), timeout, retry_seconds)
        self.url = self._connection.url

    def graph(self, name: str) -> Graph:
        """The graph of this name. It need not exist: the first upload creates it."""
        return Graph(self._connection, name)

    def graphs(self) -> list[GraphInfo]:
        """Every graph that the key may use."""
        graphs: list[GraphInfo] = self._connection.call("GET", "/v1/graphs")["graphs"]
        return graphs

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
