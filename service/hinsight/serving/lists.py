"""What the three list queries and the export share: filters, rules, pages and batches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hinsight.serving.conditions import check_attribute, field_values, unlisted_rows
from hinsight.serving.describing import describe_items, describe_node
from hinsight.serving.filters import SORT_SECONDS, Filters, linked_rows
from hinsight.serving.questions import (
    GetRules,
    NeighborsBatch,
    NeighborsQuestion,
    PostRules,
    RelatedBatch,
    RelatedQuestion,
)
from hinsight.serving.replies import Explanation, ListAnswer, ListsAnswer, Result
from hinsight.serving.rules import Arranged, Rules, Scorer
from hinsight.serving.work import Cost, Work, answer_each
from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.nodes import Node
from hinsight_core.graph.schema import Hop
from hinsight_core.model.view import View
from hinsight_core.selection import Selection, union

_ITEM_SECONDS = 3e-6


class Plan(NamedTuple):
    """How one list is made."""

    result: Result  # All but its items.
    node: Node | None
    node_type: str
    scorer: Scorer
    hop: Hop | None = None
    left_out: Sequence[Ints] = ()
    only: Ints | None = None
    explain: Callable[[Ints, Sequence[float]], Work[list[Explanation]]] | None = None


class Lists:
    """Makes the lists of one request."""

    def __init__(self, view: View, question: GetRules | PostRules, offset: int = 0) -> None:
        self.view, self.graph, self.question, self.offset = view, view.graph, question, offset
        self.filters = Filters(view.graph)
        self._shared: dict[tuple[str, Hop | None], tuple[Selection, Rules | None]] = {}
        for edge_type in question.exclude_linked:
            view.graph.schema.check_edge_type(edge_type)
        for name in question.fields:
            if name != "*":
                check_attribute(view.graph.schema, name)

    def one(self, plan: Plan) -> Work[ListAnswer]:
        return {**(yield from self.result(plan)), "unknown": list(self.filters.unknown)}

    def many(self, entries: Sequence[str], plan: Callable[[str], Plan]) -> Work[ListsAnswer]:
        results, errors = yield from answer_each(
            entries, lambda entry: self.result(plan(entry)), lambda entry: self.cost(plan(entry))
        )
        return {"results": results, "errors": errors, "unknown": list(self.filters.unknown)}

    def cost(self, plan: Plan) -> float:
        size = self.offset + self.question.k
        selection, rules = self._shared.get((plan.node_type, plan.hop), (Selection(size), None))
        return plan.scorer.cost(selection) * (rules.rankings if rules else 1) + _ITEM_SECONDS * size

    def result(self, plan: Plan) -> Work[Result]:
        rows, scores, promoted = yield from self.arranged(plan)
        if self.offset:
            rows, scores = rows[self.offset :], scores[self.offset :]
        items = plan.result["items"] = describe_items(self.graph, plan.node_type, rows, scores)
        if promoted:
            for item, row in zip(items, rows.tolist(), strict=True):
                if row in promoted:
                    item["promoted"] = True
        if self.question.fields:
            values = field_values(self.graph, plan.node_type, self.question.fields, rows)
            for item, attributes in zip(items, values, strict=True):
                item["attributes"] = attributes
        if plan.explain and items:
            for item, explanation in zip(items, (yield from plan.explain(rows, scores.tolist())), strict=True):
                item["explanation"] = explanation
        return plan.result

    def arranged(self, plan: Plan) -> Work[Arranged]:
        node_type, hop = plan.node_type, plan.hop
        selection, rules = self._shared.get((node_type, hop)) or (yield from self.prepare(node_type, hop))
        left_out = [*plan.left_out, *self._never_for(plan.node, plan)] if plan.node else plan.left_out
        if (size := sum(map(len, left_out), len(selection.banned))) > 1000:
            yield Cost(SORT_SECONDS * size)
        selection = selection.without(*left_out)
        if plan.only is not None:
            selection = selection.within(plan.only)
        if rules is not None:
            return (yield from rules.arrange(plan.scorer, selection))
        yield Cost(plan.scorer.cost(selection) + _ITEM_SECONDS * selection.size)
        return Arranged(*plan.scorer.rank(selection))  # type: ignore[arg-type]

    def prepare(self, node_type: str, hop: Hop | None) -> Work[tuple[Selection, Rules | None]]:
        """Work out what all of the request's lists of `node_type` have in common."""
        question, filters, rules = self.question, self.filters, None
        _, banned, allowed = yield from filters.matching(question, node_type, hop)
        excluded = (yield from filters.rows(question.exclude, node_type)) if question.exclude else NO_ROWS
        if len(unlisted := unlisted_rows(self.view, node_type)) or len(banned):
            yield Cost(SORT_SECONDS * (len(unlisted) + len(banned)))
            excluded = union(excluded, unlisted, banned)
        if question.max_per or question.boosts or question.promote:
            rules = yield from Rules.prepare(question, filters, node_type, hop)
        shared = self._shared[node_type, hop] = Selection(self.offset + question.k, excluded, allowed), rules
        return shared

    def _never_for(self, node: Node, plan: Plan) -> list[Ints]:
        left_out = [self.graph.disliked(node, plan.node_type)]
        if node.type == plan.node_type:
            left_out.append(np.array([node.row], np.int32))
        direction = (plan.hop and plan.hop.direction) or "out"
        for edge_type in self.question.exclude_linked:
            left_out += linked_rows(self.graph, node, plan.node_type, edge_type, direction)
        return left_out


def similar_nodes(
    view: View,
    question: NeighborsQuestion | NeighborsBatch | RelatedQuestion | RelatedBatch,
    metapath: MetaPath | None,
    scorer: Callable[[Node, str], Scorer],
) -> Work[ListAnswer | ListsAnswer]:
    """Answer `neighbors` or `related`, which differ only in their `scorer`."""
    graph, lists = view.graph, Lists(view, question, question.offset)
    if question.type is not None:
        graph.schema.check_node_type(question.type)

    def plan(reference: str) -> Plan:
        node = graph.node(reference)
        node_type = question.type or _far_end(node, metapath)
        result: Result = {"node": describe_node(graph, node), "origin": view.origin(node), "items": []}
        return Plan(result, node, node_type, scorer(node, node_type))

    if question.is_batch is False:
        return (yield from lists.one(plan(question.node)))
    return (yield from lists.many(question.nodes, plan))


def _far_end(node: Node, metapath: MetaPath | None) -> str:
    if metapath is None:
        return node.type
    return metapath.target_type if metapath.source_type == node.type else metapath.source_type
