import numpy as np
import pytest
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning

import untaught as ut
from untaught.metrics.agreement import adjusted_rand

every_kind = pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
every_start = pytest.mark.parametrize("init", ["kmeans", "k-means++", "random", "random_from_data"])
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def blobs(apart=8.0):
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 3, 900)
    noise = rng.normal(size=(900, 5)) @ (np.eye(5) + 0.3 * np.tri(5, k=-1))
    return noise + apart * np.eye(5)[groups], groups


@every_kind
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_from_one_start_everything_equals_scikit_learns(kind, dtype):
    X = blobs(3)[0].astype(dtype)
    exact = X.astype(np.float64)
    options = {"covariance_type": kind, "reg_covar": 0.01, "tol": 1e-5}
    start = mixture.GaussianMixture(3, max_iter=1, random_state=0, **options).fit(exact)
    options |= {
        f"{name}_init": getattr(start, f"{name}_") for name in ("weights", "means", "precisions")
    }
    ours = ut.GaussianMixture(3, **options).fit(X)
    theirs = mixture.GaussianMixture(3, **options).fit(exact)
    assert ours.get_params().keys() == theirs.get_params().keys()
    for name in (name for name in vars(theirs) if name.endswith("_")):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), atol=1e-9, err_msg=name
        )
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        np.testing.assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(exact), atol=1e-9)


@every_kind
@pytest.mark.parametrize(("shift", "factor"), [(0, 1), (1e9, 1), (0, 1e-100), (0, 1e100)])
def test_planted_groups_are_found_in_any_units(kind, shift, factor):
    X, groups = blobs()
    labels = ut.GaussianMixture(3, covariance_type=kind, random_state=0).fit_predict(
        X * factor + shift
    )
    assert adjusted_rand(labels, groups) > 0.99


def test_far_groups_an_outlier_and_mixed_units_do_not_inflate_the_variances():
    X, groups = blobs(1e6)
    X[:, 4] *= 1e-6
    model = ut.GaussianMixture(4, random_state=0).fit(np.vstack([X, np.full(5, 1e10)]))
    found = model.covariances_[model.predict(X[groups == 0])[0]].diagonal()
    np.testing.assert_allclose(found, X[groups == 0].var(axis=0), rtol=1e-3)


@every_kind
@every_start
def test_degenerate_tables_fit_under_the_defaults(kind, init):
    X, _ = blobs()
    model = ut.GaussianMixture(4, covariance_type=kind, init_params=init, n_init=2, random_state=0)
    collinear = np.vstack([X[:, [0, 0, 1]], np.full(3, 1e10)])
    for table in (collinear, np.repeat(X[:2], 5, axis=0), X[:4]):
        np.testing.assert_allclose(model.fit(table).predict_proba(table).sum(axis=1), 1)


@every_start
def test_equal_rows_fit_any_number_of_components(init):
    X = np.ones((9, 2))
    model = ut.GaussianMixture(4, init_params=init, random_state=0).fit(X)
    np.testing.assert_allclose(model.sample(20)[0], 1, atol=0.01)


@every_kind
def test_samples_follow_the_model_and_a_saved_one_draws_the_same(kind, tmp_path):
    model = ut.GaussianMixture(3, covariance_type=kind, random_state=0).fit(blobs()[0])
    rows, components = model.sample(60_000)
    np.testing.assert_allclose(np.bincount(components) / 60_000, model.weights_, atol=0.01)
    np.testing.assert_allclose(rows[components == 1].mean(axis=0), model.means_[1], atol=0.04)
    expected = model.covariances_ if kind == "tied" else model.covariances_[1]
    expected = expected if expected.ndim == 2 else expected * np.eye(5)
    np.testing.assert_allclose(np.cov(rows[components == 1].T), expected, atol=0.06)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(ut.load(tmp_path / "model").sample(60_000)[0], rows)


def test_bic_is_lowest_at_the_planted_number():
    X, _ = blobs()
    scores = [ut.GaussianMixture(k, random_state=0).fit(X).bic(X) for k in range(1, 7)]
    assert np.argmin(scores) + 1 == 3


@every_start
def test_restarts_find_a_likelier_mixture(init):
    X, _ = blobs(2)
    one, many = (
        ut.GaussianMixture(9, init_params=init, n_init=runs, random_state=0).fit(X).lower_bound_
        for runs in (1, 20)
    )
    assert many > one


def test_warm_starts_add_up_to_one_long_run():
    X, _ = blobs(2)
    stepped = ut.GaussianMixture(3, max_iter=2, tol=0, warm_start=True, random_state=0)
    with pytest.warns(ConvergenceWarning):
        whole = ut.GaussianMixture(3, max_iter=6, tol=0, random_state=0).fit(X)
    np.testing.assert_array_equal(stepped.fit(X).fit(X).fit(X).means_, whole.means_)
    with pytest.raises(ut.InputError, match="warm start"):
        stepped.set_params(n_components=4).fit(X)


@every_kind
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_gap_is_named_by_row_and_column(kind, value, word):
    X, _ = blobs()
    model = ut.GaussianMixture(2, covariance_type=kind).fit(X)
    X[700, 3] = value
    for method in (model.predict, model.score_samples, model.fit):
        with pytest.raises(ut.InputError, match=f"{word} at row 700, column 3"):
            method(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 4}, "n_samples=3"),
        ({"reg_covar": 0}, "ill-defined"),
        ({"reg_covar": 0, "covariance_type": "diag"}, "ill-defined"),
        ({"weights_init": [0.5]}, "add up to 1"),
        ({"means_init": [[0]]}, r"shape \(1, 2\)"),
        ({"precisions_init": [[[1, 2], [2, 1]]]}, "positive definite"),
        ({"precisions_init": [[[1, 0.5], [0, 1]]]}, "symmetric"),
    ],
)
def test_bad_parameters_name_their_cause(options, message):
    with pytest.raises(ut.InputError, match=message):
        ut.GaussianMixture(**options).fit([[0, 1], [1, 1], [2, 1]])


def test_values_whose_squares_overflow_are_refused():
    with pytest.raises(ut.InputError, match="Rescale"):
        ut.GaussianMixture().fit([[0], [1e200]])
    with pytest.raises(ut.InputError, match="Row 1 is too far"):
        ut.GaussianMixture().fit([[0], [1]]).predict([[0], [1e200]])


def test_a_file_with_wrong_shapes_is_refused(tmp_path):
    model = ut.GaussianMixture(3).fit(blobs()[0])
    model.weights_ = model.weights_[:2]
    model.save(tmp_path / "model")
    with pytest.raises(ut.InputError, match="weights' shape"):
        ut.load(tmp_path / "model")
