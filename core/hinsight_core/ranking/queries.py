"""Link queries on one model and one view of its graph."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints
from hinsight_core.graph.adjacency import linked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.nodes import Node
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.prep.queries import PrepQueries, Scoring
from hinsight_core.ranking.candidates import CANDIDATES, RESERVE
from hinsight_core.ranking.config import Method
from hinsight_core.ranking.methods import MOST_HISTORY, rank_by
from hinsight_core.ranking.query import Query, Snapshot, Subject
from hinsight_core.ranking.ranker import LinkModel, Ranking
from hinsight_core.ranking.reasons import Reason, reasons_for
from hinsight_core.selection import Selection

__all__ = ["LinkQueries", "RankedLinks", "Reason", "Subject", "unlinked"]

_LABELS = {
    "hin2vec": "Close in the graph as a whole",
    "prep": "Joined by telling paths",
    "popularity": "Popular",
    "trending": "Trending",
}
# Seconds.
_QUERY = 5e-4
_SCORED_ROW = 6e-7
_SCANNED_ROW = {"hin2vec": 1e-7, "prep": 1e-8, "popularity": 1e-8, "trending": 2e-8}
_EXPLAINED_ROW = 3e-3


class RankedLinks(NamedTuple):
    rows: Ints
    scores: Floats | Doubles
    reasons: list[Reason] | None = None


def unlinked(graph: Graph, hop: Hop, row: int, size: int) -> Selection:
    """What a query with no filter asks for: the best of the rows that `row` could newly link to."""
    itself = np.array([row] if hop.source_type == hop.target_type else [], np.int32)
    disliked = graph.disliked(Node(hop.source_type, row), hop.target_type)
    banned = linked(graph.adjacency, hop.number, row), graph.nodes[hop.target_type].erased, disliked, itself
    return Selection(size, np.unique(np.concatenate(banned)))


class LinkQueries:
    """Built off the path of requests. It may be called from several threads."""

    def __init__(self, model: LinkModel, graph: Graph, vectors: NodeVectors | None, prep: PrepQueries | None) -> None:
        self.graph, self._model, self._parts = graph, model, (vectors, prep)
        self.hops = [ranker.hop for ranker in model.rankers]
        for signal in model.preparing:
            signal.prepare(graph)

    @cached_property
    def _snapshot(self) -> Snapshot:
        return Snapshot.of(self.graph, *self._parts)

    def rank(
        self, hop: Hop, subject: Subject, selection: Selection, method: Method = "ranker", explain: bool = False
    ) -> RankedLinks:
        """A row's score does not depend on `selection`. Linked rows are ranked too, unless it bans them."""
        return self.ranker(hop, subject, method)(selection, explain)

    def ranker(self, hop: Hop, subject: Subject, method: Method = "ranker") -> Callable[[Selection, bool], RankedLinks]:
        """`rank` for several selections of one list, which share the work. Call it from one thread at a time."""
        query = Query.of(self._snapshot, hop, subject)
        rankings: list[Ranking] = []

        def by_ranker(selection: Selection, explain: bool) -> RankedLinks:
            if not rankings:
                rankings.append(Ranking(self._model.by_hop[hop.number], query))
            ranked = rankings[0].top(selection)
            return RankedLinks(*ranked, reasons_for(rankings[0], ranked) if explain else None)

        def by_method(selection: Selection, explain: bool) -> RankedLinks:
            ranked, labels = rank_by(method, query, selection), {str(method): _LABELS[method]}
            reasons = (
                [Reason({method: each}, [], [], labels, []) for each in ranked.scores.tolist()] if explain else None
            )
            return RankedLinks(*ranked, reasons)

        return by_ranker if method == "ranker" else by_method

    def cost(
        self, hop: Hop, subject: Subject, selection: Selection, method: Method = "ranker", explain: bool = False
    ) -> float:
        """About how many seconds `rank` takes."""
        row_count, prep = len(self.graph.nodes[hop.target_type]), self._parts[1]
        eligible = selection.most_eligible(row_count)
        if method == "prep" and prep is not None:
            nodes = [Node(hop.target_type, row) for row in subject.history[:MOST_HISTORY].tolist()]
            nodes = nodes if subject.row is None else [Node(hop.source_type, subject.row)]
            return sum(prep.related_cost(node, hop.target_type, selection, Scoring()) for node in nodes)
        if method != "ranker":
            return _SCANNED_ROW[method] * row_count
        # A filter lets through about the same share of the candidates as of the catalogue.
        depth = selection.size * row_count / max(eligible, 1)
        scored = 0 if 2 * depth < CANDIDATES else RESERVE if 2 * depth < RESERVE else RESERVE + eligible
        if subject.row is not None and not len(selection.banned):
            scored += int(self.graph.degrees(hop.number)[subject.row])
        return _QUERY + _SCORED_ROW * min(scored, row_count) + explain * _EXPLAINED_ROW * max(selection.size, 5)
