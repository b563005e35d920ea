"""A dislike counts against what is like it.

Its weight is fixed. People rate what they chose to try, so learning would find that a dislike speaks for its like.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints, stored
from hinsight_core.compiled import inlined, kernel
from hinsight_core.graph.adjacency import Adjacency, walked
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.protocol import Evidence, Feature, Inputs
from hinsight_core.ranking.signals.walk_planning import hop_sizes, main_hops

_WEIGHT = -10.0
_LIKE_WEIGHT = 3  # Someone who likes most films of a kind and dislikes a few still wants that kind.
_MOST_READ = 48  # Of the liked targets, and of the disliked.
_MOST_EDGES = 64  # Of a target along one hop.
_MOST_HOPS = 6
_DOUBT = 0.5  # The mean likeness to the disliked targets that it takes to be half sure.
_NOTHING = Evidence(lambda rows, out: None)


@stored("signal.dislikes", "hops")
@dataclass(frozen=True)
class Dislikes:
    hops: Ints  # Those that leave a target.

    name: ClassVar = "dislikes"
    labels: ClassVar = {name: "Like something disliked"}
    features: ClassVar = (Feature(name, "share", _WEIGHT, is_fixed=True),)
    contexts: ClassVar = ()

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> dict[int, Self]:
        """Fitted even where nobody has disliked anything yet, so that the first dislike counts at once."""
        others, sizes, fitted = main_hops(inputs.graph, inputs.hops), hop_sizes(inputs.graph), {}
        for hop in inputs.hops:
            leaving = [each.number for each in others if each.source_type == hop.target_type]
            leaving.sort(key=lambda number: -sizes[number])
            fitted[hop.number] = cls(np.array(leaving[:_MOST_HOPS], np.int32))
        return fitted

    def read(self, query: Query) -> Evidence:
        disliked = query.disliked()
        if not len(disliked):
            return _NOTHING

        def compute(rows: Ints, out: Floats) -> None:
            against, liked = (self._likeness(query, each, rows) for each in (disliked, query.links.targets))
            out[0] = against / (against + _LIKE_WEIGHT * liked + _DOUBT * len(disliked))

        return Evidence(compute)

    def _likeness(self, query: Query, targets: Ints, rows: Ints) -> Floats:
        """The sum over `targets` of how alike each of `rows` is, by shared neighbours and by vector."""
        stride, vectors, node_type = len(targets) // _MOST_READ + 1, query.snapshot.vectors, query.hop.target_type
        read, likeness = targets[::stride].copy(), np.zeros(len(rows), np.float32)
        add_overlaps(query.graph.adjacency, self.hops, read, rows, query.scratch.sums, likeness)
        if vectors is not None and len(read):
            own = vectors.of(node_type, read)
            products = vectors.products(node_type, rows, own / (np.linalg.norm(own, axis=1, keepdims=True) + 1e-12))
            likeness += (np.maximum(products[:, :-1] / (products[:, -1:] + 1e-12), 0) ** 4).sum(axis=1)
        return stride * likeness


@kernel
def add_overlaps(adjacency: Adjacency, hops: Ints, targets: Ints, rows: Ints, zeros: Doubles, out: Floats) -> None:
    """Add, for each of `rows`, its cosine to each of `targets` by their neighbours, as a mean over `hops`."""
    adjacency = borrowed(adjacency)
    for hop in hops:
        for target in targets:
            others = _first_edges(adjacency, hop, target)
            for other in others:
                zeros[other] += 1 / np.sqrt(len(others))
        for at in range(len(rows)):
            others, total = _first_edges(adjacency, hop, rows[at]), 0.0
            for other in others:
                total += zeros[other]
            out[at] += total / np.sqrt(max(len(others), 1)) / len(hops)
        for target in targets:
            for other in _first_edges(adjacency, hop, target):
                zeros[other] = 0


@inlined
def _first_edges(adjacency: Adjacency, hop: int, row: int) -> Ints:
    """The lowest rows, as an even spread would pick different ones from two long rows."""
    return walked(adjacency, hop, row)[0][:_MOST_EDGES]
