"""What is known of a target whoever asks: how many edges it has, and how heavy they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from math import log1p
from typing import ClassVar, Self

import numpy as np

from hinsight_core.arrays import Floats, Ints, stored
from hinsight_core.compiled import kernel
from hinsight_core.graph.adjacency import Adjacency, degree
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.intrinsics.borrowing import borrowed
from hinsight_core.ranking.candidates import RESERVE
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.protocol import Ballot, Evidence, Feature, Inputs
from hinsight_core.ranking.signals.walk_planning import main_hops

_VOTES = 0.5
_NEARLY_ONE = 1.1


@stored("signal.popularity", "head votes appeal other_hops is_exclusive")
@dataclass(frozen=True)
class Popularity:
    head: Ints  # The most linked targets, the most first.
    votes: Floats  # (head,)
    appeal: Floats  # (targets,), or empty: how much heavier a target's edges are than their sources' others.
    other_hops: Ints  # Those that leave the target type, but for the ranked one.
    is_exclusive: bool = False  # Whether a target has one link at most, as a product has one brand.

    name: ClassVar = "popularity"
    labels: ClassVar = {name: "Popular"}
    contexts: ClassVar = "links", "is visitor"

    @cached_property
    def features(self) -> list[Feature]:
        degree = Feature(self.name, "degree", -4.0 if self.is_exclusive else 0.4)
        traits = [Feature(self.name, name, is_general=True) for name in ("other degree", "appeal")]
        return [degree, Feature(self.name, "has links"), *traits]

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> dict[int, Self]:
        graph, fitted, others = inputs.graph, {}, main_hops(inputs.graph, inputs.hops)
        for hop in inputs.hops:
            degrees = graph.degrees(hop.reverse)
            head = np.argsort(-degrees, kind="stable")[: min(np.count_nonzero(degrees), RESERVE)].astype(np.int32)
            votes = _VOTES * np.sqrt(degrees[head] / degrees.max(initial=1), dtype=np.float32)
            leaving = [
                each.number for each in others if each.source_type == hop.target_type and each.number != hop.reverse
            ]
            is_exclusive = bool(degrees.sum() < _NEARLY_ONE * np.count_nonzero(degrees)) and not inputs.span
            fitted[hop.number] = cls(head, votes, _appeal(graph, hop), np.array(leaving, np.int32), is_exclusive)
        return fitted

    def read(self, query: Query) -> Evidence:
        graph, back = query.graph, query.hop.reverse

        def describe(row: int) -> str | None:
            degrees = graph.degrees(back)
            is_top = len(self.head) >= 20 and degrees[row] > degrees[self.head[min(len(self.head) // 10, 100)]]
            return f"Popular: {degrees[row]:,} links" if is_top else None

        return Evidence(
            partial(_compute, graph.adjacency, back, self.other_hops, self.appeal),
            lambda size: Ballot(self.head[:size], self.votes[:size]),
            (log1p(len(query.links.targets)), query.row < 0),
            describe=describe,
        )


def _appeal(graph: Graph, hop: Hop) -> Floats:
    matrix, degrees = graph.matrix(hop.number), graph.degrees(hop.number)
    if not matrix.nnz or matrix.data.min() == matrix.data.max():
        return np.empty(0, np.float32)
    matrix.data = np.log(matrix.data)
    matrix.data -= np.repeat(matrix.sum(axis=1) / np.maximum(degrees, 1), degrees).astype(np.float32)
    # The few edges of a rare target are drawn towards the usual.
    return np.asarray(matrix.sum(axis=0) / (graph.degrees(hop.reverse) + 5) / (matrix.data.std() + 1e-3), np.float32)


@kernel
def _compute(adjacency: Adjacency, back: int, other_hops: Ints, appeal: Floats, rows: Ints, out: Floats) -> None:
    adjacency = borrowed(adjacency)
    for at in range(len(rows)):
        edges, others = degree(adjacency, back, rows[at]), 0
        for hop in other_hops:
            others += degree(adjacency, hop, rows[at])
        out[0, at], out[1, at] = np.log(np.float32(1 + edges)), edges / (edges + 1)
        out[2, at] = np.log(np.float32(1 + others))
        out[3, at] = appeal[rows[at]] if rows[at] < len(appeal) else 0
