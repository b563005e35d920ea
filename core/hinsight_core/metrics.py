"""How good rankings are.

`hits` is (rankings, places): whether the item in each place, best first, is one that was wanted. A short ranking is
padded with False. `wanted` is (rankings,): how many items were wanted, ranked or not, and at least 1.
A function returns the mean over the rankings, unless its name says `each`.
"""

import numpy as np

from hinsight_core.arrays import Bools, Doubles, Ints, Longs

_NORMAL_95 = 1.96


def ndcg_each(hits: Bools, wanted: Ints | Longs, k: int) -> Doubles:
    discounts = 1 / np.log2(np.arange(2, k + 2))
    gains = hits[:, :k] @ discounts[: hits.shape[1]]
    return np.asarray(gains / np.cumsum(discounts)[np.minimum(wanted, k) - 1])


def ndcg_at(hits: Bools, wanted: Ints | Longs, k: int) -> float:
    return float(np.mean(ndcg_each(hits, wanted, k)))


def interval(values: Doubles, lowest: float = 0.0) -> tuple[float, float]:
    """A 95% interval for the mean of `values`, which lie between `lowest` and 1."""
    return interval_from(len(values), float(values.sum()), float(values @ values), lowest)


def interval_from(count: int, total: float, squares: float, lowest: float = 0.0) -> tuple[float, float]:
    """`interval`, from the sums of the values and of their squares.

    As in Agresti and Coull's, two values are imagined at each extreme, so that a few equal values do not look certain.
    """
    centre = (total + 2 * lowest + 2) / (count + 4)
    variance = (squares + 2 * lowest**2 + 2) / (count + 4) - centre**2
    margin, mean = _NORMAL_95 * (variance / (count + 4)) ** 0.5, total / count if count else centre
    return max(min(centre - margin, mean), lowest), min(max(centre + margin, mean), 1.0)


def recall_at(hits: Bools, wanted: Ints | Longs, k: int) -> float:
    return float(np.mean(hits[:, :k].sum(axis=1) / wanted))


def mean_average_precision(hits: Bools, wanted: Ints | Longs) -> float:
    """A wanted item that was not ranked counts as a precision of 0."""
    rankings, places = np.nonzero(hits)
    hits_so_far = np.arange(1, len(rankings) + 1) - np.searchsorted(rankings, rankings)
    return float(np.mean(np.bincount(rankings, hits_so_far / (places + 1), len(hits)) / wanted))
