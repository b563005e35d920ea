"""Find nodes by their terms. It serves those without links, which no walk reaches."""

from typing import NamedTuple

import numpy as np

from hinsight_core.arrays import Floats, Ints, Longs, stored
from hinsight_core.compiled import kernel
from hinsight_core.content.vocabulary import TermRows
from hinsight_core.graph.walking import Scratch, add_to_frontier, collect_frontier

_MOST_TERMS = 32  # Of one search: those that weigh most.
_MOST_ROWS = 128  # Of one term: the last, which among added nodes are the newest.


@stored("content.postings", "terms rows weights")
class Postings(NamedTuple):
    terms: Ints  # Sorted.
    rows: Ints
    weights: Floats  # Less for a node with many terms.

    @staticmethod
    def of(content: TermRows, rows: Ints) -> "Postings":
        """`content` is that of the sorted `rows`."""
        sizes, order = np.diff(content.starts), np.argsort(content.terms, kind="stable")
        terms = content.terms[order]
        order = order[terms.searchsorted(terms, side="right") - np.arange(len(terms)) <= _MOST_ROWS]
        weights = 1 / np.sqrt(np.maximum(sizes, 1), dtype=np.float32)
        return Postings(content.terms[order], np.repeat(rows, sizes)[order], np.repeat(weights, sizes)[order])


@kernel
def search(
    indexes: tuple[Postings, Postings], terms: Ints, weights: Floats, size: int, scratch: Scratch
) -> tuple[Ints, Floats]:
    """Up to `size` rows that hold the most of the weighted `terms`, best first, and their scores over the best."""
    count = 0
    for at in _largest(weights, _MOST_TERMS):
        for postings in indexes:
            place = np.searchsorted(postings.terms, terms[at])
            while place < len(postings.terms) and postings.terms[place] == terms[at]:
                score = np.float64(weights[at]) * postings.weights[place]
                count = add_to_frontier(scratch.sums, scratch.touched, count, postings.rows[place], score)
                place += 1
    collect_frontier(scratch, 0, count)
    scores = scratch.values[0, :count].astype(np.float32)
    best = _largest(scores, size)
    return scratch.rows[0][best], scores[best] / (scores[best[0]] if len(best) else np.float32(1))


@kernel
def _largest(values: Floats, count: int) -> Longs:
    """The places of up to `count` positive values, the largest first."""
    lowest = np.partition(values, len(values) - count)[len(values) - count] if 0 < count < len(values) else 0
    places = np.flatnonzero((values >= lowest) & (values > 0))
    return places[np.argsort(-values[places], kind="mergesort")[:count]]
