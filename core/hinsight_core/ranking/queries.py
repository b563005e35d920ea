"""Link queries on one model and one view of its graph."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Doubles, Floats, Ints
from hinsight_core.errors import NotQuick
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.prep.queries import PrepQueries
from hinsight_core.ranking import tiers
from hinsight_core.ranking.config import Method
from hinsight_core.ranking.evidence import Evidence, Links, links_of
from hinsight_core.ranking.methods import Methods, unlinked
from hinsight_core.ranking.model import LinkModel
from hinsight_core.ranking.reasons import Reason, reasons_for
from hinsight_core.selection import Selection

__all__ = ["LinkQueries", "RankedLinks", "Reason", "Seeker", "unlinked"]

_QUICK_LINKS = 600
_QUICK_EDGES = 50_000


class Seeker(NamedTuple):
    """Whom a ranking is for: a node, or else a visitor who is linked to the sorted `history`, which may be empty."""

    row: int | None = None
    history: Ints = NO_ROWS


class RankedLinks(NamedTuple):
    rows: Ints
    scores: Floats | Doubles
    reasons: list[Reason] | None = None


class LinkQueries:
    """Costs nothing to build, and may be called from several threads."""

    def __init__(self, model: LinkModel, graph: Graph, vectors: NodeVectors | None, prep: PrepQueries | None) -> None:
        self.graph, self._model, self._vectors = graph, model, vectors
        self._methods = Methods(graph, vectors, prep)
        self.hops = [ranker.signals.hop for ranker in model.rankers]
        has_grown = any(nodes.added_ids for nodes in graph.nodes.values())
        self._is_as_trained = not has_grown and not len(graph.adjacency.patch_slots)

    def rank(
        self,
        hop: Hop,
        seeker: Seeker,
        selection: Selection,
        method: Method = "ranker",
        explain: bool = False,
        hurry: bool = False,
    ) -> RankedLinks:
        """With `hurry`, raise `NotQuick` rather than take over a millisecond or so."""
        if seeker.row is None:
            links = Links(-1, seeker.history, np.ones(len(seeker.history), np.float32))
        else:
            links = links_of(self.graph, hop.number, seeker.row)
        if method != "ranker":
            ranked = self._methods.rank(method, hop, links, selection, hurry)
            reasons = [Reason({method: score}, []) for score in ranked.scores.tolist()] if explain else None
            return RankedLinks(*ranked, reasons)

        ranker = self._model.by_hop[hop.number]
        if self._is_as_trained and not explain and (listed := ranker.shortlists.ranked(links, selection)):
            return RankedLinks(*listed)
        if hurry and (explain or len(links.targets) > _QUICK_LINKS or ranker.signals.walked_edges > _QUICK_EDGES):
            raise NotQuick
        evidence = Evidence(ranker.signals, self.graph, self._vectors, links)
        ranked = tiers.ranked(evidence, ranker.scorer, selection, hurry)
        return RankedLinks(*ranked, reasons_for(self.graph, evidence, ranker.scorer, ranked) if explain else None)
