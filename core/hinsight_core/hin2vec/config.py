"""The options of HIN2Vec, and what a choice of them costs."""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, model_validator

from hinsight_core.arrays import stored
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.metapath import MOST_HOPS, MetaPath, parse_metapath
from hinsight_core.graph.schema import Schema
from hinsight_core.memory import Memory

MOST_METAPATHS = 1024
SPARE_DIMENSIONS = 16  # The spectral start tracks this many more eigenvectors than it keeps.
SPECTRAL_PRODUCTS = 24
MOST_FLOAT_NODES = 100_000  # A larger graph keeps 8 bits of each number of its vectors.

# Steps of random walks, for each edge and direction. A large graph gets fewer, at a higher rate.
_MOST_STEPS_AN_EDGE = 7
_FEWEST_STEPS_AN_EDGE = 2
_STEP_BUDGET = 32_000_000
_FEWEST_STEPS = 30_000  # Gates need these, however small the graph.
_TRAVEL = 0.08  # The first rate times the steps for each edge and direction: how far vectors move from the start.
_HIGHEST_RATE = 0.05

# From a random start.
_MOST_STEPS_A_NODE = 1280
_FEWEST_STEPS_A_NODE = 320
_RANDOM_START_RATE = 0.1

_FEWEST_DIMENSIONS_FOR_POPULARITY = 8

PAPER = {
    "start": "random",
    "learning_rate": 0.025,
    "walk_length": 1280,
    "walks_per_node": 1,
    "path_shares": (1,),
    "negative_power": 0.75,
    "regularization": 0,
    "popularity": 0,
    "offset": False,
    "steady_gates": False,
    "cycles": "keep_returns",
    "damp_weights": False,
}


@stored(
    "hin2vec.config",
    "preset dimensions negatives negative_power learning_rate regularization popularity walk_length walks_per_node "
    "max_hops path_shares metapaths gate steady_gates matrices negative_types replace filter_hops cycles offset start "
    "damp_weights",
)
class Hin2VecConfig(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    preset: Literal["paper"] | None = Field(None, description="Options that are not given take the paper's values.")
    dimensions: int = Field(128, ge=2, le=1024, description="Length of each node vector.")
    negatives: int = Field(5, ge=1, le=20, description="Negative samples for each positive one.")
    negative_power: float = Field(
        0, ge=0, le=1, description="Negatives are drawn by their degree to this power; 0 draws them evenly."
    )
    learning_rate: float | None = Field(
        None, ge=1e-6, le=1000, description="The first rate, which falls linearly. By default it suits the walks."
    )
    regularization: float = Field(
        0.03, ge=0, le=1, description="Each step shrinks the pair's two vectors by this times the rate."
    )
    popularity: float = Field(
        0.4, ge=0, le=10, description="The weight of a node's degree, which takes one dimension. 0 leaves it out."
    )
    walk_length: int = Field(8, ge=1, le=5120, description="Steps in each random walk.")
    walks_per_node: int | None = Field(
        None, ge=1, le=10_000, description="Walks, for each node. By default they follow the number of edges."
    )
    max_hops: int = Field(4, ge=1, le=MOST_HOPS, description="Learn every meta-path of up to this many hops.")
    path_shares: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field(
        (0.5, 1, 0.05),
        min_length=1,
        max_length=MOST_HOPS,
        description="The share of a walk's paths of 1, 2... hops that are sampled. The last holds for longer ones too.",
    )
    metapaths: tuple[str, ...] | None = Field(
        None, min_length=1, max_length=100, description="Learn these meta-paths alone, in place of `max_hops`."
    )
    gate: Literal["step", "sigmoid"] = Field("step", description="What maps a meta-path's vector into [0, 1].")
    steady_gates: bool = Field(
        True, description="Gates start open and learn slowly. Otherwise they start barely open and learn at full rate."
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
    cycles: Literal["drop", "keep_returns", "keep"] = Field(
        "drop", description="What to do with paths that visit a node twice. A return is to the first node."
    )
    offset: bool = Field(True, description="Add -log(negatives) to the logit.")
    start: Literal["spectral", "random"] = Field("spectral", description="Where the node vectors start.")
    damp_weights: bool = Field(
        True, description="Walk an edge in proportion to the logarithm of its weight, and not to the weight itself."
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, options: Any) -> Any:
        return PAPER | options if isinstance(options, dict) and options.get("preset") == "paper" else options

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
    def learned_dimensions(self) -> int:
        return self.dimensions - (self.popularity > 0 and self.dimensions >= _FEWEST_DIMENSIONS_FOR_POPULARITY)

    @property
    def sampled_shares(self) -> list[float]:
        """For paths of 1, 2... hops. Meta-paths that were asked for are all sampled."""
        if self.metapaths:
            return [1.0] * MOST_HOPS
        shares = [self.path_shares[min(at, len(self.path_shares) - 1)] for at in range(self.max_hops)]
        return [share / max(shares) for share in shares]

    def walk_count(self, nodes: int, edges: int) -> int:
        """The walks of a whole training."""
        if self.walks_per_node:
            return self.walks_per_node * nodes
        if self.start == "random":
            steps = min(max(10 * _STEP_BUDGET, _FEWEST_STEPS_A_NODE * nodes), _MOST_STEPS_A_NODE * nodes)
        else:
            steps = min(max(_STEP_BUDGET, _FEWEST_STEPS_AN_EDGE * 2 * edges), _MOST_STEPS_AN_EDGE * 2 * edges)
        return math.ceil(max(steps, _FEWEST_STEPS) / self.walk_length)

    def first_rate(self, nodes: int, edges: int) -> float:
        if self.start == "random":
            return self.learning_rate or _RANDOM_START_RATE
        steps = self.walk_count(nodes, edges) * self.walk_length
        return self.learning_rate or min(_TRAVEL * 2 * edges / steps, _HIGHEST_RATE)

    def memory(self, nodes: int, edges: int) -> Memory:
        """The index holds an 8-bit code of each vector. The spectral start holds two matrices that are a bit wider."""
        copies, wide_row = 2 if self.matrices == "separate" else 1, 4 * (self.dimensions + 2 * SPARE_DIMENSIONS)
        kept = nodes * (4 * copies + (-2 if nodes > MOST_FLOAT_NODES else 1)) * self.dimensions
        return Memory(kept, nodes * ((copies + 1) * wide_row + 64) - kept + 24 * edges + 50_000_000)

    def work(self, nodes: int, edges: int) -> float:
        """About the multiply-adds of training."""
        samples = self.walk_count(nodes, edges) * self.walk_length * sum(self.sampled_shares[: self.walk_length])
        # Filtering on two hops searches a row for each edge of a node, and walks favour nodes with many.
        filtering = 100 * math.sqrt(edges) if self.filter_hops == 2 else 0
        descent = samples * (self.negatives + 1) * (3 * max(self.dimensions, 32) + filtering)
        width = self.dimensions + SPARE_DIMENSIONS
        spectrum = SPECTRAL_PRODUCTS * width * (2 * edges + nodes * width / 2) if self.start == "spectral" else 0
        return float(descent + spectrum)
