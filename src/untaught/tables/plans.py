"""Decides what to do with each column of a table, and says why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.threads import run_blocks
from untaught.tables.kinds import KINDS, Guess, as_numbers, guess_kind
from untaught.tables.levels import Levels
from untaught.tables.read import Table
from untaught.tables.rectangle import name_key
from untaught.tables.scales import Scale
from untaught.tables.stand_ins import find_stand_ins

SAMPLE_ROWS = 20_000  # kinds and scales are judged on this many
_MOST_GAPS = 0.7
_LEAST_COVERAGE = 0.2
_RESULTS = {"cluster", "anomaly_score", "is_anomaly", "anomaly_reason", "map_x", "map_y"}


@dataclass(frozen=True)
class Plan:
    """One column's fate. It has a `coder` if its values can be read, even when it is not `used`."""

    name: str
    kind: str
    used: bool
    why: str
    coder: Scale | Levels | None = None
    weight: float = 1.0
    chosen: bool = True  # False where the user left it out

    def read(self, table: Table) -> Array:
        """Level numbers for a category; otherwise float64, with NaN for gaps and stand-ins."""
        column = table.values[self.name]
        if isinstance(self.coder, Levels):
            return self.coder.numbers(column)
        values = _numbers(column, table)
        if self.coder and self.coder.stand_ins:
            return np.where(np.isin(values, self.coder.stand_ins), np.nan, values)
        return values

    def left_out(self, why: str) -> "Plan":
        return replace(self, used=False, why=f"left out: {why}")


def sample_rows(count: int, size: int = SAMPLE_ROWS) -> Array:
    """All the rows, or `size` of them spread evenly."""
    # The step is no whole number, so that it cannot fall in with a cycle in the rows.
    step = count / size * (1 - 1 / 61.8) if count > size else 1
    return (
        np.arange(min(count, size)) * step + (count - 1 - (min(count, size) - 1) * step) / 2
    ).astype(np.int64)


def plan_columns(
    table: Table, ignore: Sequence[str], only: Sequence[str], kinds: Mapping[str, str]
) -> list[Plan]:
    ignored, wanted = set(resolve_names(ignore, table)), set(resolve_names(only, table))
    told = dict(zip(resolve_names([*kinds], table), kinds.values(), strict=True))
    for name, kind in told.items():
        if kind not in KINDS:
            raise InputError(f"{kind!r}, given for {name!r}, is not one of: {', '.join(KINDS)}.")

    # Threads pay only where a column's work is long enough to be done outside Python.
    each: Any = run_blocks if table.values.height > SAMPLE_ROWS else map
    samples = {sample.name: sample for sample in each(_sample, table.values.get_columns())}
    guesses = {
        name: Guess(told[name], f"you made it {told[name]}") if name in told else guess_kind(sample)
        for name, sample in samples.items()
    }
    chosen = {name for name in samples if name not in ignored and (name in wanted or not wanted)}
    earlier = (_earlier_results(table) & chosen) - wanted - told.keys()
    chosen -= earlier
    # Evenly spaced numbers are the data after all, if they were asked for or nothing else is.
    bare = not any(guesses[name].kind in ("number", "category", "flag") for name in chosen)
    for name in chosen:
        if guesses[name].by_shape and (bare or name in wanted):
            guesses[name] = Guess("number", "")

    numbers = {
        name: _sorted_numbers(sample, table)
        for name, sample in samples.items()
        if guesses[name].kind == "number"
    }
    suspects = {name: find_stand_ins(values) for name, values in numbers.items() if len(values)}
    elsewhere = sorted({value for found in suspects.values() for value in found})

    def plan_for(name: str) -> Plan:
        kind, why, _ = guesses[name]
        plan = Plan(name, kind, True, why)
        if name in suspects:
            stand_ins = find_stand_ins(numbers[name], elsewhere) if elsewhere else []
            plan = _for_number(plan, numbers[name], stand_ins, table, name in told)
        elif kind in ("category", "flag"):
            plan = _for_category(plan, table.values[name], name in told)
        else:
            plan = plan.left_out("it has no values" if kind == "number" else why)
        excuse = "it is an earlier result of explore" if name in earlier else "as you asked"
        return plan if name in chosen else replace(plan.left_out(excuse), chosen=False)

    return list(each(plan_for, list(guesses)))


def _earlier_results(table: Table) -> set[str]:
    """Learning from an earlier run's groups and map would only confirm them."""
    names = set(table.values.columns)
    return _RESULTS if names >= _RESULTS else set()


def _for_number(
    plan: Plan, values: Array, stand_ins: list[float], table: Table, told: bool
) -> Plan:
    real = values[~np.isin(values, stand_ins)]
    scale = replace(Scale.fit(real), stand_ins=tuple(stand_ins))
    remarks = [plan.why, "skewed, so on a log scale" if scale.logarithmic else "standardized"]
    remarks += [f"{value:g} means missing" for value in stand_ins if value in values]
    plan = replace(plan, coder=scale, why="; ".join(filter(None, remarks)))
    filled = len(real) / len(values) * table.values[plan.name].count() / table.values.height
    if real[0] == real[-1]:
        return plan.left_out("it has one value throughout")
    if 1 - filled > _MOST_GAPS and not told:
        return plan.left_out("; ".join([f"{1 - filled:.0%} of it is missing", *remarks[2:]]))
    return plan


def _for_category(plan: Plan, column: pl.Series, told: bool) -> Plan:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary) or not column.count():
        return plan.left_out("it has no single values")
    ticks = plan.kind == "flag" and column.null_count() > 0 and column.n_unique() == 2
    levels = Levels.fit(column, blank_is_level=ticks)
    remarks = [plan.why, f"{len(levels.names):,} values" if plan.kind == "category" else ""]
    if levels.coverage < 1:
        remarks[1] = f"its {levels.common} commonest values stand alone, and the rest count as one"
    plan = replace(plan, coder=levels, why="; ".join(filter(None, remarks)))
    missing = 1 - levels.total / len(column)
    if len(levels.names) < 2:
        return plan.left_out("it has one value throughout")
    if not levels.common or (levels.coverage < _LEAST_COVERAGE and not told):
        return plan.left_out("nearly all its values are rare")
    if missing > _MOST_GAPS and not told:
        return plan.left_out(f"{missing:.0%} of it is missing")
    return plan


def _sample(column: pl.Series) -> pl.Series:
    if len(column) <= SAMPLE_ROWS or column.dtype.is_nested() or column.dtype == pl.Object:
        return column
    sample = column.gather(sample_rows(len(column)))
    if column.count() and sample.drop_nulls().n_unique() < 3:
        # A value that the sample missed would make a constant or a flag something else.
        return pl.concat([sample, column.unique(maintain_order=True).head(100)])
    return sample


def _sorted_numbers(sample: pl.Series, table: Table) -> Array:
    values = _numbers(sample, table)
    return np.sort(values[~np.isnan(values)])


def _numbers(column: pl.Series, table: Table) -> Array:
    if not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Binary):
        values = as_numbers(
            column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column
        )
        if column.dtype.is_numeric():
            return values
        column = column.filter(np.isnan(values)).drop_nulls()
        if column.is_empty():
            return values
    raise InputError(
        f"Column {column.name!r} of {table.name} must hold numbers, but it holds "
        f"{str(column[0])[:40]!r}. Correct such cells or leave them empty."
    )


def resolve_names(names: Sequence[str], table: Table) -> list[str]:
    """The table's own spelling of each name. A name that it lacks may be a list with commas."""
    exact = set(table.values.columns)
    loose = {name_key(name): name for name in table.values.columns}
    resolved = []
    for name in map(str, [names] if isinstance(names, str) else names):
        key = name_key(name)
        if name in exact or key in loose:
            resolved.append(name if name in exact else loose[key])
        elif "," in name:
            resolved += resolve_names(name.split(","), table)
        else:
            close = [loose[match] for match in get_close_matches(key, loose, n=1)]
            hint = (
                f"Did you mean {close[0]!r}?"
                if close
                else f"It has: {', '.join(table.values.columns[:12])}."
            )
            raise InputError(f"{table.name} has no column {name!r}. {hint}")
    return resolved
