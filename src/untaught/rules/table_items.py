"""An ordinary table's rows as baskets of column=value items, with numbers cut into ranges."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from untaught.charts.wording import number
from untaught.core.arrays import Array
from untaught.rules.baskets import Baskets
from untaught.tables.levels import Levels
from untaught.tables.plans import Plan, sample_rows
from untaught.tables.read import Table

_FEW_VALUES = 4


@dataclass(frozen=True)
class ItemColumn:
    """The items of one column. For numbers, each of `cuts` starts the next item's range."""

    plan: Plan
    items: tuple[str, ...]
    cuts: tuple[float, ...] = ()

    @classmethod
    def fit(cls, plan: Plan, table: Table) -> "ItemColumn":
        name = plan.name
        if isinstance(plan.coder, Levels):
            return cls(plan, tuple(f"{name}={level or '(empty)'}" for level in plan.coder.names))
        values = plan.read(table)[sample_rows(table.values.height)]
        values = np.sort(values[np.isfinite(values)])
        distinct = np.unique(values)
        if len(distinct) <= _FEW_VALUES:
            items = tuple(f"{name}={value:.15g}" for value in distinct)
            return cls(plan, items, tuple(((distinct[1:] + distinct[:-1]) / 2).tolist()))
        cuts = sorted({_round_cut(values, share) for share in (1 / 3, 2 / 3)})
        texts = [number(cut, abs(cut) * 1e-12).replace(",", "") for cut in cuts]
        between = [f"{low} <= {name} < {high}" for low, high in pairwise(texts)]
        return cls(plan, (f"{name} < {texts[0]}", *between, f"{name} >= {texts[-1]}"), tuple(cuts))

    def codes(self, table: Table) -> Array:
        """Each row's place in `items`, or -1."""
        if self.plan.name not in table.values.columns:
            return np.full(table.values.height, -1)
        values = self.plan.read(table)
        if isinstance(self.plan.coder, Levels):
            return np.maximum(values, -1).astype(np.int64)
        return np.where(np.isnan(values), -1, np.searchsorted(self.cuts, values, side="right"))


def _round_cut(ordered: Array, share: float) -> float:
    """The roundest number that leaves about `share` of the values, and at least one, below it."""
    place = max(int(share * len(ordered)), int(np.searchsorted(ordered, ordered[0], "right")))
    exact = float(ordered[place])
    for digits in range(1, 14):
        cut = float(f"{exact:.{digits}g}")
        moved = abs(np.searchsorted(ordered, cut) - np.searchsorted(ordered, exact))
        if moved <= 0.04 * len(ordered) and ordered[0] < cut <= ordered[-1]:
            return cut
    return exact


def of_columns(columns: Sequence[ItemColumn], codes: Sequence[Array]) -> Baskets:
    """One basket for each row, from each column's `codes`."""
    sizes = [len(column.items) for column in columns]
    names = [item for column in columns for item in column.items]
    if len(set(names)) < len(names):  # Columns "a" and "a=b" can both give "a=b=c".
        names = [f"{name} ({at + 1})" for at, name in enumerate(names)]
    grid = np.column_stack(codes)
    members = np.where(grid < 0, -1, grid + np.cumsum([0, *sizes[:-1]]))
    starts = np.arange(len(grid) + 1) * len(columns)
    owners = np.repeat(np.arange(len(columns)), sizes)
    return Baskets.of_codes(pl.Series(names, dtype=pl.String), starts, members.ravel(), owners)
