"""The fitted parameters, as users read them."""

from pydantic import BaseModel, Field

from hinsight_core.prep.model import PairModel


class Visibility(BaseModel, frozen=True):
    type: str = Field(description="The type of the other node of a pair.")
    value: float = Field(description="At least 1. A pair's path counts are divided by both of its visibilities.")


class FittedMetaPath(BaseModel, frozen=True):
    metapath: str
    selectivity: float = Field(description="The higher, the more one path of this kind says.")
    connected_pairs: int = Field(description="How many pairs it joins; an estimate on all but small graphs.")


class Pattern(BaseModel, frozen=True):
    share: float = Field(description="The share of connected pairs that follow this pattern.")
    mix: list[float] = Field(description="The part that each meta-path has in it, in their order.")
    weights: list[float] = Field(description="What one path of each meta-path adds, before visibility divides it.")


class FittedPair(BaseModel, frozen=True):
    source_type: str
    target_type: str
    metapaths: list[FittedMetaPath]
    dropped: list[str] = Field(description="Meta-paths that were left out because they joined no two nodes.")
    patterns: list[Pattern]
    objective: list[float] = Field(description="After each round of the fit; lower is better.")


def describe(pair: PairModel) -> FittedPair:
    columns = zip(pair.metapaths, pair.selectivities.tolist(), pair.connected_pairs.tolist(), strict=True)
    patterns = zip(pair.pattern_shares.tolist(), pair.patterns.tolist(), pair.weights.tolist(), strict=True)
    return FittedPair(
        source_type=pair.types[0],
        target_type=pair.types[1],
        metapaths=[
            FittedMetaPath(metapath=str(metapath), selectivity=selectivity, connected_pairs=round(connected))
            for metapath, selectivity, connected in columns
        ],
        dropped=[str(metapath) for metapath in pair.dropped],
        patterns=[Pattern(share=share, mix=mix, weights=weights) for share, mix, weights in patterns],
        objective=list(pair.objective),
    )
