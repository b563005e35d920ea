"""One graph of a service: write to it, train it, and ask it questions."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack, cast

from hinsight.client import options as takes
from hinsight.client import replies
from hinsight.client.bodies import OnBytes, Rows, upload_body
from hinsight.client.connection import Connection, segment
from hinsight.client.errors import ServiceError
from hinsight.client.models import Models, OnModel

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_FILTERS = ("exclude", "candidates", "linked_to", "linked_to_any", "not_linked_to")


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

    def related(self, node: str, **options: Unpack[takes.RelatedOptions]) -> replies.Ranking:
        """The nodes that are most relevant to a node, by the paths between them."""
        return self._ranking("/related", {"nodes": [node], **options})

    def relevance(
        self, source: str, target: str, *, explain: bool = False, **options: Unpack[takes.MeasureOptions]
    ) -> replies.Relevance:
        """How relevant two nodes are to each other, and what each meta-path contributes."""
        params = {"source": source, "target": target, "explain": explain, **options}
        return cast(replies.Relevance, self._call("GET", "/relevance", params=params))

    def _call(self, method: str, route: str, **request: Any) -> Any:
        return self._connection.call(method, self._path + route, **request)

    def _write(self, route: str, rows: Rows, progress: OnBytes | None, options: Mapping[str, Any]) -> Any:
        # If a guarded write was stored and its reply lost, a repeat would report a conflict with itself.
        repeatable = options.get("if_revision") is None
        with upload_body(rows, route.split("/")[1], progress) as body:
            return self._call("POST", route, params=options, body=body, repeatable=repeatable, extra_seconds=None)

    def _ask(self, route: str, question: Mapping[str, Any]) -> Any:
        """By POST, where filters may be longer than any URL. A filter of one node need not be a list."""
        lone = {name: [question[name]] for name in _FILTERS if isinstance(question.get(name), str | dict)}
        given = {name: value for name, value in question.items() if value is not None}
        return self._call("POST", route, json=given | lone)

    def _ranking(self, route: str, question: Mapping[str, Any]) -> replies.Ranking:
        reply = self._ask(route, question)
        _raise_for_unknown(reply.pop("errors"))
        return cast(replies.Ranking, reply.pop("results")[0] | reply)


def _raise_for_unknown(errors: list[dict[str, Any]]) -> None:
    if errors:
        raise ServiceError(errors[0]["detail"], 404, {"status": 404, "detail": errors[0]["detail"]})
