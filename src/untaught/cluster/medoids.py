"""The k-medoids estimator."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils._param_validation import Interval

from untaught.cluster.distances import DistanceEstimator
from untaught.cluster.swaps import find_medoids
from untaught.core.arrays import Array
from untaught.core.estimator import generator_from
from untaught.core.model_file import require


class KMedoids(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, DistanceEstimator):
    """Pick `n_clusters` rows, the medoids, with the least sum of distances from all rows to them.

    Unlike k-means it works with any distance, and each center is a real row. The search is
    FasterPAM with restarts, and ends when no swap of a medoid for another row helps.

    Parameters
    ----------
    n_clusters : int
    metric : "precomputed", or a name that `scipy.spatial.distance.cdist` knows
        With "precomputed", `fit` takes a square matrix of distances, and the other methods take
        the distances from new items to all the fitted ones.
    random_state : int, RandomState or None

    Attributes
    ----------
    medoid_indices_ : array of shape (n_clusters,)
    cluster_centers_ : array of shape (n_clusters, n_features), or None with "precomputed"
    labels_ : array of shape (n_samples,)
    inertia_ : float
        The sum of the distances, not squared, to the nearest medoid.

    Examples
    --------
    >>> model = KMedoids(2, random_state=0).fit([[0], [1], [3], [10], [11], [15]])
    >>> model.medoid_indices_.tolist(), model.inertia_
    ([1, 4], 8.0)
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_clusters": [Interval(Integral, 1, None, closed="left")],
        "metric": [str],
        "random_state": ["random_state"],
    }

    def __init__(
        self, n_clusters: int = 8, *, metric: str = "euclidean", random_state: Any = None
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the medoids, and label every row."""
        self._validate_params()
        X = self._fit_input(X, self.n_clusters)
        given = self.metric == "precomputed"
        matrix = X if given else self._between(X, X)
        medoids = find_medoids(matrix, self.n_clusters, generator_from(self.random_state))
        distances = matrix[:, medoids]
        self.medoid_indices_: Array = medoids
        self.cluster_centers_: Any = None if given else X[medoids]
        self.labels_: Array = distances.argmin(axis=1)
        self.inertia_ = float(distances.min(axis=1).sum(dtype=np.float64))
        return self

    def predict(self, X: Any) -> Array:
        """The number of each row's nearest medoid."""
        return np.asarray(self._to_medoids(X).argmin(axis=1))

    def transform(self, X: Any) -> Array:
        """The distance from each row to each medoid."""
        return self._to_medoids(X)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the inertia of these rows."""
        return -float(self._to_medoids(X).min(axis=1).sum(dtype=np.float64))

    def _to_medoids(self, X: Any) -> Array:
        rows = self._new_input(X)
        if self.metric == "precomputed":
            return rows[:, self.medoid_indices_]
        return self._between(rows, self.cluster_centers_)

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def _check_loaded(self) -> None:
        self._validate_params()
        medoids, width = self.medoid_indices_, self.n_features_in_
        require(medoids.dtype.kind == "i" and medoids.ndim == 1 and medoids.size > 0, "the medoids")
        require(set(self.metric_params_) <= {"V", "VI"}, "the metric's parameters")
        if self.metric == "precomputed":
            require(0 <= medoids.min() <= medoids.max() < width, "the medoids")
        else:
            require(self.cluster_centers_.shape == (len(medoids), width), "the centers' shape")
