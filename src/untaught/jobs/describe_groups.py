"""Says what sets each group apart, in the user's own columns and units."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from untaught.core.arrays import Array
from untaught.jobs.group_rules import Column, find_rule
from untaught.jobs.group_traits import Trait, column_traits, distribution
from untaught.jobs.methods import draw
from untaught.tables.plans import Plan
from untaught.tables.read import Table

DESCRIBED_ROWS = 20_000
_MAX_TRAITS, _MAX_UNUSED_TRAITS = 5, 2
_RULED_GROUPS, _RULE_COLUMNS = 48, 24
_TYPICAL_ROWS, _TYPICAL_COLUMNS = 3, 12


def describe_groups(
    table: Table, plans: list[Plan], features: Array, labels: Array, k: int
) -> tuple[list[dict[str, Any]], int]:
    """Each group's size, name, traits, rule and typical rows; and how many rows were looked at."""
    sizes = np.bincount(labels + 1, minlength=k + 1)
    rows, weights = _sample(labels, sizes)
    sample, labels = replace(table, values=table.values[rows]), labels[rows]
    members = [np.flatnonzero(labels == group) for group in range(k)]
    columns = [Column(plan, plan.read(sample)) for plan in plans if _is_readable(plan, table)]
    types = table.values.schema
    by_column = [column_traits(each, types[each.plan.name], members, weights) for each in columns]
    ranked = [
        sorted((each[group] for each in by_column if group in each), key=_strength, reverse=True)
        for group in range(k)
    ]

    named = {column.plan.name: column for column in columns}
    groups = []
    for group, name in enumerate(_distinct_names(ranked) if k > 1 else ["all rows"]):
        traits = _few(ranked[group])
        for trait in traits if group < _RULED_GROUPS else []:
            trait.update(distribution(named[trait["column"]], trait, members[group], weights))
        places = {trait["column"]: place for place, trait in enumerate(ranked[group])}
        telling = sorted(
            (column for column in columns if column.plan.used),
            key=lambda column: places.get(column.plan.name, len(places)),
        )[:_RULE_COLUMNS]
        ruled = k > 1 and group < _RULED_GROUPS and len(members[group]) > 0
        shown = [plan.name for plan in plans if plan.kind == "identifier"][:1]
        shown += [column.plan.name for column in telling]
        groups.append(
            {
                "id": group,
                "size": int(sizes[group + 1]),
                "share": float(sizes[group + 1] / sizes.sum()),
                "name": name,
                "numbers": [trait for trait in traits if "mean" in trait],
                "categories": [trait for trait in traits if "value" in trait],
                "dates": [trait for trait in traits if not {"mean", "value"} & trait.keys()],
                "rule": find_rule(telling, labels == group, weights) if ruled else None,
                "typical_rows": _typical(table, features, rows[members[group]], shown),
            }
        )
    return groups, len(rows)


def _sample(labels: Array, sizes: Array) -> tuple[Array, Array]:
    """Rows from every group, however small, and how many rows each stands for."""
    if len(labels) <= DESCRIBED_ROWS:
        return np.arange(len(labels)), np.ones(len(labels))
    random, quota = (
        np.random.default_rng(0),
        max(DESCRIBED_ROWS // int(np.count_nonzero(sizes)), 20),
    )
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    rows = np.sort(np.concatenate([draw(each, quota, random) for each in members]))
    return rows, np.maximum(sizes / quota, 1)[labels[rows] + 1]


def _is_readable(plan: Plan, table: Table) -> bool:
    dtype = table.values[plan.name].dtype
    return bool(plan.coder or (plan.kind == "date" and (dtype.is_temporal() or dtype.is_numeric())))


def _strength(trait: Trait) -> float:
    # A value that most of the group lacks says little about it, however rare it is elsewhere.
    return float(round(abs(trait["effect"]) * trait.get("share", 1), 6))


def _few(traits: list[Trait]) -> list[Trait]:
    unused = [trait for trait in traits if not trait["used"]]
    return _varied(traits)[:_MAX_TRAITS] + unused[:_MAX_UNUSED_TRAITS]


def _varied(traits: list[Trait]) -> list[Trait]:
    """The traits of used columns, less categories that only repeat an earlier one's rows."""
    unique: dict[Any, Trait] = {}
    for trait in traits:
        if trait["used"]:
            key = (trait["share"], trait["overall_share"]) if "value" in trait else trait["column"]
            unique.setdefault(key, trait)
    return list(unique.values())


def _distinct_names(ranked: list[list[Trait]]) -> list[str]:
    """Two phrases a group, and more only where two groups would share a name."""
    phrases = [[*filter(None, map(_phrase, _varied(traits)))] for traits in ranked]
    chosen = [own[:2] for own in phrases]
    for _ in range(2):
        keys = [frozenset(each) for each in chosen]
        counts = Counter(keys)
        for group, own in enumerate(phrases):
            if counts[keys[group]] > 1:
                twins = [
                    set(phrases[other]) for other, key in enumerate(keys) if key == keys[group]
                ]
                chosen[group] += [
                    phrase
                    for phrase in own
                    if phrase not in keys[group] and not all(phrase in twin for twin in twins)
                ][:1]
    names, seen = [], Counter[frozenset[str]]()
    for own in chosen:
        seen[frozenset(own)] += 1
        repeat = seen[frozenset(own)]
        names.append((", ".join(own) or "near the average") + f" ({repeat})" * (repeat > 1))
    return names


def _phrase(trait: Trait) -> str | None:
    if "value" not in trait:
        return f"{'high' if trait['effect'] > 0 else 'low'} {trait['column']}"
    if trait["share"] <= 0.5:
        return None
    return f"{trait['column']} {'=' if trait['share'] >= 0.9 else 'mostly'} {trait['value'][:40]}"


def _typical(table: Table, features: Array, rows: Array, names: list[str]) -> list[dict[str, Any]]:
    """The rows nearest to the group's mean, counted from 1, with their most telling values."""
    if not len(rows):
        return []
    own = features[rows].astype(np.float64)
    distances = np.square(own - own.mean(axis=0)).sum(axis=1)
    nearest = rows[np.argsort(distances, kind="stable")[:_TYPICAL_ROWS]].tolist()
    columns = [table.values[name] for name in names[:_TYPICAL_COLUMNS]]
    return [
        {"row": row + 1, "values": {column.name: _plain(column[row]) for column in columns}}
        for row in nearest
    ]


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if isinstance(value, int | str | None) else str(value)
