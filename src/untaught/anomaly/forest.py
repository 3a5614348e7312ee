"""The isolation forest: scikit-learn's interface over compiled trees."""

import warnings
from contextlib import AbstractContextManager
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import OutlierMixin
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions

from untaught.anomaly.isolation_trees import Trees, column_ranges, grow, join
from untaught.core.arrays import Array, refuse_non_finite
from untaught.core.errors import InputError
from untaught.core.estimator import Estimator, checked_weights, generator_from
from untaught.core.model_file import require
from untaught.core.threads import limit_threads, run_blocks, spans, thread_count

_BLOCK_ROWS = 8192
_BLOCK_CELLS = 1 << 21


class IsolationForest(OutlierMixin, Estimator):
    """Score rows by how few random cuts set them apart (Liu, Ting and Zhou, 2008).

    A drop-in for scikit-learn's `IsolationForest`. Unlike that one, it notices how far a new row
    lies outside the range of the training rows, even in a column that never varied.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_samples : "auto", int or float
        The rows for each tree, as a count or a share. "auto" is at most 256.
    contamination : "auto" or float
        The share of training rows to flag. "auto" flags scores below -0.5.
    max_features : int or float
        The columns for each tree, as a count or a share.
    bootstrap : bool
        Draw each tree's rows with replacement.
    n_jobs : int or None
        The most threads to use. None and -1 are all, -2 is all but one.
    random_state : int, RandomState or None
    verbose : int
        Print the outcome of the fit.
    warm_start : bool
        Keep the trees of the last fit, and add to them.

    Attributes
    ----------
    offset_, max_samples_, n_features_in_, feature_names_in_
        As in scikit-learn.
    ranges_ : array of shape (2, n_features_in_)
        The least and the greatest training value of each column.
    trees_ : the nodes of all trees, in flat arrays

    Examples
    --------
    >>> IsolationForest(random_state=0).fit([[0.0]] * 300).predict([[0.0], [1e6]]).tolist()
    [1, -1]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_estimators": [Interval(Integral, 1, None, closed="left")],
        "max_samples": [
            StrOptions({"auto"}),
            Interval(Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0, 1, closed="right"),
        ],
        "contamination": [StrOptions({"auto"}), Interval(Real, 0, 0.5, closed="right")],
        "max_features": [
            Interval(Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0, 1, closed="right"),
        ],
        "bootstrap": ["boolean"],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
        "warm_start": ["boolean"],
    }
    trees_: Trees
    ranges_: Array

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: str | float = "auto",
        contamination: str | float = "auto",
        max_features: float = 1.0,
        bootstrap: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.contamination = contamination
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the trees. Whole-number weights count as repeats; others set a row's chance."""
        self._validate_params()
        kept = [self.trees_] if self.warm_start and hasattr(self, "trees_") else []
        grown = len(self.trees_.roots) if kept else 0
        if self.n_estimators < grown:
            raise InputError(
                f"n_estimators={self.n_estimators} must be at least the {grown} trees already "
                "grown when warm_start=True."
            )
        if self.n_estimators == grown:
            message = "Warm-start fitting without increasing n_estimators does not fit new trees."
            warnings.warn(message, stacklevel=2)
        X = self._checked(X, reset=not kept)
        weights = checked_weights(sample_weight, X)

        with self._threads():
            ranges = _finite_ranges(X)
            if weights is not None and not weights.all():
                X, weights = X[weights > 0], weights[weights > 0]
                ranges = _finite_ranges(X)
            self.trees_ = join(kept + self._new_trees(X, weights, grown))
            self.ranges_ = column_ranges(np.vstack([ranges, self.ranges_])) if kept else ranges
            self.offset_ = -0.5
            if not isinstance(self.contamination, str):
                self.offset_ = float(np.quantile(self._scores(X), self.contamination))
        if self.verbose:
            print(f"Grew {self.n_estimators - grown} trees of {self.max_samples_} rows each.")
        return self

    def score_samples(self, X: Any) -> Array:
        """A score between -1 and 0 for each row. The lower, the more abnormal."""
        X = self._checked(X)
        with self._threads():
            return self._scores(X)

    def decision_function(self, X: Any) -> Array:
        """The score minus `offset_`: negative for anomalies."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """-1 for anomalies, 1 for other rows."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _new_trees(self, X: Any, weights: Array | None, grown: int) -> list[Trees]:
        population, width = X.shape
        if weights is not None:
            if weights.max() < 2**32 and (weights == np.rint(weights)).all():
                population = int(weights.sum())
            else:
                weights = weights / weights.max()
                weights *= population / weights.sum()
        ends = None if weights is None else np.cumsum(weights)[:-1]
        size = self.max_samples_ = self._sample_size(population)
        allowed = _count(self.max_features, width)
        if allowed > width:
            raise InputError(f"max_features={allowed} is more than the {width} columns of X.")

        def tree(seed: int) -> Trees:
            rng = np.random.default_rng(seed)
            rows = rng.choice(population, size, replace=self.bootstrap)
            shift = rng.random()
            sample = X[rows if ends is None else np.searchsorted(ends, rows + shift, "right")]
            low, high = column_ranges(sample)
            usable = low < high
            if allowed < width:
                usable[rng.choice(width, width - allowed, replace=False)] = False
            return grow(sample, np.flatnonzero(usable), int(rng.integers(2**63)))

        seeds = generator_from(self.random_state).integers(2**63, size=self.n_estimators)
        # A small tree's time goes to Python, where threads would only queue.
        with limit_threads(1 if size < 2000 else None):
            return run_blocks(tree, seeds[grown:].tolist())

    def _sample_size(self, population: int) -> int:
        if isinstance(self.max_samples, str):
            return min(256, population)
        size = _count(self.max_samples, population)
        if size > population:
            warnings.warn(
                f"max_samples ({size}) is greater than the total number of samples "
                f"({population}). max_samples will be set to n_samples for estimation.",
                stacklevel=4,
            )
        return min(size, population)

    def _scores(self, X: Any) -> Array:
        trees, (low, high) = self.trees_, self.ranges_
        is_sparse = sparse.issparse(X)
        # A sparse block is made dense where trees read it, and where an unstored 0 would be news.
        read = np.append(trees.columns, np.flatnonzero((low > 0) | (high < 0)))

        def score(span: slice) -> Array:
            block = X[span]
            if is_sparse:
                dense, cells = block[:, read].toarray(), block.tocoo()
                lengths = trees.mean_lengths(dense, np.arange(len(trees.columns)))
                chances = _cut_off_chances(dense, self.ranges_[:, read])
                stored = _gap_shares(cells.data, low[cells.col], high[cells.col])
                with np.errstate(invalid="ignore"):
                    np.maximum.at(chances, cells.row, stored)
            else:
                lengths = trees.mean_lengths(block, trees.columns)
                chances = _cut_off_chances(block, self.ranges_)
            return np.asarray(-np.exp2(lengths * (chances - 1)))

        size = min(_BLOCK_ROWS, 1 + _BLOCK_CELLS // (len(read) if is_sparse else X.shape[1]))
        scores = np.concatenate(run_blocks(score, spans(X.shape[0], size)))
        if np.isnan(scores).any():
            refuse_non_finite(X)
        return scores

    def _checked(self, X: Any, reset: bool = False) -> Any:
        X = self._checked_rows(X, reset, accept_sparse="csr")
        if sparse.issparse(X) and not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        return X

    def _threads(self) -> AbstractContextManager[None]:
        asked = self.n_jobs or -1
        return limit_threads(asked if asked > 0 else max(1, thread_count() + 1 + asked))

    def _check_loaded(self) -> None:
        self._validate_params()
        require(isinstance(self.trees_, Trees), "the trees")
        self.trees_.check(self.n_features_in_)
        ranges = self.ranges_
        require(ranges.shape == (2, self.n_features_in_), "the ranges' shape")
        require(ranges.dtype == np.float64 and np.isfinite(ranges).all(), "the ranges' values")
        require(-1 <= self.offset_ <= 0, "the threshold")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _count(amount: float, total: int) -> int:
    """A whole number stands for itself, and a float for a share of `total`."""
    return int(amount) if isinstance(amount, int | np.integer) else max(1, int(amount * total))


def _finite_ranges(X: Any) -> Array:
    blocks = [X] if sparse.issparse(X) else [X[span] for span in spans(len(X), 8 * _BLOCK_ROWS)]
    ranges = column_ranges(np.vstack(run_blocks(column_ranges, blocks)))
    if not np.isfinite(ranges).all():
        refuse_non_finite(X)
    return ranges


def _cut_off_chances(X: Array, ranges: Array) -> Array:
    """For each row, the chance that one cut in its most remote column parts it from all the
    training rows: 0 inside their range, and NaN for a row that is not finite."""
    (low, high), (least, most) = ranges, column_ranges(X)
    left = np.flatnonzero(~((low <= least) & (most <= high)))
    return np.asarray(_gap_shares(X[:, left], low[left], high[left]).max(axis=1, initial=0.0))


def _gap_shares(values: Array, low: Array, high: Array) -> Array:
    """The empty share of each range, once it is stretched to reach the value."""
    # Halves cannot overflow when subtracted.
    values, low, high = values.astype(np.float64) / 2, low / 2, high / 2
    gaps = np.abs(values - np.clip(values, low, high))
    with np.errstate(invalid="ignore"):
        return np.where(gaps == 0, 0.0, gaps / (gaps + (high - low)))
