"""The cross-validated linear SVM that both evaluations use."""

import numpy as np

from hinsight_core.arrays import Bools, Doubles, Floats

FOLDS = 5

_MEAN_LENGTH = 3


def rescaled(vectors: Floats) -> Floats:
    """An SVM's penalty depends on the scale of its features, so all vectors are compared at one mean length."""
    return vectors * np.float32(_MEAN_LENGTH / (np.linalg.norm(vectors, axis=1).mean() or 1))


def folds(count: int, rng: np.random.Generator) -> list[Bools]:
    """For each fold, which of `count` things it tests."""
    fold_of = rng.permutation(count) % FOLDS
    return [fold_of == fold for fold in range(FOLDS)]


def fit_svm(features: Floats | Doubles, truth: Bools) -> tuple[Doubles, float]:
    """The weights and bias of the margin."""
    from sklearn.svm import LinearSVC

    if truth.all() or not truth.any():
        return np.zeros(features.shape[1]), 1.0 if truth.any() else -1.0
    svm = LinearSVC(dual=False, tol=1e-2).fit(features, truth)
    return svm.coef_[0], float(svm.intercept_[0])
