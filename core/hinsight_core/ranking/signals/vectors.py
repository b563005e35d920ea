"""HIN2Vec as a signal: how near a target's vector is to the query node's, and to those of its links."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from hinsight_core.arrays import NO_ROWS, Floats, Ints, stored
from hinsight_core.compiled import inlined, kernel
from hinsight_core.ranking.candidates import CANDIDATES
from hinsight_core.ranking.products import dot
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.protocol import Ballot, Evidence, Feature, Inputs
from hinsight_core.selection import best

_MOST_VECTORS_READ = 64
_BROAD_LINKS = 300
_MOST_SCANNED_ROWS = 100_000


@stored("signal.hin2vec", "nominates")
@dataclass(frozen=True)
class Vectors:
    nominates: bool  # Whether half the candidates are the targets with the best product.

    name: ClassVar = "hin2vec"
    labels: ClassVar = {name: "Close in the graph as a whole"}
    features: ClassVar = (
        Feature(name, "cosine", 1.5),
        Feature(name, "cosine to links", 1.5),
        Feature(name, "length", is_general=True),
    )
    contexts: ClassVar = ()

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> Mapping[int, Self]:
        if earlier or inputs.vectors is None:
            return earlier
        fitted = {}
        for hop in inputs.hops:
            # Walks and EASE say little of a node as broad as a genre, whose vector has learned from all of its links.
            degrees, row_count = inputs.graph.degrees(hop.number), len(inputs.graph.nodes[hop.target_type])
            is_broad = bool(degrees.sum() > _BROAD_LINKS * np.count_nonzero(degrees))
            fitted[hop.number] = cls(is_broad and CANDIDATES < row_count <= _MOST_SCANNED_ROWS)
        return fitted

    def read(self, query: Query) -> Evidence:
        vectors, hop = query.snapshot.vectors, query.hop
        assert vectors is not None
        linked = vectors.of(hop.target_type, query.read[:: len(query.read) // _MOST_VECTORS_READ + 1])
        own = linked[:0] if query.row < 0 else vectors.of(hop.source_type, np.array([query.row], np.int32))
        directions = _directions(own, linked)

        def nominate(_: int) -> Ballot:
            rows = query.free_rows()
            seats = best(rows, vectors.products(hop.target_type, rows, directions[:1])[:, 0], CANDIDATES // 2).rows
            return Ballot(NO_ROWS, np.empty(0, np.float32), seats)

        def support(links: Ints, rows: Ints) -> Floats:
            products = vectors.products(hop.target_type, links, vectors.of(hop.target_type, rows))
            return np.asarray(products[:, :-1] / (products[:, -1:] + np.float32(1e-12)))

        return Evidence(
            lambda rows, out: _cosines(vectors.products(hop.target_type, rows, directions), out),
            nominate if self.nominates else None,
            support=support,
        )


@kernel
def _cosines(products: Floats, out: Floats) -> None:
    for at in range(len(products)):
        length = products[at, 2] + np.float32(1e-12)
        out[0, at], out[1, at], out[2, at] = products[at, 0] / length, products[at, 1] / length, products[at, 2]


@kernel
def _directions(own: Floats, linked: Floats) -> Floats:
    """(2, d): the direction of a node's own vector, and that of its linked ones. A visitor's are the same."""
    total, directions = np.zeros(linked.shape[1], np.float32), np.zeros((2, linked.shape[1]), np.float32)
    for row in range(len(linked)):
        _add_direction(linked[row], total)
    _add_direction(own[0] if len(own) else total, directions[0])
    _add_direction(total, directions[1])
    return directions


@inlined
def _add_direction(vector: Floats, total: Floats) -> None:
    scale = np.float32(1 / np.sqrt(dot(vector, vector) + 1e-20))
    for at in range(len(vector)):
        total[at] += scale * vector[at]
