"""Each measure as one thing: the meta-paths to count, and what each adds to a pair's score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Doubles, Floats, Ints
from hinsight_core.compiled import kernel
from hinsight_core.errors import InvalidInput, listing
from hinsight_core.graph.graph import Graph
from hinsight_core.graph.metapath import MetaPath
from hinsight_core.graph.walking import Scratch
from hinsight_core.prep.baselines import normalised
from hinsight_core.prep.config import Measure, Weighting
from hinsight_core.prep.counts import Budget, Counter, Cycles, is_round_trip
from hinsight_core.prep.discovery import standard
from hinsight_core.prep.ends import Ends, at_least, counts_at, nth_largest, weigh_ends
from hinsight_core.prep.model import PairModel, PrepModel
from hinsight_core.prep.patterns import Chooser, assign
from hinsight_core.prep.simrank import NODES_FOR_WEIGHTS, simrank, simrank_steps, simrank_weights
from hinsight_core.prep.visibility import Visibilities
from hinsight_core.selection import Selection

_ROUNDING = 1 + 1e-9
_NO_DIVISORS = np.empty(0, np.float32)
_FIRST_SCORED = 32
_TERM_STEPS = 2
_PROBED_ROWS = 8
_CONDITIONS = {
    "pathsim": "a meta-path whose second half retraces its first, such as user-movie-user",
    "joinsim": "a meta-path whose second half retraces its first, such as user-movie-user",
    "simrank": "a meta-path that ends at the type where it starts",
}


class Scoring(NamedTuple):
    measure: Measure = "prep"
    metapath: MetaPath | None = None  # None adds up all those fitted for the two types.
    weighting: Weighting = "sd"  # How the measures other than PReP are added up.


class Terms:
    """The terms of a score, one for each meta-path. As it stands, this is PathCount with the given weights."""

    needs_a_path = True  # Whether a pair that no meta-path joins scores 0.

    def __init__(self, graph: Graph, metapaths: Sequence[MetaPath], weights: Doubles) -> None:
        self.counter = Counter(graph, metapaths)
        self.weights = weights
        self.shown = [(column, str(metapath)) for column, metapath in enumerate(metapaths) if weights[column]]

    def contributions(self, sources: Ints, targets: Ints, counts: Doubles, budget: Budget) -> Doubles:
        """(pairs, meta-paths), like `counts`."""
        return counts * self.weights

    def contenders(self, source: int, selection: Selection, budget: Budget) -> tuple[Ints, Doubles]:
        """Eligible rows, among which are the best that a path joins to `source`, and their scores."""
        ends, scratch = self.counter.ends(source, budget), self.counter.scratch()
        rows = weigh_ends(ends, self.weights, _NO_DIVISORS, scratch)[0]
        rows = rows[selection.places(rows)]
        counts = counts_at(ends, rows, len(self.weights), scratch)
        return rows, totals(self.contributions(np.full_like(rows, source), rows, counts, budget))

    def steps(self, nodes: int, pairs: int, counting: float) -> float:
        """About what it takes to score `pairs` among `nodes`, where counting their paths takes `counting`."""
        return counting + _TERM_STEPS * pairs * len(self.weights)


class PrepTerms(Terms):
    def __init__(self, visibilities: Visibilities, pair: PairModel, source_type: str, only: MetaPath | None) -> None:
        """One meta-path alone keeps the contribution that it has among all, so the others are still counted."""
        weights = np.array([only in (None, each) for each in pair.metapaths], np.float64)
        super().__init__(visibilities.graph, _leaving(visibilities.graph, pair, source_type), weights)
        target_type = pair.types[source_type == pair.types[0]]
        self._of_sources, self._of_targets = visibilities.of(pair, source_type), visibilities.of(pair, target_type)
        self._chooser = Chooser.of(pair.selectivities, pair.patterns)
        self._pattern_weights = pair.weights * weights
        self._highest_weights = self._pattern_weights.max(axis=0) * _ROUNDING

    def contributions(self, sources: Ints, targets: Ints, counts: Doubles, budget: Budget) -> Doubles:
        products = self._of_sources[sources].astype(np.float64) * self._of_targets[targets]
        return _weighed(counts, products, self._chooser, self._pattern_weights)

    def contenders(self, source: int, selection: Selection, budget: Budget) -> tuple[Ints, Doubles]:
        """Whatever a pair's pattern, no path weighs more than in the pattern that favours it most.

        That bounds each row's score at the cost of one addition, and only rows with high bounds are scored in full.
        """
        ends, scratch, own = self.counter.ends(source, budget), self.counter.scratch(), float(self._of_sources[source])
        rows, bounds = weigh_ends(ends, self._highest_weights / own, self._of_targets, scratch)
        size = selection.size + len(selection.banned)
        if selection.allowed is not None or len(selection.banned) > _FIRST_SCORED:
            places = selection.places(rows)
            rows, bounds, size = rows[places], bounds[places], selection.size
        scoring = own, self._of_targets, self._chooser, self._pattern_weights
        rows, scores = _screened(ends, rows, bounds, max(size, 1), *scoring, scratch)
        places = selection.places(rows)
        return rows[places], scores[places]


@kernel
def _screened(
    ends: Ends,
    rows: Ints,
    bounds: Doubles,
    size: int,
    own: float,
    visibilities: Floats,
    chooser: Chooser,
    weights: Doubles,
    scratch: Scratch,
) -> tuple[Ints, Doubles]:
    """The `size` best of `rows`, and any that tie. The rows with the highest bounds show what score it takes."""
    cutoff = nth_largest(bounds, size + _FIRST_SCORED)
    while True:
        some = at_least(rows, bounds, cutoff)
        products = own * visibilities[some].astype(np.float64)
        scores = totals(_weighed(counts_at(ends, some, weights.shape[1], scratch), products, chooser, weights))
        lowest = nth_largest(scores, size)
        if lowest >= cutoff:
            return at_least(some, scores, lowest), scores[scores >= lowest]
        cutoff = lowest


@kernel
def _weighed(counts: Doubles, products: Doubles, chooser: Chooser, weights: Doubles) -> Doubles:
    loads = np.empty(counts.shape)
    for pair in range(len(counts)):
        for column in range(counts.shape[1]):
            loads[pair, column] = counts[pair, column] / products[pair]
    for pair, pattern in enumerate(assign(loads, chooser.prices, chooser.offsets)):
        for column in range(counts.shape[1]):
            loads[pair, column] *= weights[pattern, column]
    return loads


@kernel
def totals(contributions: Doubles) -> Doubles:
    """NumPy takes several times as long to sum such short rows."""
    sums = np.zeros(len(contributions))
    for pair in range(len(contributions)):
        for column in range(contributions.shape[1]):
            sums[pair] += contributions[pair, column]
    return sums


class CycleTerms(Terms):
    """PathSim or JoinSim."""

    def __init__(self, graph: Graph, metapaths: Sequence[MetaPath], weights: Doubles, measure: Measure) -> None:
        super().__init__(graph, metapaths, weights)
        self._measure = measure
        self._cycles = [Cycles(graph, metapath) for metapath in metapaths]

    def contributions(self, sources: Ints, targets: Ints, counts: Doubles, budget: Budget) -> Doubles:
        values = np.zeros_like(counts)
        for column, cycles in enumerate(self._cycles):
            joined = np.flatnonzero(counts[:, column])
            if len(joined):
                ends = cycles.of(sources[joined], budget), cycles.of(targets[joined], budget)
                values[joined, column] = normalised(self._measure, counts[joined, column], *ends)
        return values * self.weights

    def steps(self, nodes: int, pairs: int, counting: float) -> float:
        """Each node's own cycles are counted too."""
        rows = len(self.counter.graph.nodes[self.counter.metapaths[0].source_type])
        some = np.arange(0, rows, rows // _PROBED_ROWS + 1, dtype=np.int32)
        each = self.counter.steps_between(some, some) / len(some)
        return super().steps(nodes, pairs, counting) + nodes * (64 + min(each, counting))


class SimRankTerms(Terms):
    needs_a_path = False

    def __init__(
        self, graph: Graph, metapaths: Sequence[MetaPath], known: dict[str, Doubles], weighting: Weighting
    ) -> None:
        """`known` holds the weights by weighting. If it is empty, the first query fills it for the model's life."""
        super().__init__(graph, metapaths, np.ones(len(metapaths)))
        self._known, self._weighting = known, weighting

    def contributions(self, sources: Ints, targets: Ints, counts: Doubles, budget: Budget) -> Doubles:
        values = simrank(self.counter, sources, targets, budget)
        if not self._known:
            self._known.update(simrank_weights(self.counter.graph, self.counter.metapaths))
        return values * self._known[self._weighting]

    def steps(self, nodes: int, pairs: int, counting: float) -> float:
        if not self._known:
            nodes, pairs = nodes + NODES_FOR_WEIGHTS, pairs + NODES_FOR_WEIGHTS**2 // 2
        return simrank_steps(self.counter.metapaths, nodes, pairs)


def terms_for(
    model: PrepModel,
    visibilities: Visibilities,
    types: tuple[str, str],
    scoring: Scoring,
    known_weights: dict[str, dict[str, Doubles]],
) -> Terms:
    """How to score pairs of `types`, or an error that says why they cannot be."""
    graph, measure = visibilities.graph, scoring.measure
    for node_type in types:
        graph.schema.check_node_type(node_type)
    if measure in _CONDITIONS and types[0] != types[1]:
        raise InvalidInput(
            f"{measure} is defined only between nodes of one type, not {types[0]} and {types[1]}; "
            "use measure=prep or measure=pathcount."
        )
    only = scoring.metapath and _directed(graph, scoring.metapath, types)
    if only and measure != "prep":
        if not _is_defined(graph, measure, only):
            raise InvalidInput(f"{measure} is not defined on {only}; it needs {_CONDITIONS[measure]}.")
        return _baseline(graph, measure, [only], np.ones(1))

    pair = _fitted(model, types)
    only = only and standard(graph.schema, only)
    if only and only not in pair.metapaths + pair.dropped:
        raise InvalidInput(
            f"PReP was not fitted on {only}. Choose from {listing(pair.metapaths)}, use measure=pathcount, or train "
            "a model that lists it in prep.metapaths."
        )
    if not pair.metapaths:
        return Terms(graph, (), np.zeros(0))
    if measure == "prep":
        return PrepTerms(visibilities, pair, types[0], only)
    metapaths = _leaving(graph, pair, types[0])
    if measure == "simrank":
        return SimRankTerms(graph, metapaths, known_weights.setdefault(types[0], {}), scoring.weighting)
    defined = [column for column, metapath in enumerate(metapaths) if _is_defined(graph, measure, metapath)]
    if not defined:
        raise InvalidInput(
            f"{measure} is not defined on any meta-path fitted for {types[0]}. Give as `metapath` "
            f"{_CONDITIONS[measure]}, or use measure=prep."
        )
    weights = pair.baseline_weights[measure][scoring.weighting]
    return _baseline(graph, measure, [metapaths[column] for column in defined], weights[defined])


def _baseline(graph: Graph, measure: Measure, metapaths: Sequence[MetaPath], weights: Doubles) -> Terms:
    if measure in ("pathsim", "joinsim"):
        return CycleTerms(graph, metapaths, weights, measure)
    if measure == "simrank":
        return SimRankTerms(graph, metapaths, {"sd": weights}, "sd")
    return Terms(graph, metapaths, weights)


def _is_defined(graph: Graph, measure: Measure, metapath: MetaPath) -> bool:
    return measure not in ("pathsim", "joinsim") or is_round_trip(graph.schema, metapath)


def _leaving(graph: Graph, pair: PairModel, source_type: str) -> list[MetaPath]:
    return [each if each.source_type == source_type else each.reversed(graph.schema) for each in pair.metapaths]


def _directed(graph: Graph, metapath: MetaPath, types: tuple[str, str]) -> MetaPath:
    for way in (metapath, metapath.reversed(graph.schema)):
        if (way.source_type, way.target_type) == types:
            return way
    raise InvalidInput(f"The meta-path {metapath} does not join {types[0]} and {types[1]}; give one that does.")


def _fitted(model: PrepModel, types: tuple[str, str]) -> PairModel:
    if types not in model.by_types:
        raise InvalidInput(
            f"Relevance between {types[0]} and {types[1]} was not fitted. Train a model with "
            f'{{"prep": {{"type_pairs": [["{types[0]}", "{types[1]}"]]}}}}, or give a `metapath` with '
            f"measure=pathcount. Fitted are {listing(' with '.join(pair.types) for pair in model.pairs)}."
        )
    return model.by_types[types]
