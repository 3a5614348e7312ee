import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics

import untaught as ut


def grouped(count, width, clusters):
    rng = np.random.default_rng(count)
    labels = rng.integers(-1, clusters - 1, count)
    labels[:2] = -1, 0
    return rng.normal(size=(count, width)) + labels[:, None], labels


@pytest.mark.parametrize("shape", [(3, 1, 2), (33, 2, 3), (257, 17, 5), (700, 3, 500), (64, 90, 4)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_and_distances_give_scikit_learns_values(shape, dtype):
    X, labels = grouped(*shape)
    X = X.astype(dtype)
    D = cdist(X, X)
    expected = metrics.silhouette_samples(D, labels, metric="precomputed")
    np.testing.assert_allclose(ut.silhouette_samples(X, labels), expected, atol=1e-12)
    found = ut.silhouette_samples(D.astype(dtype), labels, metric="precomputed")
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert ut.silhouette_score(X, labels) == pytest.approx(expected.mean())


def test_literal_values_with_a_lone_row_and_with_equal_rows():
    assert ut.silhouette_samples([[0], [1], [5]], ["a", "a", "b"]).tolist() == [0.8, 0.75, 0]
    assert ut.silhouette_samples(np.ones((4, 2)), [0, 0, 1, 1]).tolist() == [0] * 4


@pytest.mark.parametrize(("shift", "factor"), [(1e8, 1), (0, 1e200), (0, 1e-200)])
def test_shift_and_scale_change_nothing(shift, factor):
    X, labels = grouped(100, 3, 4)
    moved = ut.silhouette_samples(X * factor + shift, labels)
    np.testing.assert_allclose(moved, ut.silhouette_samples(X, labels), atol=1e-7)


def test_threads_change_nothing():
    X, labels = grouped(2000, 5, 7)
    with ut.limit_threads(1):
        alone = ut.silhouette_samples(X, labels)
    with ut.limit_threads(3):
        np.testing.assert_array_equal(ut.silhouette_samples(X, labels), alone)


@pytest.mark.parametrize(
    ("X", "labels", "metric", "message"),
    [
        ([[0], [np.nan], [1]], [0, 0, 1], "euclidean", "NaN at row 1, column 0"),
        (np.eye(3), [0, 0, 0], "euclidean", "at least 2 clusters"),
        (np.eye(3), [0, 1, 2], "euclidean", "fewer clusters than rows"),
        (np.eye(3), [0, 1], "euclidean", "3 rows"),
        ([1, 2, 3], [0, 0, 1], "euclidean", "rows and columns"),
        ([["a"], ["b"], ["c"]], [0, 0, 1], "euclidean", "table of numbers"),
        (sparse.eye(3), [0, 0, 1], "euclidean", "dense rows"),
        (np.eye(3), [0, 0, 1], "cosine", "metric must be"),
        (np.eye(3), [0, 0, 1], "precomputed", "to itself"),
        (np.eye(3) - 1, [0, 0, 1], "precomputed", "row 0, column 1 is negative"),
        (np.zeros((3, 2)), [0, 0, 1], "precomputed", "square"),
    ],
)
def test_bad_input_names_its_cause(X, labels, metric, message):
    with pytest.raises(ut.InputError, match=message):
        ut.silhouette_score(X, labels, metric)
