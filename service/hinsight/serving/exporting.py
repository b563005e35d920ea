"""Every node's best links as a Parquet file."""

import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from hinsight.formats.streaming import parquet_stream
from hinsight.serving.conditions import field_names
from hinsight.serving.links import choose_hop, plan_links
from hinsight.serving.lists import Lists
from hinsight.serving.questions import LinkExport, LinkExportBatch
from hinsight.serving.replies import Result
from hinsight.serving.rules import Arranged
from hinsight.serving.work import complete
from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.graph.nodes import Node
from hinsight_core.model.view import View

# One part of the file takes about this long, so that an export soon notices that its caller has gone.
_PART_SECONDS = 1.0
_PART_ROWS = 100_000
_UNUSED: Result = {"node": None, "origin": None, "items": []}


def write_rankings(view: View, question: LinkExport | LinkExportBatch) -> Iterator[bytes]:
    """The file's bytes: for each node, the list that `links` gives. A bad question is refused before the first."""
    export = _Export(view, question)
    return parquet_stream(export.tables(), export.table(NO_ROWS, []).schema)


class _Export:
    def __init__(self, view: View, question: LinkExport | LinkExportBatch) -> None:
        self.view, self.question, graph = view, question, view.graph
        for node_type in (question.source_type, question.type):
            if node_type is not None:
                graph.schema.check_node_type(node_type)
        target_types = () if question.type is None else (question.type,)
        self.hop = hop = choose_hop(view, question.edge_type, question.direction, question.source_type, target_types)
        self.lists = Lists(view, question)
        complete(self.lists.prepare(hop.target_type, hop))
        sources, targets = graph.nodes[hop.source_type], graph.nodes[hop.target_type]
        self.rows, self.source_ids, self.target_ids = sources.present(), sources.id_column(), targets.id_column()
        # The method may be one that this model lacks.
        for row in self.rows[:1].tolist():
            self._list(row)
        self.fields = {
            name: targets.attributes[name].to_arrow() if name in targets.attributes else pa.nulls(len(targets))
            for name in field_names(graph.schema, hop.target_type, question.fields)
        }

    def tables(self) -> Iterator[pa.Table]:
        first, lists, due = 0, [], time.monotonic() + _PART_SECONDS
        for end, row in enumerate(self.rows.tolist(), 1):
            lists.append(self._list(row))
            if end == len(self.rows) or len(lists) * self.question.k >= _PART_ROWS or time.monotonic() > due:
                yield self.table(self.rows[first:end], lists)
                first, lists, due = end, [], time.monotonic() + _PART_SECONDS

    def table(self, sources: Ints, lists: list[Arranged]) -> pa.Table:
        lengths = np.array([len(each.rows) for each in lists], np.int64)
        targets = np.concatenate([NO_ROWS, *(each.rows for each in lists)])
        columns = {
            "source_type": pa.repeat(self.hop.source_type, len(targets)),
            "source": self.source_ids.take(np.repeat(sources, lengths)).cast(pa.string()),
            "rank": np.concatenate([NO_ROWS, *(np.arange(1, length + 1, dtype=np.int32) for length in lengths)]),
            "target_type": pa.repeat(self.hop.target_type, len(targets)),
            "target": self.target_ids.take(targets).cast(pa.string()),
            "score": np.concatenate([np.empty(0), *(each.scores for each in lists)]),
        }
        if self.question.promote:
            columns["promoted"] = pa.array([row in each.promoted for each in lists for row in each.rows], pa.bool_())
        for name, values in self.fields.items():
            while name in columns:
                name = f"target_{name}"
            columns[name] = values.take(targets)
        return pa.table(columns)

    def _list(self, row: int) -> Arranged:
        plan = plan_links(self.view, self.question, self.hop, Node(self.hop.source_type, row), _UNUSED)
        return complete(self.lists.arranged(plan))
