"""The anomaly detector: reads any table, fits a scorer, and sets a threshold that holds."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils._param_validation import Interval, StrOptions

from untaught.anomaly import drift
from untaught.anomaly.columns import Columns, Seen, Values
from untaught.anomaly.reasons import reasons
from untaught.anomaly.scorer import METHODS, MOST_FROM_CORE, Blend, Scorer
from untaught.anomaly.shift import Shift
from untaught.anomaly.threshold import normal_scores, rows_needed, threshold
from untaught.core import progress
from untaught.core.arrays import Array, refuse_non_finite
from untaught.core.errors import InputError
from untaught.core.estimator import Estimator, generator_from
from untaught.core.model_file import require
from untaught.core.threads import run_blocks, serial_blas, spans
from untaught.tables.inputs import is_table, table_for
from untaught.tables.plans import Plan, plan_columns, sample_rows
from untaught.tables.read import Table

_MOST_ROWS = 10_000  # learned from; more where `false_alarms` is too small to be checked on these
_FOLDS = 2


class AnomalyDetector(OutlierMixin, Estimator):
    """Flags extreme values, broken relations, rare combinations and small far clumps, and says why.

    It takes an array of numbers, or a mixed table as a path or frame. The training rows may hold
    anomalies themselves. A row's score never depends on its batch.

    Parameters
    ----------
    method : "auto", "robust", "neighbors", "pca" or "forest"
        "auto" blends the first two with checks of relations and categories. The others are robust
        Mahalanobis distance, distance to sampled normal rows, PCA reconstruction error and an
        isolation forest.
    false_alarms : float
        A ceiling on the share of normal rows that are flagged, never a quota.
    ordered : "auto" or bool
        Whether the rows are in time order, so that slow drift is normal. "auto" tells from a date
        column or from the rows' serial correlation.
    ignore, only, kinds
        For tables, as in `TableEncoder`.
    random_state : int, RandomState or None

    Attributes
    ----------
    offset_ : float
        Rows whose `score_samples` lies below it are flagged. As in scikit-learn, lower is odder.
    ordered_ : bool
    false_alarm_rate_ : float
        The share of held-out normal rows that the threshold flags, as an estimate for new ones.
    backtest_ : dict or None
        For ordered rows: how the threshold of the earlier rows did on the later ones.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> detector = AnomalyDetector(random_state=0).fit(X)
    >>> detector.predict([[0, 0, 0], [0, 9, 0]]).tolist()
    [1, -1]
    >>> detector.explain([[0, 9, 0]])[0][:13]
    'column 1 is 9'
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "method": [StrOptions(set(METHODS))],
        "false_alarms": [Interval(Real, 0, 0.5, closed="right")],
        "ordered": [StrOptions({"auto"}), "boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        method: str = "auto",
        *,
        false_alarms: float = 0.01,
        ordered: str | bool = "auto",
        ignore: Sequence[str] | None = None,
        only: Sequence[str] | None = None,
        kinds: Mapping[str, str] | None = None,
        random_state: Any = None,
    ) -> None:
        self.method = method
        self.false_alarms = false_alarms
        self.ordered = ordered
        self.ignore = ignore
        self.only = only
        self.kinds = kinds
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what is normal."""
        self.fit_quietly(X)
        if self.shortage_:
            warnings.warn(self.shortage_, stacklevel=2)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit, and mark each of the same rows: -1 for an anomaly, 1 for a normal row."""
        X = table_for(self, X, reset=True) if is_table(X) else X
        return self.fit(X).predict(X)

    def score_samples(self, X: Any) -> Array:
        """Minus each row's anomaly score, which is 0 for a typical row."""
        return -self.scores(self.values(X))

    def decision_function(self, X: Any) -> Array:
        """Negative for the rows that are flagged."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """-1 for an anomaly, 1 for a normal row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def explain(self, X: Any) -> list[str]:
        """What is most unusual about each row. Meant for the flagged ones."""
        return self.reasons(self.values(X))

    def shifted_columns(self, X: Any) -> list[dict[str, Any]]:
        """The columns in which this batch as a whole has moved away from the training rows."""
        return self.shift_.columns(self.values(X), self.columns_)

    def drifting_columns(self) -> list[str]:
        """The columns that drifted over the training rows, and so may wander without an alarm."""
        numbers = self.columns_.numbers
        return [
            plan.name for plan, drifts in zip(numbers, self.shift_.drifting, strict=True) if drifts
        ]

    def values(self, X: Any) -> Values:
        """Read `X` once, for `scores` and `reasons`."""
        if hasattr(self, "reading_"):
            return self.columns_.read(table_for(self, X, reset=False))
        if hasattr(self, "columns_") and isinstance(X, str | os.PathLike):
            raise InputError(
                "This detector was fitted on an array, so it knows no column names. Give it an "
                "array, or fit it on a file or frame."
            )
        return self._array(X, reset=False)

    def scores(self, values: Values) -> Array:
        def score(rows: slice) -> Array:
            return self.blend_.score(self.scorer_.parts(self.columns_.see(values.take(rows))))

        size = max(64, 2**17 // len(self.columns_.owners))
        return np.concatenate(run_blocks(score, spans(len(values.numbers), size)))

    def reasons(self, values: Values, brief: bool = False) -> list[str]:
        seen = self.columns_.see(values)
        return reasons(values, seen, self.columns_, self.scorer_, self.allowance_, brief)

    def _array(self, X: Any, reset: bool) -> Values:
        X = self._checked_rows(X, reset)
        if np.isinf(X).any():
            refuse_non_finite(np.where(np.isnan(X), 0, X))
        return Values(X, np.empty((len(X), 0), np.int16))

    def fit_quietly(self, X: Any) -> None:
        """`fit`, for a caller that reports `shortage_` itself."""
        self._validate_params()
        self.__dict__.pop("reading_", None)
        timeline = None
        if is_table(X):
            table = table_for(self, X, reset=True)
            plans = plan_columns(table, self.ignore or (), self.only or (), self.kinds or {})
            columns, timeline = Columns.of_table(table, plans), _timeline(table, plans)
            self.reading_ = replace(table.reading, needed=tuple(p.name for p in plans if p.used))
            values = columns.read(table)
        else:
            values = self._array(X, reset=True)
            columns = Columns.of_array(values.numbers)
        if len(values.numbers) < 2:
            raise InputError("One row (1 sample) cannot show what is normal; give more.")
        with progress.task("Learning what is normal"), serial_blas():
            self._learn(columns, values, timeline)

    def _learn(self, columns: Columns, values: Values, timeline: Array | None) -> None:
        total, rng = len(values.numbers), generator_from(self.random_state)
        rows = sample_rows(total, max(_MOST_ROWS, 4 * rows_needed(self.false_alarms)))
        sample = values.take(rows if timeline is None else timeline[rows])
        self.columns_ = columns = columns.learned_from(sample)
        seen = columns.see(sample)
        self.ordered_ = self._is_ordered(values, timeline is not None)

        def fitted(part: Seen) -> tuple[Scorer, Array]:
            allowance = np.zeros(len(columns.owners))
            if self.ordered_:
                allowance[: len(columns.numbers)] = drift.allowances(
                    part.features[:, : len(columns.numbers)]
                )
            return Scorer.fit(part, columns, allowance, self.method, rng), allowance

        # Every row is scored by a model that did not see it, as a new row would be.
        self.scorer_, self.allowance_ = fitted(seen)
        folds = rng.permutation(len(rows)) % _FOLDS
        held_out = np.hstack(
            [
                fitted(seen.take(folds != fold))[0].parts(seen.take(folds == fold))
                for fold in range(_FOLDS)
            ]
        )
        self.blend_ = Blend.fit(held_out)
        normal = normal_scores(self.blend_.score(held_out), MOST_FROM_CORE)
        limit = threshold(normal, self.false_alarms)

        self.backtest_ = None
        if self.ordered_:
            cut = 2 * len(rows) // 3
            later = self.blend_.score(
                fitted(seen.take(slice(cut)))[0].parts(seen.take(slice(cut, None)))
            )
            # Faults in the training rows must not raise the threshold without bound.
            raised = max(
                limit,
                min(threshold(normal_scores(later, MOST_FROM_CORE), self.false_alarms), limit + 1),
            )
            rates = [float(np.mean(later > each)) for each in (limit, raised)]
            self.backtest_ = {
                "earlier_rows": cut,
                "later_rows": len(later),
                "flagged_at_first": rates[0],
                "flagged": rates[1],
            }
            limit = raised

        self.offset_ = -limit
        self.false_alarm_rate_ = min(
            (np.count_nonzero(normal > limit) + 0.5) / (len(normal) + 1), self.false_alarms
        )
        self.shift_ = Shift.fit(sample, self.allowance_)
        self.fitted_rows_, needed = len(rows), rows_needed(self.false_alarms)
        self.shortage_ = None
        if total < needed:
            self.shortage_ = (
                f"{total:,} rows are too few to promise a false-alarm rate of "
                f"{100 * self.false_alarms:g}%; that takes {needed:,}."
            )

    def _is_ordered(self, values: Values, dated: bool) -> bool:
        if len(values.numbers) < drift.LEAST_ROWS or not self.columns_.numbers:
            return False
        if self.ordered != "auto":
            return bool(self.ordered)
        return dated or drift.is_serial(
            lambda rows: self.columns_.see(values.take(rows)).features[
                :, : len(self.columns_.numbers)
            ],
            len(values.numbers),
        )

    def _check_loaded(self) -> None:
        self._validate_params()
        width = len(self.columns_.owners)
        require(
            self.columns_.precision.shape in ((0, 0), (width, width)), "the features' relations"
        )
        require(self.columns_.precision.dtype == np.float64, "the features' relations")
        # The kernels behind the parts check their input's width, so one trial row checks them all.
        blank = Values(
            np.zeros((1, len(self.columns_.numbers))),
            np.zeros((1, len(self.columns_.categories)), np.int16),
        )
        require(np.isfinite(self.scores(blank)).all() and np.isfinite(self.offset_), "the scores")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _timeline(table: Table, plans: list[Plan]) -> Array | None:
    """The rows from oldest to newest, if a date column shows them to be in time order."""
    for plan in plans:
        column = table.values[plan.name]
        if plan.kind == "date" and column.dtype.is_temporal():
            steps = np.diff(column.to_physical().drop_nulls().to_numpy())
            rising, falling = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
            if max(rising, falling) >= 8 and min(rising, falling) <= 0.01 * (rising + falling):
                return np.arange(len(column))[:: 1 if rising > falling else -1]
    return None
