"""Options of link ranking."""

from typing import Literal

from pydantic import BaseModel, Field

from hinsight_core.graph.schema import Schema

Method = Literal["ranker", "hin2vec", "popularity"]


class LinksConfig(BaseModel, frozen=True, extra="forbid"):
    edge_types: tuple[str, ...] | None = Field(
        None, min_length=1, description="The edge types to rank links for. Null means all that are learned from."
    )

    def check(self, schema: Schema) -> None:
        for edge_type in self.edge_types or ():
            schema.check_edge_type(edge_type)

    def peak_bytes(self, nodes: int, edges: int) -> int:
        return 0
