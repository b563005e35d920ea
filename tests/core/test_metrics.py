import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hinsight_core.metrics import interval, mean_average_precision, ndcg_at, recall_at

RANKING = st.tuples(st.lists(st.booleans(), min_size=6, max_size=6), st.integers(0, 3))


@given(st.lists(RANKING, min_size=1, max_size=4), st.integers(1, 9))
def test_metrics_match_their_definitions(rankings, k):
    hits = np.array([row for row, _ in rankings])
    wanted = np.array([max(sum(row) + unranked, 1) for row, unranked in rankings])
    ndcgs, recalls, precisions = [], [], []
    for row, count in zip(hits, wanted, strict=True):
        places = [place for place, is_hit in enumerate(row, 1) if is_hit]
        ideal = sum(1 / np.log2(place + 1) for place in range(1, min(count, k) + 1))
        ndcgs.append(sum(1 / np.log2(place + 1) for place in places if place <= k) / ideal)
        recalls.append(sum(place <= k for place in places) / count)
        precisions.append(sum(found / place for found, place in enumerate(places, 1)) / count)
    assert ndcg_at(hits, wanted, k) == pytest.approx(np.mean(ndcgs))
    assert recall_at(hits, wanted, k) == pytest.approx(np.mean(recalls))
    assert mean_average_precision(hits, wanted) == pytest.approx(np.mean(precisions))


@pytest.mark.parametrize("count", [5, 40, 1000])
def test_an_interval_holds_the_true_mean_19_times_in_20(count):
    rng = np.random.default_rng(0)
    samples = rng.random((400, count)) * (rng.random((400, count)) < 0.3)
    bounds = np.array([interval(sample) for sample in samples])
    assert np.mean((bounds[:, 0] <= 0.15) & (bounds[:, 1] >= 0.15)) > 0.92
    assert np.mean(bounds[:, 1] - bounds[:, 0]) < 1.5 / count**0.5
