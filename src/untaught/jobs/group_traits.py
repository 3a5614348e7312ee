"""Measures how each group differs from the whole table in one column."""

import math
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
_BINS, _LEVELS = 24, 3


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


def distribution(column: Column, trait: Trait, rows: Array, weights: Array) -> Trait:
    """The shares of a group's `rows` and of the whole table, by bin or by category."""
    coder = column.plan.coder
    if isinstance(coder, Levels):
        size = len(coder.names) + 2
        own, overall = _shares(column.values % size, rows, weights, size)
        # Show what the group has most of, and what it would have if it were like the table.
        order = np.argsort(-np.maximum(own, overall)[:-2], kind="stable")[:_LEVELS].tolist()
        names = [name or "empty" for name in coder.names]
        levels = dict.fromkeys([names.index(trait["value"]), *order])
        return {
            "levels": [
                {"value": names[level], "share": own[level], "overall_share": overall[level]}
                for level in [*levels][:_LEVELS]
            ]
        }
    present = np.isfinite(column.values)
    known, rows = column.values[present], rows[present[rows]]
    # The axis leaves out the wildest values, which join the end bins, but never the group.
    # So its ends give away no single row either.
    tail = min(max(0.01, 5 / len(known)), 0.25)
    ends = [*np.quantile(known, (tail, 1 - tail)), *np.quantile(column.values[rows], _RANGE)]
    low, high = float(min(ends)), float(max(ends))
    logarithmic = isinstance(coder, Scale) and coder.logarithmic and 0 < 20 * low < high
    if not logarithmic and np.all(known == np.rint(known)):
        # Bins that held unequal counts of whole numbers would draw a comb.
        low, high = math.floor(low), math.ceil(high)
        step = math.ceil((high - low + 1) / _BINS)
        edges = low - 0.5 + step * np.arange(math.ceil((high - low + 1) / step) + 1.0)
        high = low + step * (len(edges) - 1) - 1
    else:
        edges = (np.geomspace if logarithmic else np.linspace)(low, high, _BINS + 1)
    bins = np.searchsorted(edges[1:-1], column.values)
    own, overall = _shares(bins, rows, weights * present, len(edges) - 1)
    axis = {"low": low, "high": high, "logarithmic": bool(logarithmic)}
    return {"histogram": {**axis, "shares": own, "overall_shares": overall}}


def _shares(codes: Array, rows: Array, weights: Array, size: int) -> tuple[Any, Any]:
    own = np.bincount(codes[rows], minlength=size) / len(rows)
    overall = np.bincount(codes, weights, size) / weights.sum()
    return own.round(6).tolist(), overall.round(6).tolist()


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
