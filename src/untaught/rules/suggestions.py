"""Suggests items for baskets: the `then` side of each rule whose `if` side they hold."""

from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.rules.baskets import Baskets
from untaught.rules.spellings import item_key

Rule = dict[str, Any]


def directions(rules: list[Rule], baskets: Baskets, min_confidence: float) -> list[Rule]:
    """The rules, and the mirror image of each pair with its own confidence; the surest first."""
    count_of = dict(zip(baskets.items, baskets.counts.tolist(), strict=True))
    found = {(tuple(rule["if"]), rule["then"][0]): rule for rule in rules}
    for rule in rules:
        confidence = rule["count"] / count_of[rule["then"][0]]
        if len(rule["if"]) == 1 and confidence >= min_confidence:
            mirror = rule | {"if": rule["then"], "then": rule["if"], "confidence": confidence}
            found.setdefault((tuple(rule["then"]), rule["if"][0]), mirror)
    return sorted(found.values(), key=lambda rule: -rule["confidence"])


def suggest(baskets: Baskets, rules: list[Rule], top: int) -> pl.DataFrame:
    """The first `top` items that each basket lacks, each by the first of the rules that gives it.

    A table's row gets suggestions only for its empty cells.
    """
    if not isinstance(top, int) or top < 1:
        raise InputError(f"top must be a whole number from 1, not {top!r}.")
    parts = np.ones(len(baskets.members), bool), baskets.members, baskets.starts
    by_item = csr_array(parts, shape=(len(baskets), len(baskets.items))).tocsc()
    place = {item_key(item): at for at, item in enumerate(baskets.items)}

    def holders(item: object, whole_column: bool = False) -> Array:
        first = place.get(item_key(item), -1)
        if first < 0:
            return np.empty(0, np.int64)
        end, columns = first + 1, baskets.columns
        if whole_column and columns is not None:
            first, end = np.searchsorted(columns, [columns[first], columns[first] + 1]).tolist()
        return np.asarray(by_item.indices[by_item.indptr[first] : by_item.indptr[end]])

    room = np.full(len(baskets), top)
    taken: dict[object, Array] = {}
    served = [np.empty(0, np.int64)]
    for rule in rules:
        then, found = rule["then"][0], holders(rule["if"][0])
        for item in rule["if"][1:]:
            found = found[np.isin(found, holders(item))]
        having = taken[then] if then in taken else holders(then, whole_column=True)
        found = found[(room[found] > 0) & ~np.isin(found, having)]
        room[found] -= 1
        taken[then] = np.append(having, found)
        served.append(found)

    kind = pl.Int64 if rules and isinstance(rules[0]["then"][0], int) else pl.String
    about = pl.DataFrame(
        [(rule["then"][0], rule["if"], rule["confidence"], rule["lift"]) for rule in rules],
        {"suggestion": kind, "because": pl.List(kind), "confidence": float, "lift": float},
        orient="row",
    )
    chosen = about[np.repeat(np.arange(len(rules)), [len(each) for each in served[1:]] or 0)]
    numbers = pl.Series("basket", np.concatenate(served))
    return chosen.insert_column(0, numbers).sort("basket", maintain_order=True)
