"""Ridge regression from content to what links have taught, such as vectors and factors."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hinsight_core.arrays import Floats, Ints, stored
from hinsight_core.compiled import inlined

if TYPE_CHECKING:
    from scipy.sparse import csr_array

REGULARIZATION = 2.0

_STEPS = 12  # Of conjugate gradients.
_MOST_EXAMPLES = 100_000
_MOST_ENTRIES = 2_000_000  # Of the examples' features.
_MOST_FEATURES = 32_768
_FOLDS = 5
_FEWEST_TESTED, _MOST_TESTED = 50, 2_000
_STANDARD_ERRORS = 4  # The folds teach each other, so chance alone often reaches 2.
_TESTED_OUTPUTS = 16


@stored("content.regression", "places weights mean")
class Regression(NamedTuple):
    places: Ints  # (features,): each one's row of `weights`, or -1 for one that is too rare to have any.
    weights: Floats  # (commonest features, outputs)
    mean: Floats  # (outputs,)


def examples_among(rows: Ints) -> Ints:
    """As many rows as a fit can use, in a fixed shuffle: rows are sorted by id, which often follows age or family."""
    return np.random.default_rng(0).permutation(rows)[:_MOST_EXAMPLES]


def fit_regression(examples: "csr_array", wanted: Floats, is_tested: bool = True) -> Regression | None:
    """Learn `wanted` from the features of shuffled examples. None if they predict nothing about held-out ones."""
    rows = np.flatnonzero(np.diff(examples.indptr[: examples.indptr.searchsorted(_MOST_ENTRIES)]))
    if not len(rows):
        return None
    examples, wanted = examples[rows], wanted[rows]
    counts = np.bincount(examples.indices, minlength=examples.shape[1])
    kept = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_FEATURES)]
    examples = examples[:, kept]
    if is_tested and len(rows) >= _FEWEST_TESTED and not _predicts(examples, wanted):
        return None
    places = np.full(len(counts), -1, np.int32)
    places[kept] = np.arange(len(kept))
    mean = wanted.mean(axis=0)
    return Regression(places, _solve(examples, wanted - mean), mean)


def _predicts(examples: "csr_array", wanted: Floats) -> bool:
    """Whether cross-validated predictions agree with the truth more than chance would let them."""
    centred = wanted - wanted.mean(axis=0)
    centred = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_TESTED_OUTPUTS:]
    folds, agreements = np.arange(len(wanted)) % _FOLDS, np.empty(0)
    for fold in range(_FOLDS):
        if len(agreements) < _MOST_TESTED:
            predicted = examples[folds == fold] @ _solve(examples[folds != fold], centred[folds != fold])
            agreements = np.append(agreements, np.sum(predicted * centred[folds == fold], axis=1))
    return bool(agreements.mean() > _STANDARD_ERRORS * agreements.std() / np.sqrt(len(agreements)))


def _solve(examples: "csr_array", wanted: Floats) -> Floats:
    """Conjugate gradients with a diagonal preconditioner, for all outputs at once, which SciPy's cannot do."""
    diagonal = (examples.power(2).sum(axis=0) + REGULARIZATION)[:, None]
    residual = examples.T @ wanted
    weights, direction = np.zeros_like(residual), residual / diagonal
    error = np.einsum("ij,ij->j", residual, direction) + 1e-30
    for _ in range(_STEPS):
        product = examples.T @ (examples @ direction) + REGULARIZATION * direction
        rate = error / (np.einsum("ij,ij->j", direction, product) + 1e-30)
        weights += rate * direction
        residual -= rate * product
        scaled = residual / diagonal
        earlier, error = error, np.einsum("ij,ij->j", residual, scaled) + 1e-30
        direction = scaled + error / earlier * direction
    return np.ascontiguousarray(weights, np.float32)


@inlined
def predict(regression: Regression, features: Ints, values: Floats, count: int, outputs: Floats) -> bool:
    """Set `outputs` from one node's first `count` features. Returns whether the regression knows any of them."""
    is_known = False
    for output in range(len(outputs)):
        outputs[output] = regression.mean[output]
    for at in range(count):
        place, value = regression.places[features[at]], values[at]
        if place >= 0:
            is_known = True
            for output in range(len(outputs)):
                outputs[output] += value * regression.weights[place, output]
    return is_known
