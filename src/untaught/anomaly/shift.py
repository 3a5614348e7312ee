"""Tells when a whole batch has moved away from the training rows, and in which columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from untaught.anomaly.columns import Columns, Values
from untaught.charts.wording import number, percent
from untaught.core.arrays import Array
from untaught.tables.levels import MISSING, Levels
from untaught.tables.plans import sample_rows

_LEAST_ROWS = 20
_LEAST_MOVE = 0.2  # of the rows' share; half a deviation, for a Gaussian
_CHANCE = 2.2  # Kolmogorov's statistic passes this once in 8,000 tries
_KNOTS = np.linspace(0.02, 0.98, 25)


@dataclass(frozen=True)
class Shift:
    """Each number's quantiles, and the share of the training rows at or below each."""

    quantiles: Array
    shares: Array
    drifting: Array
    count: int

    @classmethod
    def fit(cls, values: Values, allowance: Array) -> "Shift":
        quantiles, shares = np.full((2, values.numbers.shape[1], len(_KNOTS)), np.nan)
        for j, column in enumerate(values.numbers.T):
            if len(present := np.sort(column[~np.isnan(column)])):
                quantiles[j] = present[(_KNOTS * len(present)).astype(int)]
                shares[j] = np.searchsorted(present, quantiles[j], "right") / len(present)
        return cls(quantiles, shares, allowance[: len(quantiles)] > 1, len(values.numbers))

    def columns(self, values: Values, columns: Columns) -> list[dict[str, Any]]:
        """The most moved first. A move must be both sizeable and beyond chance."""
        values = values.take(sample_rows(len(values.numbers)))
        found = [
            self._of_number(j, np.sort(column[~np.isnan(column)]))
            for j, column in enumerate(values.numbers.T)
        ] + [
            _of_category(coder, column[column != MISSING])
            for coder, column in zip(columns.coders, values.levels.T, strict=True)
        ]
        moved = [
            {"column": plan.name, "distance": round(distance, 3), "how": how}
            for plan, (distance, count, how) in zip(columns.plans, found, strict=True)
            if count >= _LEAST_ROWS
            and distance > max(_LEAST_MOVE, _CHANCE * (1 / count + 1 / self.count) ** 0.5)
        ]
        return sorted(moved, key=lambda each: -each["distance"])

    def _of_number(self, j: int, present: Array) -> tuple[float, int, str]:
        before = self.quantiles[j]
        if not len(present) or np.isnan(before[0]):
            return 0.0, 0, ""
        shares = np.searchsorted(present, before, "right") / len(present)
        now, step = present[(_KNOTS * len(present)).astype(int)], (before[-1] - before[0]) / 10
        was, is_now = (
            " to ".join(number(float(x), step) for x in q[[2, -3]]) for q in (before, now)
        )
        how = f"mostly {is_now}, was {was}" + "; it drifted in training too" * int(self.drifting[j])
        # A constant that rose leaves no row at or below it; one that fell leaves them all there.
        moved = np.abs(shares - self.shares[j]).max(
            initial=np.mean(present < before[0]) - _KNOTS[0]
        )
        return float(moved), len(present), how


def _of_category(coder: Levels, levels: Array) -> tuple[float, int, str]:
    size = len(coder.names) + 1
    now = np.bincount(np.where(levels < 0, size - 1, levels), minlength=size) / max(len(levels), 1)
    before = np.append(coder.counts / coder.total, 1 - coder.counts.sum() / coder.total)
    level = int(np.abs(now - before).argmax())
    name = "new values" if level == size - 1 else repr(coder.names[level][:60])
    how = f"{name} in {percent(now[level])} of rows, was {percent(before[level])}"
    return float(abs(now - before)[level]), len(levels), how
