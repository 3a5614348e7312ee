"""Measures how each group differs from the whole table in one column."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from untaught.core.arrays import Array
from untaught.jobs.group_rules import Column
from untaught.tables.levels import Levels
from untaught.tables.scales import Scale

Trait = dict[str, Any]

# Smaller differences, in standard deviations and in shares of rows, are not worth a mention.
_MIN_EFFECT, _MIN_SHARE_GAP = 0.25, 0.15
_MIN_ERRORS = 3  # standard errors, for a column that had no part in making the groups
_RANGE = (0.1, 0.9)


def column_traits(
    column: Column, dtype: pl.DataType, members: list[Array], weights: Array
) -> dict[int, Trait]:
    """The groups that stand out in this column. Each `effect` is in standard deviations."""
    coder = column.plan.coder
    if isinstance(coder, Levels):
        traits = _category_traits(column.values, coder, members, weights)
    else:
        traits = _number_traits(column, members, weights)
        if column.plan.kind == "date":
            traits = {group: _as_dates(trait, dtype) for group, trait in traits.items()}
    shared = {"column": column.plan.name, "used": column.plan.used}
    return {group: shared | trait for group, trait in traits.items()}


def _number_traits(column: Column, members: list[Array], weights: Array) -> dict[int, Trait]:
    numbers, coder = column.values, column.plan.coder
    present = np.isfinite(numbers)
    known, shares = numbers[present], weights[present]
    if not len(known) or known.min() == known.max():
        return {}
    overall_mean = float(np.sum(known * (shares / shares.sum())))
    places = coder.encode(numbers) if isinstance(coder, Scale) else (numbers - overall_mean)
    places = places / (1 if coder else known.std())
    places -= np.average(places[present], weights=shares)
    overall_range = np.quantile(known, _RANGE, weights=shares, method="inverted_cdf").tolist()
    traits = {}
    for group, everyone in enumerate(members):
        rows = everyone[present[everyone]]
        if not len(rows) or len(rows) == len(known):
            continue
        mean, effect = float(np.sum(numbers[rows] / len(rows))), float(places[rows].mean())
        # A group of most rows is always near the overall mean, so judge it against the rest.
        rest = 1 - weights[rows].sum() / shares.sum()
        luck = 0 if column.plan.used else _MIN_ERRORS * np.sqrt(rest / len(rows))
        if abs(effect) > max(_MIN_EFFECT * rest, luck) and (effect > 0) == (mean > overall_mean):
            traits[group] = {
                "effect": effect,
                "mean": mean,
                "overall_mean": overall_mean,
                "range": np.quantile(numbers[rows], _RANGE, method="inverted_cdf").tolist(),
                "overall_range": overall_range,
            }
    return traits


def _category_traits(
    numbers: Array, coder: Levels, members: list[Array], weights: Array
) -> dict[int, Trait]:
    size = len(coder.names) + 2  # the last two are gaps and unknown values
    codes = numbers % size
    overall = np.bincount(codes, weights, size)[:-2] / weights.sum()
    traits = {}
    for group, rows in enumerate(members):
        if not 0 < len(rows) < len(codes):
            continue
        shares = np.bincount(codes[rows], minlength=size)[:-2] / len(rows)
        level = int((shares - overall).argmax())
        excess, rest = shares[level] - overall[level], 1 - weights[rows].sum() / weights.sum()
        deviation = np.sqrt(abs(overall[level] * (1 - overall[level])))
        luck = _MIN_ERRORS * deviation * np.sqrt(rest / len(rows))
        if excess > max(_MIN_SHARE_GAP * rest, luck):
            traits[group] = {
                "effect": float(excess / deviation),
                "value": coder.names[level] or "empty",
                "share": float(shares[level]),
                "overall_share": float(overall[level]),
            }
    return traits


def _as_dates(trait: Trait, dtype: pl.DataType) -> Trait:
    def text(value: float) -> str:
        if dtype == pl.Time:
            return f"{datetime.min + timedelta(seconds=value):%H:%M}"
        return str(np.datetime64(int(value // 1), "D")) if dtype.is_temporal() else f"{value:.0f}"

    spans = {key: [*map(text, trait[key])] for key in ("range", "overall_range")}
    return {"effect": trait["effect"], **spans}
