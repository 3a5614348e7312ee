"""Fills a gap with the value that the rest of its row suggests.

One fixed filler would pile those rows up in a place of their own, which then looks like a group.
"""

import numpy as np

from untaught.core.arrays import Array
from untaught.core.threads import run_blocks, serial_blas, spans
from untaught.kernels.jit import kernel

MOST_FEATURES = 400  # past this, a gap gets its column's average
_RIDGE = 0.05
_SWEEPS = 25


def fit_precision(features: Array) -> Array:
    """The inverse covariance of centered features that hold NaN. Empty if they are too many."""
    count, width = features.shape
    if width > MOST_FEATURES:
        return np.empty((0, 0))
    precision = np.eye(width)
    with serial_blas():
        for _ in range(3 if np.isnan(features).any() else 1):
            filled = fill_gaps(features.copy(), precision).astype(np.float64)
            ridge = (_RIDGE + width / count) * np.eye(width)
            precision = np.linalg.inv(filled.T @ filled / count + ridge)
    return precision


def fill_gaps(features: Array, precision: Array) -> Array:
    """Replace each NaN, in place, by its expected value under a Gaussian with mean 0."""
    rows = np.flatnonzero(np.isnan(np.einsum("ij->i", features)))
    if len(precision):
        run_blocks(lambda part: _fill(features, rows[part], precision), spans(len(rows), 2048))
    elif len(rows):
        np.nan_to_num(features, copy=False)
    return features


@kernel
def _fill(features: Array, rows: Array, precision: Array) -> None:
    width = features.shape[1]
    gaps, pulls = np.empty(width, np.int64), np.empty(width)
    for i in rows:
        count = 0
        for j in range(width):
            if np.isnan(features[i, j]):
                features[i, j], gaps[count] = 0, j
                count += 1
        for g in range(count):
            pulls[g] = 0
            for j in range(width):
                pulls[g] += precision[gaps[g], j] * features[i, j]
        # Gauss-Seidel: set each gap to its best value given the others, in turn.
        for _ in range(_SWEEPS if count > 1 else 1):
            for g in range(count):
                change = -pulls[g] / precision[gaps[g], gaps[g]]
                features[i, gaps[g]] += change
                for other in range(count):
                    pulls[other] += change * precision[gaps[g], gaps[other]]
