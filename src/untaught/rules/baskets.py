"""Baskets as numbers: the form that the miner reads."""

import struct
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from numbers import Integral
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
        starts = np.zeros(len(lists) + 1, np.int64)
        np.cumsum(_packed([*map(len, lists)]), out=starts[1:])
        flat: list[Any] = []
        deque(map(flat.extend, lists), maxlen=0)
        with suppress(struct.error, TypeError):
            # Small whole numbers are their own codes.
            members = _packed(flat)
            if members.min(initial=0) >= 0 and (top := members.max(initial=-1)) < len(flat) + 2**16:
                return cls.of_codes(pl.Series(np.arange(top + 1, dtype=np.int64)), starts, members)

        codes: dict[Any, int] = defaultdict(count().__next__)
        try:
            members = _packed([*map(codes.__getitem__, flat)])
        except TypeError as error:
            raise InputError(f"An item must be text or a number, but one is an {error}.") from error
        # NaN, which pads ragged frames, is the one value that differs from itself.
        given: list[Any] = [None if item is None or item != item else item for item in codes]
        whole = all(i is None or (isinstance(i, Integral) and abs(int(i)) < 2**63) for i in given)
        spelled: list[Any] = [
            item if item is None else int(item) if whole else str(item) for item in given
        ]
        items = sorted(set(spelled) - {None})
        places = {None: -1, **{item: place for place, item in enumerate(items)}}
        members = _packed([places[item] for item in spelled])[members]
        return cls.of_codes(
            pl.Series(items, dtype=pl.Int64 if whole else pl.String), starts, members
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def counts(self) -> Array:
        """The number of baskets that hold each item."""
        return np.bincount(self.members, minlength=len(self.items))

    def named(self, sets: Array) -> pl.Series:
        """Rows of item numbers as a list column. Text is an Enum, which is cheap to repeat."""
        items = (
            self.items.cast(pl.Enum(self.items)) if self.items.dtype == pl.String else self.items
        )
        if not sets.size:
            return pl.Series(dtype=pl.List(items.dtype))
        return items.gather(sets.ravel().view(np.uint32)).reshape(sets.shape).arr.to_list()


def _packed(numbers: list[int]) -> Array:
    """Several times quicker than `np.array`, and on small data this is most of the whole job."""
    return np.frombuffer(struct.Struct(f"{len(numbers)}i").pack(*numbers), np.int32)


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
