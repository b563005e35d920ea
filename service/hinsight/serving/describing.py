"""Turn rows into the ids and names that users know."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import orjson

from hinsight.serving.replies import EntryError, Item, NodeReply, PathReply, Stamp
from hinsight.serving.served import Served
from hinsight_core.arrays import Doubles, Floats, Ints
from hinsight_core.errors import NotFound
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.instances import ConcretePath
from hinsight_core.graph.nodes import Node

Asked = TypeVar("Asked")


def stamp(served: Served) -> Stamp:
    return {"model": served.model_id, "revision": served.revision, "stale": served.stale}


def describe_node(graph: Graph, node: Node) -> NodeReply:
    nodes = graph.nodes[node.type]
    return {"type": node.type, "id": nodes.id(node.row), "name": nodes.name(node.row)}


def describe_items(graph: Graph, node_type: str, rows: Ints, scores: Floats | Doubles) -> list[Item]:
    nodes = graph.nodes[node_type]
    return [
        {"type": node_type, "id": node_id, "name": name, "score": score}
        for node_id, name, score in zip(nodes.ids(rows), nodes.names(rows), scores.tolist(), strict=True)
    ]


def describe_path(graph: Graph, path: ConcretePath) -> PathReply:
    types = [path.metapath.source_type, *(hop.target_type for hop in path.metapath.hops)]
    nodes = [describe_node(graph, Node(*place)) for place in zip(types, path.rows, strict=True)]
    arrows = [hop.arrow for hop in path.metapath.hops]
    labels = [node["name"] or node["id"] for node in nodes]
    text = labels[0] + "".join(f" {arrow} {label}" for arrow, label in zip(arrows, labels[1:], strict=True))
    return {"metapath": str(path.metapath), "nodes": nodes, "arrows": arrows, "strength": path.strength, "text": text}


def to_json(reply: object) -> bytes:
    return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)


def answer_each(asked: Sequence[Asked], answer: Callable[[Asked], object]) -> tuple[list[Any], list[EntryError]]:
    """Answer a batch in order. An unknown node makes its own entry null."""
    entries: list[orjson.Fragment | None] = []
    errors: list[EntryError] = []
    for index, each in enumerate(asked):
        try:
            # Encoded one by one, as one long call would hold up every other thread.
            entries.append(orjson.Fragment(to_json(answer(each))))
        except NotFound as error:
            entries.append(None)
            errors.append({"index": index, "detail": str(error)})
    return entries, errors
