"""Read a NetworkX graph as rows, without importing NetworkX."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

from hinsight.client.errors import ClientError

Row = dict[str, Any]


@runtime_checkable
class Network(Protocol):
    @property
    def nodes(self) -> Any: ...

    @property
    def edges(self) -> Any: ...

    def is_directed(self) -> bool: ...


def edge_rows(network: Network, options: Mapping[str, Any]) -> tuple[list[Row], dict[str, Any]]:
    """The rows, and the options that they are to be sent with."""
    rest = dict(options)
    source_type, target_type, edge_type = (rest.pop(name, None) for name in ("source_type", "target_type", "edge_type"))
    weight, time = rest.get("weight_column") or "weight", rest.pop("time_column", "time")
    if source_type != target_type and not network.is_directed():
        raise ClientError("An undirected edge has no source end. Give each node a `type` attribute instead.")
    rows = []
    for one, other, attributes in network.edges(data=True):
        row = {"edge_type": edge_type or attributes.get("edge_type") or attributes.get("type")}
        if row["edge_type"] is None:
            raise ClientError(f"Edge {(one, other)!r} has no `edge_type` attribute. Set it, or pass edge_type.")
        row["source_type"], row["source"] = _type_and_id(network, one, source_type)
        row["target_type"], row["target"] = _type_and_id(network, other, target_type)
        rows.append(row | {weight: attributes.get(weight, 1), "time": attributes.get(time)})
    within_a_type = {row["edge_type"] for row in rows if row["source_type"] == row["target_type"]}
    if not {"directed", "mutual"} & rest.keys():
        rest["directed" if network.is_directed() else "mutual"] = sorted(within_a_type)
    return rows, rest


def name_rows(network: Network, options: Mapping[str, Any]) -> tuple[list[Row], dict[str, Any]]:
    rest = dict(options)
    given_type, attribute = rest.pop("type", None), rest.pop("name_column", "name")
    keeps_more = any(rest.get(name) for name in ("attributes", "text", "vector_column"))
    rows = []
    for node, fields in network.nodes(data=True):
        row = {str(name): value for name, value in fields.items() if name != "name"} if keeps_more else {}
        if fields.get(attribute) is not None:
            row["name"] = str(fields[attribute])
        if row:
            rows.append(row | dict(zip(("type", "id"), _type_and_id(network, node, given_type), strict=True)))
    return rows, rest


def _type_and_id(network: Network, node: object, given_type: str | None) -> tuple[str, str]:
    attributes = network.nodes[node]
    node_type = given_type or attributes.get("type") or attributes.get("node_type")
    if isinstance(node, tuple) and len(node) == 2 and node_type in (None, node[0]):
        return str(node[0]), str(node[1])
    if node_type is not None:
        return str(node_type), str(node)
    if isinstance(node, str) and ":" in node:
        node_type, _, node_id = node.partition(":")
        return node_type, node_id
    raise ClientError(f"Node {node!r} has no `type` attribute. Set it, or pass source_type and target_type.")
