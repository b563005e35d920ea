"""Turn a question into a list of candidates with their features, to learn from or to be judged on."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import NO_ROWS, Ints
from hinsight_core.ranking.candidates import CANDIDATES
from hinsight_core.ranking.history import SLOW
from hinsight_core.ranking.learning import Lesson
from hinsight_core.ranking.query import Query
from hinsight_core.ranking.questions import Question
from hinsight_core.ranking.ranker import Ranker, Ranking

_MOST_OWN = 320
_LATER_GAIN = 1.5  # Of all the later links together, beside the next one's 1.
_SURE_ROWS = 48  # Of a list that is only learned from: the best by the priors are kept, and a sample of the others.
_SAMPLED_SHARE = 0.3


class Example(NamedTuple):
    node: int
    rows: Ints
    lesson: Lesson


def example_of(
    ranker: Ranker, question: Question, node: int, is_replay: bool, rng: np.random.Generator | None
) -> Example:
    """With `rng`, rows that are unlikely and unwanted are sampled. A replay also lists the node's own links."""
    query, wanted, later, barred, among = question
    ranking, are_among = Ranking(ranker, query), query.are_among
    new = ranking.nominees(CANDIDATES) if among is None else among
    own = likely_repeats(query)[:_MOST_OWN] if is_replay and among is None else NO_ROWS
    new, own = (rows[~are_among(rows, barred)] for rows in (new, own))
    if query.hop.source_type == query.hop.target_type:
        new = new[new != node]
    rows = np.concatenate([new, own])
    features, gains = ranking.features(rows).T, are_among(rows, wanted).astype(np.float32)
    if len(later):
        gains = np.maximum(gains, np.float32(_LATER_GAIN / (len(later) + 1)) * are_among(rows, later))
    offsets, kept = np.zeros(len(rows), np.float32), np.arange(len(rows))
    if rng is not None and len(rows) > _SURE_ROWS:
        priors = features @ ranker.network.direct
        is_sure = (priors >= np.partition(priors, -_SURE_ROWS)[-_SURE_ROWS]) | (gains > 0)
        offsets[~is_sure] = -np.log(_SAMPLED_SHARE)
        kept = np.flatnonzero(is_sure | (rng.random(len(rows)) < _SAMPLED_SHARE))
    features = np.ascontiguousarray(features[kept])
    lesson = Lesson(features, ranking.context, offsets[kept], gains[kept], int(kept.searchsorted(len(new))))
    return Example(node, rows[kept], lesson)


def likely_repeats(query: Query) -> Ints:
    """The targets of the node's events, by how often and how lately it chose them."""
    history = query.history(query.hop.number)
    return history.rows[np.argsort(-history.faded[SLOW, : len(history.rows)], kind="stable")]
