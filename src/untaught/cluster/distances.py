"""Matrices of distances: making them from rows, and checking those that users bring."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from untaught.core.arrays import Array, read_only, refuse_non_finite
from untaught.core.errors import InputError
from untaught.core.estimator import Estimator
from untaught.core.threads import run_blocks, spans
from untaught.kernels.jit import kernel

# The share of the largest distance that counts as rounding: six printed digits, or float32.
ROUNDING = 1e-5
_TILE = 128


class DistanceEstimator(Estimator):
    """An estimator whose input is rows and a `metric`, or else the distances themselves."""

    metric: str

    def _fit_input(self, X: Any, at_least: int) -> Array:
        """The checked rows or matrix. Either way, n x n more numbers may have to fit in memory."""
        rows: Array = self._checked_rows(X, reset=True)
        if len(rows) < at_least:
            raise InputError(f"n_samples={len(rows)} should be >= n_clusters={at_least}.")
        self.metric_params_: dict[str, Array] = {}
        if self.metric == "precomputed":
            check_matrix(rows)
            return rows
        refuse_too_many(len(rows))
        refuse_non_finite(rows)
        # SciPy would estimate these anew from each batch.
        if self.metric == "seuclidean":
            variance = rows.var(axis=0, ddof=1, dtype=np.float64)
            self.metric_params_ = {"V": np.where(variance > 0, variance, 1.0)}
        elif self.metric == "mahalanobis":
            self.metric_params_ = {"VI": np.linalg.pinv(np.atleast_2d(np.cov(rows.T)))}
        return rows

    def _new_input(self, X: Any) -> Array:
        rows: Array = self._checked_rows(X, reset=False)
        if self.metric == "precomputed":
            check_entries(rows)
        else:
            refuse_non_finite(rows)
        return rows

    def _between(self, rows: Array, others: Array) -> Array:
        """The distance from each of `rows` to each of `others`."""
        distances = np.empty((len(rows), len(others)))
        others = others.astype(np.float64, copy=False)

        def fill(span: slice) -> None:
            try:
                cdist(rows[span], others, self.metric, out=distances[span], **self.metric_params_)
            except ValueError as error:
                raise InputError(f"Cannot use metric={self.metric!r}: {error}") from error
            self._refuse_undefined(distances[span])

        run_blocks(fill, spans(len(rows), max(1, 2**22 // others.size)))
        return distances

    def _refuse_undefined(self, distances: Array) -> None:
        if not np.isfinite(distances.max(initial=0)):
            raise InputError(
                f"The {self.metric} distance is undefined or too large for some rows, as the "
                "cosine is for a row of zeros. Drop those rows, or choose another metric."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


def refuse_too_many(count: int, matrices: int = 1) -> None:
    """Raise an error if this many float64 matrices of `count` x `count` would fill the memory."""
    needed, memory = 8 * matrices * count * count, _memory()
    if needed > 0.75 * memory:
        raise InputError(
            f"The distances between {count:,} rows take {needed / 1e9:,.1f} GB, and this computer "
            f"has {memory / 1e9:,.1f} GB of memory. Use a sample of the rows, or KMeans."
        )


def check_matrix(matrix: Array, names: Sequence[str] | None = None) -> None:
    """Raise an error that names a cell unless this C-ordered matrix holds distances."""
    count, width = matrix.shape
    if count != width:
        raise InputError(
            f"A distance matrix must be square, but this one has {count:,} rows and "
            f"{width:,} columns."
        )
    shared = read_only(matrix)
    bands = run_blocks(lambda start: _survey(shared, start), range(0, count, _TILE))
    largest, gap, faults = np.max(bands, axis=0)
    if faults:
        check_entries(matrix, names, names)
    diagonal = matrix.diagonal()
    if diagonal.max() > ROUNDING * largest:
        at = int(diagonal.argmax())
        raise InputError(
            f"The diagonal of a distance matrix must be 0, but {_cell(at, at, names, names)} is "
            f"{diagonal[at]:g}. If these are similarities, turn them into distances first."
        )
    if gap > ROUNDING * largest:
        start = _TILE * int(np.argmax([band[1] for band in bands]))
        gaps = np.abs(matrix[start : start + _TILE] - matrix[:, start : start + _TILE].T)
        row, column = divmod(int(gaps.argmax()) + start * count, count)
        raise InputError(
            f"A distance matrix must be symmetric, but {_cell(row, column, names, names)} is "
            f"{matrix[row, column]:.8g} and its mirror image is {matrix[column, row]:.8g}. "
            "Correct it, or average the two directions."
        )


def check_entries(
    distances: Array, rows: Sequence[str] | None = None, columns: Sequence[str] | None = None
) -> None:
    """Raise an error that names the first missing, infinite or negative distance, if any."""
    # 1 minus a cosine or a correlation may fall a hair below 0.
    floor = -ROUNDING * np.max(distances, initial=0, where=np.isfinite(distances))
    bad = ~(np.isfinite(distances) & (distances >= floor))
    if bad.any():
        row, column = divmod(int(bad.argmax()), distances.shape[1])
        value, cell = distances[row, column], _cell(row, column, rows, columns)
        if np.isfinite(value):
            raise InputError(f"Negative values in data cannot be distances: {cell} is {value:g}.")
        what = "missing (NaN)" if np.isnan(value) else "infinite"
        raise InputError(f"Every distance must be a number, but {cell} is {what}.")


def _cell(row: int, column: int, rows: Sequence[str] | None, columns: Sequence[str] | None) -> str:
    if rows is None or columns is None:
        return f"row {row}, column {column} (counted from 0)"
    return f"row {rows[row]!r}, column {columns[column]!r}"


@kernel(fastmath={"reassoc"})
def _survey(matrix: Array, start: int) -> tuple[float, float, float]:
    """For a band of rows and its mirror image: the largest entry, the largest gap between the two,
    and whether any entry is negative or not finite. Tiles keep the mirror image in the cache."""
    largest, gap, faults = 0.0, 0.0, 0
    for left in range(start, len(matrix), _TILE):
        right = min(left + _TILE, len(matrix))
        # Reading the mirror tile in its own order lets the CPU prefetch it.
        for column in range(left, right):
            for below in matrix[column, start : start + _TILE]:
                faults += not (below >= 0) & (below < np.inf)
        for row in range(start, min(start + _TILE, len(matrix))):
            across, down = matrix[row, left:right], matrix[left:right, row]
            for at in range(len(across)):
                above = across[at]
                faults += not (above >= 0) & (above < np.inf)
                if above > largest:
                    largest = above
                if abs(above - down[at]) > gap:
                    gap = abs(above - down[at])
    return largest, gap, float(faults)


def _memory() -> int:
    """The bytes of physical memory, or a container's limit. 64 GB where the system does not say."""
    total = 64 * 10**9
    with suppress(AttributeError, ValueError):
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total
