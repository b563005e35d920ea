"""Score models on changes that they were not trained on, ranking for each event before it is applied."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hinsight_core.arrays import Ints
from hinsight_core.graph.adjacency import linked
from hinsight_core.graph.changes import NO_TIME, Action
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop, Schema
from hinsight_core.metrics import ndcg_each
from hinsight_core.model.view import View
from hinsight_core.ranking.config import Method
from hinsight_core.ranking.queries import Subject
from hinsight_core.selection import Selection, distinct

_DEPTH = 10
# A file that is uploaded anew holds mostly edges that are there already.
_LOOKS_PER_EVENT = 40

Link = tuple[str, str, str]  # An edge type, and the types of its source and its target.


class Event(NamedTuple):
    """The links that one node made in one write at one time, as a basket is."""

    write: int
    time: int
    link: Link
    source: str
    targets: list[str]


class Scored(NamedTuple):
    link: Link
    time: int
    ndcg10: list[float]  # By model.
    baseline: Method
    baseline_ndcg10: float


class Replay:
    """`views` all end where `changes` begin. Those are the rows of several writes, of the given sizes."""

    def __init__(self, views: Sequence[View], schema: Schema, changes: pa.Table, write_sizes: Sequence[int]) -> None:
        self._views, self._schema, self._changes, self._sizes = list(views), schema, changes, write_sizes
        self._applied = 0

    def scores(self, count: int, seed: int) -> Iterator[Scored]:
        """Score up to `count` random events with new links, oldest first.

        Within a write, an event is ranked knowing only the write's events of earlier times.
        """
        events = _events(self._views, self._schema, self._changes, self._sizes, count * _LOOKS_PER_EVENT, seed)
        starts = np.cumsum([0, *self._sizes]).tolist()
        for write, its_events in groupby(sorted(islice(events, count)), lambda event: event.write):
            start, rows = starts[write], self._changes[starts[write] : starts[write + 1]]
            times = rows["time"].to_numpy()
            timed = np.flatnonzero((times != NO_TIME) & (rows["action"].to_numpy() == Action.SET_EDGE))
            timed = timed[np.argsort(times[timed], kind="stable")]
            # A write that is out of order is played on a side branch, which costs a copy of each view's patch.
            if np.array_equal(timed, np.arange(len(timed))):
                played = self
            else:
                played, start = Replay(self.views_at(start), self._schema, rows.take(timed), []), 0
            times = times[timed]
            for event in its_events:
                if scored := _score(played.views_at(start + int(times.searchsorted(event.time))), event):
                    yield scored

    def views_at(self, row: int | None = None) -> list[View]:
        """With the changes before `row` applied, or all of them. It only moves forward."""
        changes = self._changes[self._applied : row]
        if len(changes):
            self._views = [view.patched(self._schema, changes) for view in self._views]
            self._applied += len(changes)
        return self._views


def _hops(view: View) -> dict[Link, Hop]:
    ranked = view.link_queries.hops if view.link_queries else ()
    return {(hop.edge_type, hop.source_type, hop.target_type): hop for hop in ranked if hop.direction != "in"}


def _events(
    views: Sequence[View], schema: Schema, changes: pa.Table, write_sizes: Sequence[int], most: int, seed: int
) -> Iterator[Event]:
    """In random order, those that every model ranks and that may hold a new link."""
    hops = _hops(views[0])
    ranked = set(hops).intersection(*map(_hops, views[1:]))
    if not ranked or not len(changes):
        return
    times, types = changes["time"].to_numpy(), ("edge_type", "source_type", "target_type")
    # A model has seen the future of an event that arrives late.
    is_later = (times == NO_TIME) | (times >= max(view.model.graph.now for view in views))
    rows = changes.select([*types, "source", "target", "weight", "time"])
    rows = rows.append_column("write", [np.repeat(np.arange(len(write_sizes)), write_sizes)])
    rows = rows.filter(is_later & (changes["action"].to_numpy() == Action.SET_EDGE)).unify_dictionaries()
    grouped = rows.group_by(["write", "time", *types, "source"], use_threads=False)
    baskets = grouped.aggregate([("target", "list"), ("weight", "list")])
    chosen = np.random.default_rng(seed).choice(len(baskets), min(most, len(baskets)), replace=False)
    for batch in baskets.take(chosen).to_batches(256):
        for row in batch.to_pylist():
            link = row["edge_type"], row["source_type"], row["target_type"]
            if link in ranked and (relation := schema.find(*link)):
                is_liked = relation.walks(np.array(row["weight_list"], np.float32))
                targets = {target for target, liked in zip(row["target_list"], is_liked, strict=True) if liked}
                event = Event(row["write"], row["time"], link, row["source"], sorted(targets))
                if len(_new_targets(views[0].graph, hops[link], event)):
                    yield event


def _left_out(graph: Graph, hop: Hop, row: int) -> Ints:
    own = linked(graph.adjacency, hop.number, row)
    return np.append(own, np.int32(row)) if hop.source_type == hop.target_type else own


def _new_targets(graph: Graph, hop: Hop, event: Event) -> Ints:
    """Their rows. A node that the graph lacks is -1: it is wanted too, though no list can hold it."""
    rows = np.array([graph.nodes[hop.target_type].row(target) for target in event.targets], np.int32)
    source = graph.nodes[hop.source_type].row(event.source)
    return rows if source < 0 else rows[~np.isin(rows, _left_out(graph, hop, source))]


def _score(views: Sequence[View], event: Event) -> Scored | None:
    graph, hop = views[0].graph, _hops(views[0])[event.link]
    if graph.nodes[hop.source_type].row(event.source) < 0 or not len(_new_targets(graph, hop, event)):
        return None
    baseline: Method = "trending" if graph.is_timed(hop.number) else "popularity"
    scores = [_ndcg(view, event, "ranker") for view in views]
    return Scored(event.link, event.time, scores, baseline, _ndcg(views[0], event, baseline))


def _ndcg(view: View, event: Event, method: Method) -> float:
    graph, hop = view.graph, _hops(view)[event.link]
    source, wanted = graph.nodes[hop.source_type].row(event.source), _new_targets(graph, hop, event)
    banned = distinct(np.concatenate([_left_out(graph, hop, source), graph.nodes[hop.target_type].erased]))
    ranked = view.links.rank(hop, Subject(source), Selection(_DEPTH, banned), method)
    return float(ndcg_each(np.isin(ranked.rows, wanted)[None], np.array([len(wanted)]), _DEPTH)[0])
