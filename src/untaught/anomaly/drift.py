"""Rows in time order: whether they are, and how far each column may wander without an alarm."""

from collections.abc import Callable

import numpy as np

from untaught.core.arrays import Array

_WINDOW = 25
_STRETCHES = 8
_WANDER = 0.63  # how far a column may go, in multiples of its drift over the training rows
_BLUR = 3  # steps this many times larger than noise alone would make are not yet drift
_TREND = 3
LEAST_ROWS = 100


def is_serial(standardized: Callable[[Array], Array], count: int) -> bool:
    """Whether some column follows its own previous value, in most short windows of the rows.

    Short windows and medians keep a table that is merely sorted by group from passing. A column
    that only rises or falls is the sort key, and tells nothing.
    """
    starts = np.linspace(0, count - _WINDOW, min(count // _WINDOW, 200)).astype(int)
    close = standardized((starts[:, None] + np.arange(_WINDOW)).ravel())
    steps = np.diff(close, axis=0)
    sorted_by = (steps >= 0).all(axis=0) != (steps <= 0).all(axis=0)
    if _follows_itself(close)[~sorted_by].any():
        return True
    # A trend under noise shows only in longer windows. So would any relative of a sort key.
    spread_out = np.linspace(0, count - 1, min(count // _WINDOW, 10) * _WINDOW).astype(int)
    return bool(not sorted_by.any() and _follows_itself(standardized(spread_out)).any())


def _follows_itself(numbers: Array) -> Array:
    """Von Neumann's ratio is 2 for independent rows, give or take 0.4 in each window."""
    windows = numbers.reshape(-1, _WINDOW, numbers.shape[1]).clip(-6, 6)
    variances, steps = windows.var(axis=1, ddof=1), np.square(np.diff(windows, axis=1)).mean(axis=1)
    # Rounding can give a constant window some variance, but never a step.
    ratios = np.where(steps > 0, steps / (variances + 1e-30), 2)
    return np.asarray(np.median(ratios, axis=0) < 1.8 - 1.8 / np.sqrt(len(windows)))


def allowances(numbers: Array) -> Array:
    """For each standardized column, the deviation that slow drift adds."""
    stretches = np.array_split(numbers, _STRETCHES)
    levels, blurs = [], []
    for stretch in stretches:
        middle, reach = (
            np.median(stretch, axis=0),
            np.ptp(np.quantile(stretch, (0.1, 0.9), axis=0), axis=0),
        )
        tamed = stretch.clip(middle - 1.5 * reach, middle + 1.5 * reach)
        levels.append(tamed.mean(axis=0))
        blurs.append(np.square(np.diff(tamed, axis=0)).mean(axis=0) / len(stretch))
    # One sudden step is an event, not drift, so the largest is left out.
    steps = np.sort(np.square(np.diff(levels, axis=0)), axis=0)[:-1].mean(axis=0)
    excess = np.maximum(steps - _BLUR * np.mean(blurs, axis=0), 0)
    # Steps that all point one way will carry on, so they count for more.
    excess += _TREND * np.minimum(np.square(np.median(np.diff(levels, axis=0), axis=0)), excess)
    return np.asarray(_WANDER * _STRETCHES * np.sqrt(excess))
