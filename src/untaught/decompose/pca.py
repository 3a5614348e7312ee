"""Principal component analysis."""

from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions
from sklearn.utils.validation import check_array, check_is_fitted

from untaught.charts.figure import Figure
from untaught.charts.scatter import scatter
from untaught.core.arrays import Array, refuse_non_finite
from untaught.core.errors import InputError
from untaught.core.estimator import Estimator, generator_from
from untaught.core.model_file import require
from untaught.core.threads import serial_blas, spans
from untaught.decompose.moments import Moments, moments_of
from untaught.decompose.solvers import Axes, axes_of_moments, dense_axes, sparse_axes
from untaught.kernels.linear import project

if TYPE_CHECKING:
    import polars as pl

# `fit` keeps the scatter matrix for `partial_fit` only while it adds little to a saved model.
_KEPT_WIDTH = 256


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Project rows onto the directions in which they vary most.

    Columns are centered but not scaled. Each direction's largest loading is positive.

    Parameters
    ----------
    n_components : int, float between 0 and 1, or None
        A count, the share of the variance to keep, or all. Two are always allowed, so that any
        table can be drawn: a direction that the data lacks is zero.
    copy : bool
        For scikit-learn's callers. The input is never changed.
    whiten : bool
        Scale each output to a variance of 1.
    svd_solver : "auto", "full", "covariance_eigh", "arpack" or "randomized"
        "full" is a float64 SVD. "randomized" iterates, as "auto" does when that is much cheaper.
        The other two never approximate. Sparse input is solved exactly whatever the choice.
    random_state : int, RandomState or None
        Starts the iteration. None is the same as 0.

    Attributes
    ----------
    components_ : array of shape (n_components_, n_features)
    explained_variance_, explained_variance_ratio_, singular_values_ : arrays, largest first
    mean_ : array of shape (n_features,)
    noise_variance_ : float
        The mean variance of the directions left out.

    Examples
    --------
    >>> model = PCA(1).fit([[0, 0], [3, 4], [6, 8]])
    >>> model.components_.round(3).tolist(), model.explained_variance_.round(3).tolist()
    ([[0.6, 0.8]], [25.0])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [
            Interval(Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0, 1, closed="neither"),
            None,
        ],
        "copy": ["boolean"],
        "whiten": ["boolean"],
        "svd_solver": [StrOptions({"auto", "full", "covariance_eigh", "arpack", "randomized"})],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the directions."""
        self._validate_params()
        X = self._checked_rows(X, reset=True, accept_sparse="csr")
        wanted, rng = self._wanted(*X.shape), generator_from(self.random_state or 0)
        with serial_blas(), np.errstate(all="ignore"):
            if sparse.issparse(X):
                axes = sparse_axes(X, wanted, rng)
            else:
                axes = dense_axes(X, wanted, self.svd_solver, rng)
        self._keep(axes if X.shape[1] <= _KEPT_WIDTH else axes._replace(scatter=None), X.shape[0])
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows. The result is that of one `fit` on all the rows so far."""
        self._validate_params()
        first = not hasattr(self, "scatter_")
        X = self._checked_rows(X, reset=first, accept_sparse="csr")
        with serial_blas(), np.errstate(all="ignore"):
            moments = moments_of(X.toarray() if sparse.issparse(X) else X)
            if not first:
                if self.scatter_ is None:
                    raise InputError(
                        "This model cannot take more rows, since fit kept no covariances for it. "
                        "Start a new PCA and call partial_fit for every batch."
                    )
                moments = Moments(self.n_samples_, self.mean_, self.scatter_).merged(moments)
            axes = axes_of_moments(X, moments, self._wanted(moments.rows, X.shape[1]))
        self._keep(axes, moments.rows)
        return self

    def transform(self, X: Any) -> Array:
        """Each row's coordinates, the same to the last bit whichever rows come with it."""
        X = self._checked_rows(X, reset=False, accept_sparse="csr")
        places = self._places(X)
        if self.whiten:
            places /= np.sqrt(self._floored(self.explained_variance_))
        return places.astype(X.dtype, copy=False)

    def inverse_transform(self, X: Any) -> Array:
        """The rows, in the original columns, that have these coordinates."""
        check_is_fitted(self)
        places = check_array(X, dtype=[np.float64, np.float32], order="C")
        basis = self.components_
        if self.whiten:
            basis = basis * np.sqrt(self._floored(self.explained_variance_))[:, None]
        rows: Array = project(places, np.zeros(len(basis)), basis) + self.mean_
        return rows.astype(places.dtype, copy=False)

    def score_samples(self, X: Any) -> Array:
        """Each row's log-likelihood under probabilistic PCA (Tipping and Bishop, 1999)."""
        X = self._checked_rows(X, reset=False, accept_sparse="csr")
        places, variances = self._places(X), self._floored(self.explained_variance_)
        cost = (places**2 / variances).sum(axis=1) + np.log(2 * np.pi * variances).sum()
        if (left_out := X.shape[1] - self.n_components_) > 0:
            noise = self._floored(self.noise_variance_)
            cost += left_out * np.log(2 * np.pi * noise)
            for rows in spans(X.shape[0], 1 + 2**22 // X.shape[1]):
                gaps = (X[rows].toarray() if sparse.issparse(X) else X[rows]) - self.mean_
                gaps -= project(places[rows], np.zeros(self.n_components_), self.components_)
                cost[rows] += (gaps**2).sum(axis=1) / noise
        return np.asarray(-cost / 2)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of these rows."""
        return float(self.score_samples(X).mean())

    def get_covariance(self) -> Array:
        """The covariance of the columns under the model."""
        check_is_fitted(self)
        above = (self.explained_variance_ - self.noise_variance_).clip(0)
        noise = self.noise_variance_ * np.eye(self.n_features_in_)
        return np.asarray(self.components_.T * above @ self.components_ + noise)

    def get_precision(self) -> Array:
        """The inverse of `get_covariance`."""
        return np.linalg.pinv(self.get_covariance(), hermitian=True)

    def loadings(self) -> "pl.DataFrame":
        """Each input column's weight in each direction: `components_`, turned and named."""
        import polars as pl

        weights = dict(zip(self.get_feature_names_out(), self.components_, strict=True))
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        return pl.DataFrame(
            {"column": list(getattr(self, "feature_names_in_", numbered))} | weights
        )

    def plot(self, X: Any, labels: Any = None) -> Figure:
        """These rows on the first two directions, colored by `labels`."""
        places = self._places(self._checked_rows(X, reset=False, accept_sparse="csr"))
        shares = enumerate(self.explained_variance_ratio_[:2], start=1)
        axes = [f"Direction {number}: {share:.0%} of the variance" for number, share in shares]
        title = "Principal components"
        return Figure(scatter(places, labels, title=title, axes=axes), title)

    def _wanted(self, count: int, width: int) -> int:
        most = min(count, width)
        if not isinstance(self.n_components, int | np.integer):
            return most
        if self.n_components > max(2, most):
            raise InputError(
                f"n_components={self.n_components} is too many: {count:,} rows of {width:,} "
                f"columns have at most {most:,}."
            )
        return min(int(self.n_components), most)

    def _keep(self, axes: Axes, count: int) -> None:
        total, kept = axes.total or 1.0, len(axes.squares)
        if isinstance(self.n_components, int | np.integer):
            kept = int(self.n_components)
        elif self.n_components is not None:
            shares = axes.squares.cumsum() / total
            kept = min(kept, 1 + int(np.searchsorted(shares, self.n_components, side="right")))
        missing = max(0, kept - len(axes.squares))
        squares = np.pad(axes.squares[:kept], (0, missing))
        directions = np.pad(np.ascontiguousarray(axes.directions[:kept]), ((0, missing), (0, 0)))
        # Rounding settles near ties, which are exact for two scaled columns.
        largest = np.abs(directions).round(9).argmax(axis=1)
        freedom, left_out = max(1, count - 1), min(count, len(axes.mean)) - kept

        self.components_: Array = directions * np.sign(directions[range(kept), largest])[:, None]
        self.mean_: Array = axes.mean
        self.scatter_: Array | None = axes.scatter
        self.n_components_: int = kept
        self.n_samples_: int = count
        self.singular_values_: Array = np.sqrt(squares)
        self.explained_variance_: Array = squares / freedom
        self.explained_variance_ratio_: Array = squares / total
        rest = max(0.0, axes.total - float(squares.sum()))
        self.noise_variance_: float = rest / freedom / left_out if left_out > 0 else 0.0

    def _places(self, X: Any) -> Array:
        if sparse.issparse(X):
            with serial_blas():
                places = X @ self.components_.T - self.components_ @ self.mean_
        else:
            places = project(X, self.mean_, self.components_.T)
        if not np.isfinite(places[:, 0]).all():
            refuse_non_finite(X)
        return np.asarray(places)

    def _floored(self, variances: Array | float) -> Array:
        """Variances that are safe to divide by."""
        return np.asarray(np.maximum(variances, 1e-24 * self.explained_variance_[0] or 1.0))

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_loaded(self) -> None:
        self._validate_params()
        kept, width = self.n_components_, self.n_features_in_
        require(self.mean_.shape == (width,), "the mean's shape")
        require(kept > 0 and self.components_.shape == (kept, width), "the directions")
        require(self.explained_variance_.shape == (kept,), "the variances")
        require(self.scatter_ is None or self.scatter_.shape == (width, width), "the covariances")
