"""Reduce a run of changes to its net effect, which is that of applying them one by one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight_core.arrays import NO_ROWS, Bools, Ints
from hinsight_core.graph.changes import NO_TIME, Action
from hinsight_core.graph.edge_writes import DELETED, NO_EXPIRIES, Expiries, Writes
from hinsight_core.graph.schema import Relation, Schema


class Mentions(NamedTuple):
    """Nodes, and the rows of the changes that mention them."""

    nodes: Ints
    positions: Ints

    @staticmethod
    def joined(parts: Sequence["Mentions"]) -> "Mentions":
        return Mentions(*(np.concatenate(column) for column in zip((NO_ROWS, NO_ROWS), *parts, strict=True)))

    def come_after(self, nodes: Ints, positions: Ints, id_count: int) -> Bools:
        latest = np.full(id_count, -1, np.int32)
        np.maximum.at(latest, self.nodes, self.positions)
        return np.asarray(latest[nodes] > positions)


@dataclass
class NetChanges:
    """The erasures and clearings take effect first, and then the rest. Nodes are positions in `ids`.

    Attributes are keyed by node type and name. A node's name is its attribute "".
    """

    ids: pa.Array
    erased: dict[str, Mentions] = field(default_factory=dict)
    cleared_relations: dict[Relation, int] = field(default_factory=dict)  # With the position of the last clearing.
    cleared_sources: dict[tuple[Relation, str], Mentions] = field(default_factory=dict)
    cleared_attributes: dict[tuple[str, str], int] = field(default_factory=dict)
    attributes: dict[tuple[str, str], tuple[Ints, pa.Array]] = field(default_factory=dict)
    writes: dict[Relation, Writes] = field(default_factory=dict)
    expiries: dict[Relation, Expiries] = field(default_factory=dict)
    # By node type, every write that could make a node, even if it is undone. Sources stand before targets.
    introduced: dict[str, list[Mentions]] = field(default_factory=lambda: defaultdict(list))


def net_changes(schema: Schema, table: pa.Table, *, introductions: bool = False) -> NetChanges:
    """`schema` has every relation that `table` mentions, and decides how each is written."""
    ids, sources, targets = _encode(table)
    net, actions = NetChanges(ids), table["action"].to_numpy()
    weights = np.where(actions == Action.DELETE_EDGE, DELETED, table["weight"].to_numpy())
    times = table["time"].to_numpy() if pc.max(table["time"]).as_py() not in (NO_TIME, None) else None
    encodings = {attribute.key: attribute.encoding for attribute in schema.attributes}
    described: dict[tuple[str, str], Ints] = {}
    written: dict[Relation, list[Writes]] = defaultdict(list)
    for action, label, source_type, target_type, at in _groups(table, actions):
        if action == Action.ERASE_NODE:
            net.erased[source_type] = Mentions(sources[at], at)
        elif action == Action.CLEAR_ATTRIBUTE:
            net.cleared_attributes[source_type, label] = int(at[-1])
        elif action in (Action.NAME_NODE, Action.SET_ATTRIBUTE):
            # Values of another encoding are from before a clearing.
            if action == Action.NAME_NODE or encodings.get((source_type, label)) == target_type:
                described[source_type, label] = at
            if introductions:
                net.introduced[source_type].append(Mentions(sources[at], 2 * at))
        else:
            relation = schema.relations[schema.positions[Relation(label, source_type, target_type).key]]
            if action == Action.CLEAR_RELATION:
                net.cleared_relations[relation] = max(net.cleared_relations.get(relation, -1), int(at[-1]))
            elif action == Action.CLEAR_SOURCE:
                net.cleared_sources[relation, source_type] = Mentions(sources[at], at)
            elif action == Action.EXPIRE_EVENTS:
                net.expiries[relation] = net.expiries.get(relation, NO_EXPIRIES).merged(
                    at, table["time"].take(at).to_numpy()
                )
            else:
                ends = (sources[at], targets[at])[:: 1 if source_type == relation.source_type else -1]
                written[relation].append(
                    Writes(ends[0], ends[1], weights[at], None if times is None else times[at], at)
                )
                if introductions:
                    sets = at[actions[at] == Action.SET_EDGE]
                    net.introduced[source_type].append(Mentions(sources[sets], 2 * sets))
                    net.introduced[target_type].append(Mentions(targets[sets], 2 * sets + 1))

    for key, at in described.items():
        at = at[at > net.cleared_attributes.get(key, -1)]
        if key[0] in net.erased:
            at = at[~net.erased[key[0]].come_after(sources[at], at, len(ids))]
        nodes, last = np.unique(sources[at][::-1], return_index=True)
        net.attributes[key] = nodes, _take(table["value" if key[1] else "target"], at[::-1][last])
    for relation in list(written):
        net.writes[relation] = _not_undone(net, relation, Writes.in_order(written.pop(relation)))
    return net


def _not_undone(net: NetChanges, relation: Relation, writes: Writes) -> Writes:
    is_undone = writes.positions < net.cleared_relations.get(relation, -1)
    target_clearing = None if relation.directed else net.cleared_sources.get((relation, relation.target_type))
    for mentions, ends in (
        (net.erased.get(relation.source_type), writes.sources),
        (net.erased.get(relation.target_type), writes.targets),
        (net.cleared_sources.get((relation, relation.source_type)), writes.sources),
        (target_clearing, writes.targets),
    ):
        if mentions is not None:
            is_undone |= mentions.come_after(ends, writes.positions, len(net.ids))
    return writes.where(~is_undone) if is_undone.any() else writes


def _take(column: pa.ChunkedArray, rows: Ints) -> pa.Array:
    """Chunk by chunk, because Arrow would first join the whole column."""
    order = np.argsort(rows)
    firsts = np.cumsum([0, *map(len, column.chunks)])
    parts = zip(column.chunks, firsts, np.split(rows[order], np.searchsorted(rows[order], firsts[1:-1])), strict=False)
    taken = [chunk.take(at - first).cast(pa.large_binary()) for chunk, first, at in parts if len(at)]
    return pa.chunked_array(taken, pa.large_binary()).combine_chunks().take(np.argsort(order))


def _encode(table: pa.Table) -> tuple[pa.Array, Ints, Ints]:
    """The distinct texts of the two id columns, and each column as positions in them."""
    if not len(table):
        return pa.array([], pa.string()), NO_ROWS, NO_ROWS
    encoded = pc.dictionary_encode(pa.chunked_array(table["source"].chunks + table["target"].chunks))
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    return encoded.chunks[-1].dictionary, codes[: len(table)], codes[len(table) :]


def _groups(table: pa.Table, actions: np.ndarray) -> Iterator[tuple[int, str, str, str, Ints]]:
    """The rows of each action and three labels, ascending. Setting and deleting edges count as one action."""
    keys = np.where(actions == Action.DELETE_EDGE, Action.SET_EDGE, actions).astype(np.int64)
    labels = [table[name].combine_chunks() for name in ("edge_type", "source_type", "target_type")]
    for column in labels:
        keys *= len(column.dictionary)
        keys += column.indices.to_numpy()
    order = np.argsort(keys, kind="stable").astype(np.int32)
    for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else ():
        label, source_type, target_type = (column[rows[0]].as_py() for column in labels)
        yield int(actions[rows[0]]), label, source_type, target_type, rows
