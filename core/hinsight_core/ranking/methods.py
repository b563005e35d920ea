"""Rank by one signal alone."""

import numpy as np

from hinsight_core.errors import InvalidInput, NotQuick
from hinsight_core.graph.adjacency import linked
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.nodes import Node
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.prep.queries import PrepQueries, Scoring
from hinsight_core.ranking.config import Method
from hinsight_core.ranking.directions import products
from hinsight_core.ranking.evidence import Links
from hinsight_core.selection import Ranked, Selection, best

_QUICK_ROWS = 50_000
_QUICK_PRODUCTS = 2_000_000
_MOST_HISTORY = 32  # PReP relates an even spread of a longer one.


def unlinked(graph: Graph, hop: Hop, row: int, size: int) -> Selection:
    """What a query with no filter asks for: the best of the rows that `row` could newly link to."""
    itself = np.array([row] if hop.source_type == hop.target_type else [], np.int32)
    banned = linked(graph.adjacency, hop.number, row), graph.nodes[hop.target_type].erased, itself
    return Selection(size, np.unique(np.concatenate(banned)))


class Methods:
    def __init__(self, graph: Graph, vectors: NodeVectors | None, prep: PrepQueries | None) -> None:
        self._graph, self._vectors, self._prep = graph, vectors, prep

    def rank(self, method: Method, hop: Hop, links: Links, selection: Selection, hurry: bool = False) -> Ranked:
        if hurry and len(self._graph.nodes[hop.target_type]) > _QUICK_ROWS:
            raise NotQuick
        if method == "hin2vec":
            return self._by_vectors(hop, links, selection, hurry)
        if method == "prep":
            return self._by_relevance(hop, links, selection, hurry)
        degrees = self._graph.degrees(hop.reverse)
        rows = selection.eligible(len(degrees))
        return best(rows, degrees[rows].astype(np.float64), selection.size)

    def _by_vectors(self, hop: Hop, links: Links, selection: Selection, hurry: bool) -> Ranked:
        """The logit of the hop between the two nodes, less its constant. A visitor is the mean of its history."""
        if (vectors := self._vectors) is None:
            raise _untrained("hin2vec")
        rows = selection.eligible(len(self._graph.nodes[hop.target_type]))
        if hurry and (len(rows) + len(links.targets)) * vectors.dimensions > _QUICK_PRODUCTS:
            raise NotQuick
        if links.row < 0:
            query = vectors.of(hop.target_type, links.targets).sum(axis=0) / max(len(links.targets), 1)
        else:
            own = vectors.of(hop.source_type, np.array([links.row], np.int32))[0]
            query = vectors.embedding.gated(own, MetaPath((hop,)), self._graph.schema)
        scores = products(vectors, hop.target_type, rows, np.array([query], np.float32), as_last_end=True)[:, 0]
        return best(rows, scores, selection.size)

    def _by_relevance(self, hop: Hop, links: Links, selection: Selection, hurry: bool) -> Ranked:
        """For a visitor, the sum of the relevance to each node of its history."""
        if self._prep is None:
            raise _untrained("prep")
        if links.row >= 0:
            return self._prep.related(Node(hop.source_type, links.row), hop.target_type, selection, Scoring(), hurry)
        if hurry:
            raise NotQuick
        sums = np.zeros(len(self._graph.nodes[hop.target_type]))
        for row in links.targets[:: len(links.targets) // _MOST_HISTORY + 1].tolist():
            every = selection._replace(size=len(sums))
            related = self._prep.related(Node(hop.target_type, row), hop.target_type, every, Scoring())
            sums[related.rows] += related.scores
        rows = selection.eligible(len(sums))
        return best(rows, sums[rows], selection.size)


def _untrained(part: str) -> InvalidInput:
    return InvalidInput(f'This model was trained with "{part}": null, so method={part} cannot rank; choose another.')
