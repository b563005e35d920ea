"""Read a file of edges as changes to a graph."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from hinsight.formats.columns import Wanted, want
from hinsight.formats.directions import settle_relations
from hinsight.formats.edge_rows import EdgeRows, Kind
from hinsight.formats.limits import Limits
from hinsight.formats.options import EdgeOptions
from hinsight.formats.reading import read_batches
from hinsight.formats.reports import EdgeReport, EdgeTypeReport, ReadAs
from hinsight.formats.upload import Upload
from hinsight.formats.weights import HEAVIEST
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.adjacency import EdgeList, pair_order
from hinsight_core.graph.building import BATCH_ROWS
from hinsight_core.graph.changes import CHANGES, Action, changes
from hinsight_core.graph.schema import Relation, Schema

__all__ = ["EdgeReport", "read_edges"]

_TYPE_ROLES = ("source_type", "target_type", "edge_type")


def read_edges(
    body: Path | bytes, options: EdgeOptions, stored: Schema, limits: Limits, deleting: bool = False
) -> Upload[EdgeReport]:
    """Check the whole file, and merge its repeats. `stored` is the schema of the graph that it is meant for."""
    if deleting and options.mode != "upsert":
        raise InvalidInput(f"mode={options.mode} has no meaning when edges are deleted; leave it out.")
    read_as = ReadAs(decimal=options.decimal)
    rows = EdgeRows(options, stored, limits, read_as)
    for batch in read_batches(body, _wanted(options, deleting), options, limits, read_as):
        rows.add(batch)
    ids, written = rows.finish()
    if options.mode != "upsert" and not written and not rows.replaced_sources:
        raise InvalidInput(f"The upload has no edges, so mode={options.mode} is refused. Delete the edges instead.")
    if deleting:
        _check_stored(list(written), stored)

    relations = settle_relations(written, rows.directions, options, stored)
    cleared = list(_clearings(relations, rows, options, stored))
    tables, reports = [table for _, table in cleared], []
    for relation in relations:
        edges = _turned(written, relation)
        row_count = len(edges.sources)
        edges = _merged(edges, relation, options)
        tables += _changes(Action.DELETE_EDGE if deleting else Action.SET_EDGE, relation, ids, edges)
        reports.append(_report(relation, edges, row_count, stored))

    mentioned = tuple(dict.fromkeys([*relations, *(relation for relation, _ in cleared)]))
    node_types = sorted({name for relation in mentioned for name in (relation.source_type, relation.target_type)})
    report = EdgeReport(
        rows=rows.rows,
        skipped=rows.skipped,
        read_as=read_as,
        new_node_types=[name for name in node_types if name not in stored.node_types],
        edges=sum(each.edges for each in reports),
        edge_types=reports,
    )
    table = pa.concat_tables(tables) if tables else CHANGES.empty_table()
    return Upload(table, Schema(tuple(node_types), mentioned), options.mode == "replace", report)


def _wanted(options: EdgeOptions, deleting: bool) -> Wanted:
    roles = ("source", "source_type", "target", "target_type", "edge_type", *(() if deleting else ("weight",)))
    columns = {role: getattr(options, f"{role}_column") for role in roles}
    constants = {role: getattr(options, role) for role in _TYPE_ROLES}
    optional: tuple[str, ...] = () if deleting else ("weight",)
    if not options.source_column and not options.target_column:
        # Exports have these. In a table of the user's own they may mean anything.
        optional += ("directed", "escaped")
    return want("edges", columns, constants, optional)


def _check_stored(kinds: list[Kind], stored: Schema) -> None:
    for kind in kinds:
        stored.check_edge_type(kind.edge_type)
        if stored.find(*kind) is None:
            joined = [each for each in stored.relations if each.edge_type == kind.edge_type]
            raise InvalidInput(
                f"No {kind.edge_type!r} edges join {kind.source_type} and {kind.target_type}; they join "
                f"{listing(f'{each.source_type} and {each.target_type}' for each in joined)}."
            )


def _clearings(
    relations: list[Relation], rows: EdgeRows, options: EdgeOptions, stored: Schema
) -> Iterator[tuple[Relation, pa.Table]]:
    """What the replacing modes remove first."""
    if options.mode == "upsert":
        return
    edge_types = {relation.edge_type for relation in relations}
    for relation in {each.key: each for each in (*stored.relations, *relations)}.values():
        name, ends = relation.edge_type, (relation.source_type, relation.target_type)
        if options.mode == "replace" and name in edge_types:
            yield relation, changes(Action.CLEAR_RELATION, edge_type=name, source_type=ends[0], target_type=ends[1])
        for near, far in dict.fromkeys((ends, ends[::-1])):
            if parts := rows.replaced_sources.get((name, near)):
                sources = pa.chunked_array(parts).unique()
                table = changes(Action.CLEAR_SOURCE, edge_type=name, source_type=near, target_type=far, source=sources)
                yield relation, table


def _turned(written: dict[Kind, EdgeList], relation: Relation) -> EdgeList:
    """Take the rows of `relation` out of `written`, all the same way round."""
    forwards = written.pop(Kind(relation.edge_type, relation.source_type, relation.target_type), None)
    backwards = written.pop(Kind(relation.edge_type, relation.target_type, relation.source_type), None)
    parts = [part for part in (forwards, backwards and backwards.reversed()) if part]
    return parts[0] if len(parts) == 1 else EdgeList.joined(parts)


def _merged(edges: EdgeList, relation: Relation, options: EdgeOptions) -> EdgeList:
    if len(edges.sources) > 1:
        sources, targets = edges.sources, edges.targets
        if relation.mutual:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        edges = _without_repeats(edges, EdgeList(sources, targets, edges.weights), options.duplicates)
    if options.min_weight is not None:
        edges.weights[edges.weights < np.float32(options.min_weight)] = 0
    return edges


def _without_repeats(edges: EdgeList, identities: EdgeList, duplicates: str) -> EdgeList:
    keys = identities.sources.astype(np.int64)
    keys <<= 32
    keys |= identities.targets
    keys.sort()
    is_first = np.ones(len(keys), np.bool_)
    is_first[1:] = keys[1:] != keys[:-1]
    del keys
    if is_first.all():
        return edges
    order = pair_order(identities.sources, identities.targets)
    starts = np.flatnonzero(is_first)
    if duplicates == "max":
        weights = np.maximum.reduceat(edges.weights[order], starts)
    else:
        sums = np.add.reduceat(edges.weights[order], starts, dtype=np.float64)
        if sums.max() > HEAVIEST:
            raise InvalidInput("The weights of a repeated edge add up to more than 3e38; scale them down.")
        weights = sums.astype(np.float32)
    kept = order[starts]
    return EdgeList(edges.sources[kept], edges.targets[kept], weights)


def _changes(action: Action, relation: Relation, ids: pa.Array, edges: EdgeList) -> Iterator[pa.Table]:
    for start in range(0, len(edges.sources), BATCH_ROWS):
        sources, targets, weights = (column[start : start + BATCH_ROWS] for column in edges)
        yield changes(
            action,
            edge_type=relation.edge_type,
            source_type=relation.source_type,
            target_type=relation.target_type,
            source=ids.take(sources),
            target=ids.take(targets),
            weight=weights,
        )


def _report(relation: Relation, edges: EdgeList, row_count: int, stored: Schema) -> EdgeTypeReport:
    is_within_one_type = relation.source_type == relation.target_type
    return EdgeTypeReport(
        edge_type=relation.edge_type,
        source_type=relation.source_type,
        target_type=relation.target_type,
        directed=relation.directed,
        edges=len(edges.sources),
        repeats=row_count - len(edges.sources),
        self_loops=int(np.count_nonzero(edges.sources == edges.targets)) if is_within_one_type else 0,
        zero_weight=len(edges.weights) - int(np.count_nonzero(edges.weights)),
        new=relation.key not in stored.positions,
    )
