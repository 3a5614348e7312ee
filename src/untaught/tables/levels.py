"""Turns a category or a flag into level numbers, and those into features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from untaught.core.arrays import Array
from untaught.tables.kinds import as_text
from untaught.tables.spelling import fold

MISSING, UNSEEN = -1, -2
_MOST_KNOWN = 2000  # levels remembered
_MOST_FEATURES = 12  # levels with a feature of their own
_RARE = 0.01


@dataclass(frozen=True)
class Levels:
    """A column's values, commonest first. The first `common` stand alone; the rest are "other".

    Two different levels lie 1 apart, like two numbers one deviation apart. Splitting on a category
    is always clean, so at the usual weight it would beat any real pattern in the numbers.
    """

    names: tuple[str, ...]
    counts: Array
    common: int
    total: int  # rows with a value
    blank_is_level: bool

    @classmethod
    def fit(cls, column: pl.Series, blank_is_level: bool) -> "Levels":
        tally = column.rename("value").value_counts(name="count")
        tally = tally.with_columns(as_text(tally["value"]))
        tally = tally.fill_null("") if blank_is_level else tally.drop_nulls()
        top = tally.sort(["count", "value"], descending=[True, False]).head(_MOST_KNOWN)
        counts, total = top["count"].cast(pl.Int64).to_numpy(), int(tally["count"].sum())
        common = min(int(np.sum(counts >= max(2, _RARE * total))), _MOST_FEATURES)
        common = len(tally) if len(tally) == common + 1 else common
        return cls(tuple(top["value"]), counts, common, total, blank_is_level)

    @property
    def coverage(self) -> float:
        """The share of values that are not lumped together."""
        return float(self.counts[: self.common].sum() / self.total)

    @property
    def complete(self) -> bool:
        """Whether `names` holds every value that was seen."""
        return bool(self.counts.sum() == self.total)

    @property
    def classes(self) -> list[str | None]:
        """What the features tell apart. None stands for all the rare levels."""
        return [*self.names[: self.common], *[None] * (self.coverage < 1)]

    @cached_property
    def patterns(self) -> Array:
        """The features of each level number, those of `UNSEEN` and `MISSING` last."""
        size = len(self.classes)
        corners = np.array([[0.0], [1.0]]) if size == 2 else np.eye(size) * 0.5**0.5
        shares = np.append(self.counts[: self.common] / self.total, 1 - self.coverage)[:size]
        average = np.einsum("c,cf->f", shares, corners)
        known = corners[np.minimum(np.arange(len(self.names)), size - 1)]
        unseen = corners[-1] if self.coverage < 1 else average
        return np.asarray(np.vstack([known, unseen, average]) - average, np.float32)

    def numbers(self, column: pl.Series) -> Array:
        """Each row's place in `names`, whatever its letter case and spacing."""
        text = as_text(column).fill_null("") if self.blank_is_level else as_text(column)
        exact = text.cast(pl.Enum(self.names), strict=False).to_physical().cast(pl.Int16)
        numbers = exact.fill_null(MISSING).to_numpy(writable=True)
        if exact.null_count() > text.null_count():
            rows = (exact.is_null() & text.is_not_null()).arg_true()
            known, others = _keys(pl.Series(self.names, dtype=pl.String)), text[rows].unique()
            places = {key: place for place, key in reversed([*enumerate(known)])}
            found = [places.get(key, UNSEEN) for key in _keys(others)]
            numbers[rows.to_numpy()] = text[rows].replace_strict(others, found).to_numpy()
        return numbers

    def decode(self, features: Array) -> list[str | None]:
        """The class nearest to each row of features."""
        corners, classes = self.patterns[: len(self.classes)], self.classes
        gaps = np.square(corners).sum(axis=1) - 2 * features @ corners.T
        return [classes[place] for place in gaps.argmin(axis=1)]


def _keys(names: pl.Series) -> list[str]:
    return [_SAME.get(key, key) for key in pl.select(fold(pl.lit(names))).to_series()]


# A flag saved by another program is still the same flag.
_SAME = {"true": "1", "yes": "1", "false": "0", "no": "0"}
