"""Apply fresh changes to a built graph without building it again. Rows and hops keep their numbers.

The result depends on the built graph and on the changes, and not on how these were split into batches.
"""

import weakref
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pyarrow as pa

from hinsight_core.arrays import NO_ROWS, Bools, Ints
from hinsight_core.graph import node_patching
from hinsight_core.graph.adjacency import Adjacency
from hinsight_core.graph.changes import NO_TIME
from hinsight_core.graph.edge_patching import CLEARINGS, OLD_EDGES, relation_edits
from hinsight_core.graph.edge_writes import DELETED, NO_EXPIRIES, NO_WRITES, Writes
from hinsight_core.graph.graph import Drift, Graph
from hinsight_core.graph.lane_editing import Buffers, Edits, edit_lanes
from hinsight_core.graph.lanes import distinct, lane_sizes
from hinsight_core.graph.latest import Latest
from hinsight_core.graph.net_changes import NetChanges, net_changes
from hinsight_core.graph.node_patching import Numbering
from hinsight_core.graph.nodes import Nodes
from hinsight_core.graph.schema import Schema

# Degrees that nobody asks for are forgotten once this many rows have changed.
_MOST_OUTDATED_DEGREES = 20_000


@dataclass(frozen=True)
class PatchedGraph(Graph):
    built: Graph
    declared: Schema
    previous: "weakref.ref[Graph]"
    touched: dict[str, Ints]
    net_changes: dict[int, tuple[int, int]]  # By relation, how many edges and events differ from the built ones.
    oldest: dict[int, int]  # By relation, a time that no event is before.
    earlier_degrees: dict[int, tuple[Ints, Ints]]  # By hop, with the rows that have changed since.
    # The right to append to what this graph shares with earlier ones. The first patch takes it, and others must copy.
    buffers: list[tuple[Buffers | None, Buffers | None]] = field(repr=False)

    def touched_since(self, previous: Graph) -> dict[str, Ints] | None:
        return self.touched if previous is self.previous() else super().touched_since(previous)

    def drift(self, ignored: Collection[str] = ()) -> Drift:
        relations = self.schema.relations
        changes = sum(max(each) for at, each in self.net_changes.items() if relations[at].edge_type not in ignored)
        redeclared = any(relations[at].edge_type not in ignored for at in turned(self.schema, self.declared))
        return Drift(changes, self.built.drift(ignored).size, redeclared)

    def before(self, time: int) -> Graph:
        return self.keeping({}).before(time)

    def _count_degrees(self, hop: int) -> Ints:
        if hop not in self.earlier_degrees:
            return super()._count_degrees(hop)
        degrees, changed = self.earlier_degrees[hop]
        if (more := len(self.nodes[self.schema.hops[hop].source_type]) - len(degrees)) or len(changed):
            degrees = np.concatenate([degrees, np.zeros(more, np.int32)])
            degrees[changed] = lane_sizes(self.adjacency, 2 * hop, changed)
        return degrees


def turned(schema: Schema, declared: Schema) -> list[int]:
    """The positions of the relations of `schema` that have another direction in `declared`."""
    pairs = ((schema.positions.get(each.key), each.directed) for each in declared.relations)
    return [at for at, directed in pairs if at is not None and schema.relations[at].directed != directed]


def patch_graph(graph: Graph, declared: Schema, table: pa.Table) -> Graph:
    """`graph` after the changes in `table`, whose types `declared` has. `graph` itself stays as it is."""
    earlier = graph if isinstance(graph, PatchedGraph) else None
    schema = graph.schema if earlier and earlier.declared == declared else _redeclared(graph.schema, declared)
    nodes, buffers = _take_over(graph, schema)
    net = net_changes(schema, table, introductions=True)

    touched: dict[str, list[Ints]] = defaultdict(list)
    numberings = {}
    for name, mentioned in _mentions(net, schema, schema is not graph.schema).items():
        grown, numberings[name] = node_patching.number(nodes[name], name, net, mentioned)
        touched[name].append(np.arange(len(nodes[name]), len(grown), dtype=np.int32))
        nodes[name], rows = node_patching.describe(grown, name, schema.attributes_of(name), net, numberings[name])
        touched[name].append(rows)

    lanes = graph.adjacency, graph.timelines
    if len(schema.relations) > len(graph.schema.relations):
        lanes = lanes[0].with_lanes(4 * len(schema.relations)), lanes[1].with_lanes(4 * len(schema.relations))
    old = Graph(schema, nodes, *lanes)
    counts, oldest = (dict(earlier.net_changes), dict(earlier.oldest)) if earlier else ({}, {})
    latest = graph._latest.copy()
    edge_edits: dict[int, Edits] = {}
    event_edits: dict[int, Edits] = {}
    for at, writes in _writes(old, graph.schema, net, numberings):
        relation = schema.relations[at]
        edits = relation_edits(old, at, writes, net.expiries.get(relation, NO_EXPIRIES), oldest.get(at, NO_TIME))
        edge_edits.update(edits.edges.from_both_ends(relation))
        event_edits.update(edits.events.from_both_ends(relation))
        edges, events = counts.get(at, (0, 0))
        counts[at], oldest[at] = (edges + edits.edges.net_changes, events + edits.events.net_changes), edits.oldest
        if 4 * at in event_edits:
            _follow_latest(latest, at, edits.events.forth()[4 * at])
    for lane, each in (*edge_edits.items(), *event_edits.items()):
        touched[schema.hops[lane // 2].source_type].append(each.rows)

    adjacency, edge_buffers = edit_lanes(old.adjacency, buffers[0], edge_edits, by_value=False)
    timelines, event_buffers = edit_lanes(old.timelines, buffers[1], event_edits, by_value=True)
    touched_rows = {name: rows for name, parts in touched.items() if len(rows := distinct(np.concatenate(parts)))}
    for name, rows in touched_rows.items():
        if len(added := rows[rows >= nodes[name].built]):
            # The edited lanes come first, as they nearly always settle it.
            edited = [lane for lane in edge_edits if schema.hops[lane // 2].source_type == name]
            every = (2 * hop.number + side for hop in schema.hops_from[name] for side in (0, 1))
            nodes[name] = node_patching.with_presence(
                nodes[name], added, _have_edges(adjacency, chain(edited, every), added)
            )
    patched = PatchedGraph(
        schema,
        nodes,
        adjacency,
        timelines,
        built=earlier.built if earlier else graph,
        declared=declared,
        previous=weakref.ref(graph),
        touched=touched_rows,
        net_changes=counts,
        oldest=oldest,
        earlier_degrees=dict(_earlier_degrees(graph, edge_edits)),
        buffers=[(edge_buffers, event_buffers)],
    )
    patched._latest.update(latest)
    return patched


def _redeclared(schema: Schema, declared: Schema) -> Schema:
    """`schema` with the new types and meanings. A relation keeps its ends and direction, which its hops depend on."""
    extended = schema.extended(declared)
    relations = list(extended.relations)
    for relation in declared.relations:
        known = relations[at := extended.positions[relation.key]]
        relations[at] = replace(
            relation, source_type=known.source_type, target_type=known.target_type, directed=known.directed
        )
    attributes = {each.key: each for each in (*extended.attributes, *declared.attributes)}
    new = Schema(extended.node_types, tuple(relations), tuple(attributes.values()))
    return schema if new == schema else new


def _take_over(graph: Graph, schema: Schema) -> tuple[dict[str, Nodes], tuple[Buffers | None, Buffers | None]]:
    """The nodes of every type and the buffers of the lanes, in a state that may be appended to."""
    nodes = dict(graph.nodes)
    try:
        buffers = graph.buffers.pop() if isinstance(graph, PatchedGraph) else None
    except IndexError:
        buffers = None
    if buffers is None:
        nodes = {name: node_patching.forked(each) for name, each in nodes.items()}
    nodes |= {name: Nodes.build(pa.array([], pa.string())) for name in schema.node_types if name not in nodes}
    return nodes, buffers or (None, None)


def _mentions(net: NetChanges, schema: Schema, is_redeclared: bool) -> dict[str, list[Ints]]:
    """The node types that may change, each with the nodes that deletions and clearings name."""
    types = (*net.introduced, *net.erased, *(owner for owner, _ in net.cleared_attributes))
    mentions: dict[str, list[Ints]] = defaultdict(
        list, {name: [] for name in (schema.node_types if is_redeclared else types)}
    )
    for relation, writes in net.writes.items():
        is_deletion = np.isnan(writes.weights)
        mentions[relation.source_type].append(writes.sources[is_deletion])
        mentions[relation.target_type].append(writes.targets[is_deletion])
    for (_, node_type), cleared in net.cleared_sources.items():
        mentions[node_type].append(cleared.nodes)
    return mentions


def _writes(
    graph: Graph, before: Schema, net: NetChanges, numberings: dict[str, Numbering]
) -> Iterator[tuple[int, Writes]]:
    """By relation and in rows: the edges that change meaning, those that are cleared, and the fresh writes."""
    schema = graph.schema
    parts: dict[int, list[Writes]] = {schema.positions[each.key]: [NO_WRITES] for each in net.expiries}
    for at, relation in enumerate(before.relations if before is not schema else ()):
        if relation != schema.relations[at]:
            edges = graph.edges(relation)
            moved = edges.where(relation.walks(edges.weights) != schema.relations[at].walks(edges.weights))
            parts.setdefault(at, []).append(Writes.at(OLD_EDGES, *moved))
    for hop, rows in _cleared_rows(schema, net, numberings):
        if len((edges := graph.hop_edges(hop, rows)).sources):
            ends = edges.reversed() if hop % 2 else edges
            parts.setdefault(hop // 2, []).append(Writes.at(CLEARINGS, ends.sources, ends.targets, DELETED))
    for relation, writes in net.writes.items():
        sources = numberings[relation.source_type].rows(writes.sources)
        targets = numberings[relation.target_type].rows(writes.targets)
        known = writes._replace(sources=sources, targets=targets).where((sources >= 0) & (targets >= 0))
        parts.setdefault(schema.positions[relation.key], []).append(known)
    for at, each in parts.items():
        yield at, Writes.in_order(each).lower_first() if schema.relations[at].mutual else Writes.in_order(each)


def _cleared_rows(
    schema: Schema, net: NetChanges, numberings: dict[str, Numbering]
) -> Iterator[tuple[int, Ints | None]]:
    """The hops that lose edges wholesale, each with the rows that lose theirs, or None for all."""
    yield from ((2 * schema.positions[relation.key], None) for relation in net.cleared_relations)
    for (relation, node_type), cleared in net.cleared_sources.items():
        hop = 2 * schema.positions[relation.key] + (node_type != relation.source_type)
        yield hop, numberings[node_type].known_rows(cleared.nodes)
    for node_type, erased in net.erased.items():
        rows = numberings[node_type].known_rows(erased.nodes)
        yield from ((hop.number, rows) for hop in schema.hops_from[node_type])


def _follow_latest(latest: dict[int, Latest], position: int, edits: Edits) -> None:
    if position in latest and (edited := latest.pop(position).edited(edits)) is not None:
        latest[position] = edited


def _have_edges(adjacency: Adjacency, lanes: Iterable[int], rows: Ints) -> Bools:
    found = np.zeros(len(rows), np.bool_)
    for lane in lanes:
        if not adjacency.is_unused(lane):
            found |= lane_sizes(adjacency, lane, rows) > 0
            if found.all():
                break
    return found


def _earlier_degrees(graph: Graph, edits: dict[int, Edits]) -> Iterator[tuple[int, tuple[Ints, Ints]]]:
    known = dict(graph.earlier_degrees) if isinstance(graph, PatchedGraph) else {}
    known |= {hop: (degrees, NO_ROWS) for hop, degrees in graph._degrees.copy().items()}
    for hop, (degrees, changed) in known.items():
        changed = np.concatenate([changed, edits[2 * hop].rows]) if 2 * hop in edits else changed
        if len(changed) <= _MOST_OUTDATED_DEGREES:
            yield hop, (degrees, changed)
