"""Says what sets each group apart, in the user's own columns and units."""

from typing import Any

import numpy as np
import polars as pl

from untaught.core.arrays import Array
from untaught.tables.encoder import mean_and_deviation
from untaught.tables.read import MISSING_WORDS

Trait = dict[str, Any]

_MAX_NUMBERS, _MAX_CATEGORIES, _MAX_LEVELS = 4, 2, 50
# Smaller differences, in standard deviations and in shares of rows, are not worth a mention.
_MIN_EFFECT, _MIN_SHARE_GAP = 0.25, 0.15
_RANGE = (0.1, 0.9)


def describe_groups(
    values: pl.DataFrame, used: list[str], labels: Array, k: int
) -> list[dict[str, Any]]:
    """Each group's size, a short name, and its strongest traits beside the whole table's."""
    sizes = np.bincount(labels, minlength=k)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    numbers = [_number_traits(values[name], members) for name in used]
    categories = [
        _category_traits(column, members)
        for column in values
        if column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean)
        and column.n_unique() <= _MAX_LEVELS
    ]
    groups = []
    for group, size in enumerate(sizes.tolist()):
        strongest = _strongest(numbers, group)[:_MAX_NUMBERS]
        groups.append(
            {
                "id": group,
                "size": size,
                "share": size / len(labels),
                "name": _name(strongest),
                "numbers": strongest,
                "categories": _strongest(categories, group)[:_MAX_CATEGORIES],
            }
        )
    return groups


def _number_traits(column: pl.Series, members: list[Array]) -> dict[int, Trait]:
    numbers = column.cast(pl.Float64).to_numpy()
    present = numbers[np.isfinite(numbers)]
    overall_mean, deviation = mean_and_deviation(present)
    overall_range = np.quantile(present, _RANGE).tolist()
    traits = {}
    for group, rows in enumerate(members):
        own = numbers[rows]
        own = own[np.isfinite(own)]
        if not len(own):
            continue
        mean, _ = mean_and_deviation(own)
        effect = (mean - overall_mean) / deviation
        # A group of most rows is always near the overall mean, so judge it against the rest.
        if abs(effect) > _MIN_EFFECT * max(1 - len(own) / len(present), 1e-6):
            traits[group] = {
                "column": column.name,
                "effect": effect,
                "mean": mean,
                "overall_mean": overall_mean,
                "range": np.quantile(own, _RANGE).tolist(),
                "overall_range": overall_range,
            }
    return traits


def _category_traits(column: pl.Series, members: list[Array]) -> dict[int, Trait]:
    text = column.cast(pl.String).fill_null("")
    levels = text.unique().sort()
    codes = text.rank("dense").to_numpy() - 1
    overall = np.bincount(codes) / len(codes)
    is_gap = levels.is_in(MISSING_WORDS).to_numpy()
    traits = {}
    for group, rows in enumerate(members):
        shares = np.bincount(codes[rows], minlength=len(levels)) / max(len(rows), 1)
        excess = np.where(is_gap, 0, shares - overall)
        level = int(excess.argmax())
        standard_error = np.sqrt(overall[level] * (1 - overall[level]) / max(len(rows), 1))
        if excess[level] > max(_MIN_SHARE_GAP, 3 * standard_error):
            traits[group] = {
                "column": column.name,
                "effect": float(excess[level]),
                "value": levels[level],
                "share": float(shares[level]),
                "overall_share": float(overall[level]),
            }
    return traits


def _strongest(columns: list[dict[int, Trait]], group: int) -> list[Trait]:
    traits = [column[group] for column in columns if group in column]
    return sorted(traits, key=lambda trait: -abs(trait["effect"]))


def _name(traits: list[Trait]) -> str:
    words = [f"{'high' if each['effect'] > 0 else 'low'} {each['column']}" for each in traits[:2]]
    return ", ".join(words) or "near the average"
