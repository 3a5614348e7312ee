"""The short list of rules in `explore`: varied, and free of columns that restate each other."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from scipy.special import entr

from untaught.charts.wording import count
from untaught.core.arrays import Array
from untaught.jobs.rules import about_rule
from untaught.rules.association import find_rules
from untaught.rules.table_items import ItemColumn, of_columns
from untaught.tables.levels import Levels
from untaught.tables.plans import Plan, sample_rows
from untaught.tables.read import Table

_ROWS, _COLUMNS_COMPARED, _COLUMNS_SEARCHED, _LEVELS = 5000, 60, 12, 12
_MOST_RULES, _MOST_PER_COLUMN = 12, 4
_ALPHA = 0.01
_RESTATED_INFORMATION, _RESTATED_RANKS = 0.9, 0.95


def table_rules(
    table: Table, plans: Sequence[Plan]
) -> tuple[list[dict[str, Any]], dict[str, Any], list[str]]:
    """The rules, what was searched, and the sentence that tells both."""
    used = [plan for plan in plans if plan.used]
    names = [plan.name for plan in used[:_COLUMNS_COMPARED]]
    sample = replace(table, values=table.values[names][sample_rows(table.values.height, _ROWS)])
    size = sample.values.height
    columns = [
        ItemColumn.fit(plan, sample)
        for plan in used[:_COLUMNS_COMPARED]
        if sample.values[plan.name].count()
    ]
    columns = [replace(each, items=each.items[:_LEVELS]) for each in columns if each.items]
    search: dict[str, Any] = {"rows": size, "columns": [], "restated": []}
    if len(columns) < 2 or size < 20:
        return [], search, []
    codes = np.array([column.codes(sample) for column in columns])
    codes[codes >= _LEVELS] = -1

    told = _told(codes)
    alike, banded = _ranked_alike(columns, codes, sample)
    restated = (np.maximum(told, told.T) > _RESTATED_INFORMATION) | alike | banded
    twins = (np.minimum(told, told.T) > _RESTATED_INFORMATION) | alike
    # The first of twins speaks for both. Of the rest, the most related are searched.
    single = np.flatnonzero(~np.tril(twins, -1).any(axis=1))
    interest = np.where(restated, 0, told)[np.ix_(single, single)].max(axis=1)
    chosen = np.sort(single[np.argsort(-interest, kind="stable")[:_COLUMNS_SEARCHED]])
    names = [column.plan.name for column in columns]
    search["columns"] = [names[at] for at in chosen]
    search["restated"] = [[names[a], names[b]] for a, b in np.argwhere(np.triu(restated, 1))]

    if len(chosen) < 2:
        return [], search, ["No rules: the columns only restate each other."]

    baskets = of_columns([columns[at] for at in chosen], list(codes[chosen]))
    # Choosing columns by their relations is a search too.
    choices = max(math.comb(len(single), 3) / max(math.comb(len(chosen), 3), 1), 1)
    least = max(0.02, 10 / size)
    found, _ = find_rules(baskets, least, 0.5, 1.2, 3, 2000, _ALPHA / choices)
    column_of = dict(zip(baskets.items, chosen[baskets.columns].tolist(), strict=True))
    listed = found.with_columns(found["p_value"] * choices).to_dicts()
    rules = _varied(listed, column_of, restated)

    where = f" in a sample of {count(size, 'row')}" if size < table.values.height else ""
    if len(chosen) < len(used):
        where += f" among {len(chosen)} of the {len(used):,} columns"
    if not rules:
        return [], search, [f"No rules{where}: no values go together strongly and beyond chance."]
    strongest = about_rule(rules[0], "row")
    return (
        rules,
        search,
        [f"Listed {count(len(rules), 'rule')}{where}. The strongest: {strongest}."],
    )


def _told(codes: Array) -> Array:
    """`[a, b]`: the share of column a's entropy that b accounts for, where both have values."""
    width, told = _LEVELS + 1, np.eye(len(codes))
    for a in range(len(codes) - 1):
        later = codes[a + 1 :] + 1
        cells = (np.arange(len(later))[:, None] * width + codes[a] + 1) * width + later
        joint = np.bincount(cells.ravel(), minlength=len(later) * width**2)
        joint = joint.reshape(-1, width, width)[:, 1:, 1:]
        shares = joint / np.maximum(joint.sum(axis=(1, 2), keepdims=True), 1)
        own, other = entr(shares.sum(axis=2)).sum(axis=1), entr(shares.sum(axis=1)).sum(axis=1)
        shared = own + other - entr(shares).sum(axis=(1, 2))
        told[a, a + 1 :], told[a + 1 :, a] = shared / (own + 1e-9), shared / (other + 1e-9)
    return told


def _ranked_alike(columns: list[ItemColumn], codes: Array, sample: Table) -> tuple[Array, Array]:
    """The pairs of numbers that rise together, and those of a number and a banding of it."""
    alike, banded = np.zeros((2, len(columns), len(columns)), bool)
    numbers = [at for at, each in enumerate(columns) if not isinstance(each.plan.coder, Levels)]
    if not numbers:
        return alike, banded
    frame = [pl.Series(columns[at].plan.read(sample), nan_to_null=True) for at in numbers]
    ranks = np.array([(each.rank() - each.rank().mean()).fill_null(0).to_numpy() for each in frame])
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-9
    alike[np.ix_(numbers, numbers)] = np.abs(np.einsum("ar,br->ab", ranks, ranks)) > _RESTATED_RANKS
    orders = [np.argsort(each.to_numpy())[: each.count()] for each in frame]
    for at in set(range(len(columns))) - set(numbers):
        for other, order in zip(numbers, orders, strict=True):
            bands = codes[at, order][codes[at, order] >= 0]
            changes = np.count_nonzero(np.diff(bands))
            banded[at, other] = banded[other, at] = 0 < changes < len(columns[at].items)
    return alike, banded


def _varied(
    rules: list[dict[str, Any]], column_of: dict[str, int], restated: Array
) -> list[dict[str, Any]]:
    """The strongest rules, each on a pair of columns that no earlier one joins."""
    kept: list[dict[str, Any]] = []
    joined: set[frozenset[int]] = set()
    uses: Counter[int] = Counter()
    # Single values restate each other too, such as "internet=no" and "backup=no internet".
    echoes = {
        max(rule["if"] + rule["then"], key=column_of.__getitem__)
        for rule in rules
        if len(rule["if"]) == 1 and min(rule["confidence"], rule["lift"] * rule["support"]) > 0.995
    }
    for rule in rules:
        if not echoes.isdisjoint(rule["if"] + rule["then"]):
            continue
        *given, then = involved = [column_of[item] for item in rule["if"] + rule["then"]]
        pairs = {frozenset((each, then)) for each in given}
        worn = pairs <= joined or any(uses[each] >= _MOST_PER_COLUMN for each in involved)
        if not worn and not any(restated[pair] for pair in combinations(involved, 2)):
            kept.append(rule)
            joined |= pairs
            uses.update(involved)
            if len(kept) == _MOST_RULES:
                break
    return kept
