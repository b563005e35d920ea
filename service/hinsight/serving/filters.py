"""The filters that every list takes, as the rows that the list may hold."""

from collections.abc import Iterable, Sequence

import numpy as np

from hinsight.serving.questions import GetList, Link, PostList
from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.errors import NotFound, NotQuick
from hinsight_core.graph.adjacency import linked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.nodes import Node
from hinsight_core.selection import Selection, distinct

_QUICK_NODES = 200
_QUICK_ROWS = 20_000


class Filters:
    """Serves one request, and so all the lists of a batch."""

    def __init__(self, graph: Graph, question: GetList | PostList, hurry: bool) -> None:
        self.graph, self.question, self.hurry = graph, question, hurry
        self._unknown: dict[str, None] = {}
        self._by_type: dict[str, tuple[Ints, Ints | None]] = {}

    @property
    def unknown(self) -> list[str]:
        return list(self._unknown)

    def selection(self, node_type: str, *left_out: Ints) -> Selection:
        if node_type not in self._by_type:
            self._by_type[node_type] = self._banned(node_type), self._allowed(node_type)
        banned, allowed = self._by_type[node_type]
        return Selection(self.question.offset + self.question.k, self._union([banned, *left_out]), allowed)

    def known(self, references: Sequence[str]) -> list[Node]:
        """The nodes that exist. The others are noted as unknown."""
        if self.hurry and len(references) > _QUICK_NODES:
            raise NotQuick
        nodes = []
        for reference in references:
            try:
                nodes.append(self.graph.node(reference))
            except NotFound:
                self._unknown[reference] = None
        return nodes

    def _banned(self, node_type: str) -> Ints:
        excluded = self._rows(self.question.exclude, node_type)
        unwanted = [self._linked_rows(link, node_type) for link in self.question.not_linked_to]
        return self._union([self.graph.nodes[node_type].erased, excluded, *unwanted])

    def _allowed(self, node_type: str) -> Ints | None:
        required = [self._linked_rows(link, node_type) for link in self.question.linked_to]
        if self.question.linked_to_any:
            required.append(self._union([self._linked_rows(link, node_type) for link in self.question.linked_to_any]))
        if self.question.candidates is not None:
            required.append(self._union([self._rows(self.question.candidates, node_type)]))
        allowed = required.pop() if required else None
        for rows in required:
            allowed = rows[np.isin(rows, allowed)]  # type: ignore[arg-type]
        return allowed

    def _rows(self, references: Sequence[str], node_type: str) -> Ints:
        if not references:
            return NO_ROWS
        return np.array([node.row for node in self.known(references) if node.type == node_type], np.int32)

    def _linked_rows(self, link: str | Link, node_type: str) -> Ints:
        reference, edge_type = (link, None) if isinstance(link, str) else (link.node, link.edge_type)
        if edge_type is not None:
            self.graph.schema.check_edge_type(edge_type)
        return self._union(
            linked(self.graph.adjacency, hop.number, node.row)
            for node in self.known([reference])
            for hop in self.graph.schema.hops_from[node.type]
            if hop.target_type == node_type and edge_type in (None, hop.edge_type)
        )

    def _union(self, parts: Iterable[Ints]) -> Ints:
        filled = [rows for rows in parts if len(rows)]
        if not filled:
            return NO_ROWS
        rows = np.concatenate(filled)
        if self.hurry and len(rows) > _QUICK_ROWS:
            raise NotQuick
        return distinct(rows)
