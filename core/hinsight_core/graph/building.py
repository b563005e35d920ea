"""Build a graph from all of its changes, and write a graph as changes again."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight_core.arrays import Ints
from hinsight_core.graph.adjacency import EdgeList
from hinsight_core.graph.changes import Action, changes
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.netting import DELETED, NetEffect, net_effect
from hinsight_core.graph.nodes import Nodes
from hinsight_core.graph.schema import Relation, Schema

BATCH_ROWS = 1_000_000


def build_graph(schema: Schema, table: pa.Table) -> Graph:
    """The graph that `table` adds up to. It has the nodes with an edge or a name, and the types in use.

    Types and ids are sorted, so the order in which edges were written leaves no trace.
    """
    effect = net_effect(schema, table)
    edges = {relation: each.where(each.weights != DELETED) for relation, each in sorted(effect.edges.items())}
    edges = {relation: each for relation, each in edges.items() if len(each.sources)}
    effect.edges.clear()
    nodes: dict[str, Nodes] = {}
    for node_type in sorted(schema.node_types):
        ends = [each.sources for relation, each in edges.items() if relation.source_type == node_type]
        ends += [each.targets for relation, each in edges.items() if relation.target_type == node_type]
        type_nodes, row_of = _number(effect, node_type, ends)
        for column in ends:
            column[:] = row_of[column]
        if len(type_nodes):
            nodes[node_type] = type_nodes
    return Graph.from_edges(Schema(tuple(nodes), tuple(edges)), nodes, edges)


def _number(effect: NetEffect, node_type: str, ends: list[Ints]) -> tuple[Nodes, Ints]:
    """The nodes of one type, and the row of each of `effect.ids` that is among them."""
    named, names = effect.names.get(node_type, (np.empty(0, np.int32), pa.array([], pa.string())))
    has_name = pc.not_equal(names, "")
    named, names = named[has_name.to_numpy(zero_copy_only=False)], names.filter(has_name)
    is_used = np.zeros(len(effect.ids), np.bool_)
    for column in (named, *ends):
        is_used[column] = True
    used = np.flatnonzero(is_used)
    used = used[pc.sort_indices(effect.ids.take(used)).to_numpy()]
    row_of = np.empty(len(effect.ids), np.int32)
    row_of[used] = np.arange(len(used))
    if not len(named):
        return Nodes.build(effect.ids.take(used)), row_of
    places = np.full(len(used), len(named))
    places[row_of[named]] = np.arange(len(named))
    return Nodes.build(effect.ids.take(used), pa.concat_arrays([names, pa.array([""])]).take(places)), row_of


def edge_changes(graph: Graph, relation: Relation, edges: EdgeList) -> Iterator[pa.Table]:
    """Batches of changes that set `edges`."""
    if not len(edges.sources):
        return
    source_ids, target_ids = (graph.nodes[name].id_column() for name in (relation.source_type, relation.target_type))
    for start in range(0, len(edges.sources), BATCH_ROWS):
        sources, targets, weights = (column[start : start + BATCH_ROWS] for column in edges)
        yield changes(
            Action.SET_EDGE,
            edge_type=relation.edge_type,
            source_type=relation.source_type,
            target_type=relation.target_type,
            source=source_ids.take(sources),
            target=target_ids.take(targets),
            weight=weights,
        )


def graph_changes(graph: Graph) -> Iterator[pa.Table]:
    """The fewest changes that build `graph`."""
    for relation in graph.schema.relations:
        yield from edge_changes(graph, relation, graph.edges(relation))
    yield from name_changes(graph)


def name_changes(graph: Graph) -> Iterator[pa.Table]:
    """Batches of changes that set every name."""
    for node_type, nodes in graph.nodes.items():
        named = pa.table({"id": nodes.id_column(), "name": nodes.name_column()}).take(nodes.present()).drop_null()
        for batch in named.to_batches(BATCH_ROWS) if len(named) else ():
            yield changes(Action.NAME_NODE, source_type=node_type, source=batch["id"], target=batch["name"])
