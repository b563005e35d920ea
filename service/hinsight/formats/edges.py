"""Read a file of edges as changes to a graph."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from hinsight.formats.batches import Batch, Reading
from hinsight.formats.columns import Wanted, want
from hinsight.formats.edge_rows import EdgeRows, Kind
from hinsight.formats.limits import Limits
from hinsight.formats.options import EdgeOptions
from hinsight.formats.pairs import Pairs, count_rows, merge_repeats
from hinsight.formats.reading import read_batches, with_exact_ids
from hinsight.formats.relations import settle_meanings, settle_relations
from hinsight.formats.reports import EdgeReport, EdgeTypeReport
from hinsight.formats.times import with_event_times
from hinsight.formats.unpacking import Body
from hinsight.formats.upload import Upload, retention_days
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.changes import CHANGES, NO_TIME, Action, changes
from hinsight_core.graph.schema import Relation, Schema

__all__ = ["EdgeReport", "edge_columns", "gather_edges", "read_edges"]

_TYPE_ROLES = ("source_type", "target_type", "edge_type")


def read_edges(
    body: Body, options: EdgeOptions, stored: Schema, limits: Limits, deleting: bool = False
) -> Upload[EdgeReport]:
    """Check the whole file, and merge its repeats. `stored` is the schema of the graph that it is meant for."""
    if deleting and options.mode != "upsert":
        message = f"mode={options.mode} has no meaning when edges are deleted; leave it out."
        raise InvalidInput(message, parameter="mode")
    reading = Reading(options, limits)
    batches = read_batches(body, edge_columns(options, deleting), reading)
    return gather_edges(batches, options, stored, reading, deleting)


def edge_columns(options: EdgeOptions, deleting: bool = False) -> Wanted:
    optional: tuple[str, ...] = ("time",) if deleting and options.skip_below is None else ("weight", "time")
    roles = ("source", "source_type", "target", "target_type", "edge_type", *optional)
    if not options.source_column and not options.target_column:
        # Exports have these. In a table of the user's own they may mean anything.
        optional += ("directed", "declares", "escaped")
    columns = {role: getattr(options, f"{role}_column") for role in roles}
    return want("edges", columns, {role: getattr(options, role) for role in _TYPE_ROLES}, optional)


def gather_edges(
    batches: Iterable[Batch], options: EdgeOptions, stored: Schema, reading: Reading, deleting: bool = False
) -> Upload[EdgeReport]:
    rows = EdgeRows(options, stored, reading)
    for batch in with_event_times(with_exact_ids(batches, ("source", "target"))):
        rows.add(batch)
    written = rows.written
    if options.mode != "upsert" and not written and not rows.replaced_sources:
        message = f"The upload has no edges, so mode={options.mode} is refused. Delete the edges instead."
        raise InvalidInput(message, parameter="mode")
    if deleting:
        _check_stored(list(written), stored)

    meanings = {} if deleting else settle_meanings(rows, options, stored, reading)
    relations = settle_relations(rows, meanings, options, stored, reading.notes)
    cleared = list(_clearings(relations, rows, options, stored))
    tables, reports = [table for _, table in cleared], []
    for relation in relations:
        parts = _turned(written, relation)
        row_count = count_rows(parts)
        # A rating replaces the one before, whether they come in one write or in two.
        is_rating = relation.dislike_below and any(part.is_timed for part in parts)
        parts, further = merge_repeats(parts, relation.mutual, options.duplicates or ("latest" if is_rating else "max"))
        for part in parts + further if relation.min_weight else ():
            part.weights[:] = relation.stored_weights(part.weights)
        tables += [_changes(Action.DELETE_EDGE if deleting else Action.SET_EDGE, relation, part) for part in parts]
        reports.append(_report(relation, parts, further, row_count, stored))

    mentioned = tuple({each.key: each for each in (*(relation for relation, _ in cleared), *relations)}.values())
    node_types = sorted({name for relation in mentioned for name in (relation.source_type, relation.target_type)})
    report = EdgeReport(
        **reading.report(),
        new_node_types=[name for name in node_types if name not in stored.node_types],
        edges=sum(each.edges for each in reports),
        events=sum(each.events for each in reports),
        edge_types=reports,
    )
    table = tables[0] if len(tables) == 1 else pa.concat_tables(tables or [CHANGES.empty_table()])
    return Upload(table, Schema(tuple(node_types), mentioned), options.mode == "replace", report, meanings)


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
        time=pairs.times if pairs.is_timed else None,
    )


def _report(
    relation: Relation, parts: list[Pairs], further: list[Pairs], row_count: int, stored: Schema
) -> EdgeTypeReport:
    def edges_with(count: Callable[[Pairs], int]) -> int:
        return sum(map(count, parts)) - sum(map(count, further))

    return EdgeTypeReport(
        **vars(relation),
        retention_days=retention_days(relation),
        edges=count_rows(parts) - count_rows(further),
        events=sum(int(np.count_nonzero(part.times != NO_TIME)) for part in parts if part.is_timed),
        repeats=row_count - count_rows(parts),
        dislikes=edges_with(lambda part: int(np.count_nonzero(relation.dislikes(part.weights)))),
        self_loops=edges_with(Pairs.count_loops) if relation.source_type == relation.target_type else 0,
        zero_weight=edges_with(lambda part: len(part.weights) - int(np.count_nonzero(part.weights))),
        new=relation.key not in stored.positions,
    )
