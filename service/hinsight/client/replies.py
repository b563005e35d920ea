"""The service's replies, as type checkers see them. They are plain dictionaries."""

from typing import Any, Literal, NotRequired, TypedDict


class Node(TypedDict):
    type: str
    id: str
    name: str | None


class ConcretePath(TypedDict):
    metapath: str
    nodes: list[Node]
    arrows: list[str]
    strength: float
    text: str


class Explanation(TypedDict):
    signals: dict[str, float]
    paths: list[ConcretePath]


class Item(Node):
    score: float
    explanation: NotRequired[Explanation]


class Stamp(TypedDict):
    model: str
    revision: int
    stale: bool


class Ranking(Stamp):
    node: Node | None
    origin: str | None
    items: list[Item]
    unknown: list[str]
    fallback: NotRequired[str]


class Contribution(TypedDict):
    metapath: str
    count: float
    contribution: float


class Relevance(Stamp):
    source: Node
    target: Node
    score: float
    metapaths: list[Contribution]
    paths: NotRequired[list[ConcretePath]]


class NodeType(TypedDict):
    type: str
    nodes: int | None


class EdgeType(TypedDict):
    edge_type: str
    source_type: str
    target_type: str
    directed: bool
    edges: int | None


class GraphInfo(TypedDict):
    name: str
    revision: int
    live_model: str | None
    created_at: str
    counted_revision: int
    nodes: int
    edges: int
    node_types: list[NodeType]
    edge_types: list[EdgeType]
    purge_at: str | None


class Progress(TypedDict):
    stage: str
    fraction: float
    loss: float | None


class Model(TypedDict):
    id: str
    version: int
    status: Literal["queued", "running", "ready", "failed", "cancelled"]
    live: bool
    config: dict[str, Any]
    revision: int
    progress: Progress | None
    error: str | None
    evaluation: Any
    attempts: int
    bytes: int | None
    created_at: str
    started_at: str | None
    ended_at: str | None
