"""The options of a PReP fit, and the measures that a query can ask for."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from hinsight_core.graph.metapath import MOST_HOPS, parse_metapath
from hinsight_core.graph.schema import Schema
from hinsight_core.memory import Memory

Measure = Literal["prep", "pathcount", "pathsim", "joinsim", "simrank"]
Weighting = Literal["mean", "sd"]

MOST_METAPATHS = 64
MOST_THREADS = 4  # Each fits its own pair of types, and holds its own arrays.


class PrepConfig(BaseModel, frozen=True, extra="forbid"):
    metapaths: tuple[Annotated[str, Field(max_length=4096)], ...] | None = Field(
        None,
        min_length=1,
        max_length=MOST_METAPATHS,
        description="The meta-paths to fit. By default they are found from the schema, for each type with itself and "
        "each two types that an edge type joins, up to the 128 pairs with the most edges.",
    )
    type_pairs: tuple[tuple[str, str], ...] = Field(
        (), max_length=64, description="Further pairs of node types to find meta-paths for."
    )
    max_hops: int = Field(4, ge=1, le=MOST_HOPS, description="Length of the longest meta-path that is looked for.")
    max_metapaths: int = Field(
        16, ge=1, le=MOST_METAPATHS, description="How many meta-paths are found for one pair of types, at most."
    )
    pair_budget: int = Field(
        60_000,
        ge=0,
        le=10_000_000,
        description="Meta-paths of over two hops are found only while scoring an average pair follows fewer edges "
        "than this.",
    )
    list_budget: int = Field(
        100_000,
        ge=0,
        le=1_000_000_000,
        description="Meta-paths of over three hops are found only while listing an average node's related ones follows "
        "fewer edges than this.",
    )
    sample_size: int = Field(
        100_000, ge=1_000, le=2_000_000, description="How many paths are drawn to fit one pair of types, at most."
    )
    visibility: bool = Field(True, description="Discount nodes that have many paths. False is the No-NV ablation.")
    recency: bool = Field(True, description="Where edges have times, discount nodes whose edges are mostly old.")
    selectivity: bool = Field(True, description="Weigh each meta-path apart. False is the No-PS ablation.")
    synergy: bool = Field(True, description="Fit several generating patterns. False is the No-CS ablation.")
    synergy_strength: float = Field(
        0.25,
        ge=0,
        le=1,
        description="How far a pair's pattern moves its meta-paths' weights: 0 not at all, 1 as far as in the paper.",
    )

    def check(self, schema: Schema) -> None:
        """Refuse meta-paths and types that the graph lacks."""
        for text in self.metapaths or ():
            parse_metapath(schema, text)
        for pair in self.type_pairs:
            for node_type in pair:
                schema.check_node_type(node_type)

    def paths_drawn(self, edges: int) -> int:
        """The size of the sample, which a small graph does not need in full."""
        return min(self.sample_size, 5_000 + 5 * edges)

    def memory(self, nodes: int, edges: int) -> Memory:
        metapaths = len(self.metapaths) if self.metapaths else self.max_metapaths
        for_passes, for_sample = nodes * (64 + 16 * metapaths), self.paths_drawn(edges) * (100 + 32 * metapaths)
        return Memory(32 * nodes, max(for_passes, for_sample))
