import numpy as np
import pytest
from sklearn.decomposition import PCA as Reference

from untaught.decompose.pca import PCA


@pytest.mark.parametrize("shape", [(20_000, 5), (10, 40)])
def test_agrees_with_scikit_learn_under_a_large_offset(shape):
    X = np.random.default_rng(0).normal(size=shape) * np.arange(1, shape[1] + 1) + 10_000
    X = X.astype(np.float32)
    ours, theirs = PCA(2).fit(X), Reference(2, svd_solver="full").fit(X.astype(float))
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X.astype(float)), atol=1e-6)
    np.testing.assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


@pytest.mark.parametrize("width", [2, 7, 33])
def test_a_row_lands_in_the_same_place_alone(width):
    X = np.random.default_rng(width).normal(size=(60, width))
    pca = PCA(2).fit(X)
    alone = np.vstack([pca.transform(row[None]) for row in X])
    assert alone.tobytes() == pca.transform(np.asfortranarray(X)).tobytes()


def test_one_column_lies_on_a_line():
    X = np.array([[1.0], [3.0]])
    assert PCA(2).fit(X).transform(X).tolist() == [[-1, 0], [1, 0]]
