"""The parameters of each query. GET asks about one node or pair, and POST about many."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from hinsight_core.prep.config import Measure, Weighting
from hinsight_core.ranking.config import Method

MOST_NODES = 1000
MOST_PAIRS = 10_000
MOST_FILTER_NODES = 10_000
DEEPEST_RANK = 1000
MOST_EXPLAINED = 1000
MOST_RULES = 64
MOST_BOOSTS = 8
IMPERSONAL = ("trending", "popularity")

Text = Annotated[str, Field(max_length=2048)]
ModelId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
NodeList = Annotated[list[Text], Field(max_length=MOST_FILTER_NODES)]
Texts = Annotated[
    list[Text],
    Field(max_length=MOST_RULES),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]
Direction = Literal["out", "in"]

_NOTHING: Any = ()  # Pydantic would copy an empty list for each request, and slowly.


class Question(BaseModel, extra="forbid"):
    model: ModelId | None = Field(None, description="The model to ask, in place of the live one.")
    min_revision: int | None = Field(None, ge=0, description="Wait briefly until the model has seen this write.")


class OneNode(BaseModel):
    node: Text = Field(description="A node, written `type:id`.", examples=["user:42"])


class ManyNodes(BaseModel):
    nodes: list[Text] = Field(max_length=MOST_NODES, description="Nodes, written `type:id`.", examples=[["user:42"]])


class Link(BaseModel, extra="forbid"):
    """A node, with the edges that count as links to it."""

    node: Text
    edge_type: Text | None = None
    direction: Direction | None = Field(None, description="`out` for what this node points to, `in` for the reverse.")

    @property
    def parts(self) -> tuple[str, str | None, str | None]:
        return self.node, self.edge_type, self.direction


class Conditions(BaseModel, extra="forbid"):
    candidates: NodeList | None = Field(None, description="Only these nodes.")
    where: Texts = Field(
        _NOTHING, description="Only nodes whose attributes meet all of these, such as `price<5` or `colour!=red`."
    )
    min_edges: int = Field(0, ge=0, lt=2**31, description="Only nodes with at least this many edges.")
    new: bool = Field(False, description="Only nodes that were added since training, or that nobody has chosen yet.")


_ALL: Any = Field(_NOTHING, max_length=MOST_NODES, description="Only nodes that are now linked to all of these.")
_ANY: Any = Field(_NOTHING, max_length=MOST_NODES, description="Only nodes that are now linked to any of these.")
_NONE: Any = Field(_NOTHING, max_length=MOST_NODES, description="Only nodes that are now linked to none of these.")


class GetFilter(Conditions):
    linked_to: list[Text] = _ALL
    linked_to_any: list[Text] = _ANY
    not_linked_to: list[Text] = _NONE


class PostFilter(Conditions):
    linked_to: list[Text | Link] = _ALL
    linked_to_any: list[Text | Link] = _ANY
    not_linked_to: list[Text | Link] = _NONE


AnyFilter = GetFilter | PostFilter


class Boost(PostFilter):
    """Makes the nodes that pass a filter count for more, or for less."""

    factor: float = Field(ge=1e-6, le=1e6, description="2 makes them twice as likely, and 0.5 half as likely.")


class Promotion(PostFilter):
    """Keeps places in the list for the best nodes that pass a filter."""

    slots: list[Annotated[int, Field(ge=1, le=DEEPEST_RANK)]] = Field(
        _NOTHING, max_length=DEEPEST_RANK, description="The places, counted from 1 at the top of the first page."
    )
    share: float | None = Field(None, gt=0, le=1, description="In place of `slots`: the least share of the list.")

    @model_validator(mode="after")
    def _check_places(self) -> Self:
        if bool(self.slots) == (self.share is not None):
            raise ValueError("give either slots or share")
        return self

    def is_due(self, slot: int, listed: int) -> bool:
        """Whether `slot` is kept, when `listed` of the items above it pass the filter."""
        # In floating point, 0.29 * 100 is a little under 29.
        return slot in self.slots if self.share is None else listed + 1 <= slot * self.share + 1e-9


class ListOptions(BaseModel):
    k: int = Field(10, ge=1, le=DEEPEST_RANK, description="How many items to return.")
    exclude: NodeList = Field(_NOTHING, description="Leave these nodes out.")
    exclude_linked: Texts = Field(_NOTHING, description="Leave out what the node is linked to by these edge types.")
    max_per: Texts = Field(
        _NOTHING, description="`brand:2`: at most two items for any one node of that type, or value of that attribute."
    )
    fields: Texts = Field(_NOTHING, description="Attributes to return with each item. `*` is all of them.")


class GetRules(GetFilter, ListOptions):
    is_batch: ClassVar[Literal[False]] = False
    boosts: ClassVar[tuple[Boost, ...]] = ()
    promote: ClassVar[tuple[Promotion, ...]] = ()


class PostRules(PostFilter, ListOptions):
    is_batch: ClassVar[Literal[True]] = True
    boosts: list[Boost] = Field(_NOTHING, max_length=MOST_BOOSTS, description="Where several fit, they multiply.")
    promote: list[Promotion] = Field(_NOTHING, max_length=MOST_BOOSTS, description="The first that is due comes first.")


class Page(Question, ListOptions):
    offset: int = Field(0, ge=0, lt=DEEPEST_RANK, description="How many to skip. With `k`, at most 1,000.")

    @model_validator(mode="after")
    def _check_depth(self) -> Self:
        if self.k + self.offset > DEEPEST_RANK:
            raise ValueError(f"k and offset add up to more than {DEEPEST_RANK}")
        return self


class GetList(GetRules, Page):
    pass


class PostList(PostRules, Page):
    pass


class VectorQuestion(Question, OneNode):
    pass


class VectorsQuestion(Question, ManyNodes):
    pass


class NeighborOptions(BaseModel):
    type: Text | None = Field(None, description="The type of the neighbours. By default the node's own.")
    metapath: Text | None = Field(None, description="Rank by the probability of this meta-path, and not by cosine.")


class NeighborsQuestion(GetList, NeighborOptions, OneNode):
    pass


class NeighborsBatch(PostList, NeighborOptions, ManyNodes):
    pass


class RankingOptions(BaseModel):
    edge_type: Text | None = Field(None, description="The edge type to predict. Needed where the node has several.")
    direction: Direction = Field("out", description="Which end of a directed edge type the node is at.")
    type: Text | None = Field(None, description="The type to rank, where the edge type leads to several.")
    method: Method = Field("ranker", description="The learned ranker, or one signal alone.")
    include_linked: bool = Field(False, description="Rank what is already linked this way too, as repeats.")
    only_linked: bool = Field(False, description="Rank only what is already linked this way: buy again.")


class LinkOptions(RankingOptions):
    history: list[Text] | None = Field(
        None, max_length=MOST_NODES, description="What a visitor looked at, oldest first, or the one node's basket."
    )
    fallback: Literal["popular"] | None = Field(None, description="Give an unknown node popular items, and no 404.")
    explain: bool = Field(False, description="Add the reasons for each item.")

    def check_subject(self, name: str) -> None:
        if self.history is None and self.method not in IMPERSONAL:
            raise ValueError(f"give {name} or history, or method=trending for a list that is the same for everyone")


class LinksQuestion(GetList, LinkOptions):
    node: Text | None = Field(None, description="A node, written `type:id`.", examples=["user:42"])

    @model_validator(mode="after")
    def _check_subject(self) -> Self:
        if self.node is None:
            self.check_subject("node")
        return self


class LinksBatch(PostList, LinkOptions):
    nodes: list[Text] | None = Field(None, max_length=MOST_NODES, description="Nodes.", examples=[["user:42"]])

    @model_validator(mode="after")
    def _check_subject(self) -> Self:
        if self.nodes is None:
            self.check_subject("nodes")
        elif self.history is not None and len(self.nodes) != 1:
            raise ValueError("a history goes with one node, or with none")
        return self


class ExportOptions(RankingOptions):
    source_type: Text | None = Field(
        None, description="The type of the nodes that get a list. By default, the edges' source type as uploaded."
    )


class LinkExport(GetRules, ExportOptions):
    pass


class LinkExportBatch(PostRules, ExportOptions):
    pass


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


class RelatedQuestion(GetList, RelatedOptions, OneNode):
    pass


class RelatedBatch(PostList, RelatedOptions, ManyNodes):
    pass
