"""One graph of a service: write to it, train it, and ask it questions."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, Unpack, cast

from hinsight.client import networks, replies
from hinsight.client import options as takes
from hinsight.client.bodies import OnBytes, Rows, upload_body
from hinsight.client.connection import Connection, segment
from hinsight.client.errors import ServiceError
from hinsight.client.files import Destination, format_for, saved_as
from hinsight.client.models import Models, OnModel

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# The most that the service takes in one request.
_MOST_NODES, _MOST_PAIRS, _MOST_EXPLAINED = 1000, 10_000, 1000

_FILTERS = ("history", "exclude", "candidates", "linked_to", "linked_to_any", "not_linked_to")


class Graph:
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
        """Nodes whose id or name holds `text`: exact matches first, and then those with the most edges."""
        return cast(list[replies.Node], self._call("GET", "/nodes", params={"q": text, "type": type, "k": k})["items"])

    def upload(
        self, edges: Rows, *, progress: OnBytes | None = None, **options: Unpack[takes.EdgeOptions]
    ) -> replies.EdgesWritten:
        """Store edges, all or none, creating the graph if need be."""
        return cast(replies.EdgesWritten, self._write("/edges", edges, progress, options))

    def upload_names(
        self, names: Rows, *, progress: OnBytes | None = None, **options: Unpack[takes.NameOptions]
    ) -> replies.NamesWritten:
        """Set the names that replies show, from rows of `type`, `id` and `name`."""
        return cast(replies.NamesWritten, self._write("/nodes", names, progress, options))

    def delete_edges(
        self, edges: Rows, *, progress: OnBytes | None = None, **options: Unpack[takes.EdgeOptions]
    ) -> replies.EdgesWritten:
        """Remove edges, given as for `upload`."""
        return cast(replies.EdgesWritten, self._write("/edges/delete", edges, progress, options))

    def erase_nodes(self, nodes: Iterable[str]) -> int:
        """Erase nodes, with their names and edges, from every reply. Returns the new revision."""
        return int(self._call("POST", "/nodes/delete", json={"nodes": _listed(nodes)}, repeatable=False)["revision"])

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

    def vector(self, node: str, **options: Unpack[takes.QueryOptions]) -> "NDArray[np.float32]":
        """A node's HIN2Vec vector."""
        import numpy as np

        return np.array(self._call("GET", "/vectors", params={"node": node, **options})["vector"], np.float32)

    def neighbors(self, node: str, **options: Unpack[takes.NeighborOptions]) -> replies.Ranking:
        """The nodes whose vectors are nearest to a node's."""
        return self._ranking("/neighbors", {"nodes": [node], **options})

    def links(self, node: str, **options: Unpack[takes.LinkOptions]) -> replies.Ranking:
        """Recommend: the nodes that a node is most likely to link to next."""
        return self._ranking("/links", {"nodes": [node], **options})

    def links_for_history(self, history: Iterable[str], **options: Unpack[takes.LinkOptions]) -> replies.Ranking:
        """Recommend for an anonymous visitor who has looked at these nodes."""
        return self._ranking("/links", {"history": history, **options})

    def related(self, node: str, **options: Unpack[takes.RelatedOptions]) -> replies.Ranking:
        """The nodes that are most relevant to a node, by the paths between them."""
        return self._ranking("/related", {"nodes": [node], **options})

    def relevance(
        self, source: str, target: str, *, explain: bool = False, **options: Unpack[takes.MeasureOptions]
    ) -> replies.Relevance:
        """How relevant two nodes are to each other, and what each meta-path contributes."""
        params = {"source": source, "target": target, "explain": explain, **options}
        return cast(replies.Relevance, self._call("GET", "/relevance", params=params))

    def vectors(self, nodes: Iterable[str], **options: Unpack[takes.QueryOptions]) -> "NDArray[np.float32]":
        """A row for each node, in order, however many there are. An unknown node is an error."""
        import numpy as np

        parts = []
        for reply in self._batches("/vectors", "nodes", nodes, _MOST_NODES, options):
            _raise_for_unknown(reply["errors"])
            parts.append(np.array([entry["vector"] for entry in reply["vectors"]], np.float32))
        return np.concatenate(parts) if parts else np.empty((0, 0), np.float32)

    def batch_neighbors(
        self, nodes: Iterable[str], **options: Unpack[takes.NeighborOptions]
    ) -> list[replies.Ranking | None]:
        """`neighbors` for each node, in order, with None for an unknown one."""
        return self._rankings("/neighbors", nodes, options)

    def batch_links(self, nodes: Iterable[str], **options: Unpack[takes.LinkOptions]) -> list[replies.Ranking | None]:
        """`links` for each node, in order, with None for an unknown one."""
        return self._rankings("/links", nodes, options)

    def batch_related(
        self, nodes: Iterable[str], **options: Unpack[takes.RelatedOptions]
    ) -> list[replies.Ranking | None]:
        """`related` for each node, in order, with None for an unknown one."""
        return self._rankings("/related", nodes, options)

    def batch_relevance(
        self, pairs: Iterable[tuple[str, str]], **options: Unpack[takes.MeasureOptions]
    ) -> "NDArray[np.float64]":
        """The score of each pair, in order, with NaN where a node is unknown."""
        import numpy as np

        batches = self._batches("/relevance", "pairs", pairs, _MOST_PAIRS, options)
        return np.array([score for reply in batches for score in reply["scores"]], np.float64)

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
        """Save every node's top links, as Parquet."""
        return self._download(f"{self._route_of(model)}/links", to, **options)

    def _route_of(self, model: str | None) -> str:
        model = model or self.info()["live_model"]
        if model is None:
            raise ServiceError(f"Graph {self.name!r} has no live model; train one first.", 409)
        return f"/models/{segment(model)}"

    def _download(self, route: str, to: Destination, **params: object) -> int:
        with (
            saved_as(to) as file,
            self._connection.stream("GET", self._path + route, params=params, extra_seconds=None) as reply,
        ):
            return sum(map(file.write, reply.iter_bytes()))

    def _call(self, method: str, route: str, **request: Any) -> Any:
        return self._connection.call(method, self._path + route, **request)

    def _write(self, route: str, rows: Rows, progress: OnBytes | None, options: Mapping[str, Any]) -> Any:
        # If a guarded write was stored and its reply lost, a repeat would report a conflict with itself.
        repeatable = options.get("if_revision") is None
        collection = route.split("/")[1]
        if isinstance(rows, networks.Network):
            rows, options = (networks.edge_rows if collection == "edges" else networks.name_rows)(rows, options)
        with upload_body(rows, collection, progress) as body:
            return self._call("POST", route, params=options, body=body, repeatable=repeatable, extra_seconds=None)

    def _ranking(self, route: str, question: Mapping[str, Any]) -> replies.Ranking:
        # By POST, where filters may be longer than any URL.
        reply = self._call("POST", route, json=_as_sent(question))
        _raise_for_unknown(reply.pop("errors"))
        return cast(replies.Ranking, reply.pop("results")[0] | reply)

    def _rankings(self, route: str, nodes: Iterable[str], options: Mapping[str, Any]) -> list[Any]:
        size = max(1, _MOST_EXPLAINED // max(1, options.get("k", 10))) if options.get("explain") else _MOST_NODES
        rankings = []
        for reply in self._batches(route, "nodes", nodes, size, options):
            del reply["errors"]
            rankings += [result and result | reply for result in reply.pop("results")]
        return rankings

    def _batches(
        self, route: str, field: str, values: Iterable[Any], size: int, options: Mapping[str, Any]
    ) -> Iterator[Any]:
        question, remaining = _as_sent(options), iter(_listed(values))
        while batch := list(islice(remaining, size)):
            reply = self._call("POST", route, json=question | {field: batch})
            # One model answers them all, even if another goes live meanwhile.
            question["model"] = reply["model"]
            yield reply


def _listed(values: Iterable[Any]) -> list[Any]:
    """A lone node is a list of one, and not of its characters."""
    return [values] if isinstance(values, str | dict) else list(values)


def _as_sent(question: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _listed(value) if name in _FILTERS else value for name, value in question.items() if value is not None
    }


def _raise_for_unknown(errors: list[dict[str, Any]]) -> None:
    if errors:
        raise ServiceError(errors[0]["detail"], 404, {"status": 404, "detail": errors[0]["detail"]})
