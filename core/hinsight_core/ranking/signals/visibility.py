"""PReP's visibility of a target. The ranker weighs the meta-path signals against it, as PReP does."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from hinsight_core.arrays import Floats, Ints, stored
from hinsight_core.compiled import kernel
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.signals.protocol import Evidence, Feature, Inputs


@stored("signal.prep", "values")
@dataclass(frozen=True)
class Visibility:
    values: Floats  # (targets,): the logarithm of one more than the visibility over its mean.

    name: ClassVar = "prep"
    labels: ClassVar = {name: "Well connected"}
    features: ClassVar = (Feature(name, "visibility", is_general=True),)
    contexts: ClassVar = ()

    @classmethod
    def fit(cls, inputs: Inputs, earlier: Mapping[int, Self]) -> dict[int, Self]:
        fitted = {}
        for hop in inputs.hops:
            pair = inputs.prep.by_types.get((hop.source_type, hop.target_type)) if inputs.prep else None
            if pair is not None and pair.sides:
                visibilities = pair.sides[pair.types.index(hop.target_type)].visibilities
                fitted[hop.number] = cls(np.asarray(np.log1p(visibilities / visibilities.mean()), np.float32))
        return fitted

    def read(self, query: Query) -> Evidence:
        return Evidence(partial(_compute, self.values))


@kernel
def _compute(values: Floats, rows: Ints, out: Floats) -> None:
    for at in range(len(rows)):
        if rows[at] < len(values):
            out[0, at] = values[rows[at]]
