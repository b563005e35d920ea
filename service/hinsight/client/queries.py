"""The questions that a model answers, wherever it is: behind a service, or in this process."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, Unpack, cast

from hinsight.client import options as takes
from hinsight.client import replies
from hinsight.client.errors import ServiceError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# The most that the service takes in one request.
_MOST_NODES, _MOST_PAIRS, _MOST_EXPLAINED = 1000, 10_000, 1000

_LISTS = {"history", "exclude", "candidates", "linked_to", "linked_to_any", "not_linked_to"}
_LISTS |= {"where", "max_per", "fields", "exclude_linked", "boosts", "promote"}


class Queries(ABC):
    """Nodes are written `type:id`. Keyword options are the HTTP API's parameters."""

    @abstractmethod
    def _get(self, route: str, params: Mapping[str, Any]) -> Any:
        """The parsed reply to a GET of `/vectors` or `/relevance`."""

    @abstractmethod
    def _post(self, route: str, question: Mapping[str, Any]) -> Any:
        """The parsed reply to a POST to `/vectors`, `/neighbors`, `/links`, `/related` or `/relevance`."""

    def vector(self, node: str, **options: Unpack[takes.QueryOptions]) -> "NDArray[np.float32]":
        """A node's HIN2Vec vector."""
        import numpy as np

        return np.array(self._get("/vectors", {"node": node, **options})["vector"], np.float32)

    def neighbors(self, node: str, **options: Unpack[takes.NeighborOptions]) -> replies.Ranking:
        """The nodes whose vectors are nearest to a node's."""
        return self._ranking("/neighbors", {"nodes": [node], **options})

    def links(
        self, node: str | None = None, *, history: Iterable[str] | None = None, **options: Unpack[takes.LinkOptions]
    ) -> replies.Ranking:
        """Recommend: the nodes that a node is most likely to link to next.

        `history` is a basket, or what an anonymous visitor has looked at, oldest first. The methods `trending` and
        `popularity` need neither it nor a node.
        """
        return self._ranking("/links", {"nodes": None if node is None else [node], "history": history, **options})

    def links_for_history(self, history: Iterable[str], **options: Unpack[takes.LinkOptions]) -> replies.Ranking:
        """Recommend for an anonymous visitor who has looked at these nodes, oldest first."""
        return self.links(history=history, **options)

    def related(self, node: str, **options: Unpack[takes.RelatedOptions]) -> replies.Ranking:
        """The nodes that are most relevant to a node, by the paths between them."""
        return self._ranking("/related", {"nodes": [node], **options})

    def relevance(
        self, source: str, target: str, *, explain: bool = False, **options: Unpack[takes.MeasureOptions]
    ) -> replies.Relevance:
        """How relevant two nodes are to each other, and what each meta-path contributes."""
        params = {"source": source, "target": target, "explain": explain, **options}
        return cast(replies.Relevance, self._get("/relevance", params))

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

    def _ranking(self, route: str, question: Mapping[str, Any]) -> replies.Ranking:
        # By POST, where filters may be longer than any URL.
        reply = self._post(route, as_sent(question))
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
        question, remaining = as_sent(options), iter(listed(values))
        while batch := list(islice(remaining, size)):
            reply = self._post(route, question | {field: batch})
            # One model answers them all, even if another goes live meanwhile.
            question["model"] = reply["model"]
            yield reply


def listed(values: Iterable[Any]) -> list[Any]:
    """A lone node is a list of one, and not of its characters."""
    return [values] if isinstance(values, str | dict) else list(values)


def as_sent(question: Mapping[str, Any]) -> dict[str, Any]:
    return {name: listed(value) if name in _LISTS else value for name, value in question.items() if value is not None}


def _raise_for_unknown(errors: list[dict[str, Any]]) -> None:
    if errors:
        raise ServiceError(errors[0]["detail"], 404, {"status": 404, "detail": errors[0]["detail"]})
