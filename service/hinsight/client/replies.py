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


class Cause(Node):
    share: float


class Explanation(TypedDict):
    reasons: list[str]
    because: list[Cause]
    signals: dict[str, float]
    labels: dict[str, str]
    paths: list[ConcretePath]


class Item(Node):
    score: float
    attributes: NotRequired[dict[str, Any]]
    promoted: NotRequired[bool]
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


class DescribedNode(Node):
    attributes: dict[str, Any]


class HistoryEntry(DescribedNode):
    edge_type: str
    direction: Literal["out", "in"] | None
    weight: float
    disliked: bool
    time: str | None


class History(TypedDict):
    node: DescribedNode
    revision: int
    total: int
    items: list[HistoryEntry]


class NodeType(TypedDict):
    type: str
    nodes: int | None
    attributes: dict[str, str]


class EdgeType(TypedDict):
    edge_type: str
    source_type: str
    target_type: str
    directed: bool
    edges: int | None


class StoredEdgeType(EdgeType):
    events: int | None
    dislikes: int | None
    newest_time: str | None
    min_weight: float | None
    dislike_below: float | None
    negative: bool
    retention_days: float | None


class GraphInfo(TypedDict):
    name: str
    revision: int
    live_model: str | None
    created_at: str
    counted_revision: int
    nodes: int
    edges: int
    node_types: list[NodeType]
    edge_types: list[StoredEdgeType]
    events: int
    newest_time: str | None
    purge_at: str | None


class Progress(TypedDict):
    stage: str
    fraction: float
    loss: float | None


class Score(TypedDict):
    events: int
    ndcg10: float
    ndcg10_interval: list[float]
    baseline_ndcg10: float
    baseline_interval: list[float]


class Period(Score):
    start: str
    end: str


class LiveScore(Score):
    edge_type: str
    source_type: str
    target_type: str
    baseline: str
    recent: Score
    series: list[Period]


class Comparison(TypedDict):
    models: list[str]
    basis: Literal["later_events", "held_out", "none"]
    detail: str
    edge_types: list[dict[str, Any]]


class Model(TypedDict):
    id: str
    version: int
    status: Literal["queued", "running", "ready", "failed", "cancelled"]
    live: bool
    options: dict[str, Any]
    config: dict[str, Any]
    reason: str
    held_back: str | None
    notes: list[str]
    live_score: list[LiveScore] | None
    revision: int
    progress: Progress | None
    error: str | None
    evaluation: Any
    attempts: int
    bytes: int | None
    created_at: str
    started_at: str | None
    ended_at: str | None
