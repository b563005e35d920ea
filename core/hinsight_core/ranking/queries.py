"""Rank links by the HIN2Vec score plus the logarithm of the target's degree."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Doubles, Floats, Ints
from hinsight_core.errors import InvalidInput, NotQuick
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.instances import ConcretePath
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.prep.queries import PrepQueries
from hinsight_core.ranking.config import Method
from hinsight_core.ranking.model import LinkModel
from hinsight_core.selection import Selection, best

_QUICK_ROWS = 2000


class Seeker(NamedTuple):
    """Whom a ranking is for: a node, or else a visitor who is linked to the `history`, which may be empty."""

    row: int | None = None
    history: Ints = NO_ROWS


class Reason(NamedTuple):
    shares: dict[str, float]  # Each signal's part of the score. They add up to it.
    paths: list[ConcretePath]


class RankedLinks(NamedTuple):
    rows: Ints
    scores: Floats | Doubles
    reasons: list[Reason] | None = None


class LinkQueries:
    def __init__(
        self,
        model: LinkModel,
        graph: Graph,
        vectors: NodeVectors | None,
        prep: PrepQueries | None,
        previous: "LinkQueries | None" = None,
    ) -> None:
        self.graph, self.vectors = graph, vectors
        self.hops = [graph.schema.hops[number] for number in model.hops]

    def rank(
        self,
        hop: Hop,
        seeker: Seeker,
        selection: Selection,
        method: Method = "ranker",
        explain: bool = False,
        hurry: bool = False,
    ) -> RankedLinks:
        row_count = len(self.graph.nodes[hop.target_type])
        if hurry and row_count > _QUICK_ROWS:
            raise NotQuick
        if method == "hin2vec" and self.vectors is None:
            raise InvalidInput("The model has no vectors, so method=hin2vec cannot rank; train with hin2vec.")
        rows = selection.eligible(row_count)
        signals = {}
        if method != "hin2vec":
            signals["popularity"] = np.log1p(self.graph.degrees(hop.reverse)[rows], dtype=np.float32)
        if method != "popularity" and self.vectors is not None:
            if seeker.row is None:
                taste = self.vectors.of(hop.target_type, seeker.history).sum(axis=0) / max(1, len(seeker.history))
            else:
                taste = self.vectors.of(hop.source_type, np.array([seeker.row], np.int32))[0]
            signals["hin2vec"] = np.einsum("rd,d->r", self.vectors.of(hop.target_type, rows), taste)
        ranked = best(rows, np.sum(list(signals.values()), axis=0), selection.size)
        if not explain:
            return RankedLinks(*ranked)
        places = np.searchsorted(rows, ranked.rows)
        return RankedLinks(
            *ranked, [Reason({name: float(each[at]) for name, each in signals.items()}, []) for at in places]
        )
