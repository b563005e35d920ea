"""Learn one hop's scorer from its hidden edges, and measure it and each single method on them."""

from contextlib import suppress
from typing import NamedTuple, get_args

import numpy as np

from hinsight_core.arrays import Ints
from hinsight_core.compiled import map_in_threads
from hinsight_core.errors import InvalidInput
from hinsight_core.graph.schema import Hop
from hinsight_core.hin2vec.vectors import NodeVectors
from hinsight_core.prep.queries import PrepQueries
from hinsight_core.progress import Progress, Training, between
from hinsight_core.ranking.config import Method
from hinsight_core.ranking.evaluation import DEPTH, HopEvaluation, evaluate
from hinsight_core.ranking.evidence import links_of
from hinsight_core.ranking.examples import Examples, gather
from hinsight_core.ranking.holdout import Holdout
from hinsight_core.ranking.learning import learn
from hinsight_core.ranking.methods import Methods, unlinked
from hinsight_core.ranking.scorer import Scorer, score
from hinsight_core.ranking.signals import CONTEXTS, Signals
from hinsight_core.selection import best

_FOLDS = 3
_FEWEST_LINKS = 200  # To learn from. With fewer, the fixed weights do better.
_MOST_LISTS = 3000
_LISTS_PER_ROOT_EDGE = 8
_NEWCOMER_SHARE = 0.25
_MOST_EVALUATED = 1000
_FEWEST_EVALUATED = 30
_EVALUATED_PER_ROOT_EDGE = 6
_EVALUATED_ROOT_ROWS = 70_000


class Verdict(NamedTuple):
    scorer: Scorer
    evaluation: HopEvaluation


class Trial:
    """`vectors` and `prep` were trained without the hidden edges."""

    def __init__(self, holdout: Holdout, vectors: NodeVectors | None, prep: PrepQueries | None, threads: int) -> None:
        self._holdout, self._vectors, self._threads = holdout, vectors, threads
        self._methods = Methods(holdout.seen, vectors, prep)

    def run(self, signals: Signals, rng: np.random.Generator) -> Training[Verdict]:
        seen, hidden = self._holdout
        hop = signals.hop
        edges = int(seen.degrees(hop.number).sum())
        seekers = rng.permutation(np.flatnonzero(hidden.degrees(hop.number))).astype(np.int32)
        judged = seekers[: self._evaluated_count(hop, edges)]
        seekers = seekers[: min(int(_LISTS_PER_ROOT_EDGE * edges**0.5), _MOST_LISTS)]
        if hidden.degrees(hop.number)[seekers].sum() < _FEWEST_LINKS:
            seekers, newcomers = judged, judged[:0]
        else:
            newcomers = seekers[::-1][: int(_NEWCOMER_SHARE * len(seekers))]
        examples = yield from between(0, 0.4, gather(signals, self._holdout, self._vectors, seekers, newcomers, rng))

        scorers = self._cross_fitted(signals, examples, judged, rng)
        lists = {"ranker": [_top(examples, at, scorers[seeker % _FOLDS]) for at, seeker in enumerate(judged.tolist())]}
        del examples
        lists |= yield from between(0.7, 1, self._single_lists(signals, judged))
        return Verdict(Scorer.mean(scorers), evaluate(hidden, hop, judged, lists))

    def _evaluated_count(self, hop: Hop, edges: int) -> int:
        """Fewer for a minor edge type, and for a large catalogue, all of which single methods read for each node."""
        hidden = self._holdout.hidden
        share = min(2 * hidden.degrees(hop.number).sum() / max(len(hidden.adjacency.targets), 1), 1)
        affordable = _EVALUATED_ROOT_ROWS / len(hidden.nodes[hop.target_type]) ** 0.5
        wanted = _EVALUATED_PER_ROOT_EDGE * (edges * share) ** 0.5
        return max(int(min(wanted, affordable, _MOST_EVALUATED)), _FEWEST_EVALUATED)

    def _cross_fitted(
        self, signals: Signals, examples: Examples, judged: Ints, rng: np.random.Generator
    ) -> list[Scorer]:
        """One for each fold of the seekers, learned without its links. So a seeker can both teach and be judged."""
        fixed_weights = signals.fixed_weights(self._holdout.seen)

        def without(job: tuple[int, np.random.Generator]) -> Scorer:
            fold, fold_rng = job
            is_wanted = examples.is_hidden & (examples.seekers % _FOLDS != fold)[:, None]
            if signals.hop.number == signals.hop.reverse:
                # A mutual link is in the lists of both its ends.
                is_wanted[is_wanted] = ~np.isin(examples.rows[is_wanted], judged[judged % _FOLDS == fold])
            if is_wanted.sum() < _FEWEST_LINKS / 2:
                return Scorer.linear(fixed_weights, CONTEXTS)
            return learn(examples, is_wanted, fixed_weights, fold_rng)

        return map_in_threads(without, enumerate(rng.spawn(_FOLDS)), self._threads)

    def _single_lists(self, signals: Signals, seekers: Ints) -> Training[dict[str, list[Ints]]]:
        """A method that the model cannot answer with is left out."""
        seen, hop, lists = self._holdout.seen, signals.hop, {}

        def top(seeker: int) -> Ints:
            links = links_of(seen, hop.number, seeker)
            return self._methods.rank(method, hop, links, unlinked(seen, hop, seeker, DEPTH)).rows

        singles = [each for each in get_args(Method) if each != "ranker"]
        for at, method in enumerate(singles):
            yield Progress("link rankers", at / len(singles))
            with suppress(InvalidInput):
                lists[method] = map_in_threads(top, seekers.tolist(), self._threads)
        return lists


def _top(examples: Examples, at: int, scorer: Scorer) -> Ints:
    length = np.count_nonzero(examples.rows[at] >= 0)
    scores = score(scorer, examples.features[at, :length], examples.contexts[at])
    return best(examples.rows[at, :length], scores, DEPTH).rows
