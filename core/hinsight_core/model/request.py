"""What to train."""

from pydantic import BaseModel, Field

from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.schema import Schema
from hinsight_core.hin2vec.config import Hin2VecConfig
from hinsight_core.memory import peak_of
from hinsight_core.prep.config import PrepConfig
from hinsight_core.ranking.config import LinksConfig

# Reading the log and building the graph peak higher than the graph that is left.
_BUILD_BYTES_PER_ROW = 110
_BUILD_BYTES_PER_TIMED_ROW = 160
_GRAPH_BYTES_PER_EVENT = 24
_REPLAY_BYTES_PER_EVENT = 230  # The log in the order of time for each direction, and snapshots of the graph.
_GRAPH_BYTES_PER_EDGE = 16
_GRAPH_BYTES_PER_NODE = 40
_PROCESS_BYTES = 330 << 20


class TrainingRequest(BaseModel, frozen=True, extra="forbid"):
    hin2vec: Hin2VecConfig | None = Field(Hin2VecConfig(), description="Node vectors. Null skips them.")
    prep: PrepConfig | None = Field(PrepConfig(), description="Path-based relevance. Null skips it.")
    links: LinksConfig | None = Field(LinksConfig(), description="Link rankers. Null skips them.")
    ignore_edge_types: tuple[str, ...] = Field(
        (), description="Edge types that are not learned from. They still work in filters."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="With `threads: 1`, the same seed gives the same model.")
    threads: int | None = Field(None, ge=1, le=1024, description="The most cores to use. Null means all.")
    activate: bool = Field(
        True, description="Go live when ready, unless someone has activated another model in the meantime."
    )

    @property
    def parts(self) -> list[Hin2VecConfig | PrepConfig | LinksConfig]:
        return [part for part in (self.hin2vec, self.prep, self.links) if part is not None]

    def check(self, schema: Schema) -> None:
        """Refuse a request that cannot be trained on a graph of this schema."""
        if not self.parts:
            raise InvalidInput("There is nothing to train; leave at least one of hin2vec, prep and links not null.")
        for edge_type in self.ignore_edge_types:
            schema.check_edge_type(edge_type)
        if not set(schema.edge_types) - set(self.ignore_edge_types):
            raise InvalidInput("There are no edges to learn from; upload some, or ignore fewer edge types.")
        ranked = self.links.edge_types if self.links else None
        if both := set(ranked or ()) & set(self.ignore_edge_types):
            raise InvalidInput(
                f"Links cannot be ranked for an ignored edge type; drop {listing(sorted(both))} from one."
            )
        for part in self.parts:
            part.check(schema)

    def peak_bytes(self, nodes: int, edges: int, log_rows: int, events: int = 0) -> int:
        """An estimate of the training process's peak memory."""
        graph = _GRAPH_BYTES_PER_EDGE * edges + _GRAPH_BYTES_PER_NODE * nodes
        # The validation fit holds the earlier events a second time.
        graph += (2 * _GRAPH_BYTES_PER_EVENT + _REPLAY_BYTES_PER_EVENT * bool(self.links)) * events
        training = graph + peak_of([part.memory(nodes, edges) for part in self.parts])
        return _PROCESS_BYTES + max(build_bytes(log_rows, is_timed=events > 0), training)


def build_bytes(log_rows: int, *, is_timed: bool) -> int:
    return log_rows * (_BUILD_BYTES_PER_TIMED_ROW if is_timed else _BUILD_BYTES_PER_ROW)
