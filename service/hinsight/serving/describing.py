"""Put things as users know them: rows as ids and names, replies as JSON, and faults in a request as sentences."""

import orjson
from pydantic import BaseModel, ValidationError

from hinsight.serving.replies import Item, NodeReply, PathReply
from hinsight_core.arrays import Doubles, Floats, Ints
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.instances import ConcretePath
from hinsight_core.graph.nodes import Node

_MOST_FAULTS = 5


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


def invalid_input(error: ValidationError, model: type[BaseModel], noun: str) -> InvalidInput:
    """Say what is wrong with the `noun`s, which are parameters or fields, of a request."""
    faults = []
    for fault in error.errors(include_url=False, include_input=False)[:_MOST_FAULTS]:
        place = ".".join(map(str, fault["loc"]))[:100]
        if fault["type"] == "extra_forbidden":
            choices = f"; choose from {listing(model.model_fields)}" if len(fault["loc"]) == 1 else ""
            faults.append(f"Unknown {noun} {place!r}{choices}.")
        else:
            message = fault["msg"].removeprefix("Value error, ").rstrip(".")
            faults.append(f"{noun.capitalize()} {place!r}: {message}." if place else f"Bad request: {message}.")
    return InvalidInput(" ".join(faults))
