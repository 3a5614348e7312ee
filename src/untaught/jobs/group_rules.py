"""Finds a short rule, in the user's own units, that picks out one group."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from untaught.core.arrays import Array
from untaught.tables.levels import Levels
from untaught.tables.plans import Plan

_MAX_CONDITIONS = 4
_MIN_GAIN = 0.015  # in F1, for a condition to earn its place
_SLACK = 0.003  # in F1, given up for a rounder threshold


@dataclass(frozen=True)
class Column:
    """A column's values in the described rows: level numbers, or numbers with NaN for gaps."""

    plan: Plan
    values: Array

    @cached_property
    def order(self) -> Array:
        """The rows that hold a number, from its lowest value up."""
        return np.argsort(self.values)[: np.count_nonzero(~np.isnan(self.values))]


class _Step(NamedTuple):
    score: float
    column: Column
    test: str
    value: Any
    passes: Array


def find_rule(columns: list[Column], member: Array, weights: Array) -> dict[str, Any] | None:
    """Add the condition that raises F1 most, until none helps. A gap meets no condition.

    `precision` is the share of rows meeting the rule that are in the group, and `coverage` the
    share of the group that meets it.
    """
    hits = weights * member
    size, meets = hits.sum(), np.ones(len(member), bool)
    score = 2 * size / (size + weights.sum())
    conditions: dict[tuple[str, str, Any], dict[str, Any]] = {}
    for _ in range(_MAX_CONDITIONS):
        steps = [_best_step(column, meets, hits, weights) for column in columns]
        best = max(filter(None, steps), key=_merit, default=None)
        if best is None or best.score <= score + (_MIN_GAIN if conditions else 0):
            break
        score, meets = best.score, meets & best.passes
        # A second bound on the same side replaces the first.
        key = (best.column.plan.name, best.test, best.test == "is not" and best.value)
        conditions[key] = {"column": key[0], "test": best.test, "value": best.value}
    if not conditions:
        return None
    return {
        "text": _text(list(conditions.values())),
        "conditions": list(conditions.values()),
        "precision": float(hits[meets].sum() / weights[meets].sum()),
        "coverage": min(float(hits[meets].sum() / size), 1.0),
    }


def _merit(step: _Step) -> tuple[float, bool, int]:
    """Of equally good conditions, the one that reads most easily."""
    return round(step.score, 9), step.test != "is not", -len(str(step.value))


def _best_step(column: Column, meets: Array, hits: Array, weights: Array) -> _Step | None:
    def f1(caught: Array, covered: Array) -> Array:
        """For the rows on each side of every split."""
        caught, covered = (
            np.array([part[:-1], part[-1] - part[:-1]]) for part in (caught, covered)
        )
        return np.asarray(2 * caught / (covered + hits.sum()))

    values, coder = column.values, column.plan.coder
    if isinstance(coder, Levels):
        rows = np.flatnonzero(meets & (values >= 0))
        sums = (np.bincount(values[rows], each[rows], len(coder.names)) for each in (hits, weights))
        scores = f1(*(np.append(each, each.sum()) for each in sums))
        negated, level = divmod(int(scores.round(9).argmax()), len(coder.names))
        passes = (values != level) & (values >= 0) if negated else values == level
        test = "is not" if negated else "is"
        return _Step(scores[negated, level], column, test, coder.names[level], passes)

    rows = column.order[meets[column.order]]
    rising = values[rows]
    ends = np.append(np.flatnonzero(rising[1:] > rising[:-1]), len(rows) - 1)
    if len(ends) < 2:
        return None
    scores = f1(hits[rows].cumsum()[ends], weights[rows].cumsum()[ends])
    above, split = divmod(int(scores.argmax()), len(ends) - 1)
    worse = np.flatnonzero(scores[above] < scores[above, split] - _SLACK)
    first = worse[worse < split].max(initial=-1) + 1
    last = worse[worse > split].min(initial=len(ends) - 1)
    cut = roundest(float(rising[ends[first]]), float(rising[ends[last]]))
    passes = values >= cut if above else values < cut
    return _Step(scores[above, split], column, ">=" if above else "<", cut, passes)


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits above `low` and up to `high`, near their middle."""
    if not math.isfinite(high - low):
        return high
    coarsest = -math.floor(math.log10(high - low)) - 2
    for digits in range(coarsest, coarsest + 4):
        for near in (low / 2 + high / 2, high):
            if low < (cut := round(near, digits) + 0.0) <= high:
                return cut
    return high


def _text(conditions: list[dict[str, Any]]) -> str:
    by_column: dict[str, list[str]] = {}
    for each in conditions:
        value = each["value"]
        shown = (value or "empty") if isinstance(value, str) else f"{value:,.15g}"
        by_column.setdefault(each["column"], []).append(f"{each['test']} {shown}")
    return " and ".join(f"{name} {' and '.join(tests)}" for name, tests in by_column.items())
