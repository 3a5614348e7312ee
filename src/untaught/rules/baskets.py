"""Baskets as numbers: the form that the miner reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.kernels.jit import kernel


@dataclass(frozen=True)
class Baskets:
    """Basket `b` holds `items[members[starts[b] : starts[b + 1]]]`, each item once.

    Where the items are a table's values, `columns[item]` numbers the column of each.
    """

    items: pl.Series
    starts: Array
    members: Array
    columns: Array | None = None

    @classmethod
    def of_codes(
        cls, items: pl.Series, starts: Array, members: Array, columns: Array | None = None
    ) -> "Baskets":
        """`members` may repeat an item within a basket, and -1 stands for no item."""
        starts, members = np.array(starts, np.int64), np.array(members, np.int32)
        if members.max(initial=-1) >= len(items) or starts[-1] != len(members):
            raise ValueError("the baskets do not fit their items")
        _drop_repeats(starts, members, len(items))
        return cls(items, starts, members[: starts[-1]], columns)

    @classmethod
    def of_values(cls, values: pl.Series, sizes: Array) -> "Baskets":
        """All the baskets' items in one series, and how many belong to each. Nulls are skipped."""
        items = values.unique().drop_nulls().sort()
        if values.dtype == pl.String:
            codes = values.cast(pl.Enum(items)).to_physical()
        else:
            codes = values.replace_strict(items, np.arange(len(items)), return_dtype=pl.Int32)
        members = codes.cast(pl.Int32).fill_null(-1).to_numpy()
        return cls.of_codes(items, np.append(0, np.cumsum(sizes, dtype=np.int64)), members)

    @classmethod
    def of_lists(cls, baskets: Iterable[Any]) -> "Baskets":
        """Items are all whole numbers, or else are taken as text."""
        lists = list(baskets)
        for kind in set(map(type, lists)):
            if issubclass(kind, str | bytes) or not hasattr(kind, "__len__"):
                place = next(at for at, basket in enumerate(lists) if type(basket) is kind)
                raise InputError(
                    f"Basket {place} is {str(lists[place])[:40]!r}, not a list of items. "
                    "Give a list of lists."
                )
        flat = list(chain.from_iterable(lists))
        try:
            values = pl.Series(flat, dtype=pl.Int64 if type(flat[0]) is int else pl.String)
        except (TypeError, OverflowError, IndexError):
            whole = all(isinstance(item, int | np.integer) and abs(item) < 2**63 for item in flat)
            # NaN, which pads ragged frames, is the one value that differs from itself.
            texts = (None if item is None or item != item else str(item) for item in flat)
            values = pl.Series(texts, dtype=pl.String).cast(
                pl.Int64 if whole and flat else pl.String
            )
        return cls.of_values(values, np.fromiter(map(len, lists), np.int64, len(lists)))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def counts(self) -> Array:
        """The number of baskets that hold each item."""
        return np.bincount(self.members, minlength=len(self.items))

    def named(self, sets: Array) -> pl.Series:
        """Rows of item numbers as a list column. Text is an Enum, which is far cheaper to repeat."""
        items = (
            self.items.cast(pl.Enum(self.items)) if self.items.dtype == pl.String else self.items
        )
        if not sets.size:
            return pl.Series(dtype=pl.List(items.dtype))
        return items.gather(sets.ravel().view(np.uint32)).reshape(sets.shape).arr.to_list()


@kernel
def _drop_repeats(starts: Array, members: Array, items: int) -> None:
    last_seen = np.full(items, -1, np.int64)
    kept = begin = 0
    for basket in range(len(starts) - 1):
        for at in range(begin, starts[basket + 1]):
            if members[at] >= 0 and last_seen[members[at]] != basket:
                last_seen[members[at]], members[kept] = basket, members[at]
                kept += 1
        begin, starts[basket + 1] = starts[basket + 1], kept
