"""The detector's view of a table: standardized numbers, level numbers, and features of both."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.tables.encoder import require_columns
from untaught.tables.gaps import fill_gaps, fit_precision
from untaught.tables.kinds import as_numbers
from untaught.tables.levels import Levels
from untaught.tables.plans import Plan, sample_rows
from untaught.tables.read import Table
from untaught.tables.scales import Scale

_FARTHEST = 1e6  # deviations; keeps squares finite in float32


class Values(NamedTuple):
    """Rows in the user's own units. Gaps are NaN, and `levels.MISSING`."""

    numbers: Array
    levels: Array

    def take(self, rows: Array | slice | int) -> "Values":
        return Values(self.numbers[rows], self.levels[rows])


class Seen(NamedTuple):
    """`features` begin with the standardized numbers. Their gaps are filled, and marked in `gaps`.
    In `plain` the same numbers have no logarithm, and a long tail shrinks its whole column."""

    features: Array
    plain: Array
    gaps: Array
    levels: Array

    def take(self, rows: Array | slice) -> "Seen":
        return Seen(*(part[rows] for part in self))


@dataclass(frozen=True)
class Columns:
    numbers: list[Plan]
    categories: list[Plan]
    precision: Array = field(default_factory=lambda: np.empty((0, 0)))  # for filling gaps
    usual: Array = field(default_factory=lambda: np.empty((0, 2)))  # each number's middle 90%
    plain_scales: Array = field(default_factory=lambda: np.empty((2, 0)))  # origins, then units

    @classmethod
    def of_array(cls, X: Array) -> "Columns":
        """An array holds measurements and nothing else."""
        plans = []
        for j, column in enumerate(X[sample_rows(len(X))].T.astype(np.float64)):
            present = np.sort(column[~np.isnan(column)])
            varies = len(present) and present[0] < present[-1]
            scale = Scale.fit(present) if varies else _constant(present[:1].sum())
            plans.append(Plan(f"column {j}", "number", True, "", scale))
        return cls(plans, [])

    @classmethod
    def of_table(cls, table: Table, plans: list[Plan]) -> "Columns":
        """A constant tells nothing of groups, but a new row that leaves it is an anomaly."""
        numbers: list[Plan] = []
        categories: list[Plan] = []
        for plan in plans:
            column = table.values[plan.name]
            if (
                plan.kind == "constant"
                and plan.chosen
                and column.dtype.is_numeric()
                and column.count()
            ):
                value = as_numbers(column.drop_nulls().head(1))[0]
                numbers.append(replace(plan, coder=_constant(value)))
            elif plan.used:
                (numbers if isinstance(plan.coder, Scale) else categories).append(plan)
        if not numbers and not categories:
            raise InputError(f"{table.name} has no column of numbers or categories to watch.")
        return cls(numbers, categories)

    def read(self, table: Table) -> Values:
        """Only a constant column may be absent."""
        require_columns(table, [plan.name for plan in self.plans if plan.used])
        numbers = np.full((len(self.numbers), table.values.height), np.nan)
        for j, plan in enumerate(self.numbers):
            column = table.values.get_column(plan.name, default=None)
            if plan.used or (column is not None and column.dtype.is_numeric()):
                numbers[j] = plan.read(table)
        levels = np.array([plan.read(table) for plan in self.categories], np.int16)
        return Values(numbers.T, levels.reshape(-1, table.values.height).T)

    def learned_from(self, sample: Values) -> "Columns":
        usual = np.zeros((len(self.numbers), 2))
        plain = np.array([[scale.anchor, scale.unit] for scale in self.scales]).reshape(-1, 2).T
        for j, column in enumerate(sample.numbers.T):
            if len(present := column[~np.isnan(column)]):
                usual[j] = np.quantile(present, (0.05, 0.95), method="nearest")
                if span := np.ptp(present.astype(np.float64)):
                    shares = (present - plain[0, j]) / span
                    plain[:, j] = (
                        plain[0, j] + shares.mean() * span,
                        max(shares.std(), 1 / 6) * span,
                    )
        precision = fit_precision(self._with_gaps(sample).clip(-6, 6))
        return replace(self, precision=precision, usual=usual, plain_scales=plain)

    def see(self, values: Values) -> Seen:
        features = self._with_gaps(values)
        gaps = np.isnan(features[:, : len(self.numbers)])
        plain = fill_gaps(features, self.precision).copy()
        with np.errstate(over="ignore"):
            numbers = values.numbers.astype(np.float64)
            for j in np.flatnonzero(gaps.any(axis=0)):
                numbers[gaps[:, j], j] = self.scales[j].restore(
                    features[gaps[:, j], j].astype(float)
                )
            scaled = (numbers - self.plain_scales[0]) / self.plain_scales[1]
        plain[:, : len(self.numbers)] = scaled.clip(-_FARTHEST, _FARTHEST)
        return Seen(features, plain, gaps, values.levels)

    def _with_gaps(self, values: Values) -> Array:
        features = np.empty((len(values.numbers), len(self.owners)), np.float32)
        scaled = np.array(values.numbers.T, np.float64, order="C")
        for j, scale in enumerate(self.scales):
            scaled[j] = scale.standardize(scaled[j])
        at = len(self.scales)
        features[:, :at] = scaled.clip(-_FARTHEST, _FARTHEST, out=scaled).T
        for coder, numbers in zip(self.coders, values.levels.T, strict=True):
            features[:, at : at + coder.patterns.shape[1]] = coder.patterns[numbers]
            at += coder.patterns.shape[1]
        return features

    @property
    def plans(self) -> list[Plan]:
        return self.numbers + self.categories

    @cached_property
    def scales(self) -> list[Scale]:
        return [plan.coder for plan in self.numbers if isinstance(plan.coder, Scale)]

    @cached_property
    def coders(self) -> list[Levels]:
        return [plan.coder for plan in self.categories if isinstance(plan.coder, Levels)]

    @cached_property
    def owners(self) -> Array:
        """For each feature, the place of its column in `plans`."""
        widths = [1] * len(self.scales) + [coder.patterns.shape[1] for coder in self.coders]
        return np.repeat(np.arange(len(widths)), widths)


def _constant(value: float) -> Scale:
    """With no spread to go by, a twentieth of the value stands in for one."""
    return Scale(float(value), abs(float(value)) / 20 or 0.1, False)
