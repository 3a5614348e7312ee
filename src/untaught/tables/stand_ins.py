"""Finds numbers such as -999 that were typed to mean "missing"."""

import re
from collections.abc import Collection

import numpy as np

from untaught.core.arrays import Array

_NINES = re.compile(r"-?99+(\.9+)?|-9")
_ROUND_NEGATIVE = re.compile(r"-[1-9]00+|-1|-(\d)\1\1+|-32768")


def find_stand_ins(values: Array, elsewhere: Collection[float] = ()) -> list[float]:
    """The customary values at either end of sorted `values` that stand apart from the rest.

    One such value might be a real outlier, so it must repeat, be like -999, or be a stand-in
    `elsewhere` in the table. Those are listed even if absent here, since new rows may hold them.
    """
    found = []
    for end in (0, -1, 0, -1):
        value = float(values[end])
        spelled = f"{value:.15g}"
        if not (_NINES.fullmatch(spelled) or _ROUND_NEGATIVE.fullmatch(spelled)):
            continue
        rest = values[values != value]
        convincing = len(values) - len(rest) > 1 or spelled.startswith("-99") or value in elsewhere
        if convincing and _stands_apart(value, rest):
            found.append(value)
            values = rest
    absent = [value for value in elsewhere if value < -1 and value not in found]
    return found + [value for value in absent if _stands_apart(value, values)]


def _stands_apart(value: float, rest: Array) -> bool:
    if len(rest) < 3 or rest[0] == rest[-1] or rest[0] <= value <= rest[-1]:
        return False
    gap = min(abs(value - rest[0]), abs(value - rest[-1]))
    only_negative = value < 0 <= rest[0] and gap > 1
    if value == -1:
        return bool(only_negative and np.count_nonzero(np.diff(rest)) >= 10)
    return bool(only_negative or gap > (rest[-1] - rest[0]) * (1 if value < 0 else 2))
