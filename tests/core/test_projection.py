import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from hinsight_core.projection import project


def clusters(count, size):
    """Too many clusters for any two axes to part them."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(count), size)
    return (rng.normal(size=(count, 64))[labels] + rng.normal(size=(len(labels), 64))).astype(np.float32), labels


def nearest(points, count):
    return cdist(points, points).argsort(axis=1)[:, 1 : count + 1]


def test_clusters_stand_apart():
    vectors, labels = clusters(20, 30)
    assert (labels[nearest(project(vectors), 10)] == labels[:, None]).mean() > 0.95


def test_order_along_a_curve_is_kept():
    places = np.linspace(0, 1, 200)
    vectors = np.exp(-(((places[:, None] - np.linspace(0, 1, 32)) / 0.1) ** 2)).astype(np.float32)
    steps = np.abs(nearest(project(vectors), 2) - np.arange(200)[:, None])
    assert np.quantile(steps, 0.95) <= 6


def test_the_layout_repeats_and_ignores_length():
    vectors, _ = clusters(4, 10)
    lengths = 2 ** np.arange(40, dtype=np.float32)[:, None] % 7
    assert_array_equal(project(vectors), project(vectors * lengths))


@pytest.mark.parametrize("count", [0, 1, 2, 3, 30])
@pytest.mark.parametrize("make", [np.zeros, np.ones, lambda shape: np.random.default_rng(0).normal(size=shape)])
def test_any_vectors_get_distinct_places_in_the_square(count, make):
    points = project(make((count, 2)).astype(np.float32))
    assert points.shape == (count, 2)
    assert (np.abs(points) <= 1.0001).all()
    assert len(np.unique(points, axis=0)) == count
