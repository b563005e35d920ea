"""Answers from the link rankers."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from hinsight.serving.describing import describe_node, describe_path
from hinsight.serving.filters import LOOK_UP_SECONDS
from hinsight.serving.lists import Lists, Plan
from hinsight.serving.questions import IMPERSONAL, MOST_EXPLAINED, LinksBatch, LinksQuestion, RankingOptions
from hinsight.serving.replies import Explanation, ListAnswer, ListsAnswer, Result
from hinsight.serving.rules import Scorer
from hinsight.serving.work import Cost, Work
from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.errors import InvalidInput, NotFound, listing
from hinsight_core.graph.adjacency import linked, walked
from hinsight_core.graph.graph import split_reference
from hinsight_core.graph.nodes import Node
from hinsight_core.graph.schema import Hop
from hinsight_core.model.lineage import remembered_hops
from hinsight_core.model.view import View
from hinsight_core.ranking.config import Method
from hinsight_core.ranking.queries import RankedLinks, Reason, Subject
from hinsight_core.selection import Ranked, Selection, union

_EXPLAINED_AT_ONCE = 50
_BOOST = "boost"


def links(view: View, question: LinksQuestion | LinksBatch) -> Work[ListAnswer | ListsAnswer]:
    lists = Lists(view, question, question.offset)
    if question.type is not None:
        view.graph.schema.check_node_type(question.type)
    history: list[Node] = []
    if question.history:
        yield Cost(LOOK_UP_SECONDS * len(question.history))
        history = lists.filters.known(question.history)
    if question.is_batch is False:
        return (yield from lists.one(_plan(view, question, history, question.node)))
    if question.nodes is None:
        return (yield from lists.many([""], lambda _: _plan(view, question, history, None)))
    if question.explain and len(question.nodes) * question.k > MOST_EXPLAINED:
        raise InvalidInput(f"At most {MOST_EXPLAINED} items are explained at once; ask for fewer, or drop explain.")
    return (yield from lists.many(question.nodes, partial(_plan, view, question, history)))


def _plan(view: View, question: LinksQuestion | LinksBatch, history: list[Node], reference: str | None) -> Plan:
    graph, node, source_type = view.graph, None, None
    result: Result = {"node": None, "origin": "inferred" if history else None, "items": []}
    if reference is not None:
        source_type, node_id = split_reference(graph.schema, reference)
    target_types: Collection[str] = () if question.type is None else (question.type,)
    if question.history and not target_types:
        target_types = sorted({each.partition(":")[0] for each in question.history} & graph.nodes.keys())
    hop = choose_hop(view, question.edge_type, question.direction, source_type, target_types)
    if history and (strays := {each.type for each in history} - {hop.target_type}):
        raise InvalidInput(f"A history for {hop} holds {hop.target_type} nodes only; leave out {listing(strays)}.")
    if reference is not None:
        try:
            node = graph.node(reference)
            result["node"], result["origin"] = describe_node(graph, node), view.origin(node)
        except NotFound:
            if question.fallback is None:
                raise
            result["node"] = {"type": hop.source_type, "id": node_id, "name": None}
    method = question.method
    if node is None and not history and (reference is not None or method not in IMPERSONAL):
        result["fallback"] = "popular"
        if method not in IMPERSONAL:
            method = "trending" if graph.is_timed(hop.number) else "popularity"
    rows = np.array([each.row for each in history], np.int32) if history else NO_ROWS
    return plan_links(view, question, hop, node, result, rows, method, question.explain, reference is not None)


def plan_links(
    view: View,
    options: RankingOptions,
    hop: Hop,
    node: Node | None,
    result: Result,
    history: Ints = NO_ROWS,
    method: Method | None = None,
    explain: bool = False,
    is_basket: bool = False,
) -> Plan:
    """A visitor's history stands for its links. A basket is no link yet, and is never listed."""
    graph, repeats = view.graph, options.include_linked or options.only_linked
    ranking = _Ranking(view, hop, Subject(node and node.row, history), method or options.method)
    left_out, only = [history] if is_basket or not repeats else [], None
    if node and not repeats:
        left_out.append(linked(graph.adjacency, hop.number, node.row))
    if options.only_linked:
        only = union(walked(graph.adjacency, hop.number, node.row)[0] if node else history)
    scorer = Scorer(ranking.rank, ranking.cost, ranking.method == "ranker")
    return Plan(result, node, hop.target_type, scorer, hop, left_out, only, ranking.explain if explain else None)


def choose_hop(
    view: View, edge_type: str | None, direction: str, source_type: str | None, target_types: Collection[str]
) -> Hop:
    """The one ranked hop that fits. None, and no target types, fit anything."""
    if edge_type is not None:
        view.graph.schema.check_edge_type(edge_type)
    fitting: Sequence[Hop] = [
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
    if len(fitting) > 1 and len(fitting := remembered_hops(view.model, fitting)) > 1:
        remedy = "type" if edge_type else "edge_type"
        raise InvalidInput(f"That could mean {listing(fitting)}; give {remedy} to choose.")
    if not fitting:
        wanted = f"({source_type or 'any'})-[{edge_type or 'any'}]-({listing(target_types) if target_types else 'any'})"
        raise InvalidInput(
            f"The model has no ranker for {wanted}. It ranks {listing(view.links.hops)}; "
            "for another edge type, train again with it in links.edge_types."
        )
    return fitting[0]


class _Ranking:
    """One list's ranker. It is made on first use, as a batch is costed before any of it is ranked."""

    _ranker: Callable[[Selection, bool], RankedLinks] | None = None

    def __init__(self, view: View, hop: Hop, subject: Subject, method: Method) -> None:
        self.graph, self.queries = view.graph, view.links
        self.hop, self.subject, self.method = hop, subject, method

    def cost(self, selection: Selection, explain: bool = False) -> float:
        return self.queries.cost(self.hop, self.subject, selection, self.method, explain)

    def rank(self, selection: Selection) -> Ranked:
        rows, scores, _ = self._ranked(selection, False)
        return Ranked(rows, scores)

    def _ranked(self, selection: Selection, explain: bool) -> RankedLinks:
        self._ranker = self._ranker or self.queries.ranker(self.hop, self.subject, self.method)
        return self._ranker(selection, explain)

    def explain(self, rows: Ints, scores: Sequence[float]) -> Work[list[Explanation]]:
        """Explain `rows`, whose `scores` may have been boosted."""
        found: dict[int, tuple[float, Reason]] = {}
        for start in range(0, len(rows), _EXPLAINED_AT_ONCE):
            some = np.sort(rows[start : start + _EXPLAINED_AT_ONCE])
            part = Selection(len(some), allowed=some)
            yield Cost(self.cost(part, explain=True))
            ranked = self._ranked(part, True)
            found |= zip(
                ranked.rows.tolist(), zip(ranked.scores.tolist(), ranked.reasons or [], strict=True), strict=True
            )
        return [self._describe(*found[row], score) for row, score in zip(rows.tolist(), scores, strict=True)]

    def _describe(self, plain_score: float, reason: Reason, score: float) -> Explanation:
        explanation: Explanation = {
            "reasons": reason.sentences,
            "because": [{**describe_node(self.graph, node), "share": share} for node, share in reason.because],
            "signals": dict(reason.shares),
            "labels": dict(reason.labels),
            "paths": [describe_path(self.graph, path) for path in reason.paths],
        }
        if not math.isclose(score, plain_score, rel_tol=1e-5, abs_tol=1e-6):
            explanation["signals"][_BOOST] = score - plain_score
            explanation["labels"][_BOOST] = "Boosted by a rule" if score > plain_score else "Lowered by a rule"
        return explanation
