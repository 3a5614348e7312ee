"""The few directions in which groups are sought, and a sample of the rows as seen along them."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from untaught.core.arrays import Array

MOST_ROWS = 20_000
_MOST_DIRECTIONS = 20
_ROWS_PER_DIRECTION = 25
_LOUDEST = 2  # no column's deviation counts for more than this many times the median one
# Blur, in steps. Two Gaussians have one peak up to two deviations apart, and a shallow dip at 2.3.
_BLUR, _ONE_HOT_BLUR = 0.43, 0.62


class View(NamedTuple):
    center: Array
    basis: Array  # (columns, directions); none if all the rows are the same
    sample: Array


def fit_view(X: Array, rng: np.random.Generator) -> View:
    rows = X[np.sort(rng.permutation(len(X))[:MOST_ROWS])].astype(np.float64)
    center = np.median(rows[:: 1 + len(rows) // 500], axis=0)
    rows -= center
    rows = _without_wild(rows)
    size = np.abs(rows).max() or 1.0
    rows = without_copies(rows / size, rng)
    mean, deviations = rows.mean(axis=0), rows.std(axis=0)
    if not deviations.any():
        return View(center, np.empty((X.shape[1], 0)), np.empty((len(rows), 0)))

    # Columns in wildly different units would otherwise leave only the loudest one in view.
    weights = 1 / np.maximum(deviations, _LOUDEST * np.median(deviations[deviations > 0]))
    most = min(max(2, len(rows) // _ROWS_PER_DIRECTION), _MOST_DIRECTIONS)
    basis = weights[:, None] * _principal_directions((rows - mean) * weights, most)
    return View(center + mean * size, basis / size, (_blurred(rows, rng) - mean) @ basis)


def _without_wild(rows: Array) -> Array:
    """A few rows far beyond all others are no group, but would shrink the rest to a point."""
    reach = np.abs(rows).max(axis=1)
    usual = np.sort(reach)[max(len(rows) - 3 - len(rows) // 500, 0)]
    return rows[reach / 10 <= usual] if usual and len(rows) > 20 else rows


def without_copies(rows: Array, rng: np.random.Generator) -> Array:
    """Where some column is a fine measurement, equal rows are copies and no further evidence."""
    _, first = np.unique(np.einsum("ij,j->i", rows, rng.random(rows.shape[1])), return_index=True)
    if not 20 < len(first) < len(rows):
        return rows
    distinct = rows[np.sort(first)]
    measured = any(len(np.unique(column)) > len(first) / 2 for column in distinct.T)
    return distinct if measured else rows


def _blurred(rows: Array, rng: np.random.Generator) -> Array:
    """Spread each repeated value toward the nearest other one. The steps of a count, and the
    combinations of independent categories, then leave no valleys; related ones still do."""
    steps = np.zeros(rows.shape, order="F")
    two_valued = []
    for j, column in enumerate(rows.T):
        values, counts = np.unique(column, return_counts=True)
        if 1 < len(values) < len(column):
            gaps = np.diff(values, prepend=-np.inf, append=np.inf)
            nearest = np.minimum(gaps[:-1], gaps[1:]) * (counts > 1)
            steps[:, j] = _BLUR * nearest[np.searchsorted(values, column)]
            two_valued += [j] * (len(values) == 2)
    # Levels of one category are never on together, and differ in two columns at once.
    on = (rows[:, two_valued] > rows[:, two_valued].mean(axis=0)).astype(np.float32)
    together = on.T @ on
    expected = np.outer(np.diag(together), np.diag(together)) / len(rows)
    one_hot = np.array(two_valued, int)[((together == 0) & (expected > 3)).any(axis=1)]
    steps[:, one_hot] *= _ONE_HOT_BLUR / _BLUR
    blurred: Array = rows + steps * rng.normal(size=rows.shape)
    return blurred


def _principal_directions(rows: Array, most: int) -> Array:
    """As columns, scaled so that the rows have variance 1 along the first."""
    if rows.shape[1] > 300:
        _, lengths, directions = randomized_svd(rows, most, n_iter=2, random_state=0)
    else:
        squares, vectors = np.linalg.eigh(rows.T @ rows)
        lengths, directions = np.sqrt(squares[::-1].clip(0))[:most], vectors.T[::-1][:most]
    kept = directions[lengths > 1e-5 * lengths[0]]
    return np.asarray(kept.T * (np.sqrt(len(rows)) / lengths[0]))
