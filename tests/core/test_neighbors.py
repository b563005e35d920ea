import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hinsight_core import neighbors
from hinsight_core.arrays import pack, unpack
from hinsight_core.matrix import Matrix, quantize
from hinsight_core.neighbors import Index, Searcher, build_index
from hinsight_core.progress import finish
from hinsight_core.selection import Selection


def indexed(count, dimensions=16):
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((40, dimensions))
    vectors = (centres[rng.integers(40, size=count)] + 0.6 * rng.standard_normal((count, dimensions))).astype("f4")
    vectors[5::50] = 0
    matrix = Matrix.of(vectors)
    if count > neighbors.MOST_EXACT_ROWS:
        codes, scales, lengths = quantize(vectors)
        matrix, vectors = Matrix.of(codes, lengths, scales), codes * scales[:, None]
    index = unpack(Index, *pack(finish(build_index(matrix, 1))))
    return vectors, index, Searcher(matrix, index)


@pytest.fixture(scope="module")
def large():
    return indexed(50_000)


def rows(*values):
    return np.unique(np.array(values, np.int32))


def by_brute_force(vectors, query, selection):
    eligible = selection.eligible(len(vectors))
    eligible = eligible[vectors[eligible].any(axis=1)]
    cosines = vectors[eligible].astype(float) @ query / np.linalg.norm(vectors[eligible], axis=1)
    order = np.argsort(-cosines)[: selection.size]
    return eligible[order], cosines[order] / np.linalg.norm(query)


@pytest.mark.parametrize("count", [3, 26, 400])
@pytest.mark.parametrize("size", [1, 10, 23, 1000])
def test_small_types_are_searched_exactly(count, size):
    vectors, _, searcher = indexed(count)
    for row in range(3):
        nearest = by_brute_force(vectors, vectors[row], Selection(20))[0]
        for selection in (
            Selection(size, rows(row)),
            Selection(size, rows(*nearest)),
            Selection(size, rows(row), rows(*range(0, count, 5))),
        ):
            ranked = searcher.search(vectors[row], selection, own_row=row)
            expected_rows, expected_scores = by_brute_force(vectors, vectors[row], selection)
            assert_array_equal(ranked.rows, expected_rows)
            assert_allclose(ranked.scores, expected_scores, atol=1e-5)


def test_equal_vectors_come_in_the_order_of_their_rows():
    vectors = np.ones((100, 4), np.float32)
    searcher = Searcher(Matrix.of(vectors), finish(build_index(Matrix.of(vectors), 1)))
    assert searcher.search(vectors[2], Selection(4, rows(2)), 2).rows.tolist() == [0, 1, 3, 4]


@pytest.mark.parametrize("allowed", [None, np.arange(0, 50_000, 2, dtype=np.int32)])
@pytest.mark.parametrize("banned_step", [5000, 7])
def test_an_approximate_index_finds_the_true_neighbours(large, allowed, banned_step):
    vectors, index, searcher = large
    assert index.approximate.probes < index.approximate.opened.nlist / 2
    selection = Selection(10, np.arange(0, 50_000, banned_step, dtype=np.int32), allowed)
    queries = vectors[:2000:50]
    found = [searcher.search(query, selection).rows for query in queries]
    assert np.isin(found, selection.eligible(50_000)).all()
    truth = [by_brute_force(vectors, query, selection)[0] for query in queries]
    assert np.mean([np.isin(*pair) for pair in zip(found, truth, strict=True)]) >= 0.98


def test_pages_of_an_approximate_index_agree(large):
    vectors, _, searcher = large
    for row in range(6, 50):
        whole = searcher.search(vectors[row], Selection(1000, rows(row)))
        assert len(set(whole.rows)) == 1000
        assert (np.diff(whole.scores) <= 0).all()
        for size in (2, 24, 25, 300):
            page = searcher.search(vectors[row], Selection(size, rows(row)))
            assert_array_equal(page.rows, whole.rows[:size])
            assert_array_equal(page.scores, whole.scores[:size])


def test_a_search_through_the_index_costs_less_than_a_scan(large):
    searcher = large[2]
    assert (
        4 * searcher.cost(Selection(10))
        < searcher.cost(Selection(5000))
        > 4 * searcher.cost(Selection(9, allowed=rows(1)))
    )


def test_rows_that_their_codes_cannot_tell_apart_are_still_ordered():
    rng = np.random.default_rng(0)
    vectors = (rng.standard_normal((50, 16))[np.arange(25_000) % 50] + rng.normal(0, 0.01, (25_000, 16))).astype("f4")
    searcher = Searcher(Matrix.of(vectors), finish(build_index(Matrix.of(vectors), 1)))
    selection = Selection(10)
    shared = [
        np.isin(searcher.search(q, selection).rows, by_brute_force(vectors, q, selection)[0]) for q in vectors[:20]
    ]
    assert np.mean(shared) >= 0.95


def test_a_narrow_filter_gives_exactly_its_rows_at_once(large):
    vectors, _, searcher = large
    ranked = searcher.search(vectors[0], Selection(10, allowed=rows(7, 30_000, 49_999)))
    assert sorted(ranked.rows) == [7, 30_000, 49_999]


def test_a_filter_that_empties_the_nearest_lists_still_fills_the_page(large):
    vectors, _, searcher = large
    far = rows(*np.argsort(vectors @ vectors[0])[: neighbors.MOST_EXACT_ROWS + 1])
    selection = Selection(10, allowed=far)
    assert_array_equal(searcher.search(vectors[0], selection).rows, by_brute_force(vectors, vectors[0], selection)[0])


def test_an_approximate_index_is_opened_in_place(large):
    index = large[1].approximate
    assert 0 < int(index.opened.invlists.get_codes(0)) - index.serialized.ctypes.data < index.serialized.size
