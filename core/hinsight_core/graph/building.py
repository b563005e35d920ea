"""Build a graph from all of its changes, and write a graph as changes again."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight_core.arrays import Ints
from hinsight_core.graph.adjacency import EdgeList, pair_order
from hinsight_core.graph.changes import NO_TIME, Action, attribute_changes, changes
from hinsight_core.graph.columns import empty_column, written
from hinsight_core.graph.edge_writes import NO_EXPIRIES, resolve
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.net_changes import NetChanges, net_changes
from hinsight_core.graph.nodes import NAME, Nodes
from hinsight_core.graph.schema import Relation, Schema
from hinsight_core.graph.timelines import NO_EVENTS, EventList

BATCH_ROWS = 1_000_000


def build_graph(schema: Schema, table: pa.Table) -> Graph:
    """The graph that `table` adds up to. It has the nodes with an edge, a name or an attribute, and the types in use.

    Types and ids are sorted, so the order in which edges were written leaves no trace.
    """
    net = net_changes(schema, table)
    edges, events = {}, {}
    for relation in sorted(net.writes):
        writes = net.writes.pop(relation)
        left, timed = resolve(
            writes.lower_first() if relation.mutual else writes, net.expiries.get(relation, NO_EXPIRIES)
        )
        del writes
        if (is_left := ~np.isnan(left.weights)).any():
            edges[relation], events[relation] = left.where(is_left), timed
    nodes: dict[str, Nodes] = {}
    for node_type in sorted(schema.node_types):
        lists: list[tuple[Relation, EdgeList | EventList]] = [*edges.items(), *events.items()]
        ends = [each.sources for relation, each in lists if relation.source_type == node_type]
        ends += [each.targets for relation, each in lists if relation.target_type == node_type]
        if len(type_nodes := _number(schema, net, node_type, ends)):
            nodes[node_type] = type_nodes
    attributes = tuple(sorted(each for each in schema.attributes if each.node_type in nodes))
    return Graph.from_edges(Schema(tuple(nodes), tuple(edges), attributes), nodes, edges, events)


def _number(schema: Schema, net: NetChanges, node_type: str, ends: list[Ints]) -> Nodes:
    """The nodes of one type. `ends` are turned from positions in `net.ids` into their rows."""
    values = {}
    for (owner, name), (described, encoded) in net.attributes.items():
        if owner == node_type and (is_given := pc.binary_length(encoded).to_numpy() > 0).any():
            values[name] = described[is_given], encoded.filter(is_given)
    is_used = np.zeros(len(net.ids), np.bool_)
    for column in (*(described for described, _ in values.values()), *ends):
        is_used[column] = True
    used = np.flatnonzero(is_used)
    used = used[pc.sort_indices(net.ids.take(used)).to_numpy()]
    row_of = np.empty(len(net.ids), np.int32)
    row_of[used] = np.arange(len(used))
    for column in ends:
        column[:] = row_of[column]

    declared = schema.attributes_of(node_type) | ({"": NAME} if "" in values else {})
    columns = {name: empty_column(declared[name], len(used)) for name in sorted(declared)}
    columns |= {name: written(columns[name], row_of[nodes], encoded) for name, (nodes, encoded) in values.items()}
    return replace(Nodes.build(net.ids.take(used)), name_texts=columns.pop("", None), attributes=columns)


def edge_changes(
    graph: Graph, relation: Relation, edges: EdgeList, events: EventList = NO_EVENTS
) -> Iterator[pa.Table]:
    """Batches of changes that set `edges`: a row for each of their `events`, and one for each edge that has none."""
    if not len(edges.sources):
        return
    times = None
    if len(events.times):
        edges, times = edge_rows(edges, events)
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
            time=None if times is None else times[start : start + BATCH_ROWS],
        )


def edge_rows(edges: EdgeList, events: EventList) -> tuple[EdgeList, np.ndarray]:
    """By pair, each edge once for each of its events, or else once with NO_TIME; and those times."""
    both = EventList.joined([EventList(edges.sources, edges.targets, np.full(len(edges.sources), NO_TIME)), events])
    order = pair_order(both.sources, both.targets)
    # The order is stable, so each edge stands just before its events.
    is_edge = order < len(edges.sources)
    edge_of = order[is_edge][np.cumsum(is_edge, dtype=np.int32) - 1]
    is_row = ~is_edge | np.append(is_edge[1:], True)
    return edges.where(edge_of[is_row]), both.times[order[is_row]]


def relation_changes(graph: Graph, relation: Relation) -> Iterator[pa.Table]:
    return edge_changes(graph, relation, graph.edges(relation), graph.events(relation, unwalked=True))


def graph_changes(graph: Graph) -> Iterator[pa.Table]:
    """The fewest changes that build `graph`."""
    for relation in graph.schema.relations:
        yield from relation_changes(graph, relation)
    yield from name_changes(graph)
    for nodes in graph.nodes.values():
        for column in nodes.attributes.values():
            for batch in _batches(nodes, column.to_arrow()):
                yield attribute_changes(column.attribute, batch["id"], batch["value"])


def name_changes(graph: Graph) -> Iterator[pa.Table]:
    """Batches of changes that set every name."""
    for node_type, nodes in graph.nodes.items():
        for batch in _batches(nodes, nodes.name_column()):
            yield changes(Action.NAME_NODE, source_type=node_type, source=batch["id"], target=batch["value"])


def _batches(nodes: Nodes, values: pa.Array) -> Iterator[pa.Table]:
    """The ids and values of the nodes that have one."""
    table = pa.table({"id": nodes.id_column(), "value": values}).drop_null()
    rows = max(1, min(BATCH_ROWS, (1 << 28) * len(table) // max(1, table.nbytes)))
    return (table.slice(start, rows) for start in range(0, len(table), rows))
