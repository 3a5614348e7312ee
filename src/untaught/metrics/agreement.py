"""How far two groupings of the same rows agree."""

import numpy as np
from numpy.typing import ArrayLike

from untaught.core.arrays import Array
from untaught.core.errors import InputError


def adjusted_rand(a: ArrayLike, b: ArrayLike) -> float:
    """The adjusted Rand index (Hubert and Arabie, 1985): 1 for equal groupings, 0 by chance.

    >>> adjusted_rand([0, 0, 1, 1], ["y", "y", "x", "x"])
    1.0
    """
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim != 1 or a.shape != b.shape:
        raise InputError(f"Give two equally long lists of labels, not {a.shape} and {b.shape}.")
    first, second = (np.unique(labels, return_inverse=True)[1] for labels in (a, b))
    in_first, in_second = _pairs(np.bincount(first)), _pairs(np.bincount(second))
    in_both = _pairs(np.unique(first * len(a) + second, return_counts=True)[1])
    if in_first == in_second == in_both:
        return 1.0
    # Python's integers: these products outgrow int64 from about 80,000 rows.
    pairs, chance = len(a) * (len(a) - 1) // 2, in_first * in_second
    return 2 * (in_both * pairs - chance) / ((in_first + in_second) * pairs - 2 * chance)


def _pairs(sizes: Array) -> int:
    return int((sizes * (sizes - 1) // 2).sum())
