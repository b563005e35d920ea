"""Train the rankers: rehearse on a graph with some edges hidden, and then fit their signals to every edge."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from hinsight_core.compiled import map_in_threads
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
        for ways, start, end in _relations(seen, hops):
            cuts = np.linspace(start, end, len(ways) + 2).tolist()
            fitted = yield from between(start, cuts[1], _fit_signals(seen, ways, prep, rehearsal, rng, threads))
            rehearsal.factors[ways[0].number] = fitted[0].factors
            for at, signals in enumerate(fitted, 1):
                verdict = yield from between(cuts[at], cuts[at + 1], trial.run(signals, rng))
                rehearsal.scorers[signals.hop.number] = verdict.scorer
                rehearsal.evaluation.append(verdict.evaluation)
    return rehearsal


def refit(
    graph: Graph, rehearsal: Rehearsal, prep: PrepModel | None, rng: np.random.Generator, threads: int
) -> Training[LinkModel]:
    rankers = []
    with threadpool_limits(1, "blas"):
        for ways, start, end in _relations(graph, [graph.schema.hops[number] for number in rehearsal.plans]):
            fitted = yield from between(start, end, _fit_signals(graph, ways, prep, rehearsal, rng, threads))
            rankers += [Ranker(signals, rehearsal.scorers[signals.hop.number]) for signals in fitted]
    return LinkModel(tuple(rankers))


def _relations(graph: Graph, hops: Sequence[Hop]) -> Iterator[tuple[list[Hop], float, float]]:
    """The one or two hops of each relation, and where its part of the progress starts and ends."""
    firsts = [hop for hop in hops if hop.number <= hop.reverse]
    ends = np.cumsum([0, *(np.sqrt(graph.degrees(hop.number).sum() + 1) for hop in firsts)])
    for at, hop in enumerate(firsts):
        ways = [graph.schema.hops[number] for number in sorted({hop.number, hop.reverse})]
        yield ways, float(ends[at] / ends[-1]), float(ends[at + 1] / ends[-1])


def _fit_signals(
    graph: Graph, ways: list[Hop], prep: PrepModel | None, rehearsal: Rehearsal, rng: np.random.Generator, threads: int
) -> Training[list[Signals]]:
    factors = yield from als.factorise(graph, ways[0], rng, threads, rehearsal.factors.pop(ways[0].number, None))
    solved = map_in_threads(lambda hop: ease.solve(graph, hop), ways, threads)
    return [
        Signals(hop, *rehearsal.plans[hop.number], each, factors[hop.number], traits_of(graph, hop, each.head, prep))
        for hop, each in zip(ways, solved, strict=True)
    ]
