"""Relevance queries on one model and one view of its graph."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Ints
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.instances import ConcretePath, strongest_paths
from hinsight_core.graph.nodes import Node
from hinsight_core.prep.counts import MOST_STEPS, STEP_SECONDS, Budget
from hinsight_core.prep.description import FittedPair, Visibility, describe
from hinsight_core.prep.ends import END_STEPS
from hinsight_core.prep.measures import Scoring, Terms, terms_for, totals
from hinsight_core.prep.model import PrepModel
from hinsight_core.prep.visibility import Visibilities
from hinsight_core.selection import Ranked, Selection, best

__all__ = ["FittedPair", "PrepQueries", "Relevance", "Scoring", "Term", "Visibility"]

_MOST_KEPT_SCORINGS = 64
_FEW_CANDIDATES = 64
_EXPLAINED_METAPATHS = 6
_PATHS_PER_METAPATH = 5
_MOST_PATHS = 10
_EXPLAINING_STEPS = 1_500_000
_EXPLAINING_FACTOR = 30  # Listing an edge takes this many times as long as counting along it.


class Term(NamedTuple):
    metapath: str
    count: float  # type: ignore[assignment]  # Hides tuple.count.
    contribution: float


class Relevance(NamedTuple):
    score: float
    terms: list[Term]  # Largest first. Their contributions add up to the score.
    paths: list[ConcretePath]


class PrepQueries:
    """Costs nothing to build, and may be called from several threads. Each `_cost` is a query's seconds, roughly."""

    def __init__(self, model: PrepModel, graph: Graph, previous: "PrepQueries | None" = None) -> None:
        self.model = model
        self.graph = graph
        self._terms: dict[tuple[str, str, Scoring], Terms] = {}
        previous = previous if previous and previous.model is model else None
        self._visibilities: Visibilities = Visibilities(graph, previous._visibilities if previous else None)
        self._simrank_weights: dict[str, dict[str, Doubles]] = previous._simrank_weights if previous else {}

    def relevance(self, source: Node, target: Node, scoring: Scoring, explain: bool = False) -> Relevance:
        terms, budget = self._terms_for(source.type, target.type, scoring), Budget(MOST_STEPS)
        sources, targets = np.array([source.row], np.int32), np.array([target.row], np.int32)
        counts = terms.counter.between(sources, targets, budget)
        contributions = terms.contributions(sources, targets, counts, budget)
        walks, parts = counts[0].tolist(), contributions[0].tolist()
        shown = sorted(terms.shown, key=lambda each: -parts[each[0]])
        paths = []
        if explain:
            columns = [column for column, _ in shown if walks[column]][:_EXPLAINED_METAPATHS]
            paths = self._telling_paths(terms, {column: parts[column] for column in columns}, source, target)
        score = float(totals(contributions)[0])
        return Relevance(score, [Term(name, walks[column], parts[column]) for column, name in shown], paths)

    def scores(self, source_type: str, target_type: str, sources: Ints, targets: Ints, scoring: Scoring) -> Doubles:
        """The score of each pair. Pairs that follow each other with one source share the work."""
        return _scores(self._terms_for(source_type, target_type, scoring), sources, targets, Budget(MOST_STEPS))

    def related(self, node: Node, node_type: str, selection: Selection, scoring: Scoring) -> Ranked:
        """The best of `node_type` for `node`, among those that score above 0."""
        terms, budget = self._terms_for(node.type, node_type, scoring), Budget(MOST_STEPS)
        row_count = len(self.graph.nodes[node_type])
        if selection.most_eligible(row_count) <= _FEW_CANDIDATES or not terms.needs_a_path:
            rows = selection.eligible(row_count)
            scores = _scores(terms, np.full_like(rows, node.row), rows, budget)
        else:
            rows, scores = terms.contenders(node.row, selection, budget)
        ranked = best(rows, scores, selection.size)
        found = np.count_nonzero(ranked.scores)
        return Ranked(ranked.rows[:found], ranked.scores[:found])

    def relevance_cost(self, source: Node, target: Node, scoring: Scoring, explain: bool = False) -> float:
        terms = self._terms_for(source.type, target.type, scoring)
        sources, targets = np.array([source.row], np.int32), np.array([target.row], np.int32)
        counting = terms.counter.steps_between(sources, targets)
        steps = terms.steps(2, 1, counting) + (0 if terms.needs_a_path else counting)
        return STEP_SECONDS * (steps + (_EXPLAINING_STEPS + _EXPLAINING_FACTOR * counting if explain else 0))

    def scores_cost(self, source_type: str, target_type: str, sources: Ints, targets: Ints, scoring: Scoring) -> float:
        terms = self._terms_for(source_type, target_type, scoring)
        counting = terms.counter.steps_between(sources, targets)
        nodes = min(2 * len(sources), len(self.graph.nodes[source_type]))
        return STEP_SECONDS * terms.steps(nodes, len(sources), counting)

    def related_cost(self, node: Node, node_type: str, selection: Selection, scoring: Scoring) -> float:
        terms, row_count = self._terms_for(node.type, node_type, scoring), len(self.graph.nodes[node_type])
        scored = selection.most_eligible(row_count)
        if scored <= _FEW_CANDIDATES:
            rows = selection.eligible(row_count)
            return self.scores_cost(node.type, node_type, np.full_like(rows, node.row), rows, scoring)
        counting = terms.counter.steps_to_ends(node.row)
        if terms.needs_a_path:
            counting += END_STEPS * min(row_count * len(terms.weights), counting)
            scored = min(scored, row_count, int(counting) // END_STEPS)
        return STEP_SECONDS * terms.steps(scored + 1, scored, counting)

    def visibility(self, node: Node) -> list[Visibility]:
        """One for each type that the node's own was fitted with."""
        return [
            Visibility(
                type=pair.types[node.type == pair.types[0]], value=self._visibilities.of(pair, node.type)[node.row]
            )
            for pair in self.model.pairs
            if node.type in pair.types and pair.sides
        ]

    def describe(self) -> list[FittedPair]:
        return [describe(pair) for pair in self.model.pairs]

    def _terms_for(self, source_type: str, target_type: str, scoring: Scoring) -> Terms:
        key = source_type, target_type, scoring
        terms = self._terms.get(key)
        if terms is None:
            terms = terms_for(self.model, self._visibilities, key[:2], scoring, self._simrank_weights)
            if len(self._terms) >= _MOST_KEPT_SCORINGS:
                self._terms.clear()
            self._terms[key] = terms
        return terms

    def _telling_paths(self, terms: Terms, parts: dict[int, float], source: Node, target: Node) -> list[ConcretePath]:
        """A meta-path's n-th strongest path is ranked by its contribution over n, so that several kinds are shown."""
        ranked: list[tuple[float, ConcretePath]] = []
        for column, part in parts.items():
            paths = [
                path
                for way in terms.counter.ways[column]
                for path in strongest_paths(self.graph, way, source.row, target.row, _PATHS_PER_METAPATH)
            ]
            paths.sort(key=lambda path: -path.strength)
            ranked += [(part / place, path) for place, path in enumerate(paths[:_PATHS_PER_METAPATH], 1)]
        return [path for _, path in sorted(ranked, key=lambda each: -each[0])[:_MOST_PATHS]]


def _scores(terms: Terms, sources: Ints, targets: Ints, budget: Budget) -> Doubles:
    counts = terms.counter.between(sources, targets, budget) if terms.needs_a_path else np.zeros((len(sources), 0))
    return totals(terms.contributions(sources, targets, counts, budget))
