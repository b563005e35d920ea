"""A reply is an answer with a stamp. Both are plain dictionaries, which cost nothing to build."""

from typing import Annotated, Any, Literal, NotRequired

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


class Cause(NodeReply):
    share: float


class Explanation(TypedDict):
    reasons: Annotated[list[str], Field(description="In plain words, the strongest first.")]
    because: Annotated[list[Cause], Field(description="The asked node's own links that speak most for the item.")]
    signals: Annotated[dict[str, float], Field(description="Each signal's share. The shares add up to the score.")]
    labels: Annotated[dict[str, str], Field(description="A plain name for each signal.")]
    paths: list[PathReply]


class Item(NodeReply):
    score: float
    promoted: NotRequired[Annotated[bool, Field(description="Set where the item fills a place kept by `promote`.")]]
    attributes: NotRequired[Annotated[dict[str, Any], Field(description="Those that `fields` names.")]]
    explanation: NotRequired[Explanation]


class Stamp(TypedDict):
    model: Annotated[str, Field(description="The model that answered.")]
    revision: Annotated[int, Field(description="The last write that it has seen.")]
    stale: Annotated[bool, Field(description="The graph has changed enough since training to train again.")]


class EntryError(TypedDict):
    index: int
    detail: str


class Vector(NodeReply):
    vector: list[float]
    origin: Origin


class VectorsAnswer(TypedDict):
    vectors: list[Vector | None]
    errors: list[EntryError]


class Result(TypedDict):
    node: Annotated[NodeReply | None, Field(description="Null where none was given.")]
    origin: Annotated[Origin | None, Field(description="`inferred` for a node that was added since training.")]
    items: list[Item]
    fallback: NotRequired[Annotated[Literal["popular"], Field(description="Set where the items are merely popular.")]]


Unknown = Annotated[list[str], Field(description="Nodes in the filters or history that were skipped.")]


class ListAnswer(Result):
    unknown: Unknown


class ListsAnswer(TypedDict):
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


class ScoresAnswer(TypedDict):
    scores: list[float | None]
    errors: list[EntryError]
    explanations: Annotated[list[Relevance | None] | None, Field(description="Null unless `explain` is set.")]


class VectorReply(Vector, Stamp):
    pass


class VectorsReply(VectorsAnswer, Stamp):
    pass


class ListReply(ListAnswer, Stamp):
    pass


class ListsReply(ListsAnswer, Stamp):
    pass


class RelevanceReply(Relevance, Stamp):
    pass


class ScoresReply(ScoresAnswer, Stamp):
    pass
