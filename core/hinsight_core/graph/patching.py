"""Apply fresh changes to a built graph without building it again. Rows and hops keep their numbers."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa

from hinsight_core.arrays import NO_ROWS, Floats, Ints, Longs
from hinsight_core.compiled import kernel
from hinsight_core.graph.adjacency import (
    NO_EDGES,
    Adjacency,
    EdgeList,
    lane_row,
    lane_sizes,
    last_of_each_pair,
    offsets_of,
)
from hinsight_core.graph.graph import Graph, by_hop
from hinsight_core.graph.netting import DELETED, NetEffect, net_effect
from hinsight_core.graph.nodes import Nodes
from hinsight_core.graph.schema import Schema


def patch_graph(graph: Graph, schema: Schema, table: pa.Table) -> Graph:
    """`graph` after the changes in `table`, whose types `schema` declares. `graph` itself stays as it is."""
    graph = _with_types(graph, schema)
    effect = net_effect(graph.schema, table)
    ids: list[str] = effect.ids.to_pylist()

    edits: dict[int, list[EdgeList]] = defaultdict(list)
    for hop, rows in _cleared_rows(graph, effect, ids):
        gone = graph.hop_edges(hop, rows)
        gone.weights.fill(DELETED)
        edits[hop].append(gone)
        edits[graph.schema.hops[hop].reverse].append(gone.reversed())

    nodes = {name: _patch_nodes(each, name, effect, ids) for name, each in graph.nodes.items()}
    for relation, edges in effect.edges.items():
        sources = _rows(nodes[relation.source_type], edges.sources, ids)
        targets = _rows(nodes[relation.target_type], edges.targets, ids)
        known = EdgeList(sources, targets, edges.weights).where((sources >= 0) & (targets >= 0))
        for hop, hop_edges in enumerate(by_hop(relation, known), 2 * graph.schema.positions[relation.key]):
            edits[hop].append(hop_edges)
    return Graph(graph.schema, nodes, _patch_adjacency(graph.adjacency, edits) if edits else graph.adjacency)


def _with_types(graph: Graph, declared: Schema) -> Graph:
    schema = graph.schema.extended(declared)
    if schema is graph.schema:
        return graph
    nobody = Nodes.build(pa.array([], pa.string()))
    more_lanes = (0, 4 * (len(schema.relations) - len(graph.schema.relations)))
    adjacency = graph.adjacency._replace(
        first_row=np.pad(graph.adjacency.first_row, more_lanes, mode="edge"),
        patch_first_row=np.pad(graph.adjacency.patch_first_row, more_lanes, mode="edge"),
    )
    return Graph(schema, {name: graph.nodes.get(name, nobody) for name in schema.node_types}, adjacency)


def _rows(nodes: Nodes, codes: Ints, ids: list[str]) -> Ints:
    """The row of each node, or -1."""
    distinct, places = np.unique(codes, return_inverse=True)
    return np.array([nodes.row(ids[code]) for code in distinct.tolist()], np.int32)[places]


def _known_rows(nodes: Nodes, codes: Ints, ids: list[str]) -> Ints:
    rows = _rows(nodes, codes, ids)
    return rows[rows >= 0]


def _cleared_rows(graph: Graph, effect: NetEffect, ids: list[str]) -> list[tuple[int, Ints | None]]:
    """The hops that lose edges wholesale, each with the rows that lose theirs, or None for all."""
    schema = graph.schema
    cleared: list[tuple[int, Ints | None]] = [
        (2 * schema.positions[each.key], None) for each in effect.cleared_relations
    ]
    for (relation, node_type), codes in effect.cleared_sources.items():
        hop = 2 * schema.positions[relation.key] + (node_type != relation.source_type)
        cleared.append((hop, _known_rows(graph.nodes[node_type], codes, ids)))
    for node_type, codes in effect.erased.items():
        rows = _known_rows(graph.nodes[node_type], codes, ids)
        cleared += [(hop.number, rows) for hop in schema.hops_from[node_type]]
    return cleared


def _patch_nodes(nodes: Nodes, node_type: str, effect: NetEffect, ids: list[str]) -> Nodes:
    if node_type in effect.erased:
        erased = np.union1d(nodes.erased, _known_rows(nodes, effect.erased[node_type], ids))
        nodes = replace(nodes, erased=erased)

    named_codes, names = effect.names.get(node_type, (NO_ROWS, pa.array([], pa.string())))
    new_names = dict(zip(named_codes.tolist(), names.to_pylist(), strict=True))
    mentioned = {code for code, name in new_names.items() if name}
    for relation, edges in effect.edges.items():
        for end_type, ends in ((relation.source_type, edges.sources), (relation.target_type, edges.targets)):
            if end_type == node_type:
                mentioned.update(ends[edges.weights != DELETED].tolist())
    if new_ids := sorted(ids[code] for code in mentioned if nodes.row(ids[code]) < 0):
        new_rows = {node_id: row for row, node_id in enumerate(new_ids, len(nodes))}
        nodes = replace(nodes, added_ids=(*nodes.added_ids, *new_ids), added_rows=nodes.added_rows | new_rows)

    if new_names:
        by_row = {row: name for code, name in new_names.items() if (row := nodes.row(ids[code])) >= 0}
        nodes = replace(nodes, changed_names=nodes.changed_names | by_row)
    return nodes


def _patch_adjacency(old: Adjacency, edits: dict[int, list[EdgeList]]) -> Adjacency:
    plans = []
    for hop in range(len(old.first_row) // 2):
        edges = last_of_each_pair(EdgeList.joined(edits[hop])) if hop in edits else NO_EDGES
        # An edge lives in the lane that its weight puts it in, and is deleted from the other.
        for lane, belongs in ((2 * hop, edges.weights > 0), (2 * hop + 1, edges.weights == 0)):
            lane_edits = edges._replace(weights=np.where(belongs, edges.weights, DELETED))
            lane_edits = lane_edits.where(belongs | (lane_sizes(old, lane, edges.sources) > 0))
            is_patched = old.patch_slots[old.patch_first_row[lane] : old.patch_first_row[lane + 1]] >= 0
            is_patched = np.pad(is_patched, (0, max(0, lane_edits.sources.max(initial=-1) + 1 - len(is_patched))))
            is_patched[lane_edits.sources] = True
            plans.append((np.flatnonzero(is_patched).astype(np.int32), len(is_patched), lane_edits))

    first_row = offsets_of([row_count for _, row_count, _ in plans])
    first_slot = offsets_of([len(rows) for rows, _, _ in plans])
    room = sum(int(lane_sizes(old, lane, rows).sum()) + len(new.sources) for lane, (rows, _, new) in enumerate(plans))
    slots, starts = np.full(first_row[-1], -1, np.int32), np.zeros(first_slot[-1] + 1, np.int64)
    targets, weights = np.empty(room, np.int32), np.empty(room, np.float32)
    for lane, (rows, _, lane_edits) in enumerate(plans):
        slots[first_row[lane] + rows] = np.arange(first_slot[lane], first_slot[lane + 1])
        _merge_rows(old, lane, rows, lane_edits, starts[first_slot[lane] :], targets, weights)
    return old._replace(
        patch_first_row=first_row, patch_slots=slots, patch_starts=starts, patch_targets=targets, patch_weights=weights
    )


@kernel
def _merge_rows(
    old: Adjacency, lane: int, rows: Ints, edits: EdgeList, starts: Longs, targets: Ints, weights: Floats
) -> None:
    """Write each of the sorted `rows` with its sorted `edits` applied, from `starts[0]` on."""
    filled, edit = starts[0], 0
    for slot in range(len(rows)):
        old_targets, old_weights = lane_row(old, lane, rows[slot])
        at = 0
        while edit < len(edits.sources) and edits.sources[edit] == rows[slot]:
            while at < len(old_targets) and old_targets[at] <= edits.targets[edit]:
                if old_targets[at] < edits.targets[edit]:
                    targets[filled], weights[filled] = old_targets[at], old_weights[at]
                    filled += 1
                at += 1
            if edits.weights[edit] >= 0:
                targets[filled], weights[filled] = edits.targets[edit], edits.weights[edit]
                filled += 1
            edit += 1
        for rest in range(at, len(old_targets)):
            targets[filled], weights[filled] = old_targets[rest], old_weights[rest]
            filled += 1
        starts[slot + 1] = filled
