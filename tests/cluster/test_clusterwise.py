import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import untaught as ut


class FirstColumn(BaseEstimator):
    """A clusterer whose labels the test dictates."""

    def fit(self, X):
        return self

    def predict(self, X):
        return X[:, 0].astype(int)


def regimes():
    """Three far groups, in each of which the second column acts differently."""
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 3, 600)
    X = rng.normal(size=(600, 2)) + np.outer(groups, [20, 0])
    numbers = X[:, 1] * np.array([2, -2, 0])[groups]
    classes = np.where(groups == 2, "flat", np.where(numbers > 0, "up", "down"))
    return X, numbers, classes


def test_a_line_in_each_cluster_fits_what_one_line_cannot():
    X, y, _ = regimes()
    model = ut.ClusterwiseRegressor(ut.KMeans(3), LinearRegression()).fit(X[:400], y[:400])
    np.testing.assert_allclose(model.predict(X[400:]), y[400:], atol=1e-9)
    assert model.fallback_.score(X[400:], y[400:]) < 0.1


def test_clusters_may_lack_classes_or_have_only_one():
    X, _, y = regimes()
    model = ut.ClusterwiseClassifier(ut.KMeans(3), LogisticRegression()).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.95
    shares = model.predict_proba(X)
    np.testing.assert_array_equal(shares[:, 1], y == "flat")
    np.testing.assert_array_equal(model.classes_[shares.argmax(axis=1)], model.predict(X))


def test_noise_and_small_or_unseen_clusters_get_the_model_of_all_rows():
    X, new = [[0], [0], [1], [-1], [-1]], [[1], [0], [-1], [7]]
    regressor = ut.ClusterwiseRegressor(FirstColumn())
    assert regressor.fit(X, [1, 3, 6, 5, 10]).predict(new).tolist() == [6, 2, 5, 5]
    regressor.set_params(min_rows=2)
    assert regressor.fit(X, [1, 3, 6, 5, 10]).predict(new).tolist() == [5, 2, 5, 5]
    classifier = ut.ClusterwiseClassifier(FirstColumn()).fit(X, list("abbbb"))
    assert classifier.predict_proba(new)[:, 0].tolist() == [0, 0.5, 0.2, 0.2]


def test_too_few_rows_get_no_line_of_their_own():
    X = np.column_stack([np.arange(32) >= 30, np.arange(32)])
    model = ut.ClusterwiseRegressor(FirstColumn(), Ridge()).fit(X, np.arange(32))
    assert list(model.models_) == [0]


def test_probabilities_are_offered_only_if_the_estimator_has_them():
    X, _, y = regimes()
    model = ut.ClusterwiseClassifier(ut.GaussianMixture(3), LinearSVC(), random_state=0).fit(X, y)
    assert model.score(X, y) > 0.95
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("inner", [LinearRegression(), Ridge(), LogisticRegression()], ids=str)
def test_linear_models_are_saved(inner, tmp_path):
    X, numbers, classes = regimes()
    if isinstance(inner, LogisticRegression):
        model, method = ut.ClusterwiseClassifier(None, inner).fit(X, classes), "predict_proba"
    else:
        model, method = ut.ClusterwiseRegressor(None, inner).fit(X, numbers), "predict"
    model.save(tmp_path / "model")
    loaded = ut.load(tmp_path / "model")
    np.testing.assert_allclose(getattr(loaded, method)(X), getattr(model, method)(X), atol=1e-12)


def test_other_models_cannot_be_saved(tmp_path):
    model = ut.ClusterwiseRegressor(estimator=DecisionTreeRegressor()).fit(*regimes()[:2])
    with pytest.raises(ut.InputError, match=r"Cannot save .*DecisionTreeRegressor"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
