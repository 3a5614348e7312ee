"""Says what sets each group apart, in the user's own columns and units."""

from typing import Any

import numpy as np

from untaught.core.arrays import Array
from untaught.tables.levels import Levels
from untaught.tables.plans import Plan
from untaught.tables.read import Table
from untaught.tables.scales import Scale

Trait = dict[str, Any]

_MAX_NUMBERS, _MAX_CATEGORIES = 4, 2
# Smaller differences, in standard deviations and in shares of rows, are not worth a mention.
_MIN_EFFECT, _MIN_SHARE_GAP = 0.25, 0.15
_RANGE = (0.1, 0.9)


def describe_groups(table: Table, plans: list[Plan], labels: Array, k: int) -> list[dict[str, Any]]:
    """Each group's size, a short name, and its strongest traits beside the whole table's."""
    sizes = np.bincount(labels, minlength=k)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    numbers = [
        _number_traits(plan, plan.coder, plan.read(table), members)
        for plan in plans
        if isinstance(plan.coder, Scale)
    ]
    categories = [
        _category_traits(plan, plan.coder, plan.read(table), members)
        for plan in plans
        if isinstance(plan.coder, Levels)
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


def _number_traits(
    plan: Plan, scale: Scale, numbers: Array, members: list[Array]
) -> dict[int, Trait]:
    present = numbers[np.isfinite(numbers)]
    overall_mean, overall_place = float(present.mean()), scale.encode(present).mean()
    overall_range = np.quantile(present, _RANGE).tolist()
    traits = {}
    for group, rows in enumerate(members):
        own = numbers[rows]
        own = own[np.isfinite(own)]
        if not len(own):
            continue
        mean, effect = float(own.mean()), float(scale.encode(own).mean() - overall_place)
        # A group of most rows is always near the overall mean, so judge it against the rest.
        if abs(effect) > _MIN_EFFECT * max(1 - len(own) / len(present), 1e-6):
            traits[group] = {
                "column": plan.name,
                "effect": effect,
                "mean": mean,
                "overall_mean": overall_mean,
                "range": np.quantile(own, _RANGE).tolist(),
                "overall_range": overall_range,
            }
    return traits


def _category_traits(
    plan: Plan, coder: Levels, numbers: Array, members: list[Array]
) -> dict[int, Trait]:
    levels = [*coder.names, "", ""]
    codes = numbers % len(levels)
    overall = np.bincount(codes, minlength=len(levels)) / len(codes)
    is_gap = np.arange(len(levels)) >= len(coder.names)
    traits = {}
    for group, rows in enumerate(members):
        shares = np.bincount(codes[rows], minlength=len(levels)) / max(len(rows), 1)
        excess = np.where(is_gap, 0, shares - overall)
        level = int(excess.argmax())
        standard_error = np.sqrt(overall[level] * (1 - overall[level]) / max(len(rows), 1))
        if excess[level] > max(_MIN_SHARE_GAP, 3 * standard_error):
            traits[group] = {
                "column": plan.name,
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
