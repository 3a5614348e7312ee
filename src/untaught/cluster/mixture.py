"""The Gaussian mixture estimator: scikit-learn's interface over the passes in `gaussians`."""

import math
import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from untaught.blocks import rows_of
from untaught.cluster.covariances import KINDS, Covariances, column_scales
from untaught.cluster.gaussians import Gaussians, Moments, moments_of
from untaught.cluster.kmeans import KMeans
from untaught.cluster.seeding import kmeans_plus_plus
from untaught.core.arrays import Array, refuse_non_finite
from untaught.core.errors import InputError
from untaught.core.estimator import Estimator, generator_from
from untaught.core.model_file import require
from untaught.core.threads import serial_blas

_LEAST_COUNT = 10 * np.finfo(float).eps  # keeps the log of an empty component's weight finite


class _Mixture(NamedTuple):
    weights: Array
    means: Array
    covariances: Array


class _Run(NamedTuple):
    mixture: _Mixture
    bounds: list[float]
    converged: bool


class GaussianMixture(DensityMixin, Estimator):
    """Model the rows as draws from `n_components` Gaussians, fitted by expectation-maximization.

    A drop-in for scikit-learn's `GaussianMixture`. Results are float64 whatever the input.

    Parameters
    ----------
    n_components : int
    covariance_type : "full", "tied", "diag" or "spherical"
    tol : float
        Stop when the mean log likelihood changes by less.
    reg_covar : "auto" or float
        Added to every variance. "auto" is a millionth of each column's squared spread, so that the
        data's units do not matter. A number is in those units, as in scikit-learn.
    max_iter, n_init : int
        The most iterations in a run, and the number of runs, of which the likeliest is kept.
    init_params : "kmeans", "k-means++", "random" or "random_from_data"
    weights_init, means_init, precisions_init : arrays or None
        Replace that part of each start.
    random_state : int, RandomState or None
    warm_start : bool
        Go on from the last fit.
    verbose, verbose_interval : int
        Print the mean log likelihood, every so many iterations.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_, converged_, n_iter_,
    lower_bound_, lower_bounds_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = GaussianMixture(2, random_state=0).fit([[0.0], [1.0], [10.0], [11.0]])
    >>> sorted(model.means_.ravel().round(6).tolist())
    [0.5, 10.5]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "covariance_type": [StrOptions(set(KINDS))],
        "tol": [Interval(Real, 0, None, closed="left")],
        "reg_covar": [StrOptions({"auto"}), Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
        "n_init": [Interval(Integral, 1, None, closed="left")],
        "init_params": [StrOptions({"kmeans", "k-means++", "random", "random_from_data"})],
        "weights_init": ["array-like", None],
        "means_init": ["array-like", None],
        "precisions_init": ["array-like", None],
        "random_state": ["random_state"],
        "warm_start": ["boolean"],
        "verbose": ["verbose"],
        "verbose_interval": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | str = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    def fit(self, X: Any, y: Any = None) -> Self:
        """Run EM from `n_init` starts, and keep the likeliest mixture."""
        self._validate_params()
        warm = self.warm_start and hasattr(self, "converged_")
        X = self._checked_rows(X, reset=not warm, ensure_min_samples=2)
        if len(X) < self.n_components:
            raise InputError(f"n_samples={len(X)} should be >= n_components={self.n_components}.")
        if not -1e140 <= float(X.min()) <= float(X.max()) <= 1e140:
            refuse_non_finite(X)
            raise InputError("X has values beyond 1e140, whose variances overflow. Rescale it.")
        X = np.asarray(X, np.float64)  # once, rather than in every pass
        form = Covariances(self.covariance_type, self.n_components, X.shape[1])
        added = 1e-6 * column_scales(X) ** 2 if self.reg_covar == "auto" else self.reg_covar
        floor = np.full((form.count, form.width), added, np.float64)

        with serial_blas():
            if warm:
                if (len(self.means_), self.covariances_.shape) != (form.count, form.shape):
                    raise InputError("A warm start cannot change n_components or covariance_type.")
                last = _Mixture(self.weights_, self.means_, self.covariances_)
                runs = [self._run(X, form, floor, last, self.lower_bound_)]
            else:
                rng = generator_from(self.random_state)
                starts = (self._start(X, form, floor, rng, i == 0) for i in range(self.n_init))
                runs = [self._run(X, form, floor, start, -math.inf) for start in starts]
            best = max(runs, key=lambda run: run.bounds[-1:])
            self.precisions_cholesky_ = form.factors(best.mixture.covariances)
            self.precisions_ = form.precisions(self.precisions_cholesky_)

        self.weights_: Array = best.mixture.weights
        self.means_: Array = best.mixture.means
        self.covariances_: Array = best.mixture.covariances
        self.lower_bound_: float = best.bounds[-1] if best.bounds else -math.inf
        self.lower_bounds_, self.n_iter_ = best.bounds, len(best.bounds)
        self.converged_ = best.converged
        if self.max_iter and not best.converged:
            warnings.warn(
                f"The best run did not converge in {self.max_iter} iterations. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit, and return each row's likeliest component."""
        return self.fit(X).predict(X)

    def predict(self, X: Any) -> Array:
        """The number of each row's likeliest component."""
        return self._answers(X, lambda density, membership: membership.argmax(axis=0))

    def predict_proba(self, X: Any) -> Array:
        """The probability that each row came from each component."""
        return self._answers(X, lambda density, membership: membership.T.copy())

    def score_samples(self, X: Any) -> Array:
        """The log of the mixture's density at each row."""
        return self._answers(X, lambda density, membership: density)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion on these rows. Lower is better."""
        scores = self.score_samples(X)
        return -2 * float(scores.sum()) + self._n_parameters() * math.log(len(scores))

    def aic(self, X: Any) -> float:
        """Akaike's information criterion on these rows. Lower is better."""
        return -2 * float(self.score_samples(X).sum()) + 2 * self._n_parameters()

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Draw new rows, in the order of their components, and return those components too."""
        check_is_fitted(self)
        if n_samples < 1:
            raise InputError(f"n_samples must be at least 1, not {n_samples}.")
        form, random = self._form(), check_random_state(self.random_state)
        sizes, parts = random.multinomial(n_samples, self.weights_), []
        with serial_blas():
            for c, covariance in enumerate(form.for_each(self.covariances_)):
                noise = random.standard_normal((sizes[c], form.width))
                if form.are_matrices:
                    parts.append(self.means_[c] + noise @ np.linalg.cholesky(covariance).T)
                else:
                    parts.append(self.means_[c] + noise * np.sqrt(covariance))
        return np.vstack(parts), np.repeat(np.arange(form.count), sizes)

    def _run(self, X: Array, form: Covariances, floor: Array, now: _Mixture, last: float) -> _Run:
        bounds: list[float] = []
        for iteration in range(1, self.max_iter + 1):
            factors = form.for_each(form.factors(now.covariances))
            likelihood, moments = Gaussians(now.weights, now.means, factors).expect(X)
            now = self._maximize(form, floor, moments, moments.means - now.means)
            bounds.append(likelihood / len(X))
            if self.verbose and iteration % self.verbose_interval == 0:
                print(f"Iteration {iteration}: mean log likelihood {bounds[-1]:.5f}")
            if abs(bounds[-1] - last) < self.tol:
                return _Run(now, bounds, True)
            last = bounds[-1]
        return _Run(now, bounds, False)

    def _maximize(self, form: Covariances, floor: Array, moments: Moments, moves: Any) -> _Mixture:
        if self.reg_covar == "auto":
            # Outweigh the rounding of the sums, which can dwarf the floor beside a far outlier.
            variances = moments.covariances
            variances = variances.diagonal(0, 1, 2) if form.are_matrices else variances
            floor = floor + 1e-12 * (np.abs(variances) + moves**2)
        counts = moments.counts + _LEAST_COUNT
        return _Mixture(counts / counts.sum(), moments.means, form.estimate(moments, floor))

    def _start(
        self, X: Array, form: Covariances, floor: Array, rng: np.random.Generator, first: bool
    ) -> _Mixture:
        weights = self._given("weights_init", (form.count,))
        means = self._given("means_init", (form.count, form.width))
        precisions = self._given("precisions_init", form.shape)
        if weights is not None and (weights.min() < 0 or abs(weights.sum() - 1) > 1e-6):
            raise InputError("weights_init must add up to 1, and none may be negative.")
        given: list[Any] = [weights, means, None]
        if precisions is not None:
            given[2] = form.from_precisions(precisions)
        if any(part is None for part in given):
            found = self._maximize(form, floor, self._first_moments(X, form, rng, first), 0)
            given = [found[i] if part is None else part for i, part in enumerate(given)]
        return _Mixture(*given)

    def _first_moments(
        self, X: Array, form: Covariances, rng: np.random.Generator, first: bool
    ) -> Moments:
        count, full = form.count, form.are_matrices
        if self.init_params == "random":
            shares = rng.random((count, len(X)))
            return moments_of(X, shares / shares.sum(axis=0), full)
        seeds: Any
        if self.init_params == "random_from_data":
            seeds = X[rng.choice(len(X), count, replace=False)]
        elif self.init_params == "kmeans" and first:
            seeds = "k-means++"
        else:
            # The full search ends in the same place nearly every time, so restarts go without.
            seeds = kmeans_plus_plus(rows_of(X, None, count), count, rng)
        if self.init_params == "kmeans":
            labels = KMeans(count, init=seeds, random_state=rng.integers(2**31)).fit(X).labels_
            return moments_of(X, labels == np.arange(count)[:, None], full)
        no_spread = form.for_each(np.zeros(form.shape))
        return Moments(np.ones(count), seeds, no_spread)

    def _given(self, name: str, shape: tuple[int, ...]) -> Array | None:
        if getattr(self, name) is None:
            return None
        values = np.array(getattr(self, name), np.float64)
        if values.shape != shape or not np.isfinite(values).all():
            raise InputError(f"{name} must be finite numbers in the shape {shape}.")
        return values

    def _answers(self, X: Any, pick: Callable[[Array, Array], Array]) -> Array:
        X = self._checked_rows(X, reset=False)

        def answer(rows: slice, density: Array, membership: Array) -> Array | int:
            known = np.isfinite(density)
            return pick(density, membership) if known.all() else rows.start + int(known.argmin())

        factors = self._form().for_each(self.precisions_cholesky_)
        blocks = Gaussians(self.weights_, self.means_, factors).each_block(X, answer)
        if lost := [row for row in blocks if isinstance(row, int)]:
            refuse_non_finite(X)
            raise InputError(f"Row {lost[0]} is too far from every component to be scored.")
        return np.concatenate(blocks)

    def _form(self) -> Covariances:
        return Covariances(self.covariance_type, *self.means_.shape)

    def _n_parameters(self) -> int:
        return self._form().free_parameters + self.means_.size + len(self.means_) - 1

    def _check_loaded(self) -> None:
        self._validate_params()
        form = self._form()
        require(form.count > 0 and form.width == self.n_features_in_, "the means' shape")
        require(self.weights_.shape == (form.count,), "the weights' shape")
        for values in (self.covariances_, self.precisions_cholesky_):
            require(values.shape == form.shape, "the covariances' shape")
        for values in (self.weights_, self.means_, self.covariances_, self.precisions_cholesky_):
            require(np.isfinite(values).all(), "the components' values")
