"""Answers from the link rankers."""

from collections.abc import Collection

import numpy as np

from hinsight.serving.describing import describe_items, describe_node, describe_path
from hinsight.serving.filters import Filters
from hinsight.serving.lists import itself, many_lists, one_list
from hinsight.serving.questions import MOST_EXPLAINED, LinksBatch, LinksQuestion
from hinsight.serving.replies import Item, ListReply, ListsReply, Result
from hinsight.serving.served import Served
from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.errors import InvalidInput, NotFound, listing
from hinsight_core.graph.adjacency import linked
from hinsight_core.graph.graph import split_reference
from hinsight_core.graph.schema import Hop
from hinsight_core.model.view import View
from hinsight_core.ranking.queries import Seeker
from hinsight_core.selection import distinct


def links(served: Served, question: LinksQuestion | LinksBatch, hurry: bool) -> ListReply | ListsReply:
    lister = _LinkLister(served.view, question, hurry)
    if isinstance(question, LinksQuestion):
        return one_list(served, question, lister.filters, lister.for_node)
    if (history := question.history) is not None:
        return many_lists(served, question, [""], lister.filters, lambda _: lister.for_history(history))
    nodes = question.nodes or []
    if question.explain and len(nodes) * question.k > MOST_EXPLAINED:
        raise InvalidInput(f"At most {MOST_EXPLAINED} items are explained at once; ask for fewer, or drop explain.")
    return many_lists(served, question, nodes, lister.filters, lister.for_node)


def choose_hop(
    view: View, edge_type: str | None, direction: str, source_type: str | None, target_types: Collection[str]
) -> Hop:
    """The one ranked hop that fits. None, and no target types, fit anything."""
    if edge_type is not None:
        view.graph.schema.check_edge_type(edge_type)
    fitting = [
        hop
        for hop in view.links.hops
        if edge_type in (None, hop.edge_type)
        and source_type in (None, hop.source_type)
        and hop.direction in (None, direction)
        and (not target_types or hop.target_type in target_types)
    ]
    if source_type is None and not target_types:
        # With neither end given, an edge type is read the way it was uploaded.
        fitting = [hop for hop in fitting if hop.number <= hop.reverse or hop.direction]
    if len(fitting) > 1:
        remedy = "type" if edge_type else "edge_type"
        raise InvalidInput(f"That could mean {listing(fitting)}; give {remedy} to choose.")
    if not fitting:
        wanted = f"({source_type or 'any'})-[{edge_type or 'any'}]-({listing(target_types) if target_types else 'any'})"
        raise InvalidInput(
            f"The model has no ranker for {wanted}. It ranks {listing(view.links.hops)}; "
            "for another edge type, train again with it in links.edge_types."
        )
    return fitting[0]


class _LinkLister:
    def __init__(self, view: View, question: LinksQuestion | LinksBatch, hurry: bool) -> None:
        self.view, self.graph, self.question, self.hurry = view, view.graph, question, hurry
        self.queries, self.filters = view.links, Filters(view.graph, question, hurry)
        self.target_types = () if question.type is None else (question.type,)
        for node_type in self.target_types:
            view.graph.schema.check_node_type(node_type)

    def for_node(self, reference: str) -> Result:
        node_type, node_id = split_reference(self.graph.schema, reference)
        hop = choose_hop(self.view, self.question.edge_type, self.question.direction, node_type, self.target_types)
        try:
            node = self.graph.node(reference)
        except NotFound:
            if self.question.fallback is None:
                raise
            return {**self._popular(hop), "node": {"type": node_type, "id": node_id, "name": None}}
        own = NO_ROWS if self.question.include_linked else linked(self.graph.adjacency, hop.number, node.row)
        items = self._items(hop, Seeker(node.row), own, itself(node, hop.target_type))
        return {"node": describe_node(self.graph, node), "origin": self.view.origin(node), "items": items}

    def for_history(self, references: list[str]) -> Result:
        history = self.filters.known(references)
        types = self.target_types or {each.partition(":")[0] for each in references} & self.graph.nodes.keys()
        hop = choose_hop(self.view, self.question.edge_type, self.question.direction, None, sorted(types))
        if strays := {node.type for node in history} - {hop.target_type}:
            raise InvalidInput(f"A history for {hop} holds {hop.target_type} nodes only; leave out {listing(strays)}.")
        if not history:
            return self._popular(hop)
        rows = distinct(np.array([node.row for node in history], np.int32))
        items = self._items(hop, Seeker(history=rows), NO_ROWS if self.question.include_linked else rows)
        return {"node": None, "origin": "inferred", "items": items}

    def _popular(self, hop: Hop) -> Result:
        return {"node": None, "origin": None, "items": self._items(hop, None), "fallback": "popular"}

    def _items(self, hop: Hop, seeker: Seeker | None, *left_out: Ints) -> list[Item]:
        question, selection = self.question, self.filters.selection(hop.target_type, *left_out)
        method = "popularity" if seeker is None else question.method
        ranked = self.queries.rank(hop, seeker or Seeker(), selection, method, question.explain)
        page = slice(question.offset, None)
        items = describe_items(self.graph, hop.target_type, ranked.rows[page], ranked.scores[page])
        for item, reason in zip(items, (ranked.reasons or [])[page], strict=False):
            paths = [describe_path(self.graph, path) for path in reason.paths]
            item["explanation"] = {"signals": reason.shares, "paths": paths}
        return items
