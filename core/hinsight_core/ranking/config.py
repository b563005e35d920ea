"""Options of link ranking."""

from typing import Literal

from pydantic import BaseModel, Field

from hinsight_core.graph.schema import Schema
from hinsight_core.memory import Memory

Method = Literal["ranker", "hin2vec", "prep", "popularity", "trending"]

_BYTES_PER_NODE = 280  # Factors, and room for walks.
_BYTES_PER_EDGE = 20  # The graph again, split into its seen and hidden edges.
_MOST_WORKING_BYTES = 400 << 20  # One hop's examples and EASE's matrices, which stop growing.
_WORKING_BYTES_PER_EDGE = 1000


class LinksConfig(BaseModel, frozen=True, extra="forbid"):
    edge_types: tuple[str, ...] | None = Field(
        None, min_length=1, description="The edge types to rank links for. Null means all that are learned from."
    )

    def check(self, schema: Schema) -> None:
        for edge_type in self.edge_types or ():
            schema.check_edge_type(edge_type)

    def memory(self, nodes: int, edges: int) -> Memory:
        working = min(_WORKING_BYTES_PER_EDGE * edges, _MOST_WORKING_BYTES)
        return Memory(_BYTES_PER_NODE * nodes + _BYTES_PER_EDGE * edges, working)
