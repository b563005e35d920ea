"""Train small models, and ask their rankers by `type:id`."""

import numpy as np

from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.training import train_model
from hinsight_core.model.view import View
from hinsight_core.progress import finish
from hinsight_core.ranking.queries import Subject, unlinked
from hinsight_core.selection import Selection
from tests.graphs import patched

QUICK = {"hin2vec": {"dimensions": 32}, "prep": {"sample_size": 2000, "max_hops": 3}}


def trained(graph, threads=1, **request):
    return finish(train_model(graph, TrainingRequest(**QUICK | request), threads))


def hop_named(graph, edge_type):
    return next(hop for hop in graph.schema.hops.values() if hop.edge_type == edge_type)


class Asker:
    """A model with fresh `changes`, asked along one edge type."""

    def __init__(self, model, edge_type="bought", **changes):
        self.view = View(model, patched(model.graph, **changes)) if changes else View(model)
        self.graph, self.hop = self.view.graph, hop_named(model.graph, edge_type)

    def rank(self, node=None, k=10, history=(), linked=False, **options):
        row = None if node is None else self.graph.node(node).row
        rows = np.array([self.graph.node(each).row for each in history], np.int32)
        selection = Selection(k) if linked or row is None else unlinked(self.graph, self.hop, row, k)
        selection = selection if linked else selection._replace(banned=np.union1d(selection.banned, rows))
        return self.view.links.rank(self.hop, Subject(row, rows), selection, **options)

    def names(self, rows):
        return [f"{self.hop.target_type}:{each}" for each in self.graph.nodes[self.hop.target_type].ids(rows)]

    def top(self, *question, **options):
        return self.names(self.rank(*question, **options).rows)

    def scores(self, node):
        rows, scores, _ = self.rank(node, len(self.graph.nodes[self.hop.target_type]))
        return dict(zip(self.names(rows), scores.tolist(), strict=True))
