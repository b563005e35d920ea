"""Train the parts of a model."""

from typing import Any, NamedTuple

import numpy as np

from hinsight_core.graph.graph import Graph
from hinsight_core.hin2vec import training as hin2vec
from hinsight_core.model.model import Model
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.vectors import index_embedding
from hinsight_core.prep import fitting as prep
from hinsight_core.progress import Training, between
from hinsight_core.ranking import model as ranking


class Trained(NamedTuple):
    model: Model
    evaluation: Any = None


def train_model(graph: Graph, request: TrainingRequest, threads: int, live: Model | None = None) -> Training[Trained]:
    """The new vectors are rotated onto those of the `live` model."""
    request.check(graph.schema)
    learned = graph.without(request.ignore_edge_types)
    # A stream for each part, so that skipping one part does not change another.
    vector_rng, prep_rng = np.random.default_rng(request.seed).spawn(2)
    vectors = relevance = None
    if request.hin2vec:
        embedding = yield from between(0, 0.6, hin2vec.train(learned, request.hin2vec, vector_rng, threads))
        previous = (live.vectors, live.graph) if live and live.vectors else None
        vectors = yield from between(0.6, 0.7, index_embedding(learned, embedding, threads, previous))
    if request.prep:
        relevance = yield from between(0.7, 1, prep.fit(learned, request.prep, prep_rng, threads))
    links = ranking.fit(learned, request.links) if request.links else None
    return Trained(Model(graph, vectors, relevance, links))
