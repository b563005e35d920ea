"""Small graphs for tests."""

from datetime import datetime

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

from hinsight_core.graph.building import build_graph
from hinsight_core.graph.changes import CHANGES, NO_TIME, Action, attribute_changes
from hinsight_core.graph.patching import patch_graph
from hinsight_core.graph.schema import Attribute, Relation, Schema

KINDS = {int: "number", float: "number", bool: "boolean", str: "text", datetime: "time", list: "vector"}


def change_row(action, source="", edge_type="", target=":", weight=0.0, time=NO_TIME, value=b""):
    """One change. Nodes are written `type:id`."""
    (source_type, _, source_id), (target_type, _, target_id) = source.partition(":"), target.partition(":")
    cells = action, edge_type, source_type, target_type, source_id, target_id, weight, time, value
    return dict(zip(CHANGES.names, cells, strict=True))


def edge_row(source, edge_type, target, weight=1.0, time=NO_TIME):
    return change_row(Action.SET_EDGE, source, edge_type, target, weight, time)


def table_of(rows):
    return pa.Table.from_pylist(rows, CHANGES)


def schema_of(rows, directed=(), attributes=(), **meanings):
    relations, types = {}, {row["source_type"] for row in rows}
    for row in rows:
        if (name := row["edge_type"]) and row["action"] not in (Action.SET_ATTRIBUTE, Action.CLEAR_ATTRIBUTE):
            relation = Relation(
                name, row["source_type"], row["target_type"], name in directed, **meanings.get(name, {})
            )
            types.add(row["target_type"])
            relations.setdefault(relation.key, relation)
    return Schema(tuple(sorted(types)), tuple(relations.values()), attributes)


def attribute_rows(attributes):
    """The declarations and changes for `{"item:1": {"price": 5, "colour": "red", "about": ("words", "A mug")}}`."""
    declared, rows = {}, []
    for node, values in attributes.items():
        node_type, _, node_id = node.partition(":")
        for name, given in values.items():
            kind, value = given if isinstance(given, tuple) else (KINDS[type(given)], given)
            declared[node_type, name] = Attribute(node_type, name, kind, len(value) if kind == "vector" else 0)
            rows += attribute_changes(declared[node_type, name], pa.array([node_id]), pa.array([value])).to_pylist()
    return tuple(declared.values()), rows


def graph_of(edges, directed=(), lone=(), attributes=None, **meanings):
    """A graph of `("user:1", "rated", "movie:2")` edges, with optional weights and times, and `lone` named nodes.

    `rated={"dislike_below": 3}` says what an edge type remembers. See `attribute_rows` for `attributes`.
    """
    rows = [edge_row(*edge) for edge in edges] + [change_row(Action.NAME_NODE, node, target=":lone") for node in lone]
    declared, described = attribute_rows(attributes or {})
    return build_graph(schema_of(rows + described, directed, declared, **meanings), table_of(rows + described))


def patched(graph, added=(), deleted=(), erased=(), directed=(), attributes=None):
    """`graph` with fresh changes."""
    rows = [change_row(Action.ERASE_NODE, node) for node in erased]
    rows += [change_row(Action.DELETE_EDGE, *edge[:3]) for edge in deleted] + [edge_row(*edge) for edge in added]
    declared, described = attribute_rows(attributes or {})
    schema = graph.schema.extended(schema_of(rows + described, directed, declared))
    return patch_graph(graph, schema, table_of(rows + described))


def planted_edges(users=120, items=60, groups=4, per_user=8, seed=0):
    """A shop in which user u and item i belong to group u % groups and i % groups."""
    rng = np.random.default_rng(seed)
    edges = [(f"item:{item}", "made_by", f"brand:{item % (2 * groups)}") for item in range(items)]
    for user in range(users):
        tastes = np.where(rng.random(per_user) < 0.9, user % groups, rng.integers(groups, size=per_user))
        bought = rng.integers(items // groups, size=per_user) * groups + tastes
        edges += [(f"user:{user}", "bought", f"item:{item}") for item in bought]
        one, other = sorted((user, rng.integers(users // groups) * groups + user % groups))
        edges.append((f"user:{one}", "friend", f"user:{other}"))
    return edges


SMALL_RELATIONS = [
    ("user", "rated", "movie"),
    ("user", "friend", "user"),
    ("user", "follows", "user"),
    ("movie", "has", "genre"),
]


@st.composite
def small_edges(draw):
    """One edge of a graph in which `follows` is directed. Self-loops and weight 0 occur."""
    source_type, edge_type, target_type = draw(st.sampled_from(SMALL_RELATIONS))
    source, target, weight = draw(st.integers(0, 4)), draw(st.integers(0, 4)), draw(st.sampled_from([1, 1, 2.5, 0]))
    return f"{source_type}:{source}", edge_type, f"{target_type}:{target}", weight


def small_graphs():
    return st.lists(small_edges(), min_size=1, max_size=30).map(lambda edges: graph_of(edges, directed=["follows"]))
