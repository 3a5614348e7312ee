"""Weighted rows, dense or sparse, behind the one interface that fitting loops use.

`X` is always a C-ordered array or a CSR matrix, of float32 or float64.
"""

from typing import Any

import numpy as np

from untaught.blocks.dense import DenseRows
from untaught.blocks.rows import Rows
from untaught.blocks.sparse import SparseRows
from untaught.core.arrays import Array, read_only, refuse_non_finite
from untaught.core.threads import run_blocks, spans
from untaught.kernels.jit import kernel
from untaught.kernels.nearest import nearest_center
from untaught.kernels.pairwise import distances


def rows_of(X: Any, weights: Array | None, centers: int) -> Rows:
    """The rows of `X`, laid out for fitting about this many `centers`."""
    return (DenseRows if isinstance(X, np.ndarray) else SparseRows)(X, weights, centers)


def nearest_centers(X: Any, centers: Array) -> Array:
    """The number of each row's nearest center."""
    if isinstance(X, np.ndarray):
        return nearest_center(X, centers)
    return SparseRows(X, None, len(centers)).track(centers.astype(np.float64)).labels


def center_distances(X: Any, centers: Array) -> Array:
    """The distance from each row to each center, in the dtype of `X`."""
    if isinstance(X, np.ndarray):
        result = distances(X, centers)
        if not np.isfinite(result[:, 0]).all():
            refuse_non_finite(X)
        return result
    rows, result = SparseRows(X, None, len(centers)), np.empty((X.shape[0], len(centers)), X.dtype)
    rows.scan(
        centers.astype(np.float64),
        lambda block, squares: np.copyto(result[block], np.sqrt(squares) / rows.scale),
    )
    return result


def unit_length(X: Any) -> Any:
    """A copy of `X` whose rows have length 1. Rows of zeros stay so."""
    dense = isinstance(X, np.ndarray)
    result = np.empty_like(X) if dense else X.copy()
    if dense:
        values, out, starts = X.ravel(), result.ravel(), np.arange(len(X) + 1) * X.shape[1]
    else:
        result.sum_duplicates()
        values, out, starts = result.data, result.data, result.indptr.astype(np.int64)
    blocks = spans(X.shape[0], 1 + 2**20 * X.shape[0] // (1 + len(values)))
    if not all(
        run_blocks(
            lambda b: _normalize(read_only(values), starts[b.start : b.stop + 1], out), blocks
        )
    ):
        refuse_non_finite(X)
    return result


@kernel(fastmath={"reassoc"})
def _normalize(values: Array, starts: Array, out: Array) -> bool:
    """Returns whether all values were finite."""
    for i in range(len(starts) - 1):
        row, unit = values[starts[i] : starts[i + 1]], out[starts[i] : starts[i + 1]]
        size = squares = 0.0
        for j in range(len(row)):
            size += abs(row[j])
        if not np.isfinite(size):
            return False
        inverse = 1 / max(size, 1e-300)  # taken out first, so that no square overflows
        for j in range(len(row)):
            squares += (row[j] * inverse) ** 2
        length = np.sqrt(squares) / inverse if squares else 1.0
        for j in range(len(row)):
            unit[j] = row[j] / length
    return True
