"""Read a graph as it is stored now: find nodes, and list edges and a node's history."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field
from typing_extensions import TypedDict

from hinsight.serving.conditions import field_values
from hinsight.serving.describing import describe_node
from hinsight.serving.replies import NodeReply
from hinsight_core.arrays import Bools, Ints
from hinsight_core.graph.adjacency import EdgeList
from hinsight_core.graph.building import edge_changes, edge_rows, relation_changes
from hinsight_core.graph.changes import as_datetime
from hinsight_core.graph.columns import TextColumn
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.nodes import Node, Nodes
from hinsight_core.graph.schema import Hop
from hinsight_core.graph.texts import folded
from hinsight_core.graph.timelines import EventList

_MOST_WORDS = 12


def find_nodes(graph: Graph, text: str, node_type: str | None, limit: int) -> list[NodeReply]:
    """Nodes whose id, name or type holds each word of `text`, whatever the order, case and accents.

    Exact matches come first, then prefixes and then the rest, each with the busiest first.
    """
    phrase = folded(pa.array([text.strip()]))[0].as_py()
    found = []
    for name in graph.nodes if node_type is None else {node_type} & graph.nodes.keys():
        closeness = _closeness(graph.nodes[name], folded(pa.array([name]))[0].as_py(), phrase)
        closeness[graph.nodes[name].erased] = 0
        rows = np.flatnonzero(closeness)
        degrees = sum((graph.degrees(hop.number)[rows] for hop in graph.schema.hops_from[name]), np.zeros(len(rows)))
        top = np.lexsort((-degrees, -closeness[rows]))[:limit]
        found += [(-closeness[rows[at]], -degrees[at], Node(name, int(rows[at]))) for at in top]
    return [describe_node(graph, node) for *_, node in sorted(found)[:limit]]


def _closeness(nodes: Nodes, node_type: str, phrase: str) -> Ints:
    """4 for an id or name that is the phrase, 3 if it starts so, 2 if it has the words, and 1 if the type helps."""
    ids, names = nodes.vocabulary.folded(), nodes.name_texts
    labels = names.labels.folded() if isinstance(names, TextColumn) else None

    def either(test: Any, text: str) -> Bools:
        holds = test(ids, text).to_numpy()
        if isinstance(names, TextColumn):
            holds = holds | np.append(test(labels, text).to_numpy(), False)[names.codes]
        return np.asarray(holds)

    words = re.findall(r"[^\s,:;]+", phrase)[:_MOST_WORDS] or [phrase]
    others = [word for word in words if word != node_type]
    has_others = np.all([np.ones(len(nodes), np.bool_), *(either(pc.match_substring, each) for each in others)], axis=0)
    closeness: Ints = has_others.astype(np.int32)
    if has_others.any():
        closeness += has_others & (len(others) == len(words) or either(pc.match_substring, node_type))
        for text in {phrase, " ".join(others) or phrase}:
            closeness[either(pc.starts_with, text) & (closeness < 3)] = 3
            closeness[either(pc.equal, text)] = 4
    return closeness


def edges_of(graph: Graph, node: Node | None) -> Iterator[pa.Table]:
    """Each event, and each edge that has none, as changes that set it: those of one node, or else all."""
    if node is None:
        for relation in graph.schema.relations:
            yield from relation_changes(graph, relation)
        return
    for hop in graph.schema.hops_from[node.type]:
        edges, events = _links(graph, hop, node)
        turned = (edges.reversed(), events.reversed()) if hop.number % 2 else (edges, events)
        yield from edge_changes(graph, graph.schema.relation_of(hop.number), *turned)


def _links(graph: Graph, hop: Hop, node: Node) -> tuple[EdgeList, EventList]:
    """A directed edge from a node to itself is only among those that go out."""
    rows = np.array([node.row], np.int32)
    edges, events = graph.hop_edges(hop.number, rows), graph.hop_events(hop.number, rows, unwalked=True)
    if hop.direction == "in":
        return edges.where(edges.targets != node.row), events.where(events.targets != node.row)
    return edges, events


class DescribedNode(NodeReply):
    attributes: Annotated[dict[str, Any], Field(description="All that the node has, but for vectors.")]


class HistoryEntry(DescribedNode):
    """The node at the other end of an event, or of an edge that has no time."""

    edge_type: str
    direction: Literal["out", "in"] | None
    weight: float
    disliked: bool
    time: datetime | None


class History(TypedDict):
    node: DescribedNode
    total: Annotated[int, Field(description="How many entries there are on all pages.")]
    items: list[HistoryEntry]


def history_of(graph: Graph, node: Node, hops: list[Hop], offset: int, limit: int) -> History:
    """A page of the node's events along `hops`, newest first, and then of its edges that have no time."""
    parts = [edge_rows(*_links(graph, hop, node)) for hop in hops]
    edges = EdgeList.joined([edges for edges, _ in parts])
    times = np.concatenate([np.empty(0, np.int64), *(times for _, times in parts)])
    hop_of = np.repeat(np.arange(len(hops)), np.array([len(times) for _, times in parts], np.int64))
    items: list[HistoryEntry] = []
    for at in np.argsort(~times, kind="stable")[offset : offset + limit].tolist():
        hop, weight = hops[hop_of[at]], edges.weights[at : at + 1]
        items.append(
            {
                **_described(graph, Node(hop.target_type, int(edges.targets[at]))),
                "edge_type": hop.edge_type,
                "direction": hop.direction,
                "weight": float(str(weight[0])),  # By way of text, so that 0.1 is not 0.10000000149011612.
                "disliked": bool(graph.schema.relation_of(hop.number).dislikes(weight)[0]),
                "time": as_datetime(int(times[at])),
            }
        )
    return {"node": _described(graph, node), "total": len(times), "items": items}


def _described(graph: Graph, node: Node) -> DescribedNode:
    [values] = field_values(graph, node.type, ["*"], np.array([node.row], np.int32))
    return {
        **describe_node(graph, node),
        "attributes": {name: each for name, each in values.items() if each is not None},
    }
