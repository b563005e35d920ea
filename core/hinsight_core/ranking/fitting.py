"""Train the rankers: rehearse on a graph with some edges hidden, and then fit their signals to every edge."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from hinsight_core.graph.graph import Graph
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.prep.model import PrepModel
from hinsight_core.prep.queries import PrepQueries
from hinsight_core.progress import Training, between
from hinsight_core.ranking import als, ease
from hinsight_core.ranking.config import LinksConfig
from hinsight_core.ranking.evaluation import HopEvaluation
from hinsight_core.ranking.holdout import Holdout
from hinsight_core.ranking.model import LinkModel, Ranker
from hinsight_core.ranking.planning import Plan, Planner
from hinsight_core.ranking.scorer import Scorer
from hinsight_core.ranking.shortlists import shortlist
from hinsight_core.ranking.signals import Signals, traits_of
from hinsight_core.ranking.trial import Trial


class Rehearsal(NamedTuple):
    """What the hidden edges taught. All is by the number of a hop."""

    plans: dict[int, Plan]
    scorers: dict[int, Scorer]
    factors: dict[int, als.Factors]  # Of each relation's first hop.
    evaluation: list[HopEvaluation]


def ranked_hops(graph: Graph, config: LinksConfig) -> list[Hop]:
    wanted = graph.schema.edge_types if config.edge_types is None else config.edge_types
    return [hop for hop in graph.schema.hops.values() if hop.edge_type in wanted and graph.degrees(hop.number).any()]


def rehearse(
    holdout: Holdout,
    hops: Sequence[Hop],
    vectors: NodeVectors | None,
    prep: PrepModel | None,
    rng: np.random.Generator,
    threads: int,
) -> Training[Rehearsal]:
    """`vectors` and `prep` were trained on the edges that are seen."""
    seen, planner = holdout.seen, Planner(holdout.seen)
    trial = Trial(holdout, vectors, PrepQueries(prep, seen) if prep else None, threads)
    rehearsal = Rehearsal({hop.number: planner.plan(hop) for hop in hops}, {}, {}, [])
    with threadpool_limits(1, "blas"):
        for ways, stages in _relations(seen, hops):
            fitted = yield from between(*stages[0], _fit_signals(seen, ways, prep, rehearsal, rng, threads))
            rehearsal.factors[ways[0].number] = fitted[0].factors
            for signals, stage in zip(fitted, stages[1:], strict=True):
                verdict = yield from between(*stage, trial.run(signals, rng))
                rehearsal.scorers[signals.hop.number] = verdict.scorer
                rehearsal.evaluation.append(verdict.evaluation)
    return rehearsal


def refit(
    graph: Graph,
    rehearsal: Rehearsal,
    vectors: NodeVectors | None,
    prep: PrepModel | None,
    rng: np.random.Generator,
    threads: int,
) -> Training[LinkModel]:
    rankers = []
    with threadpool_limits(1, "blas"):
        for ways, stages in _relations(graph, [graph.schema.hops[number] for number in rehearsal.plans]):
            fitted = yield from between(*stages[0], _fit_signals(graph, ways, prep, rehearsal, rng, threads))
            for signals, stage in zip(fitted, stages[1:], strict=True):
                scorer = rehearsal.scorers[signals.hop.number]
                shortlists = yield from between(*stage, shortlist(graph, signals, scorer, vectors, threads))
                rankers.append(Ranker(signals, scorer, shortlists))
    return LinkModel(tuple(rankers))


def _relations(graph: Graph, hops: Sequence[Hop]) -> Iterator[tuple[list[Hop], list[tuple[float, float]]]]:
    """The one or two hops of each relation, and the spans of the progress for their signals and then for each."""
    firsts = [hop for hop in hops if hop.number <= hop.reverse]
    ends = np.cumsum([0, *(np.sqrt(graph.degrees(hop.number).sum() + 1) for hop in firsts)])
    for at, hop in enumerate(firsts):
        ways = [graph.schema.hops[number] for number in sorted({hop.number, hop.reverse})]
        yield ways, list(pairwise((np.linspace(ends[at], ends[at + 1], len(ways) + 2) / ends[-1]).tolist()))


def _fit_signals(
    graph: Graph, ways: list[Hop], prep: PrepModel | None, rehearsal: Rehearsal, rng: np.random.Generator, threads: int
) -> Training[list[Signals]]:
    factors = yield from als.factorise(graph, ways[0], rng, threads, rehearsal.factors.pop(ways[0].number, None))
    solved = ease.solve_each(graph, ways, threads)
    return [
        Signals(hop, *rehearsal.plans[hop.number], each, factors[hop.number], traits_of(graph, hop, each.head, prep))
        for hop, each in zip(ways, solved, strict=True)
    ]
