"""Train the rankers of one relation: learn their scorers on a split, and then fit their signals to every edge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec.embedding import Embedding
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.prep.model import PrepModel
from hinsight_core.prep.queries import PrepQueries
from hinsight_core.progress import Progress, Training, between
from hinsight_core.ranking.config import LinksConfig
from hinsight_core.ranking.evaluation import HopEvaluation
from hinsight_core.ranking.query import Snapshot
from hinsight_core.ranking.questions import periods
from hinsight_core.ranking.ranker import Ranker
from hinsight_core.ranking.signals.protocol import Inputs, Signal
from hinsight_core.ranking.signals.registry import SIGNALS
from hinsight_core.ranking.split import Split, split
from hinsight_core.ranking.validation import Validation

__all__ = ["Parts", "Split", "Validated", "by_relation", "ranked_hops", "refit", "split", "validate"]

_FEWEST_SNAPSHOTS, _MOST_SNAPSHOTS = 4, 16
_SNAPSHOT_EDGES = 8_000_000  # That all the snapshots of a replay may hold together.
_QUESTIONS_PER_REPORT = 512


class Parts(NamedTuple):
    """The other parts of a model, fitted to the same graph as the signals."""

    embedding: Embedding | None
    prep: PrepModel | None

    def on(self, graph: Graph) -> Snapshot:
        vectors = NodeVectors(self.embedding, graph) if self.embedding else None
        return Snapshot.of(graph, vectors, PrepQueries(self.prep, graph) if self.prep else None)


class Validated(NamedTuple):
    rankers: list[Ranker]  # With their scorers, and the signals of the validation fit.
    span: int
    giveaways: frozenset[MetaPath]
    evaluation: list[HopEvaluation]


def ranked_hops(graph: Graph, config: LinksConfig) -> list[Hop]:
    """Those with edges of any weight. Dislikes are not predicted."""
    wanted, schema = graph.schema.edge_types if config.edge_types is None else config.edge_types, graph.schema
    relations = {
        each for each in schema.relations if each.edge_type in wanted and not each.negative and graph.edge_count(each)
    }
    return [hop for hop in schema.hops.values() if schema.relation_of(hop.number) in relations]


def by_relation(hops: Sequence[Hop]) -> list[list[Hop]]:
    relations: dict[int, list[Hop]] = {}
    for hop in hops:
        relations.setdefault(min(hop.number, hop.reverse), []).append(hop)
    return list(relations.values())


def validate(
    split: Split, hops: Sequence[Hop], parts: Parts, rng: np.random.Generator, threads: int
) -> Training[Validated]:
    """`hops` are those of one relation, and `parts` were fitted to `split.seen`."""
    seen, span = parts.on(split.seen), split.spans.get(split.whole.schema.relation_of(hops[0].number), 0)
    inputs = Inputs(split.seen, hops, seen.vectors, parts.prep, span, split.giveaways, {}, rng, threads)
    rankers = yield from between(0, 0.2, _fit_signals(inputs, []))
    validations = [Validation(split, ranker, rng, threads) for ranker in rankers]

    times = np.concatenate([each.plan.times for each in validations])
    edges = len(split.kept.adjacency.targets)
    count = int(np.clip(2 * _SNAPSHOT_EDGES // max(edges, 1), _FEWEST_SNAPSHOTS, _MOST_SNAPSHOTS))
    asked = 0
    for at, (start, end) in enumerate(periods(times, count)):
        snapshot = parts.on(split.kept.before(start)) if at else seen
        for validation in validations:
            places = np.flatnonzero((validation.plan.times >= start) & (validation.plan.times < end)).astype(np.int32)
            for first in range(0, len(places), _QUESTIONS_PER_REPORT):
                yield Progress("link rankers", 0.2 + 0.6 * (asked + first) / len(times))
                validation.ask(snapshot, places[first : first + _QUESTIONS_PER_REPORT])
            asked += len(places)

    validated = Validated([], span, split.giveaways, [])
    for at, ranker in enumerate(rankers):
        yield Progress("link rankers", 0.8 + 0.2 * at / len(rankers))
        scorer, evaluation = validations.pop(0).conclude()
        validated.rankers.append(Ranker(ranker.hop, ranker.signals, scorer))
        validated.evaluation.append(evaluation)
    return validated


def refit(
    graph: Graph, validated: Validated, parts: Parts, rng: np.random.Generator, threads: int
) -> Training[list[Ranker]]:
    """`parts` were fitted to `graph`."""
    earlier, span, giveaways, _ = validated
    hops, vectors = [ranker.hop for ranker in earlier], parts.on(graph).vectors
    rankers = yield from _fit_signals(
        Inputs(graph, hops, vectors, parts.prep, span, giveaways, {}, rng, threads), earlier
    )
    return [Ranker(ranker.hop, ranker.signals, old.scorer) for ranker, old in zip(rankers, earlier, strict=True)]


def _fit_signals(inputs: Inputs, earlier: Sequence[Ranker]) -> Training[list[Ranker]]:
    fitted: dict[str, dict[int, Signal]] = {}
    for at, kind in enumerate(SIGNALS):
        yield Progress("link signals", at / len(SIGNALS))
        own = {ranker.hop.number: each for ranker in earlier for each in ranker.signals if isinstance(each, kind)}
        fitted[kind.name] = dict(kind.fit(inputs._replace(fitted=fitted), own))
    return [
        Ranker(hop, tuple(each[hop.number] for each in fitted.values() if hop.number in each)) for hop in inputs.hops
    ]
