"""Train the parts of a model."""

from typing import NamedTuple

import numpy as np

from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec import training as hin2vec
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.model.model import Model
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.vectors import index_embedding
from hinsight_core.prep import fitting as prep
from hinsight_core.progress import Training, between
from hinsight_core.ranking import fitting as ranking
from hinsight_core.ranking.evaluation import HopEvaluation
from hinsight_core.ranking.holdout import hold_out

_REHEARSAL_SHARE = 0.6  # Of the progress.


class Trained(NamedTuple):
    model: Model
    evaluation: list[HopEvaluation] | None = None


def train_model(graph: Graph, request: TrainingRequest, threads: int, live: Model | None = None) -> Training[Trained]:
    """The new vectors are rotated onto those of the `live` model."""
    request.check(graph.schema)
    learned = graph.without(request.ignore_edge_types)
    # A stream for each part, so that skipping one part does not change another.
    vector_rng, prep_rng, links_rng = np.random.default_rng(request.seed).spawn(3)
    vectors = relevance = links = rehearsal = None
    if request.links:
        hops = ranking.ranked_hops(learned, request.links)
        rehearsal = yield from between(0, _REHEARSAL_SHARE, _rehearse(learned, hops, request, links_rng, threads))

    start, end = (_REHEARSAL_SHARE, 0.9) if rehearsal else (0, 1)
    embedded, indexed = start + 0.6 * (end - start), start + 0.7 * (end - start)
    if request.hin2vec:
        embedding = yield from between(start, embedded, hin2vec.train(learned, request.hin2vec, vector_rng, threads))
        previous = (live.vectors, live.graph) if live and live.vectors else None
        vectors = yield from between(embedded, indexed, index_embedding(learned, embedding, threads, previous))
    if request.prep:
        relevance = yield from between(indexed, end, prep.fit(learned, request.prep, prep_rng, threads))
    if rehearsal:
        served = NodeVectors(vectors.embedding, learned) if vectors else None
        links = yield from between(end, 1, ranking.refit(learned, rehearsal, served, relevance, links_rng, threads))
    return Trained(Model(graph, vectors, relevance, links), rehearsal.evaluation if rehearsal else None)


def _rehearse(
    graph: Graph, hops: list[Hop], request: TrainingRequest, rng: np.random.Generator, threads: int
) -> Training[ranking.Rehearsal]:
    """Signals say nothing true of the edges that they were fitted to, so every part is first trained without some."""
    holdout = hold_out(graph, {hop.edge_type for hop in hops}, rng)
    vectors = relevance = None
    if request.hin2vec:
        embedding = yield from between(0, 0.25, hin2vec.train(holdout.seen, request.hin2vec, rng, threads))
        vectors = NodeVectors(embedding, holdout.seen)
    if request.prep:
        relevance = yield from between(0.25, 0.4, prep.fit(holdout.seen, request.prep, rng, threads))
    return (yield from between(0.4, 1, ranking.rehearse(holdout, hops, vectors, relevance, rng, threads)))
