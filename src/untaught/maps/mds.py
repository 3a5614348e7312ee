"""Multidimensional scaling."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial.distance import squareform
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from untaught.charts.figure import Figure
from untaught.charts.scatter import scatter
from untaught.cluster.distances import DistanceEstimator, refuse_too_many
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.estimator import generator_from
from untaught.core.model_file import require
from untaught.core.threads import serial_blas, spans
from untaught.maps.named_points import named_points
from untaught.maps.smacof import lay_out, place

# Chance fits fewer items better, so a sample errs on the strict side.
_SHUFFLED_ITEMS = 300
_MOST_NAMES = 300


class MDS(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DistanceEstimator):
    """Place items so that the distances between them on the map match the given ones.

    Classical scaling gives the start, and SMACOF lowers its stress. Distances fix no compass, so
    the first axis is the widest direction, and the map may be a mirror image of a familiar one.

    Parameters
    ----------
    n_components : int
    metric : "precomputed", or a name that `scipy.spatial.distance.cdist` knows
        With "precomputed", `fit` takes a square matrix of distances, and `transform` takes the
        distances from new items to all the fitted ones.
    max_iter : int
    eps : float
        Stop when a step lowers the squared error by less than this share.
    random_state : int, RandomState or None
        Shuffles the distances for `shuffled_stress_`. The map does not depend on it.

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components), in the distances' unit
    stress_ : float
        Kruskal's stress-1: the root of the squared errors over the map's squared distances.
    shuffled_stress_ : float
        The stress of the same distances dealt out at random, among at most 300 items.
    n_iter_ : int

    Examples
    --------
    >>> model = MDS(metric="precomputed").fit([[0, 3, 4], [3, 0, 5], [4, 5, 0]])
    >>> round(model.stress_, 6)
    0.0
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "metric": [str],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "eps": [Interval(Real, 0, 1, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric: str = "euclidean",
        max_iter: int = 300,
        eps: float = 1e-5,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.max_iter = max_iter
        self.eps = eps
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Lay the items out, and measure the stress beside that of shuffled distances."""
        self._validate_params()
        X = self._fit_input(X, 1)
        refuse_too_many(len(X), matrices=3)
        self.rows_: Any = None if self.metric == "precomputed" else X.copy()
        matrix = self._to_fitted(X)
        self.unit_ = float(matrix.max()) or 1.0
        matrix /= self.unit_

        rng = generator_from(self.random_state)
        some = rng.permutation(len(matrix))[:_SHUFFLED_ITEMS]
        pairs = squareform(matrix[np.ix_(some, some)], checks=False)
        settings = self.n_components, self.max_iter, self.eps
        with serial_blas():
            layout, self.stress_, self.n_iter_ = lay_out(matrix, *settings)
            self.shuffled_stress_ = lay_out(squareform(rng.permutation(pairs)), *settings)[1]
        self.embedding_: Array = np.ascontiguousarray(layout.T) * self.unit_
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit, and return `embedding_`."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> Array:
        """Place each new item by itself on the fitted map, which does not move."""
        X = self._new_input(X)
        layout = np.ascontiguousarray(self.embedding_.T / self.unit_)
        with serial_blas():
            blocks = spans(len(X), 1 + 2**22 // len(self.embedding_))
            places = [place(self._to_fitted(X[rows]) / self.unit_, layout) for rows in blocks]
        return np.asarray(np.vstack(places) * self.unit_)

    def plot(self, labels: Any = None, *, names: Any = None) -> Figure:
        """The fitted items, colored by `labels`. Up to 300 items show their `names`, which are
        by default a matrix's column names."""
        check_is_fitted(self)
        places = self.embedding_
        if names is None and self.metric == "precomputed":
            names = getattr(self, "feature_names_in_", None)
        for what, given in (("names", names), ("labels", labels)):
            if given is not None and np.shape(given) != (len(places),):
                raise InputError(f"Expected {len(places):,} {what}, not shape {np.shape(given)}.")
        title = f"Stress {self.stress_:.3f}; shuffled distances give {self.shuffled_stress_:.3f}"
        if names is None or len(places) > _MOST_NAMES:
            return Figure(scatter(places, labels, title=title), title)
        labels = None if labels is None else np.asarray(labels)
        return Figure(named_points(places, list(map(str, names)), labels, title), title)

    def _to_fitted(self, X: Array) -> Array:
        distances = X if self.metric == "precomputed" else self._between(X, self.rows_)
        return np.asarray(np.maximum(distances, 0, dtype=np.float64))

    @property
    def _n_features_out(self) -> int:
        return int(self.embedding_.shape[1])

    def _check_loaded(self) -> None:
        self._validate_params()
        places, width = self.embedding_, self.n_features_in_
        require(places.ndim == 2 and places.size and places.dtype == np.float64, "the map's shape")
        require(set(self.metric_params_) <= {"V", "VI"}, "the metric's parameters")
        require(self.unit_ > 0, "the unit")
        if self.metric == "precomputed":
            require(len(places) == width, "the number of items")
        else:
            require(self.rows_.shape == (len(places), width), "the rows' shape")
