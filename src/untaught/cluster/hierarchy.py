"""Agglomerative clustering: SciPy's merges, with checks, cuts and labels for new rows."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.base import ClusterMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from untaught.blocks import nearest_centers
from untaught.cluster.distances import DistanceEstimator, refuse_too_many
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.model_file import require
from untaught.core.threads import run_blocks, spans

LINKAGES = ("single", "complete", "average", "ward")


class Hierarchy(ClusterMixin, DistanceEstimator):
    """Merge the two closest groups again and again, then cut the tree that this makes.

    Parameters
    ----------
    n_clusters : int or None
        None means 2, unless `distance_threshold` is given. Give only one of the two.
    distance_threshold : float or None
        Groups this far apart, or further, stay apart.
    linkage : "ward", "average", "complete" or "single"
        How the distance between groups is measured. Ward's takes distances to be Euclidean.
    metric : "precomputed", or a name that `scipy.spatial.distance.pdist` knows
        With "precomputed", `fit` takes a square matrix of distances, and `predict` takes the
        distances from new items to all the fitted ones.

    Attributes
    ----------
    linkage_matrix_ : array of shape (n_samples - 1, 4)
        The merges, as `scipy.cluster.hierarchy.linkage` gives them.
    labels_ : array of shape (n_samples,)
        Groups are numbered in the order of their first rows.
    n_clusters_ : int
    rows_ : array, or None with "precomputed"
        The fitted rows, which `predict` needs. A saved model holds them too.

    Examples
    --------
    >>> model = Hierarchy(2).fit([[0], [1], [10], [11], [15]])
    >>> model.labels_.tolist(), model.cut(3).tolist()
    ([0, 0, 1, 1, 1], [0, 0, 1, 1, 2])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_clusters": [Interval(Integral, 1, None, closed="left"), None],
        "distance_threshold": [Interval(Real, 0, None, closed="left"), None],
        "linkage": [StrOptions(set(LINKAGES))],
        "metric": [str],
    }

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        distance_threshold: float | None = None,
        linkage: str = "ward",
        metric: str = "euclidean",
    ) -> None:
        self.n_clusters = n_clusters
        self.distance_threshold = distance_threshold
        self.linkage = linkage
        self.metric = metric

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the whole tree, and label every row."""
        self._validate_params()
        if self.n_clusters is not None and self.distance_threshold is not None:
            raise InputError("Give n_clusters or distance_threshold, not both.")
        if self.linkage == "ward" and self.metric not in ("euclidean", "precomputed"):
            raise InputError(
                f"Ward's linkage needs Euclidean distances, not {self.metric!r}. "
                'Use linkage="average".'
            )
        k = (self.n_clusters or 2) if self.distance_threshold is None else 1
        X = self._fit_input(X, k)
        self.linkage_matrix_: Array = self._merges(X) if len(X) > 1 else np.empty((0, 4))
        if self.distance_threshold is not None:
            k += int(np.count_nonzero(self.linkage_matrix_[:, 2] >= self.distance_threshold))
        self.rows_: Any = None if self.metric == "precomputed" else X.astype(np.float64)
        self.n_clusters_ = k
        self.labels_: Array = self.cut(k)
        return self

    def cut(self, k: int) -> Array:
        """The fitted rows' labels with exactly `k` groups, even where merges tie."""
        check_is_fitted(self)
        count = len(self.linkage_matrix_) + 1
        if not isinstance(k, int | np.integer) or not 1 <= k <= count:
            raise InputError(f"k must be a whole number from 1 to {count}, not {k!r}.")
        top = np.arange(2 * count - k)
        top[self.linkage_matrix_[: count - k, :2].astype(np.intp)] = top[count:, None].copy()
        for _ in range(count.bit_length()):  # Each round doubles the steps taken up the tree.
            top = top[top]
        _, first, labels = np.unique(top[:count], return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first))[labels]

    def predict(self, X: Any) -> Array:
        """The group of each row's nearest fitted row, so that fitted rows keep their labels."""
        rows = self._new_input(X)
        if self.metric == "precomputed":
            nearest = rows.argmin(axis=1)
        elif self.metric == "euclidean":
            nearest = nearest_centers(rows.astype(np.float64, copy=False), self.rows_)
        else:
            blocks = [rows[span] for span in spans(len(rows), max(1, 2**20 // len(self.rows_)))]
            nearest = np.concatenate(
                run_blocks(lambda block: self._between(block, self.rows_).argmin(axis=1), blocks)
            )
        return np.asarray(self.labels_[nearest])

    def _merges(self, X: Array) -> Array:
        if self.metric == "precomputed":
            refuse_too_many(len(X), matrices=2)  # SciPy works on two copies of a triangle.
            pairs = squareform(X, checks=False)
        else:
            try:
                pairs = pdist(X.astype(np.float64), self.metric, **self.metric_params_)
            except ValueError as error:
                raise InputError(f"Cannot use metric={self.metric!r}: {error}") from error
            self._refuse_undefined(pairs)
        return np.asarray(hierarchy.linkage(np.maximum(pairs, 0, out=pairs), self.linkage))

    def _check_loaded(self) -> None:
        self._validate_params()
        count, merges = len(self.labels_), self.linkage_matrix_
        require(merges.shape == (count - 1, 4), "the tree's shape")
        require(count == 1 or hierarchy.is_valid_linkage(merges), "the tree")
        require(np.array_equal(self.labels_, self.cut(self.n_clusters_)), "the labels")
        require(set(self.metric_params_) <= {"V", "VI"}, "the metric's parameters")
        if self.metric == "precomputed":
            require(self.n_features_in_ == count, "the number of items")
        else:
            require(self.rows_.shape == (count, self.n_features_in_), "the rows' shape")
            require(self.rows_.dtype == np.float64 and np.isfinite(self.rows_).all(), "the rows")
