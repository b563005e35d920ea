"""The keyword arguments of each call. They are the HTTP API's parameters, and the service checks them."""

from collections.abc import Iterable
from typing import Any, Literal, NotRequired, Required, TypedDict


class TrainingOptions(TypedDict, total=False):
    defaults: bool
    hin2vec: dict[str, Any] | None
    prep: dict[str, Any] | None
    links: dict[str, Any] | None
    ignore_edge_types: list[str]
    seed: int
    threads: int | None
    activate: bool


class QueryOptions(TypedDict, total=False):
    model: str
    min_revision: int


class Link(TypedDict):
    node: str
    edge_type: NotRequired[str]
    direction: NotRequired[Literal["out", "in"]]


class Filter(TypedDict, total=False):
    where: Iterable[str]
    min_edges: int
    new: bool
    candidates: Iterable[str]
    linked_to: Iterable[str | Link]
    linked_to_any: Iterable[str | Link]
    not_linked_to: Iterable[str | Link]


class Boost(Filter, total=False):
    factor: Required[float]


class Promotion(Filter, total=False):
    slots: Iterable[int]
    share: float


class Rules(Filter, total=False):
    k: int
    type: str
    exclude: Iterable[str]
    exclude_linked: Iterable[str]
    max_per: Iterable[str]
    fields: Iterable[str]
    boosts: Iterable[Boost]
    promote: Iterable[Promotion]


class ListOptions(Rules, QueryOptions, total=False):
    offset: int


class NeighborOptions(ListOptions, total=False):
    metapath: str


class _LinkChoice(TypedDict, total=False):
    edge_type: str
    direction: Literal["out", "in"]
    method: str
    include_linked: bool
    only_linked: bool


class LinkOptions(ListOptions, _LinkChoice, total=False):
    fallback: Literal["popular"]
    explain: bool


class MeasureOptions(QueryOptions, total=False):
    measure: str
    metapath: str
    weighting: str


class RelatedOptions(ListOptions, MeasureOptions, total=False):
    pass


class LinkExportOptions(Rules, _LinkChoice, total=False):
    source_type: str
