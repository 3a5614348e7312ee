import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import PCA as Reference

import untaught as ut
from untaught import PCA


def planted(shape, rank=8):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(shape[0], rank)) * 0.7 ** np.arange(rank)
    return factors @ rng.normal(size=(rank, shape[1])) + 0.05 * rng.normal(size=shape)


def assert_agrees(model, X, tolerance):
    truth = Reference(model.n_components_, svd_solver="full").fit(X.astype(float))
    for name in ("explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_"):
        np.testing.assert_allclose(getattr(model, name), getattr(truth, name), rtol=tolerance)
    np.testing.assert_allclose(model.components_, truth.components_, atol=10 * tolerance)


@pytest.mark.parametrize("shape", [(30_000, 5), (3000, 90), (10, 40), (400, 300), (300, 700)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-8), (np.float32, 1e-5)])
def test_agrees_with_a_float64_svd_under_a_large_offset_on_any_thread_count(
    shape, dtype, tolerance
):
    X = (planted(shape) + 10_000).astype(dtype)
    with ut.limit_threads(3):
        model = PCA(4).fit(X)
    assert_agrees(model, X, tolerance)
    with ut.limit_threads(1):
        np.testing.assert_array_equal(PCA(4).fit(X).components_, model.components_)


def test_float32_far_from_zero_keeps_its_variances():
    X = (np.random.default_rng(0).normal(size=(2000, 3)) * [3, 2, 1] + 10_000).astype(np.float32)
    np.testing.assert_allclose(PCA().fit(X).explained_variance_, [9, 4, 1], rtol=0.07)


@pytest.mark.parametrize("factor", [1e-30, 1e30])
def test_float32_whose_squares_leave_its_range(factor):
    X = (planted((500, 40)) * factor).astype(np.float32)
    assert_agrees(PCA(3).fit(X), X, 1e-8)


@pytest.mark.parametrize("shape", [(500, 6), (20, 60), (400, 300)])
def test_one_column_in_huge_units_does_not_drown_the_rest(shape):
    X = planted(shape)
    X[:, 3] *= 1e9
    assert_agrees(PCA(3).fit(X), X, 1e-5)


def test_iteration_on_pure_noise_is_within_a_percent():
    X = np.random.default_rng(0).normal(size=(600, 500))
    exact = PCA(5, svd_solver="full").fit(X).explained_variance_
    np.testing.assert_allclose(PCA(5).fit(X).explained_variance_, exact, rtol=0.01)


@pytest.mark.parametrize("shape", [(500, 30), (30, 500), (400, 150), (150, 400)])
def test_sparse_rows_with_a_column_of_timestamps(shape):
    X = sparse.random_array(shape, density=0.05, rng=0).toarray()
    X[:, 2] = 1.7e9 + np.random.default_rng(0).normal(size=len(X))
    model = PCA(3).fit(sparse.csc_array(X))
    assert_agrees(model, X, 1e-6)
    np.testing.assert_allclose(model.transform(sparse.csr_array(X)), model.transform(X), atol=1e-5)


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("asked", [2, 0.9, None])
def test_methods_match_scikit_learn(asked, whiten):
    X = planted((200, 7)) + 3
    ours, theirs = PCA(asked, whiten=whiten).fit(X), Reference(asked, whiten=whiten).fit(X)
    places = theirs.transform(X)
    np.testing.assert_allclose(ours.transform(X), places, atol=1e-8)
    np.testing.assert_allclose(ours.inverse_transform(places), theirs.inverse_transform(places))
    plain = Reference(asked).fit(X)
    np.testing.assert_allclose(ours.score_samples(X), plain.score_samples(X))
    np.testing.assert_allclose(ours.get_precision(), plain.get_precision(), atol=1e-7)


def test_batches_add_up_to_one_fit():
    X = planted((300, 6)) + 1e6
    model = PCA(3).fit(X[:50])
    for batch in (X[50:51], X[51:]):
        model.partial_fit(batch)
    assert_agrees(model, X, 1e-8)
    with pytest.raises(ut.InputError, match="partial_fit for every batch"):
        PCA(2).fit(X.T).partial_fit(X.T)


@pytest.mark.parametrize("width", [2, 7, 33])
def test_a_row_lands_in_the_same_place_alone(width):
    X = np.random.default_rng(width).normal(size=(60, width))
    pca = PCA(2).fit(X)
    alone = np.vstack([pca.transform(row[None]) for row in X])
    assert alone.tobytes() == pca.transform(np.asfortranarray(X)).tobytes()


def test_one_column_lies_on_a_line():
    X = np.array([[1.0], [3.0]])
    assert PCA(2).fit(X).transform(X).tolist() == [[-1, 0], [1, 0]]
    with pytest.raises(ut.InputError, match="at most 1"):
        PCA(3).fit(X)


@pytest.mark.parametrize("shape", [(50, 3), (4, 40), (300, 300)])
def test_constant_data_has_no_variance(shape):
    X = np.full(shape, 0.1)
    model = PCA(2, whiten=True).fit(X)
    assert not model.explained_variance_ratio_.any() and not model.transform(X).any()


def test_a_gap_is_named():
    X = planted((50, 4))
    X[7, 2] = np.nan
    with pytest.raises(ut.InputError, match="row 7, column 2"):
        PCA().fit(X)


def test_loadings_and_plot_speak_of_the_users_columns():
    frame = pd.DataFrame({"age": [0, 3, 6], "income": [0, 4, 8]})
    model = PCA(1).fit(frame)
    assert model.loadings().to_dict(as_series=False) == {
        "column": ["age", "income"],
        "pca0": pytest.approx([0.6, 0.8]),
    }
    assert "100% of the variance" in model.plot(frame, ["a", "b", "a"]).svg
