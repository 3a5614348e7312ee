"""Turns a table's number columns into scaled features."""

from typing import Any, Self

import numpy as np
import polars as pl

from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.model_file import Saved, require
from untaught.tables.read import Table, parse_numbers, read_table

# New rows may lie any distance away. Within this many deviations, squares still fit in float32.
_FARTHEST = 1e15


class TableEncoder(Saved):
    """Scales each number column to mean 0 and deviation 1, and fills its gaps with its median.

    Other columns are left out. After `fit`, `columns_` lists every column's `name`, `kind`,
    whether it is `used`, and `why`. `transform` finds its columns by name.

    >>> TableEncoder().fit_transform(pl.DataFrame({"age": [20, 40], "name": ["Al", "Bo"]})).tolist()
    [[-1.0], [1.0]]
    """

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn from a path, a frame or a `Table`."""
        table = read_table(X)
        if table.values.height < 2:
            raise InputError(f"{table.name} has only one row; it takes at least two.")
        self.columns_ = [_judge(column) for column in table.values]
        self.used_ = [column["name"] for column in self.columns_ if column["used"]]
        if not self.used_:
            first = self.columns_[0]
            raise InputError(
                f"{table.name} has no number column that varies (column {first['name'][:80]!r} is "
                f"{first['why']}). Check that commas separate the columns."
            )
        statistics = []
        for name in self.used_:
            numbers = _numbers(table, name)
            present = numbers[np.isfinite(numbers)]
            statistics.append((*mean_and_deviation(present), np.median(present)))
        self.means_, self.deviations_, self.medians_ = np.array(statistics).T
        return self

    def transform(self, X: Any) -> Array:
        """One float32 feature for each used column."""
        return self.encode(read_table(X))[0]

    def fit_transform(self, X: Any, y: None = None) -> Array:
        """`fit`, then `transform`, reading the table once."""
        table = read_table(X)
        return self.fit(table).transform(table)

    def encode(self, table: Table) -> tuple[Array, dict[str, int]]:
        """The features, and the number of gaps filled in each used column."""
        given = set(table.values.columns)
        if missing := [repr(name) for name in self.used_ if name not in given]:
            raise InputError(
                f"{table.name} lacks columns that the model needs: {', '.join(missing[:20])}."
            )
        features = np.empty((len(self.used_), table.values.height), np.float32)
        gaps = {}
        for index, name in enumerate(self.used_):
            numbers = _numbers(table, name)
            is_gap = ~np.isfinite(numbers)
            gaps[name] = int(is_gap.sum())
            filled = np.where(is_gap, self.medians_[index], numbers)
            with np.errstate(over="ignore"):
                scaled = (filled - self.means_[index]) / self.deviations_[index]
            features[index] = scaled.clip(-_FARTHEST, _FARTHEST)
        return np.ascontiguousarray(features.T), gaps

    def _check_loaded(self) -> None:
        for values in (self.means_, self.deviations_, self.medians_):
            require(values.shape == (len(self.used_),), "the number of columns")
            require(bool(np.isfinite(values).all()), "the columns' statistics")
        require(bool((self.deviations_ > 0).all()), "the columns' deviations")


def mean_and_deviation(numbers: Array) -> tuple[float, float]:
    """Computed at unit size, where squares neither overflow nor vanish."""
    size = np.abs(numbers).max() or 1.0
    unit = numbers / size
    return float(unit.mean() * size), float(unit.std() * size)


def _judge(column: pl.Series) -> dict[str, Any]:
    def verdict(kind: str, why: str) -> dict[str, Any]:
        return {"name": column.name, "kind": kind, "used": kind == "number", "why": why}

    if column.dtype.is_temporal():
        return verdict("date", "passed through: dates and times are not used")
    numbers, unread = parse_numbers(column)
    if unread is not None and numbers.count() > len(column) / 2:
        cell = str(column[unread])[:40]
        return verdict("text", f"passed through: row {unread + 1} holds {cell!r}, not a number")
    if unread is not None:
        return verdict("text", "passed through: not numbers")
    present = numbers.filter(numbers.is_finite())
    if present.is_empty():
        return verdict("constant", "passed through: no values")
    if present.min() == present.max():
        return verdict("constant", "passed through: one value throughout")
    if column.dtype == pl.String:
        return verdict("text", "passed through: codes, with leading zeros or very many digits")
    if not column.dtype.is_numeric():
        return verdict("text", "passed through: not numbers")
    return verdict("number", "scaled to mean 0 and deviation 1")


def _numbers(table: Table, name: str) -> Array:
    column = table.values[name]
    numbers, unread = parse_numbers(column)
    if unread is not None:
        raise InputError(
            f"Row {unread + 1} of {table.name} holds {str(column[unread])[:40]!r} in column "
            f"{name!r}, where the model needs a number. Correct the cell or leave it empty."
        )
    return numbers.to_numpy()
