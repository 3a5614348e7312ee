"""Frequent itemsets: all of them, or only the closed or the maximal ones."""

import math
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.threads import run_blocks, spans
from untaught.rules import eclat
from untaught.rules.baskets import Baskets
from untaught.rules.inputs import read_baskets

KINDS = {"all": eclat.ALL, "closed": eclat.CLOSED, "maximal": eclat.MAXIMAL}
_BUDGET = 2.5e8  # items in the result; about 3 GB at the peak
_MOST_TASKS = 24


class Level(NamedTuple):
    """The sets of one length, a row of item numbers for each, and their counts."""

    sets: Array
    counts: Array


def frequent_itemsets(
    baskets: Any,
    min_support: float,
    *,
    kind: str = "all",
    max_length: int | None = None,
    **reading: Any,
) -> pl.DataFrame:
    """The sets of items that occur in at least `min_support` of the baskets, shortest first.

    Parameters
    ----------
    baskets : lists of items, a sparse matrix, a table or a path; see `read_baskets`.
    min_support : a share of the baskets or, as a whole number above 1, a count of them.
    kind : "all"; "closed", for sets that no item can join without a loss of baskets; or "maximal",
        for sets that no item can join and stay frequent.
    max_length : leave out longer sets.

    Returns a frame with the list column `items`, and `count` and `support`.

    >>> found = frequent_itemsets([["tea", "lemon"], ["tea", "lemon"], ["tea"]], 0.5, kind="closed")
    >>> found.select("items", "count").rows()
    [(['tea'], 3), (['lemon', 'tea'], 2)]
    """
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    data = read_baskets(baskets, **reading)
    least, longest = least_count(min_support, len(data)), checked_length(max_length, 1)
    levels = mine(data, least, longest, kind)
    if levels is None:
        raise too_many(data, least, longest, kind)
    levels = levels or [Level(np.empty((0, 1), np.int32), np.empty(0, np.int64))]
    named = pl.concat(run_blocks(lambda level: data.named(level.sets), levels), rechunk=False)
    counts = np.concatenate([level.counts for level in levels])
    return pl.DataFrame({"items": named, "count": counts, "support": counts / max(len(data), 1)})


def least_count(min_support: Any, baskets: int) -> int:
    if isinstance(min_support, Integral) and int(min_support) > 1:
        return int(min_support)
    if not isinstance(min_support, Real) or not 0 < float(min_support) <= 1:
        raise InputError(
            "min_support must be a share above 0 and up to 1, such as 0.01, or a whole number of "
            f"baskets; not {min_support!r}."
        )
    return max(1, math.ceil(float(min_support) * baskets - 1e-9))


def checked_length(max_length: Any, shortest: int) -> int:
    if max_length is not None and (
        not isinstance(max_length, Integral) or int(max_length) < shortest
    ):
        raise InputError(f"max_length must be a whole number from {shortest}, not {max_length!r}.")
    return min(int(max_length or 2**30), 2**30)


def mine(
    baskets: Baskets, least: int, longest: int, kind: str = "all", budget: float = _BUDGET
) -> list[Level] | None:
    """The sets in at least `least` baskets, by length. None if they hold over `budget` items."""
    searched = _search(baskets, least, longest, kind, budget)
    if searched is None:
        return None
    names, parts = searched
    expand = kind == "all"
    totals = np.zeros((len(parts), min(longest, len(names)) + 2), np.int64)
    run_blocks(lambda p: eclat.count_sets(parts[p], expand, longest, totals[p]), range(len(parts)))

    # One array holds the sets of each length in turn, and within a length those of each part.
    sizes, lengths = totals.sum(axis=0), np.arange(totals.shape[1])
    earlier = np.cumsum(totals, axis=0) - totals
    set_starts, item_starts = (
        np.append(0, np.cumsum(sizes)),
        np.append(0, np.cumsum(sizes * lengths)),
    )
    items, counts = np.empty(item_starts[-1], np.int32), np.empty(set_starts[-1], np.int64)

    def write(p: int) -> None:
        places = item_starts[:-1] + earlier[p] * lengths, set_starts[:-1] + earlier[p]
        eclat.write_sets(parts[p], expand, longest, names, *places, items, counts)

    run_blocks(write, range(len(parts)))
    return [
        Level(
            items[item_starts[n] : item_starts[n + 1]].reshape(-1, n),
            counts[set_starts[n] : set_starts[n + 1]],
        )
        for n in np.flatnonzero(sizes)
    ]


def workable_count(baskets: Baskets, least: int, longest: int, kind: str, budget: float) -> int:
    """A count from `least` up, within a tenth of the lowest whose sets fit the budget."""
    low, high = least - 1, len(baskets) + 1
    while high > max(low + 1, 1.1 * low) or (
        high > low + 1 and len(baskets) - high < 0.1 * (len(baskets) - low)
    ):
        middle = max(low + 1, min(int(math.sqrt(max(low, 1) * high)), high - 1))
        fits = _search(baskets, middle, longest, kind, budget) is not None
        low, high = (low, middle) if fits else (middle, high)
    return high


def too_many(
    baskets: Baskets, least: int, longest: int, kind: str, budget: float = _BUDGET
) -> InputError:
    count = workable_count(baskets, least + 1, longest, kind, budget / 10)
    support = math.ceil(count / len(baskets) * 1e5) / 1e5
    higher = f"min_support={support:g} ({count:,} baskets), " if count <= len(baskets) else ""
    return InputError(
        f"Too many sets occur in {least:,} of the {len(baskets):,} baskets to hold in memory. "
        f"Try {higher}a lower max_length, or only the closed or maximal sets."
    )


def _search(
    baskets: Baskets, least: int, longest: int, kind: str, budget: float
) -> tuple[Array, list[Array]] | None:
    """The item behind each rank, and the records of each part of the search."""
    counts = baskets.counts
    names = np.argsort(counts, kind="stable")[np.count_nonzero(counts < least) :].astype(np.int32)
    ranks = np.full(len(counts), -1, np.int32)
    ranks[names] = np.arange(len(names))
    index = eclat.by_item(baskets.starts, baskets.members, ranks, len(names))
    spent: list[float] = []

    def part(roots: slice) -> Array:
        left = budget - sum(spent)
        records, cost = eclat.search(
            *index, roots.start, roots.stop if left >= 0 else 0, least, longest, KINDS[kind], left
        )
        spent.append(cost)
        advance()
        return records

    parts = 1 + min(len(baskets.members) // 4096, _MOST_TASKS)
    tasks = spans(len(names), 1 + len(names) // parts)
    with progress.task("Finding frequent sets", len(tasks)) as advance:
        records = run_blocks(part, tasks)
    return None if sum(spent) > budget else (names, records)
