"""The keyword arguments of each call. They are the HTTP API's parameters, and the service checks them."""

from collections.abc import Iterable
from typing import Any, Literal, TypedDict


class TrainingOptions(TypedDict, total=False):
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
    edge_type: str


class ListOptions(QueryOptions, total=False):
    k: int
    offset: int
    type: str
    exclude: Iterable[str]
    candidates: Iterable[str]
    linked_to: Iterable[str | Link]
    linked_to_any: Iterable[str | Link]
    not_linked_to: Iterable[str | Link]


class NeighborOptions(ListOptions, total=False):
    metapath: str


class LinkOptions(ListOptions, total=False):
    edge_type: str
    direction: Literal["out", "in"]
    method: str
    fallback: Literal["popular"]
    include_linked: bool
    explain: bool


class MeasureOptions(QueryOptions, total=False):
    measure: str
    metapath: str
    weighting: str


class RelatedOptions(ListOptions, MeasureOptions, total=False):
    pass


class LinkExportOptions(TypedDict, total=False):
    edge_type: str
    direction: Literal["out", "in"]
    source_type: str
    type: str
    k: int
