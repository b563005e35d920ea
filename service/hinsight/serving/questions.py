"""The parameters of each query. GET asks about one node or pair, and POST about many."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from hinsight_core.prep.config import Measure, Weighting
from hinsight_core.ranking.config import Method

MOST_NODES = 1000
MOST_PAIRS = 10_000
MOST_FILTER_NODES = 10_000
DEEPEST_RANK = 1000
MOST_EXPLAINED = 1000

Text = Annotated[str, Field(max_length=2048)]
ModelId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
NodeList = Annotated[list[Text], Field(max_length=MOST_FILTER_NODES)]

_NOTHING: Any = ()  # Pydantic would copy an empty list for each request, and slowly.


class Question(BaseModel, extra="forbid"):
    model: ModelId | None = Field(None, description="The model to ask, in place of the live one.")
    min_revision: int | None = Field(None, ge=0, description="Wait briefly until the model has seen this write.")


class OneNode(BaseModel):
    node: Text = Field(description="A node, written `type:id`.", examples=["user:42"])


class ManyNodes(BaseModel):
    nodes: list[Text] = Field(max_length=MOST_NODES, description="Nodes, written `type:id`.", examples=[["user:42"]])


class Link(BaseModel, extra="forbid"):
    """A node, reached over one edge type only."""

    node: Text
    edge_type: Text


class ListQuestion(Question):
    k: int = Field(10, ge=1, le=DEEPEST_RANK, description="How many items to return.")
    offset: int = Field(0, ge=0, lt=DEEPEST_RANK, description="How many to skip. With `k`, at most 1,000.")
    exclude: NodeList = Field(_NOTHING, description="Leave these nodes out.")
    candidates: NodeList | None = Field(None, description="Rank only these nodes.")

    @model_validator(mode="after")
    def _check_depth(self) -> Self:
        if self.k + self.offset > DEEPEST_RANK:
            raise ValueError(f"k and offset add up to more than {DEEPEST_RANK}")
        return self


_ALL: Any = Field(_NOTHING, max_length=MOST_NODES, description="Only nodes that are now linked to all of these.")
_ANY: Any = Field(_NOTHING, max_length=MOST_NODES, description="Only nodes that are now linked to any of these.")
_NONE: Any = Field(_NOTHING, max_length=MOST_NODES, description="Only nodes that are now linked to none of these.")


class GetList(ListQuestion, OneNode):
    linked_to: list[Text] = _ALL
    linked_to_any: list[Text] = _ANY
    not_linked_to: list[Text] = _NONE


class PostList(ListQuestion):
    linked_to: list[Text | Link] = _ALL
    linked_to_any: list[Text | Link] = _ANY
    not_linked_to: list[Text | Link] = _NONE


class VectorQuestion(Question, OneNode):
    pass


class VectorsQuestion(Question, ManyNodes):
    pass


class NeighborOptions(BaseModel):
    type: Text | None = Field(None, description="The type of the neighbours. By default the node's own.")
    metapath: Text | None = Field(None, description="Rank by the probability of this meta-path, and not by cosine.")


class NeighborsQuestion(GetList, NeighborOptions):
    pass


class NeighborsBatch(PostList, NeighborOptions, ManyNodes):
    pass


class LinkOptions(BaseModel):
    edge_type: Text | None = Field(None, description="The edge type to predict. Needed where the node has several.")
    direction: Literal["out", "in"] = Field("out", description="Which end of a directed edge type the node is at.")
    type: Text | None = Field(None, description="The type to rank, where the edge type leads to several.")
    method: Method = Field("ranker", description="The learned ranker, or one signal alone.")
    fallback: Literal["popular"] | None = Field(None, description="Give an unknown node popular items, and no 404.")
    include_linked: bool = Field(False, description="Keep nodes that are already linked this way.")
    explain: bool = Field(False, description="Add each signal's share of the score, and the strongest paths.")


class LinksQuestion(GetList, LinkOptions):
    pass


class LinksBatch(PostList, LinkOptions):
    nodes: list[Text] | None = Field(None, max_length=MOST_NODES, description="Nodes.", examples=[["user:42"]])
    history: list[Text] | None = Field(
        None, max_length=MOST_NODES, description="In place of `nodes`: what an anonymous visitor has looked at."
    )

    @model_validator(mode="after")
    def _check_subject(self) -> Self:
        if (self.nodes is None) == (self.history is None):
            raise ValueError("give either nodes or history")
        return self


class MeasureOptions(BaseModel):
    measure: Measure = Field("prep", description="How relevance is measured.")
    metapath: Text | None = Field(None, description="Use this meta-path alone.", examples=["movie-actor-movie"])
    weighting: Weighting = Field("sd", description="How measures other than PReP weigh their meta-paths.")


class PairOptions(MeasureOptions):
    explain: bool = Field(False, description="Add the most telling concrete paths.")


class RelevanceQuestion(Question, PairOptions):
    source: Text = Field(description="One node, written `type:id`.", examples=["movie:1"])
    target: Text = Field(description="The other node.", examples=["movie:2"])


class RelevanceBatch(Question, PairOptions):
    pairs: list[tuple[Text, Text]] = Field(
        max_length=MOST_PAIRS, description="Pairs of nodes.", examples=[[["movie:1", "movie:2"]]]
    )


class RelatedOptions(MeasureOptions):
    type: Text | None = Field(None, description="The type of the related nodes. By default the node's own.")


class RelatedQuestion(GetList, RelatedOptions):
    pass


class RelatedBatch(PostList, RelatedOptions, ManyNodes):
    pass
