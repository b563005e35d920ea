"""What a PReP fit leaves: for each pair of types, its meta-paths and their parameters."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hinsight_core.arrays import Doubles, Floats, Ints, Longs, stored
from hinsight_core.graph.metapath import MetaPath


@stored("prep.side", "visibilities hops starts exposures")
class Side(NamedTuple):
    """The visibilities of one type in a pair of types, and what it takes to infer them for changed nodes.

    A node's squared visibility is about the sum of its neighbours' exposures, over the hops that begin a meta-path.
    """

    visibilities: Floats
    hops: Ints
    starts: Longs  # (hops + 1,): each hop's part of `exposures`.
    exposures: Floats  # One for each row of the hop's target type, and last the one that a new row is given.


@stored(
    "prep.pair",
    "types metapaths dropped connected_pairs selectivities patterns weights pattern_shares "
    "objective sides baseline_weights",
)
@dataclass(frozen=True)
class PairModel:
    types: tuple[str, str]  # In sorted order, which is also the direction of the meta-paths.
    metapaths: tuple[MetaPath, ...]
    dropped: tuple[MetaPath, ...]  # Those that joined no two nodes.
    connected_pairs: Doubles  # (metapaths,)
    selectivities: Doubles  # (metapaths,)
    patterns: Doubles  # (patterns, metapaths): rows sum to 1.
    weights: Doubles  # (patterns, metapaths): what a path is worth between two nodes of visibility 1.
    pattern_shares: Doubles  # (patterns,): of the connected pairs.
    objective: tuple[float, ...]
    sides: tuple[Side, ...]  # One if both types are the same.
    baseline_weights: dict[str, dict[str, Doubles]]  # By measure and weighting, for each meta-path.


@stored("prep.model", "pairs")
@dataclass(frozen=True)
class PrepModel:
    pairs: tuple[PairModel, ...]

    @cached_property
    def by_types(self) -> dict[tuple[str, str], PairModel]:
        """Each fitted pair of types, in both orders."""
        return {types: pair for pair in self.pairs for types in (pair.types, (pair.types[1], pair.types[0]))}
