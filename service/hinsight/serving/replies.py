"""The shape of each query's reply. Replies are plain dictionaries, which cost nothing to build."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from hinsight_core.model.view import Origin


class NodeReply(TypedDict):
    type: str
    id: str
    name: str | None


class PathReply(TypedDict):
    """A concrete path. `text` reads like `Skyfall -[directed_by]- Sam Mendes -[directed_by]- Spectre`."""

    metapath: str
    nodes: list[NodeReply]
    arrows: list[str]
    strength: float
    text: str


class Explanation(TypedDict):
    signals: Annotated[dict[str, float], Field(description="Each signal's share. The shares add up to the score.")]
    paths: list[PathReply]


class Item(NodeReply):
    score: float
    explanation: NotRequired[Explanation]


class Stamp(TypedDict):
    model: Annotated[str, Field(description="The model that answered.")]
    revision: Annotated[int, Field(description="The last write that it has seen.")]
    stale: Annotated[bool, Field(description="The graph has moved past the limit on fresh edges since training.")]


class EntryError(TypedDict):
    index: int
    detail: str


class Vector(NodeReply):
    vector: list[float]
    origin: Origin


class VectorReply(Vector, Stamp):
    pass


class VectorsReply(Stamp):
    vectors: list[Vector | None]
    errors: list[EntryError]


class Result(TypedDict):
    node: Annotated[NodeReply | None, Field(description="Null for a `history`.")]
    origin: Annotated[Origin | None, Field(description="`inferred` for a node that was added since training.")]
    items: list[Item]
    fallback: NotRequired[Annotated[Literal["popular"], Field(description="Set where the items are merely popular.")]]


Unknown = Annotated[list[str], Field(description="Nodes in the filters or history that were skipped.")]


class ListReply(Result, Stamp):
    unknown: Unknown


class ListsReply(Stamp):
    results: list[Result | None]
    errors: list[EntryError]
    unknown: Unknown


class MetaPathTerm(TypedDict):
    metapath: str
    count: float
    contribution: float


class PairNode(NodeReply):
    origin: Origin


class Relevance(TypedDict):
    source: PairNode
    target: PairNode
    score: float
    metapaths: Annotated[list[MetaPathTerm], Field(description="The contributions add up to the score.")]
    paths: NotRequired[list[PathReply]]


class RelevanceReply(Relevance, Stamp):
    pass


class ScoresReply(Stamp):
    scores: list[float | None]
    errors: list[EntryError]
    explanations: Annotated[list[Relevance | None] | None, Field(description="Null unless `explain` is set.")]
