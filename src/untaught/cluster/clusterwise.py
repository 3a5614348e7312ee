"""Prediction by parts: split the rows into clusters, then fit one simple model in each."""

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from untaught.cluster.kmeans import KMeans
from untaught.core.arrays import Array, refuse_non_finite
from untaught.core.estimator import Estimator
from untaught.core.model_file import require


class _Clusterwise(Estimator):
    """A model is a fitted estimator or an array: the constant answer."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "clusterer": [HasMethods(["fit", "predict"]), None],
        "estimator": [HasMethods(["fit", "predict"]), None],
        "min_rows": [StrOptions({"auto"}), Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        clusterer: Any = None,
        estimator: Any = None,
        *,
        min_rows: int | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.clusterer = clusterer
        self.estimator = estimator
        self.min_rows = min_rows
        self.random_state = random_state

    def _fit(self, X: Array, y: Array, constant: Callable[[Array], Array]) -> Self:
        self._validate_params()
        refuse_non_finite(X)
        clusterer = KMeans(min(8, len(X))) if self.clusterer is None else self.clusterer
        self.clusterer_ = self._fresh(clusterer).fit(X)
        least = self.min_rows
        if isinstance(least, str):
            least = 1 if self.estimator is None else max(10, 2 * (X.shape[1] + 1))

        def model_of(rows: Array | slice) -> Any:
            targets = y[rows]
            if self.estimator is None or (targets == targets[0]).all():
                return constant(targets)
            return self._fresh(self.estimator).fit(X[rows], targets)

        self.fallback_ = model_of(slice(None))
        self.models_ = {
            label: model_of(rows)
            for label, rows in self._clusters(X)
            if label != -1 and len(rows) >= least
        }
        return self

    def _fresh(self, estimator: Any) -> Any:
        """An unfitted copy, with our seed wherever it has none."""
        copy = clone(estimator)
        unseeded = [
            name
            for name, value in copy.get_params().items()
            if name.split("__")[-1] == "random_state" and value is None
        ]
        return copy.set_params(**dict.fromkeys(unseeded, self.random_state))

    def _clusters(self, X: Array) -> Iterator[tuple[int, Array]]:
        labels = np.asarray(self.clusterer_.predict(X))
        order = np.argsort(labels, kind="stable")
        found, starts = np.unique(labels[order], return_index=True)
        return zip(found.tolist(), np.split(order, starts[1:]), strict=True)

    def _answers(self, X: Any, ask: Callable[[Any, Array], Array]) -> Array:
        """`ask(model, rows)` of each cluster, put back in the rows' order."""
        X = self._checked_rows(X, reset=False)
        refuse_non_finite(X)
        clusters = list(self._clusters(X))
        parts = [ask(self.models_.get(label, self.fallback_), X[rows]) for label, rows in clusters]
        answers = np.concatenate(parts)
        answers[np.concatenate([rows for _, rows in clusters])] = answers.copy()
        return answers

    def _check_models(self, constant_shape: tuple[int, ...]) -> None:
        self._validate_params()
        require(self.clusterer_.n_features_in_ == self.n_features_in_, "the clusterer's columns")
        for model in (self.fallback_, *self.models_.values()):
            if isinstance(model, np.ndarray):
                require(model.shape == constant_shape, "a constant's shape")
            else:
                require(model.n_features_in_ == self.n_features_in_, "a model's columns")


class ClusterwiseRegressor(RegressorMixin, _Clusterwise):
    """Predict a number from the mean, or a model, of the row's own cluster.

    Parameters
    ----------
    clusterer : anything with `fit` and `predict`, or None for `KMeans(8)`
    estimator : a regressor to copy for each cluster, or None for the cluster's mean
    min_rows : int or "auto"
        Smaller clusters use `fallback_`. "auto" is 1 without an estimator, and otherwise two rows
        for each coefficient of a linear model, but at least 10.
    random_state : int, RandomState or None
        Seeds the clusterer and the estimator, unless they have seeds of their own.

    Attributes
    ----------
    clusterer_ : the fitted clusterer
    models_ : dict
        For each cluster's label, its fitted estimator or, as an array, its constant.
    fallback_
        The model of all rows. It answers for the label -1 and for any cluster not in `models_`.

    Examples
    --------
    >>> model = ClusterwiseRegressor(KMeans(2)).fit([[0], [1], [10], [11]], [1, 3, 7, 9])
    >>> model.predict([[2], [12]]).tolist()
    [2.0, 8.0]
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Cluster the rows without looking at `y`, then fit each cluster's model."""
        X, y = self._checked_rows(X, reset=True, y=y, y_numeric=True)
        return self._fit(X, y.astype(np.float64), lambda targets: np.array(targets.mean()))

    def predict(self, X: Any) -> Array:
        """What each row's cluster predicts for it."""

        def ask(model: Any, rows: Array) -> Array:
            answer = model if isinstance(model, np.ndarray) else model.predict(rows)
            return np.full(len(rows), answer, np.float64)

        return self._answers(X, ask)

    def _check_loaded(self) -> None:
        self._check_models(())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # A few constants cannot follow a slope along one of many columns.
        tags.regressor_tags.poor_score = self.estimator is None
        return tags


class ClusterwiseClassifier(ClassifierMixin, _Clusterwise):
    """Predict a class from the commonest one, or a model, of the row's own cluster.

    Parameters and attributes are those of `ClusterwiseRegressor`, plus `classes_`. A constant is
    the cluster's share of each class; a cluster with one class always gets a constant.

    Examples
    --------
    >>> model = ClusterwiseClassifier(KMeans(2)).fit([[0], [1], [10], [11]], list("aabb"))
    >>> model.predict([[2], [12]]).tolist()
    ['a', 'b']
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Cluster the rows without looking at `y`, then fit each cluster's model."""
        X, y = self._checked_rows(X, reset=True, y=y)
        check_classification_targets(y)
        self.classes_: Array = np.unique(y)

        def shares(targets: Array) -> Array:
            return np.bincount(self._numbers(targets), minlength=len(self.classes_)) / len(targets)

        return self._fit(X, y, shares)

    def predict(self, X: Any) -> Array:
        """The class that each row's cluster predicts for it."""

        def ask(model: Any, rows: Array) -> Array:
            if isinstance(model, np.ndarray):
                return np.full(len(rows), model.argmax())
            return self._numbers(model.predict(rows))

        numbers = self._answers(X, ask)
        return np.asarray(self.classes_[numbers])

    @available_if(  # type: ignore[untyped-decorator]
        lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba")
    )
    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`; 0 for those that the row's cluster never saw."""

        def ask(model: Any, rows: Array) -> Array:
            if isinstance(model, np.ndarray):
                return np.tile(model, (len(rows), 1))
            shares = np.zeros((len(rows), len(self.classes_)))
            shares[:, self._numbers(model.classes_)] = model.predict_proba(rows)
            return shares

        return self._answers(X, ask)

    def _numbers(self, classes: Array) -> Array:
        return np.searchsorted(self.classes_, classes)

    def _check_loaded(self) -> None:
        self._check_models(self.classes_.shape)
