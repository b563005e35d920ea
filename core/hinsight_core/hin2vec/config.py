"""The options of HIN2Vec, and what a choice of them costs."""

import math
from typing import Literal

from pydantic import BaseModel, Field

from hinsight_core.errors import InvalidInput
from hinsight_core.graph.metapath import MOST_HOPS, MetaPath, parse_metapath
from hinsight_core.graph.schema import Schema
from hinsight_core.memory import Memory

MOST_METAPATHS = 1024
SPARE_DIMENSIONS = 16  # The spectral start tracks this many more eigenvectors than it keeps.
SPECTRAL_PRODUCTS = 24

_MOST_STEPS_A_NODE = 128
_FEWEST_STEPS_A_NODE = 32
_STEP_BUDGET = 16_000_000
_RANDOM_START_FACTOR = 10


class Hin2VecConfig(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    dimensions: int = Field(128, ge=2, le=1024, description="Length of each node vector.")
    negatives: int = Field(5, ge=1, le=20, description="Negative samples for each positive one.")
    learning_rate: float | None = Field(
        None, ge=1e-6, le=1000, description="The first rate, which falls linearly. By default it suits `start`."
    )
    walk_length: int = Field(8, ge=1, le=5120, description="Steps in each random walk.")
    walks_per_node: int | None = Field(
        None, ge=1, le=10_000, description="Walks from each node. By default, fewer on larger graphs."
    )
    max_hops: int = Field(4, ge=1, le=MOST_HOPS, description="Learn every meta-path of up to this many hops.")
    metapaths: tuple[str, ...] | None = Field(
        None, min_length=1, max_length=100, description="Learn these meta-paths alone, in place of `max_hops`."
    )
    gate: Literal["step", "sigmoid"] = Field("step", description="What maps a meta-path's vector into [0, 1].")
    steady_gates: bool = Field(
        True, description="Gates start open and learn slowly. Otherwise they start undecided and learn at full rate."
    )
    matrices: Literal["shared", "separate"] = Field(
        "shared", description="Whether a node has one vector for both ends of a meta-path. The first end's is served."
    )
    negative_types: Literal["same", "any"] = Field(
        "same", description="Whether a negative has the type of the node that it replaces."
    )
    replace: Literal["y", "either"] = Field(
        "y", description="Which end of a meta-path the negatives replace: the last, or one at random."
    )
    filter_hops: int = Field(
        0, ge=0, le=2, description="On meta-paths of up to this many hops, drop negatives that the meta-path does join."
    )
    cycles: Literal["drop", "keep"] = Field("drop", description="What to do with paths that visit a node twice.")
    offset: bool = Field(True, description="Add -log(negatives) to the logit.")
    start: Literal["spectral", "random"] = Field("spectral", description="Where the node vectors start.")
    damp_weights: bool = Field(
        True, description="Walk an edge in proportion to the logarithm of its weight, and not to the weight itself."
    )

    def check(self, schema: Schema) -> None:
        """Raise InvalidInput unless the options fit a graph with this schema."""
        longest = max(map(len, self.given_metapaths(schema)), default=self.max_hops)
        if longest > self.walk_length:
            raise InvalidInput(
                f"A walk of {self.walk_length} steps holds no meta-path of {longest} hops; raise hin2vec.walk_length."
            )

    def given_metapaths(self, schema: Schema) -> list[MetaPath]:
        return sorted({parse_metapath(schema, text) for text in self.metapaths or ()})

    @property
    def logit_offset(self) -> float:
        return -math.log(self.negatives) if self.offset else 0.0

    @property
    def first_rate(self) -> float:
        return self.learning_rate or (0.003 if self.start == "spectral" else 0.025)

    def walk_count(self, nodes: int) -> int:
        """How many walks start from each node."""
        steps = min(max(_STEP_BUDGET / max(nodes, 1), _FEWEST_STEPS_A_NODE), _MOST_STEPS_A_NODE)
        steps *= _RANDOM_START_FACTOR if self.start == "random" else 1
        return self.walks_per_node or math.ceil(steps / self.walk_length)

    def memory(self, nodes: int, edges: int) -> Memory:
        """Each vector is kept with its 8-bit code. The spectral start holds two matrices that are a little wider."""
        copies, wide_row = 2 if self.matrices == "separate" else 1, 4 * (self.dimensions + 2 * SPARE_DIMENSIONS)
        kept = nodes * (4 * copies + 1) * self.dimensions
        return Memory(kept, nodes * ((copies + 1) * wide_row + 64) - kept + 24 * edges + 50_000_000)

    def work(self, nodes: int, edges: int) -> float:
        """About the multiply-adds of training."""
        hops = min(MOST_HOPS if self.metapaths else self.max_hops, self.walk_length)
        samples = nodes * self.walk_count(nodes) * self.walk_length * hops
        # Filtering on two hops searches a row for each edge of a node, and walks favour nodes with many.
        filtering = 100 * math.sqrt(edges) if self.filter_hops == 2 else 0
        descent = samples * (self.negatives + 1) * (3 * max(self.dimensions, 32) + filtering)
        width = self.dimensions + SPARE_DIMENSIONS
        spectrum = SPECTRAL_PRODUCTS * width * (2 * edges + nodes * width / 2) if self.start == "spectral" else 0
        return float(descent + spectrum)
