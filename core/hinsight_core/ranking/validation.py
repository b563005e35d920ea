"""Learn one hop's scorer from links that no signal has seen, and measure it and each single method on them."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.compiled import map_in_threads
from hinsight_core.errors import InvalidInput
from hinsight_core.ranking import questions
from hinsight_core.ranking.evaluation import DEPTH, Answers, HopEvaluation, evaluate
from hinsight_core.ranking.examples import Example, example_of, likely_repeats
from hinsight_core.ranking.learning import learn
from hinsight_core.ranking.methods import rank_by
from hinsight_core.ranking.query import Snapshot
from hinsight_core.ranking.questions import Question, Replay
from hinsight_core.ranking.ranker import Ranker
from hinsight_core.ranking.scorer import Network, Scorer, score
from hinsight_core.ranking.signals.walk_planning import hop_sizes
from hinsight_core.ranking.split import Split
from hinsight_core.selection import Selection, best

_FOLDS = 3
_FEWEST_LINKS = 100  # To learn from. With fewer, the priors do better.
_MOST_LISTS = 3000
_LISTS_PER_ROOT_EDGE = 8
_MOST_MOMENTS = 7000  # A moment has few links to learn from, where a node has all its hidden ones.
_MOMENTS_PER_ROOT_EDGE = 30
_BACKWARD_SHARE = 0.08  # Of the moments, for the way from items to users, which is asked less.
_MOST_EVALUATED = 1000
_FEWEST_EVALUATED = 30
_EVALUATED_PER_ROOT_EDGE = 6
_EVALUATED_ROOT_ROWS = 70_000
_BATCH = 64


class _Judged(NamedTuple):
    """The answers of the single methods, which wait for the ranker's."""

    new: Answers
    with_repeats: Answers | None
    barred: Ints


class Validation:
    """`ranker` has signals that were fitted to `split.seen`."""

    def __init__(self, split: Split, ranker: Ranker, rng: np.random.Generator, threads: int) -> None:
        self._split, self._ranker, self._rng, self._threads = split, ranker, rng, threads
        self._hop = hop = ranker.hop
        root_edges, judged = split.seen.degrees(hop.number).sum() ** 0.5, self._evaluated_count()
        self._replay = Replay(split, hop) if split.whole.schema.relation_of(hop.number) in split.spans else None
        if self._replay:
            share = 1 if hop.number <= hop.reverse or hop.direction else _BACKWARD_SHARE
            lists = int(share * min(_MOMENTS_PER_ROOT_EDGE * root_edges, _MOST_MOMENTS))
            self.plan = questions.plan_replay(
                split, hop, self._replay.log, lists, max(int(min(2 * share, 1) * judged), _FEWEST_EVALUATED), rng
            )
        else:
            can_learn = split.hidden.degrees(hop.number).sum() >= 2 * _FEWEST_LINKS
            lists = min(int(_LISTS_PER_ROOT_EDGE * root_edges), _MOST_LISTS) * can_learn
            self.plan = questions.plan_hidden(split, hop, lists, judged, rng)
        self._examples: dict[int, Example] = {}
        self._judged: dict[int, _Judged] = {}

    def _evaluated_count(self) -> int:
        """Fewer for a minor edge type, and for a large catalogue, all of which single methods read for each list."""
        whole, hop = self._split.whole, self._hop
        edges = whole.degrees(hop.number).sum()
        share = min(2 * edges / max(hop_sizes(whole).sum(), 1), 1)
        affordable = _EVALUATED_ROOT_ROWS / max(len(whole.nodes[hop.target_type]), 1) ** 0.5
        wanted = _EVALUATED_PER_ROOT_EDGE * (edges * share) ** 0.5
        return max(int(min(wanted, affordable, _MOST_EVALUATED)), _FEWEST_EVALUATED)

    def ask(self, snapshot: Snapshot, places: Ints) -> None:
        """Ask the questions at some `places` of the plan. In a replay, `snapshot` comes before all of them."""

        def ask_batch(job: tuple[Ints, np.random.Generator]) -> None:
            batch, rng = job
            for at in batch.tolist():
                node, kind, time = (int(column[at]) for column in self.plan[:3])
                if self._replay:
                    question = self._replay.question(snapshot, node, kind, time, rng)
                else:
                    question = questions.hidden_question(self._split, snapshot, self._hop, node, kind, rng)
                is_judged = at < self.plan.judged
                self._examples[at] = example_of(
                    self._ranker, question, node, bool(self._replay), None if is_judged else rng
                )
                if is_judged:
                    self._judged[at] = self._single_answers(question)

        batches = [places[at : at + _BATCH] for at in range(0, len(places), _BATCH)]
        map_in_threads(ask_batch, zip(batches, self._rng.spawn(len(batches)), strict=True), self._threads)

    def _single_answers(self, question: Question) -> _Judged:
        """A method that the model cannot answer with is left out, and so are targets that were made cold."""
        query, hop = question.query, self._hop
        barred = np.concatenate([question.barred, self._split.cold.get(hop.number, NO_ROWS), [query.itself]])
        barred = np.unique(barred[barred >= 0]).astype(np.int32)
        wanted = np.setdiff1d(question.wanted, barred)
        if self._replay:
            wanted = wanted[self._replay.are_known(query.snapshot, wanted)]
        selection = Selection(DEPTH, np.union1d(barred, query.links.targets))
        new = Answers(query.row, np.setdiff1d(wanted, query.links.targets, assume_unique=True), {})
        for method in (
            ("hin2vec", "prep", "popularity", "trending")[: 4 if self._replay else 3] if len(new.wanted) else ()
        ):
            with suppress(InvalidInput):
                new.lists[method] = rank_by(method, query, selection).rows
        if not self._replay:
            return _Judged(new, None, barred)
        trending, own = rank_by("trending", query, Selection(DEPTH, barred)).rows, likely_repeats(query)
        lists = {"habits": np.concatenate([own, trending[~np.isin(trending, own)]]), "trending": trending}
        return _Judged(new, Answers(query.row, wanted, lists), barred)

    def conclude(self) -> tuple[Scorer, HopEvaluation]:
        """The mean of one network for each fold of the nodes. A list is judged by the one that never saw its node."""
        networks = map_in_threads(self._learn_without, enumerate(self._rng.spawn(_FOLDS)), self._threads)
        new: list[Answers] = []
        with_repeats: list[Answers] = []
        repeats = 0
        for at, judged in sorted(self._judged.items()):
            node, rows, lesson = self._examples[at]
            scores = score(*networks[node % _FOLDS], np.ascontiguousarray(lesson.features.T), lesson.context)
            for answers, found, end in ((judged.new, new, lesson.new), (judged.with_repeats, with_repeats, len(rows))):
                if answers and len(answers.wanted):
                    places = Selection(DEPTH, judged.barred).places(rows[:end])
                    found.append(
                        answers._replace(
                            lists={"ranker": best(rows[places], scores[places], DEPTH).rows} | answers.lists
                        )
                    )
            repeats += len(judged.with_repeats.wanted) - len(judged.new.wanted) if judged.with_repeats else 0
        ranker, row_count = self._ranker, len(self._split.whole.nodes[self._hop.target_type])
        scorer = Scorer(tuple(each.key for each in ranker.features), tuple(ranker.contexts), Network.mean(networks))
        return scorer, evaluate(self._hop, row_count, bool(self._replay), new, with_repeats if repeats else [])

    def _learn_without(self, job: tuple[int, np.random.Generator]) -> Network:
        fold, rng = job
        judged = self.plan.nodes[: self.plan.judged]
        is_judged = np.zeros(len(self._split.whole.nodes[self._hop.source_type]), np.bool_)
        is_judged[judged[judged % _FOLDS == fold]] = True
        lessons = []
        for _, (node, rows, lesson) in sorted(self._examples.items()):
            if self._hop.number == self._hop.reverse:
                # A mutual link is in the lists of both its ends.
                lesson = lesson._replace(gains=lesson.gains * ~is_judged[rows])
            if not is_judged[node] and lesson.gains.any():
                lessons.append(lesson)
        if sum(lesson.gains.sum() for lesson in lessons) < _FEWEST_LINKS:
            return self._ranker.network
        return learn(lessons, self._ranker.features, bool(self._replay), rng)
