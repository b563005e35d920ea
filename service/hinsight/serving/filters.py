"""The filters that every list takes, as the rows that the list may hold."""

from collections.abc import Sequence

import numpy as np

from hinsight.serving.conditions import Condition
from hinsight.serving.questions import AnyFilter, Link
from hinsight.serving.work import Cost, Work
from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.errors import NotFound
from hinsight_core.graph.adjacency import linked
from hinsight_core.graph.graph import Graph, split_reference
from hinsight_core.graph.nodes import Node
from hinsight_core.graph.schema import Hop
from hinsight_core.selection import Selection, common, rows_where, union

_FEW_NODES = 20
LOOK_UP_SECONDS = 1e-5
SCAN_SECONDS = 3e-9  # For each row of a column.
SORT_SECONDS = 2e-8  # For each row of a set.


class Filters:
    """Serves one request, and notes the nodes in it that do not exist."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.unknown: dict[str, None] = {}

    def known(self, references: Sequence[str]) -> list[Node]:
        nodes = []
        for reference in references:
            try:
                node_type, node_id = split_reference(self.graph.schema, reference)
                row = self.graph.nodes[node_type].row(node_id)
            except NotFound:
                row = -1
            if row < 0:
                self.unknown[reference] = None
            else:
                nodes.append(Node(node_type, row))
        return nodes

    def rows(self, references: Sequence[str], node_type: str) -> Work[Ints]:
        if len(references) > _FEW_NODES:
            yield Cost(LOOK_UP_SECONDS * len(references))
        return np.array(sorted({node.row for node in self.known(references) if node.type == node_type}), np.int32)

    def matching(self, wanted: AnyFilter, node_type: str, hop: Hop | None) -> Work[Selection]:
        """The rows that pass `wanted`, as a selection of no size. `hop` is the one that is ranked, if any."""
        allowed = None
        if wanted.candidates is not None:
            allowed = yield from self.rows(wanted.candidates, node_type)
        for link in wanted.linked_to:
            allowed = common(allowed, (yield from self._linked_to_any([link], node_type)))
        if wanted.linked_to_any:
            allowed = common(allowed, (yield from self._linked_to_any(wanted.linked_to_any, node_type)))
        if wanted.where or wanted.min_edges or wanted.new:
            allowed = yield from self._passing(wanted, node_type, hop, allowed)
        banned = (yield from self._linked_to_any(wanted.not_linked_to, node_type)) if wanted.not_linked_to else NO_ROWS
        return Selection(0, banned, allowed)

    def _passing(self, wanted: AnyFilter, node_type: str, hop: Hop | None, rows: Ints | None) -> Work[Ints]:
        graph, nodes, among = self.graph, self.graph.nodes[node_type], slice(None) if rows is None else rows
        scan = Cost(SCAN_SECONDS * len(nodes))
        passes = np.ones(len(nodes if rows is None else rows), np.bool_)
        for text in wanted.where:
            yield scan
            passes &= Condition.parse(graph.schema, text).holds(graph, node_type, rows)
        if wanted.min_edges:
            yield scan
            passes &= edge_counts(graph, node_type)[among] >= wanted.min_edges
        if wanted.new:
            yield scan
            is_new = (edge_counts(graph, node_type) if hop is None else graph.degrees(hop.reverse)) == 0
            is_new[nodes.built :] = True
            passes &= is_new[among]
        return rows_where(passes) if rows is None else rows[passes]

    def _linked_to_any(self, links: Sequence[str | Link], node_type: str) -> Work[Ints]:
        rows, parts = NO_ROWS, []
        for link in links:
            yield Cost(LOOK_UP_SECONDS)
            reference, edge_type, direction = (link, None, None) if isinstance(link, str) else link.parts
            if edge_type is not None:
                self.graph.schema.check_edge_type(edge_type)
            for node in self.known([reference]):
                parts += linked_rows(self.graph, node, node_type, edge_type, direction)
            # Merged as it goes, so that a thousand hubs need no more memory than the type has rows.
            if (size := sum(map(len, parts))) > len(self.graph.nodes[node_type]) or len(parts) > 64:
                yield Cost(SORT_SECONDS * (size + len(rows)))
                rows, parts = union(rows, *parts), []
        yield Cost(SORT_SECONDS * sum(map(len, parts), len(rows)))
        return union(rows, *parts)


def linked_rows(graph: Graph, node: Node, node_type: str, edge_type: str | None, direction: str | None) -> list[Ints]:
    """What `node` is linked to by each hop that fits. None fits any, and an edge type without a direction fits both."""
    return [
        linked(graph.adjacency, hop.number, node.row)
        for hop in graph.schema.hops_from[node.type]
        if hop.target_type == node_type
        and edge_type in (None, hop.edge_type)
        and (direction is None or hop.direction in (None, direction))
    ]


def edge_counts(graph: Graph, node_type: str) -> Ints:
    """How many edges can be walked from each row, of any type."""
    counts = np.zeros(len(graph.nodes[node_type]), np.int32)
    for hop in graph.schema.hops_from[node_type]:
        counts += graph.degrees(hop.number)
    return counts
