"""The k-means estimator: scikit-learn's interface over the search and Lloyd's iterations."""

import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from untaught.blocks import center_distances, nearest_centers, rows_of, unit_length
from untaught.blocks.rows import Rows
from untaught.cluster.breathing import breathe, could_gain
from untaught.cluster.lloyd import Lloyd, Solution, Step
from untaught.cluster.search import EFFORTS, Seeder, search
from untaught.cluster.seeding import kmeans_plus_plus, random_rows
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.estimator import Estimator, checked_weights, generator_from
from untaught.core.model_file import require

if TYPE_CHECKING:
    from untaught.charts.figure import Figure


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """Split rows into `n_clusters` groups with the least sum of squared distances to their centers.

    A drop-in for scikit-learn's `KMeans`. Given an array as `init`, it runs exact Lloyd iterations
    from there. Otherwise it also moves whole centers to escape local minima, and may do that on a
    sample; `labels_` and `inertia_` always cover all rows.

    Parameters
    ----------
    n_clusters : int
    init : "k-means++", "random", an array of centers, or a callable `(X, n_clusters, random_state)`
    n_init : int or "auto"
        Restarts of the search. "auto" is 1, or 2 for a thorough effort.
    max_iter : int
        The most iterations in any one run of Lloyd's algorithm.
    tol : float
        With an array as `init`, scikit-learn's limit on the centers' movement. Otherwise it scales
        the gain below which the effort stops. 0 runs until no row changes its group.
    verbose : int
        Print the outcome of the fit.
    random_state : int, RandomState or None
    copy_x, algorithm
        Accepted for scikit-learn's sake. `X` is never changed, and the kernel follows the shape.
    metric : "euclidean" or "cosine"
        With "cosine", rows and centers have length 1, and distances are 1 minus the cosine.
    effort : "quick", "normal" or "thorough"
        Trades time for a lower sum of squares.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn.
    cluster_weights_ : array of shape (n_clusters,)
        The summed weight of the rows that each center stands for.

    Examples
    --------
    >>> model = KMeans(2, random_state=0).fit([[0.0], [1.0], [10.0], [11.0]])
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.inertia_
    ([0.5, 10.5], 1.0)
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_clusters": [Interval(Integral, 1, None, closed="left")],
        "init": [StrOptions({"k-means++", "random"}), callable, "array-like"],
        "n_init": [StrOptions({"auto"}), Interval(Integral, 1, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "copy_x": ["boolean"],
        "algorithm": [StrOptions({"lloyd", "elkan"})],
        "metric": [StrOptions({"euclidean", "cosine"})],
        "effort": [StrOptions(set(EFFORTS))],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        effort: str = "normal",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.effort = effort

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centers, and label every row."""
        self._validate_params()
        X = self._checked(X, reset=True)
        if X.shape[0] < self.n_clusters:
            raise InputError(f"n_samples={X.shape[0]} should be >= n_clusters={self.n_clusters}.")
        rows = rows_of(X, checked_weights(sample_weight, X), self.n_clusters)
        lloyd = Lloyd(self.max_iter, spherical=self.metric == "cosine")

        if isinstance(self.init, str) or callable(self.init):
            effort = EFFORTS[self.effort]
            if not isinstance(self.n_init, str):
                effort = replace(effort, restarts=self.n_init)
            rng = generator_from(self.random_state)
            solution = search(rows, self.n_clusters, self._seeder(X), lloyd, effort, self.tol, rng)
        else:
            lloyd = replace(lloyd, tol=self.tol)
            with progress.task("Fitting all rows") as advance:
                solution = lloyd.run(rows, self._start(self.init), advance)

        self._keep(rows, solution)
        if (found := np.count_nonzero(self.cluster_weights_)) < self.n_clusters:
            warnings.warn(
                f"Number of distinct clusters ({found}) found smaller than n_clusters "
                f"({self.n_clusters}), because X has too few distinct rows"
                + (" or max_iter was reached." if self.n_iter_ == self.max_iter else "."),
                ConvergenceWarning,
                stacklevel=2,
            )
        if self.verbose:
            print(f"Stopped after {self.n_iter_} iterations, inertia {self.inertia_}.")
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Update the centers from one more batch. The first needs at least `n_clusters` rows.

        Each center stands in for all its earlier rows. When a batch brings a new group, two close
        centers merge to make room. `labels_` and `inertia_` describe this batch.
        """
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, sample_weight=sample_weight)
        X, centers = self._checked(X), self.cluster_centers_
        batch = rows_of(X, checked_weights(sample_weight, X), len(centers))
        both = sparse.vstack([X, centers], "csr") if sparse.issparse(X) else np.vstack([X, centers])
        rows = rows_of(both, np.append(batch.all_weights(), self.cluster_weights_), len(centers))
        lloyd = Lloyd(self.max_iter, stall=1e-2, spherical=self.metric == "cosine")
        solution = lloyd.run(rows, centers.astype(np.float64))
        if could_gain(rows, solution):
            rng = generator_from(self.random_state)
            solution = breathe(rows, solution, lloyd, rng, breaths=8, patience=1)
        self._keep(rows, solution, first=batch.count)
        return self

    def predict(self, X: Any) -> Array:
        """The number of each row's nearest center."""
        return nearest_centers(self._checked(X), self.cluster_centers_)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def transform(self, X: Any) -> Array:
        """The distance from each row to each center."""
        X = self._checked(X)
        distances = center_distances(X, self.cluster_centers_)
        if self.metric == "cosine":
            distances = (distances**2 + _is_blank(X)[:, None]) / 2
        return distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of these rows."""
        X, centers = self._checked(X), self.cluster_centers_.astype(np.float64)
        rows = rows_of(X, checked_weights(sample_weight, X), len(centers))
        return -self._inertia(rows, rows.errors(centers, nearest_centers(X, centers)))

    def history(self, X: Any) -> list[Step]:
        """The `centers` and `sum_of_squares` of plain Lloyd iterations from `init`, start first.

        The model must be fitted, and stays as it is. `fit` searches further, so it can end lower.
        """
        X, steps = self._checked(X), []
        if X.shape[0] < self.n_clusters:
            raise InputError(f"n_samples={X.shape[0]} should be >= n_clusters={self.n_clusters}.")
        rows = rows_of(X, None, self.n_clusters)
        if isinstance(self.init, str) or callable(self.init):
            start = self._seeder(X)(rows, self.n_clusters, generator_from(self.random_state))
        else:
            start = self._start(self.init)

        def watch(centers: Array, labels: Array) -> None:
            steps.append(Step(centers.copy(), self._inertia(rows, rows.errors(centers, labels))))

        Lloyd(self.max_iter + 1, spherical=self.metric == "cosine", watch=watch).run(rows, start)
        return steps

    def plot(self, X: Any, animate: bool = False) -> "Figure":
        """Draw 2-D rows with the centers and their Voronoi cells; `animate` plays the `history`."""
        from untaught.cluster.kmeans_plot import plot_kmeans

        rows = self._checked(X)
        if rows.shape[1] != 2:
            raise InputError(
                f"plot draws two columns, but the model has {rows.shape[1]}. Fit it on two, or "
                "see the map in the report of untaught.explore."
            )
        result = Step(self.cluster_centers_.astype(np.float64), -self.score(X))
        axes = list(getattr(self, "feature_names_in_", ("column 0", "column 1")))
        return plot_kmeans(rows, result, self.history(X) if animate else [], axes)

    def _checked(self, X: Any, reset: bool = False) -> Any:
        X = self._checked_rows(X, reset, accept_sparse="csr")
        return unit_length(X) if self.metric == "cosine" else X

    def _seeder(self, X: Any) -> Seeder:
        if callable(self.init):
            state = check_random_state(self.random_state)
            return lambda rows, count, rng: self._start(self.init(X, count, random_state=state))
        return kmeans_plus_plus if self.init == "k-means++" else random_rows

    def _start(self, init: Any) -> Array:
        centers: Array = check_array(init, dtype=np.float64, order="C", input_name="init")
        if centers.shape != (self.n_clusters, self.n_features_in_):
            raise InputError(
                f"The shape of the initial centers {centers.shape} does not match the number of "
                f"clusters {self.n_clusters} and the number of features {self.n_features_in_}."
            )
        return unit_length(centers) if self.metric == "cosine" else centers

    def _keep(self, rows: Rows, solution: Solution, first: int | None = None) -> None:
        weights = rows.weights if len(rows.weights) else None
        self.cluster_centers_: Array = solution.centers.astype(rows.X.dtype)
        self.cluster_weights_: Array = np.bincount(solution.labels, weights, len(solution.centers))
        self.labels_: Array = solution.labels[:first]
        self.inertia_ = self._inertia(rows, solution.errors[:first])
        self.n_iter_ = solution.iterations

    def _inertia(self, rows: Rows, errors: Array) -> float:
        total = float(errors.sum()) / rows.scale / rows.scale
        if self.metric == "cosine":
            return (total + float(rows.weighted(_is_blank(rows.X))[: len(errors)].sum())) / 2
        return total

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _check_loaded(self) -> None:
        self._validate_params()
        centers = self.cluster_centers_
        require(
            centers.shape[1:] == (self.n_features_in_,) and centers.size > 0, "the centers' shape"
        )
        require(centers.dtype.kind == "f" and np.isfinite(centers).all(), "the centers' values")
        require(self.cluster_weights_.shape == (len(centers),), "the clusters' weights")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _is_blank(X: Any) -> Array:
    """Rows of zeros have no direction: their cosine with every center counts as 0."""
    return np.asarray((X != 0).sum(axis=1) == 0).ravel()
