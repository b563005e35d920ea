"""How good rankings are.

`hits` is (rankings, places): whether the item in each place, best first, is one that was wanted. A short ranking is
padded with False. `wanted` is (rankings,): how many items were wanted, ranked or not, and at least 1.
Each function returns the mean over the rankings.
"""

import numpy as np

from hinsight_core.arrays import Bools, Ints, Longs


def ndcg_at(hits: Bools, wanted: Ints | Longs, k: int) -> float:
    discounts = 1 / np.log2(np.arange(2, k + 2))
    gains = hits[:, :k] @ discounts[: hits.shape[1]]
    return float(np.mean(gains / np.cumsum(discounts)[np.minimum(wanted, k) - 1]))


def recall_at(hits: Bools, wanted: Ints | Longs, k: int) -> float:
    return float(np.mean(hits[:, :k].sum(axis=1) / wanted))


def mean_average_precision(hits: Bools, wanted: Ints | Longs) -> float:
    """A wanted item that was not ranked counts as a precision of 0."""
    rankings, places = np.nonzero(hits)
    hits_so_far = np.arange(1, len(rankings) + 1) - np.searchsorted(rankings, rankings)
    return float(np.mean(np.bincount(rankings, hits_so_far / (places + 1), len(hits)) / wanted))
