"""Association rules: the strongest that are not accidents.

A rule must be productive (Webb, "Discovering significant patterns", 2007): each item of its `if`
side must raise the chance of `then` significantly, among the baskets that hold the others.
"""

import math
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.rules.baskets import Baskets
from untaught.rules.chance import SizeModel, surprise
from untaught.rules.inputs import read_baskets
from untaught.rules.itemsets import (
    Level,
    checked_length,
    least_count,
    mine,
    too_many,
    workable_count,
)

_LEAST_COUNT = 5
_SEARCH_BUDGET = 4e6  # items in the sets searched, when no support is given
_MOST_CHECKED = 20_000  # rules of each length that get the slower test, strongest first


def association_rules(
    baskets: Any,
    *,
    min_support: float | None = None,
    min_confidence: float = 0,
    min_lift: float = 1,
    max_length: int = 4,
    max_rules: int | None = 200,
    alpha: float | None = 0.05,
    **reading: Any,
) -> pl.DataFrame:
    """The strongest rules "if these items, then that one" that chance does not explain.

    Parameters
    ----------
    baskets : lists of items, a sparse matrix, a table or a path; see `read_baskets`.
    min_support, min_confidence, min_lift : the classic thresholds. By default the support is five
        baskets, or as many more as keeps the search quick.
    max_length : the most items in a rule, both sides together.
    max_rules : keep this many, or all with None.
    alpha : the accepted chance of even one accidental rule. None skips the test, and gives every
        rule within the thresholds, mirrored ones too.

    Returns a frame with the list columns `if` and `then`, and `count`, `support`, `confidence`,
    `lift` and `p_value`, which is adjusted for basket sizes and for the size of the search.

    >>> baskets = [["tea", "lemon"], ["milk", "oats"], ["milk", "jam"], ["oats", "jam"]] * 50
    >>> association_rules(baskets).select("if", "then", "lift").row(0)
    (['tea'], ['lemon'], 4.0)
    """
    options = min_support, min_confidence, min_lift, max_length, max_rules, alpha
    return find_rules(read_baskets(baskets, **reading), *options)[0]


def find_rules(
    baskets: Baskets,
    min_support: float | None = None,
    min_confidence: float = 0,
    min_lift: float = 1,
    max_length: int = 4,
    max_rules: int | None = 200,
    alpha: float | None = 0.05,
) -> tuple[pl.DataFrame, dict[str, int]]:
    """The rules, and the search's figures: `least_count`, `sets_searched`, `rules_found`."""
    longest = checked_length(max_length, 2)
    if not 0 <= min_confidence <= 1 or not (alpha is None or 0 < alpha < 1):
        raise InputError(
            "min_confidence and alpha are shares between 0 and 1, such as 0.5 and 0.05."
        )
    if max_rules is not None and (not isinstance(max_rules, Integral) or max_rules < 1):
        raise InputError(f"max_rules must be a whole number from 1, not {max_rules!r}.")
    least, levels = _frequent(baskets, min_support, longest)
    count_of = _Counts(levels, len(baskets))
    model = SizeModel(baskets) if alpha and len(levels) > 1 else None

    frames = []
    for sets, counts in levels[1:] or [Level(np.empty((0, 2), np.int32), np.empty(0, np.int64))]:
        # Each item of a set takes its turn as the last, which is the `then` side.
        length = sets.shape[1]
        rules = np.concatenate([np.roll(sets, turn, axis=1) for turn in range(length)][::-1])
        origins, both = np.tile(np.arange(len(sets)), length), np.tile(counts, length)
        confidence = both / count_of(rules[:, :-1])
        lift = confidence * len(baskets) / count_of(rules[:, -1:])
        kept = np.flatnonzero((confidence >= min_confidence - 1e-12) & (lift >= min_lift - 1e-12))

        p_values, strength = np.full(len(rules), np.nan), lift * 1.0
        if alpha and model:
            tries = (
                math.comb(len(levels[0].counts), length)
                * length
                * (min(longest, len(levels[0].counts)) - 1)
            )
            kept, p_values[kept], strength[kept] = _productive(
                rules, kept, both, count_of, model, alpha / tries
            )
            p_values *= float(tries)
            # Of the rules that one set gives, the most confident speaks for all.
            kept = kept[np.argsort(-confidence[kept], kind="stable")]
            kept = kept[np.unique(origins[kept], return_index=True)[1]]
        frames.append(
            pl.DataFrame(
                {
                    "if": baskets.named(np.sort(rules[kept, :-1], axis=1)),
                    "then": baskets.named(rules[kept, -1:]),
                    "count": both[kept],
                    "support": both[kept] / max(len(baskets), 1),
                    "confidence": confidence[kept],
                    "lift": lift[kept],
                    "p_value": pl.Series(p_values[kept], nan_to_null=True),
                    "strength": strength[kept],
                }
            )
        )
    found = (
        pl.concat(frames).sort("strength", descending=True, maintain_order=True).drop("strength")
    )
    figures = {
        "least_count": least,
        "sets_searched": sum(len(level.counts) for level in levels),
        "rules_found": len(found),
    }
    plain = pl.List(baskets.items.dtype)
    return found[:max_rules].cast({"if": plain, "then": plain}), figures


def _frequent(baskets: Baskets, min_support: float | None, longest: int) -> tuple[int, list[Level]]:
    if min_support is None:
        least, budget = _LEAST_COUNT, _SEARCH_BUDGET
    else:
        least, budget = least_count(min_support, len(baskets)), 10 * _SEARCH_BUDGET
    levels = mine(baskets, least, longest, budget=budget)
    if levels is None:
        if min_support is not None:
            raise too_many(baskets, least, longest, "all", budget)
        least = workable_count(baskets, least + 1, longest, "all", budget)
        levels = mine(baskets, least, longest, budget=budget)
    return least, levels or []


class _Counts:
    """Looks up the counts of frequent sets, by the sum of a random 64-bit key for each item."""

    def __init__(self, levels: list[Level], baskets: int) -> None:
        items = 1 + max((int(level.sets.max()) for level in levels[:1]), default=0)
        self._keys = np.random.default_rng(0).integers(2**64, size=items, dtype=np.uint64)
        self._tables = [(np.zeros(1, np.uint64), np.array([baskets]))]
        for sets, counts in levels:
            order = np.argsort(marks := self._keys[sets].sum(axis=1))
            self._tables.append((marks[order], counts[order]))

    def __call__(self, sets: Array) -> Array:
        marks, counts = self._tables[min(sets.shape[1], len(self._tables) - 1)]
        return np.asarray(counts[np.searchsorted(marks, self._keys[sets].sum(axis=1))])


def _productive(
    rules: Array, kept: Array, both: Array, count_of: _Counts, model: SizeModel, bar: float
) -> tuple[Array, Array, Array]:
    """Those of the `kept` rules that pass at `bar`, with the weakest p-value and deviance of each.

    A first round takes all baskets to be alike, which is quick, and spares most rules the second.
    """
    for sized in (False, True):
        p_values, deviances = np.zeros(len(kept)), np.full(len(kept), np.inf)
        for dropped in range(rules.shape[1] - 1):
            given, then = rules[kept, :-1], rules[kept, -1]
            narrow, others = count_of(given), np.delete(given, dropped, axis=1)
            if sized:
                share = model.expected(given, then) / model.expected(others, then)
            else:
                share = narrow / count_of(others)
            wide = count_of(np.column_stack([others, then]))
            p_value, deviance = surprise(both[kept], narrow, wide, share)
            passed = p_value <= bar
            kept = kept[passed]
            p_values = np.maximum(p_values, p_value)[passed]
            deviances = np.minimum(deviances, deviance)[passed]
        if not sized:
            kept = np.sort(kept[np.argsort(-deviances, kind="stable")[:_MOST_CHECKED]])
    return kept, p_values, deviances
