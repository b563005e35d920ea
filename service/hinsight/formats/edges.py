"""Read a file of edges as changes to a graph."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from hinsight.formats.columns import Wanted, want
from hinsight.formats.directions import settle_relations
from hinsight.formats.edge_rows import EdgeRows, Kind
from hinsight.formats.limits import Limits
from hinsight.formats.options import EdgeOptions
from hinsight.formats.pairs import Pairs, count_rows, merge_repeats
from hinsight.formats.reading import read_batches
from hinsight.formats.reports import EdgeReport, EdgeTypeReport, ReadAs
from hinsight.formats.unpacking import Body
from hinsight.formats.upload import Upload
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.changes import CHANGES, Action, changes
from hinsight_core.graph.schema import Relation, Schema

__all__ = ["EdgeReport", "read_edges"]

_TYPE_ROLES = ("source_type", "target_type", "edge_type")


def read_edges(
    body: Body, options: EdgeOptions, stored: Schema, limits: Limits, deleting: bool = False
) -> Upload[EdgeReport]:
    """Check the whole file, and merge its repeats. `stored` is the schema of the graph that it is meant for."""
    if deleting and options.mode != "upsert":
        raise InvalidInput(f"mode={options.mode} has no meaning when edges are deleted; leave it out.")
    read_as = ReadAs(decimal=options.decimal)
    rows = EdgeRows(options, stored, limits, read_as)
    for batch in read_batches(body, _wanted(options, deleting), options, limits, read_as):
        rows.add(batch)
    written = rows.written
    if options.mode != "upsert" and not written and not rows.replaced_sources:
        raise InvalidInput(f"The upload has no edges, so mode={options.mode} is refused. Delete the edges instead.")
    if deleting:
        _check_stored(list(written), stored)

    relations = settle_relations(written, rows.directions, options, stored)
    cleared = list(_clearings(relations, rows, options, stored))
    tables, reports = [table for _, table in cleared], []
    for relation in relations:
        parts = _turned(written, relation)
        row_count = count_rows(parts)
        parts = list(merge_repeats(parts, relation.mutual, options.duplicates))
        for part in parts:
            if options.min_weight is not None:
                part.weights[part.weights < np.float32(options.min_weight)] = 0
            tables.append(_changes(Action.DELETE_EDGE if deleting else Action.SET_EDGE, relation, part))
        reports.append(_report(relation, parts, row_count, stored))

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


def _turned(written: dict[Kind, list[Pairs]], relation: Relation) -> list[Pairs]:
    """Take the rows of `relation` out of `written`, all the same way round."""
    forwards = written.pop(Kind(relation.edge_type, relation.source_type, relation.target_type), [])
    backwards = written.pop(Kind(relation.edge_type, relation.target_type, relation.source_type), [])
    return forwards + [part.reversed() for part in backwards]


def _changes(action: Action, relation: Relation, pairs: Pairs) -> pa.Table:
    return changes(
        action,
        edge_type=relation.edge_type,
        source_type=relation.source_type,
        target_type=relation.target_type,
        source=pairs.sources,
        target=pairs.targets,
        weight=pairs.weights,
    )


def _report(relation: Relation, parts: list[Pairs], row_count: int, stored: Schema) -> EdgeTypeReport:
    edge_count = count_rows(parts)
    return EdgeTypeReport(
        edge_type=relation.edge_type,
        source_type=relation.source_type,
        target_type=relation.target_type,
        directed=relation.directed,
        edges=edge_count,
        repeats=row_count - edge_count,
        self_loops=sum(part.count_loops() for part in parts) if relation.source_type == relation.target_type else 0,
        zero_weight=edge_count - sum(int(np.count_nonzero(part.weights)) for part in parts),
        new=relation.key not in stored.positions,
    )
