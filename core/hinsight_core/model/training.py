"""The stages that train a model."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec import training as hin2vec
from hinsight_core.hin2vec.embedding import Embedding
from hinsight_core.model.lineage import inherited
from hinsight_core.model.model import Model
from hinsight_core.model.request import TrainingRequest
from hinsight_core.model.vectors import VectorSpace, index_embedding
from hinsight_core.prep import fitting as prep
from hinsight_core.prep.model import PrepModel
from hinsight_core.progress import Training, without_loss
from hinsight_core.ranking import fitting as ranking
from hinsight_core.ranking.config import LinksConfig
from hinsight_core.ranking.evaluation import HopEvaluation
from hinsight_core.ranking.ranker import LinkModel, Ranker
from hinsight_core.stages import Runner, Stage, Threads, run

Rng = np.random.Generator

_MOST_AT_ONCE = 4


class Trained(NamedTuple):
    model: Model
    evaluation: list[HopEvaluation] | None = None


def train_model(
    graph: Graph, request: TrainingRequest, threads: int, live: Model | None = None, runner: Runner | None = None
) -> Training[Trained]:
    """Train on `threads`, or else with `runner`. The new vectors are rotated onto those of the `live` model."""
    request.check(graph.schema)
    learned = graph.without(request.ignore_edge_types)
    size = sum(map(len, learned.nodes.values())), sum(map(learned.edge_count, learned.schema.relations))
    hops = ranking.ranked_hops(learned, request.links) if request.links else []
    split = Stage("split", _split, (learned, hops), 1)

    def twice(name: str, fit: Callable[..., Any], config: Any, work: float) -> tuple[Stage, Stage]:
        """Signals say nothing true of edges that they were fitted to, so a part is also fitted without some."""
        memory = config.memory(*size).working
        whole = Stage(name, fit, (learned, config), work, memory)
        return whole, Stage(f"validation {name}", _fit_seen, (fit, split, config), 0.9 * work, memory)

    vectors = seen_vectors = relevance = seen_relevance = None
    if request.hin2vec:
        embedding, seen_vectors = twice("hin2vec", hin2vec.train, request.hin2vec, 16)
        previous = (live.vectors, live.graph) if live and live.vectors else None
        vectors = Stage("index", _index, (learned, embedding, previous), 4, embedding.working_bytes)
    if request.prep:
        relevance, seen_relevance = twice("prep", prep.fit, request.prep, 8)
    refits = []
    for ways in ranking.by_relation(hops):
        relation = learned.schema.relation_of(ways[0].number)
        name, edges = " ".join(relation.key), learned.edge_count(relation)
        share, memory = (edges + 1) / (size[1] + len(hops)), LinksConfig().memory(size[0], edges).working
        seen = split, ways, seen_vectors, seen_relevance
        validated = Stage(f"validate: {name}", _validate, seen, 36 * share, memory)
        refits.append(Stage(f"refit: {name}", _refit, (learned, validated, vectors, relevance), 10 * share, memory))

    # Side by side, stages use more cores than `threads`, which a request that names a number does not allow.
    runner = runner or Threads(threads, 1 if request.threads else min(threads, _MOST_AT_ONCE))
    wanted = [stage for stage in (vectors, relevance, *refits) if stage]
    results: dict[Any, Any] = yield from run(wanted, request.seed, runner)
    links = evaluation = None
    if request.links:
        links = LinkModel(tuple(ranker for stage in refits for ranker in results[stage][0]))
        evaluation = [each for stage in refits for each in results[stage][1]]
    return Trained(Model(graph, results.get(vectors), results.get(relevance), links, inherited(live)), evaluation)


def _split(graph: Graph, hops: list[Hop], rng: Rng, threads: int) -> ranking.Split:
    return ranking.split(graph, hops, rng)


def _fit_seen(
    fit: Callable[..., Training[Any]], split: ranking.Split, config: Any, rng: Rng, threads: int
) -> Training[Any]:
    return without_loss(fit(split.seen, config, rng, threads))


def _index(
    graph: Graph, embedding: Embedding, previous: tuple[VectorSpace, Graph] | None, rng: Rng, threads: int
) -> Training[VectorSpace]:
    return index_embedding(graph, embedding, threads, previous)


def _validate(
    split: ranking.Split,
    hops: list[Hop],
    embedding: Embedding | None,
    relevance: PrepModel | None,
    rng: Rng,
    threads: int,
) -> Training[ranking.Validated]:
    return ranking.validate(split, hops, ranking.Parts(embedding, relevance), rng, threads)


def _refit(
    graph: Graph,
    validated: ranking.Validated,
    space: VectorSpace | None,
    relevance: PrepModel | None,
    rng: Rng,
    threads: int,
) -> Training[tuple[list[Ranker], list[HopEvaluation]]]:
    parts = ranking.Parts(space.embedding if space else None, relevance)
    return (yield from ranking.refit(graph, validated, parts, rng, threads)), validated.evaluation
