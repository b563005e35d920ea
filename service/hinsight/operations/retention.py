"""Expire old events. A write that moves the graph's clock on says so in the log, so that every reader agrees."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hinsight_core.graph.changes import NO_TIME, Action, changes
from hinsight_core.graph.schema import Relation, Schema

# Each expiry makes every API process look through the edge type, so the horizon moves in this many steps a retention.
_STEPS = 1000


def written_times(table: pa.Table) -> tuple[int, int] | None:
    """The times of the oldest and the newest event that `table` writes."""
    if pc.max(table["time"]).as_py() in (NO_TIME, None):
        return None
    times = table["time"].to_numpy()
    times = times[(times != NO_TIME) & (table["action"].to_numpy() == Action.SET_EDGE)]
    return (int(times.min()), int(times.max())) if len(times) else None


def expiries(
    stored: Schema, newest: int | None, declared: Schema, written: tuple[int, int] | None
) -> Iterator[pa.Table]:
    """The changes that must follow a write, to a graph whose `newest` event and schema were as `stored`."""
    now = newest if written is None else max(written[1], NO_TIME if newest is None else newest)
    for relation in declared.relations:
        if (horizon := _horizon(relation, now)) is None:
            continue
        before = _horizon(stored.find(relation.edge_type, relation.source_type, relation.target_type), newest)
        if before is None or before < horizon or (written and written[0] < horizon):
            yield changes(
                Action.EXPIRE_EVENTS,
                edge_type=relation.edge_type,
                source_type=relation.source_type,
                target_type=relation.target_type,
                time=np.array([horizon]),
            )


def _horizon(relation: Relation | None, now: int | None) -> int | None:
    if relation is None or not relation.retention or now is None:
        return None
    span = min(round(relation.retention * 1e6), 1 << 61)
    return now - span - (now - span) % max(1, span // _STEPS)
