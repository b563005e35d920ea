"""One graph of a service: write to it, train it, and ask it questions."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack, cast

from hinsight.client import options as takes
from hinsight.client import replies
from hinsight.client.connection import Connection, segment
from hinsight.client.errors import ServiceError
from hinsight.client.files import Destination, format_for, saved_as
from hinsight.client.models import Models, OnModel
from hinsight.client.queries import Queries, as_sent, listed
from hinsight.client.uploads import Uploads


class Graph(Uploads, Queries):
    """Nodes are written `type:id`. Keyword options are the HTTP API's parameters."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.name = name
        self._connection = connection
        self._path = f"/v1/graphs/{segment(name)}"
        self.models = Models(connection, self._path)

    def info(self) -> replies.GraphInfo:
        """The graph's types with their counts, its revision and its live model."""
        return cast(replies.GraphInfo, self._call("GET", ""))

    def find_nodes(self, text: str = "", *, type: str | None = None, k: int = 20) -> list[replies.Node]:
        """Nodes whose id or name holds the words of `text`: exact matches first, and then those with the most edges."""
        return cast(list[replies.Node], self._call("GET", "/nodes", params={"q": text, "type": type, "k": k})["items"])

    def history(
        self,
        node: str,
        *,
        edge_type: str | None = None,
        direction: Literal["out", "in"] | None = None,
        k: int | None = None,
        offset: int | None = None,
    ) -> replies.History:
        """A node with its attributes, and its links, newest first. It needs no model."""
        params = {"node": node, "edge_type": edge_type, "direction": direction, "k": k, "offset": offset}
        return cast(replies.History, self._get("/nodes/history", params))

    def erase_nodes(self, nodes: Iterable[str]) -> int:
        """Erase nodes, with their names and edges, from every reply. Returns the new revision."""
        return int(self._call("POST", "/nodes/delete", json={"nodes": listed(nodes)}, repeatable=False)["revision"])

    def purge(self, *, wait: float = 0) -> replies.GraphInfo:
        """Remove the bytes of erased nodes now. `purge_at` is None once that is done."""
        return cast(replies.GraphInfo, self._call("POST", "/purge", params={"wait": wait}, extra_seconds=wait))

    def delete(self) -> None:
        """Remove the graph with its models."""
        self._call("DELETE", "", repeatable=False)

    def train(
        self,
        *,
        timeout: float | None = None,
        progress: OnModel | None = None,
        **options: Unpack[takes.TrainingOptions],
    ) -> replies.Model:
        """Train a model and wait until it can be queried. `models.queue` does not wait."""
        return self.models.wait(self.models.queue(**options)["id"], timeout=timeout, progress=progress)

    def export_edges(self, to: Destination, *, format: str | None = None, node: str | None = None) -> int:
        """Save the stored edges, or one node's, and return the number of bytes."""
        return self._download("/edges", to, format=format or format_for(to, "csv"), node=node)

    def export_names(self, to: Destination, *, format: str | None = None) -> int:
        return self._download("/nodes/export", to, format=format or format_for(to, "csv"))

    def export_vectors(self, to: Destination, *, format: str | None = None, model: str | None = None) -> int:
        """Save every node's vector, as `parquet` or `word2vec`."""
        return self._download(f"{self._route_of(model)}/export", to, format=format or format_for(to, "parquet"))

    def export_links(
        self, to: Destination, *, model: str | None = None, **options: Unpack[takes.LinkExportOptions]
    ) -> int:
        """Save every node's top links, as Parquet, under the rules that `links` takes."""
        return self._save(to, "POST", f"{self._route_of(model)}/links", json=as_sent(options))

    def _route_of(self, model: str | None) -> str:
        model = model or self.info()["live_model"]
        if model is None:
            raise ServiceError(f"Graph {self.name!r} has no live model; train one first.", 409)
        return f"/models/{segment(model)}"

    def _download(self, route: str, to: Destination, **params: object) -> int:
        return self._save(to, "GET", route, params=params)

    def _save(self, to: Destination, method: str, route: str, **request: Any) -> int:
        with (
            saved_as(to) as file,
            self._connection.stream(method, self._path + route, extra_seconds=None, **request) as reply,
        ):
            return sum(map(file.write, reply.iter_bytes()))

    def _call(self, method: str, route: str, **request: Any) -> Any:
        return self._connection.call(method, self._path + route, **request)

    def _get(self, route: str, params: Mapping[str, Any]) -> Any:
        return self._call("GET", route, params=params)

    def _post(self, route: str, question: Mapping[str, Any]) -> Any:
        return self._call("POST", route, json=question)
