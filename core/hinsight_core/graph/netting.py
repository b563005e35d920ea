"""Reduce a run of changes to its net effect: of the writes to one edge or name, the last one counts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.graph.adjacency import EdgeList, last_of_each_pair
from hinsight_core.graph.changes import Action
from hinsight_core.graph.schema import Relation, Schema

DELETED = np.float32(-1)

_EDGE_ACTIONS = (Action.SET_EDGE, Action.DELETE_EDGE)


@dataclass
class NetEffect:
    """The erasures and clearings take effect first, and then the names and edges. Nodes are positions in `ids`."""

    ids: pa.Array
    erased: dict[str, Ints] = field(default_factory=dict)
    cleared_relations: set[Relation] = field(default_factory=set)
    cleared_sources: dict[tuple[Relation, str], Ints] = field(default_factory=dict)
    names: dict[str, tuple[Ints, pa.Array]] = field(default_factory=dict)
    edges: dict[Relation, EdgeList] = field(default_factory=dict)  # A weight may be DELETED.


@dataclass
class _Events:
    """The nodes that something happened to, and the rows of the changes at which it did."""

    nodes: Ints
    times: Ints

    def come_after(self, nodes: Ints, times: Ints, id_count: int) -> np.ndarray:
        latest = np.full(id_count, -1, np.int32)
        np.maximum.at(latest, self.nodes, self.times)
        return np.asarray(latest[nodes] > times)


def net_effect(schema: Schema, table: pa.Table) -> NetEffect:
    """`schema` has every relation that `table` mentions, and decides how each is written."""
    ids, sources, targets = _encode(table)
    weights = np.where(table["action"].to_numpy() == Action.DELETE_EDGE, DELETED, table["weight"].to_numpy())
    effect = NetEffect(ids)
    erasures: dict[str, _Events] = {}
    clearings: dict[tuple[Relation, str], _Events] = {}
    cleared_at: dict[Relation, int] = defaultdict(lambda: -1)
    namings: dict[str, Ints] = {}
    writes: dict[Relation, list[tuple[Ints, bool]]] = defaultdict(list)
    for action, edge_type, source_type, target_type, times in _groups(table):
        if action == Action.ERASE_NODE:
            erasures[source_type] = _Events(sources[times], times)
        elif action == Action.NAME_NODE:
            namings[source_type] = times
        else:
            relation = schema.relations[schema.positions[Relation(edge_type, source_type, target_type).key]]
            if action == Action.CLEAR_RELATION:
                cleared_at[relation] = max(cleared_at[relation], int(times[-1]))
                effect.cleared_relations.add(relation)
            elif action == Action.CLEAR_SOURCE:
                clearings[relation, source_type] = _Events(sources[times], times)
            else:
                writes[relation].append((times, source_type != relation.source_type))

    effect.erased = {node_type: np.unique(events.nodes) for node_type, events in erasures.items()}
    effect.cleared_sources = {key: np.unique(events.nodes) for key, events in clearings.items()}
    for node_type, times in namings.items():
        if node_type in erasures:
            times = times[~erasures[node_type].come_after(sources[times], times, len(ids))]
        named, last = np.unique(sources[times][::-1], return_index=True)
        effect.names[node_type] = named, table["target"].take(times[::-1][last]).combine_chunks()

    for relation, parts in writes.items():
        times, edges = _in_order(parts, EdgeList(sources, targets, weights))
        undone = times < cleared_at[relation]
        target_clearing = None if relation.directed else clearings.get((relation, relation.target_type))
        for events, ends in (
            (erasures.get(relation.source_type), edges.sources),
            (erasures.get(relation.target_type), edges.targets),
            (clearings.get((relation, relation.source_type)), edges.sources),
            (target_clearing, edges.targets),
        ):
            if events is not None:
                undone |= events.come_after(ends, times, len(ids))
        if undone.any():
            edges = edges.where(~undone)
        if relation.mutual:
            low, high = np.minimum(edges.sources, edges.targets), np.maximum(edges.sources, edges.targets)
            edges = EdgeList(low, high, edges.weights)
        effect.edges[relation] = last_of_each_pair(edges)
    return effect


def _encode(table: pa.Table) -> tuple[pa.Array, Ints, Ints]:
    """The distinct texts of the two id columns, and each column as positions in them."""
    if not len(table):
        return pa.array([], pa.string()), NO_ROWS, NO_ROWS
    encoded = pc.dictionary_encode(pa.chunked_array(table["source"].chunks + table["target"].chunks))
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    return encoded.chunks[-1].dictionary, codes[: len(table)], codes[len(table) :]


def _groups(table: pa.Table) -> Iterator[tuple[int, str, str, str, Ints]]:
    """The rows of each action and three types, ascending. Setting and deleting edges count as one action."""
    actions = table["action"].to_numpy()
    keys = np.where(np.isin(actions, _EDGE_ACTIONS), Action.SET_EDGE, actions).astype(np.int64)
    labels = [table[name].combine_chunks() for name in ("edge_type", "source_type", "target_type")]
    for column in labels:
        keys *= len(column.dictionary)
        keys += column.indices.to_numpy()
    order = np.argsort(keys, kind="stable").astype(np.int32)
    for times in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else ():
        edge_type, source_type, target_type = (column[times[0]].as_py() for column in labels)
        yield int(actions[times[0]]), edge_type, source_type, target_type, times


def _in_order(parts: list[tuple[Ints, bool]], rows: EdgeList) -> tuple[Ints, EdgeList]:
    """Merge the rows that write one relation forwards and those that write it backwards."""
    turned = [(rows.reversed() if backwards else rows).where(times) for times, backwards in parts]
    if len(parts) == 1:
        return parts[0][0], turned[0]
    times = np.concatenate([times for times, _ in parts])
    order = np.argsort(times, kind="stable")
    return times[order], EdgeList.joined(turned).where(order)
