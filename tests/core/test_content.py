import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import random_array

from hinsight_core.content.regression import REGULARIZATION, fit_regression
from hinsight_core.content.words import MOST_WORDS, hash_words


def terms(text, pairs=False):
    return set(hash_words([text], pairs).terms.tolist())


@pytest.mark.parametrize(
    ("one", "other", "shared"),
    [
        ("Crème BRÛLÉE, 2-pack", "creme brulee 2 pack", 4),
        ("Straße \uff21\uff22\uff23", "strasse abc", 2),
        ("Красная кружка", "КРАСНАЯ тарелка", 1),
        ("كوب أحمر", "طبق أحمر", 1),
        ("लाल किताब", "नीली किताब", 1),
        ("काम", "कम", 0),
        ("빨간 머그컵", "파란 머그컵", 1),
        ("红色茶杯", "蓝色茶杯子", 5),  # Three characters and two pairs of them.
        ("ガラスのコップ", "カラス", 3),
        ("แก้วน้ำ", "แก้ว", 5),
        ("iPhone手机", "iphone case", 1),
        ("?!", "?!", 0),
    ],
)
def test_texts_in_any_script_share_the_words_that_they_have_in_common(one, other, shared):
    assert len(terms(one) & terms(other)) == shared


def test_pairs_keep_their_order_and_stay_within_one_text():
    assert len(terms("red mug", True) - terms("mug red", True)) == 1
    found = hash_words(["red", None, "", "mug"], True)
    assert found.owners.tolist() == [0, 3]
    assert len(terms(" ".join(map(str, range(5 * MOST_WORDS))))) == MOST_WORDS


def test_the_regression_is_ridge_and_is_refused_where_features_predict_nothing():
    rng = np.random.default_rng(0)
    examples = random_array((400, 30), density=0.3, rng=rng, dtype=np.float32, format="csr")
    wanted = (examples @ rng.standard_normal((30, 3))).astype(np.float32)
    regression, dense = fit_regression(examples, wanted), examples.toarray()
    expected = np.linalg.solve(dense.T @ dense + REGULARIZATION * np.eye(30), dense.T @ (wanted - wanted.mean(axis=0)))
    assert_allclose(regression.weights[regression.places], expected, atol=1e-3)
    assert fit_regression(examples, rng.permutation(wanted)) is None
