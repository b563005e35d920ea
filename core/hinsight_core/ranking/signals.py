"""What is fitted for one hop before its ranker learns, and the features that the ranker reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Floats, Ints
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.schema import Hop
from hinsight_core.prep.model import PrepModel
from hinsight_core.ranking.als import Factors
from hinsight_core.ranking.ease import Ease
from hinsight_core.ranking.paths import Routes

# The signal of each feature, and its weight where there are too few edges to learn one. Each meta-path adds one.
FEATURES = (
    ("ease", 0.0),  # The sum over the seeker's links,
    ("ease", 1.5),  # that sum as a share of the seeker's best,
    ("ease", 0.0),  # heavier links less lighter ones,
    ("ease", 0.0),  # and the strongest single link.
    ("als", 1.0),  # The product of the factors,
    ("als", 0.0),  # their cosine,
    ("als", 0.0),  # and the length of the target's.
    ("hin2vec", 1.5),  # The cosine to the seeker's vector,
    ("hin2vec", 1.5),  # that to its linked ones,
    ("hin2vec", 0.0),  # and the length of the target's.
    ("popularity", 0.4),  # The logarithm of the target's degree,
    ("popularity", 0.0),  # whether it has edges at all,
    ("popularity", 0.0),  # its edges of other types,
    ("popularity", 0.0),  # and its appeal.
    ("prep", 0.0),  # The target's visibility.
)
CONTEXTS = 4  # Features of the seeker alone.

_DEGREE = [name for name, _ in FEATURES].index("popularity")
_NEARLY_ONE = 1.1
_TAKEN_WEIGHT = -4.0


class Traits(NamedTuple):
    """What is known of the targets whoever asks."""

    popularity: Floats  # (head,): in (0, 1].
    appeal: Floats  # (targets,): how much heavier a target's edges are than their sources' others.
    visibility: Floats  # (targets,): the logarithm of one more than PReP's, over its mean.
    other_hops: Ints  # Those that leave the target type, but for the ranked one.


@dataclass(frozen=True)
class Signals:
    hop: Hop
    metapaths: tuple[MetaPath, ...]
    routes: Routes
    walked_edges: int  # About how many a query follows.
    nominates_by_vector: bool  # Whether half the pool goes to the targets with the best HIN2Vec product.
    ease: Ease
    factors: Factors
    traits: Traits

    @cached_property
    def names(self) -> list[str]:
        """The signal of each feature."""
        return [name for name, _ in FEATURES] + [str(each) for each in self.metapaths]

    def fixed_weights(self, graph: Graph) -> Floats:
        by_path = [2 / len(each) for each in self.metapaths]
        weights = np.array([weight for _, weight in FEATURES] + by_path, np.float32)
        degrees = graph.degrees(self.hop.reverse)
        # Where a target has one link at most, as a product has one brand, having it speaks against another.
        if degrees.sum() < _NEARLY_ONE * np.count_nonzero(degrees):
            weights[_DEGREE] = _TAKEN_WEIGHT
        return weights


def traits_of(graph: Graph, hop: Hop, head: Ints, prep: PrepModel | None) -> Traits:
    degrees = graph.degrees(hop.reverse)
    popularity = np.sqrt(degrees[head] / degrees.max(initial=1), dtype=np.float32)
    leaving = (each.number for each in graph.schema.hops_from[hop.target_type] if each.number != hop.reverse)
    other_hops = np.array([number for number in leaving if graph.degrees(number).any()], np.int32)
    return Traits(popularity, _appeal(graph, hop), _visibility(hop, prep), other_hops)


def _appeal(graph: Graph, hop: Hop) -> Floats:
    matrix, degrees = graph.matrix(hop.number), graph.degrees(hop.number)
    if not matrix.nnz or matrix.data.min() == matrix.data.max():
        return np.empty(0, np.float32)
    matrix.data = np.log(matrix.data)
    matrix.data -= np.repeat(matrix.sum(axis=1) / np.maximum(degrees, 1), degrees).astype(np.float32)
    # The few edges of a rare target are drawn towards the usual.
    return np.asarray(matrix.sum(axis=0) / (graph.degrees(hop.reverse) + 5) / (matrix.data.std() + 1e-3), np.float32)


def _visibility(hop: Hop, prep: PrepModel | None) -> Floats:
    pair = prep.by_types.get((hop.source_type, hop.target_type)) if prep else None
    if pair is None or not pair.sides:
        return np.empty(0, np.float32)
    visibilities = pair.sides[pair.types.index(hop.target_type)].visibilities
    return np.asarray(np.log1p(visibilities / visibilities.mean()), np.float32)
