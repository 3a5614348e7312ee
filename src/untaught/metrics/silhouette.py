"""The exact silhouette (Rousseeuw, 1987), in memory that grows with the rows, not their square."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from untaught.core.arrays import Array, refuse_non_finite
from untaught.core.errors import InputError
from untaught.core.threads import run_blocks, spans
from untaught.kernels import simd
from untaught.kernels.jit import kernel
from untaught.kernels.pairwise import TILE, in_lanes, squares_tile
from untaught.kernels.simd import LANES, load, sqrt, store

_BLOCK = 32  # rows that stay in cache while the measured rows pass over them


def silhouette_score(X: Any, labels: ArrayLike, metric: str = "euclidean") -> float:
    """The mean of `silhouette_samples`.

    >>> silhouette_score([[0.0], [0.0], [5.0], [5.0]], [0, 0, 1, 1])
    1.0
    """
    return float(silhouette_samples(X, labels, metric).mean())


def silhouette_samples(X: Any, labels: ArrayLike, metric: str = "euclidean") -> Array:
    """For each row, from -1 to 1, how much nearer its own cluster is than the next one.

    `X` holds dense rows or, with `metric="precomputed"`, their distances. As in scikit-learn, a row
    alone in its cluster gets 0, and -1 is a label like any other.
    """
    if metric not in ("euclidean", "precomputed"):
        raise InputError(f"metric must be 'euclidean' or 'precomputed', not {metric!r}.")
    X, labels = _checked(X), np.asarray(labels)
    if labels.shape != (len(X),):
        raise InputError(f"X has {len(X)} rows, but the labels have the shape {labels.shape}.")
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(X):
        raise InputError(
            f"Number of labels is {len(sizes)}. A silhouette needs at least 2 clusters, "
            f"and fewer clusters than rows ({len(X)})."
        )
    measure = _from_rows if metric == "euclidean" else _from_matrix
    own_sum, other = measure(X, codes, sizes)
    own = own_sum / np.maximum(sizes[codes] - 1, 1)
    larger = np.maximum(own, other)
    defined = (sizes[codes] > 1) & (larger > 0)
    result: Array = np.divide(other - own, larger, out=np.zeros(len(X)), where=defined)
    return result


def _checked(X: Any) -> Array:
    if hasattr(X, "tocsr"):
        raise InputError("The silhouette needs dense rows. Pass X.toarray().")
    try:
        table = np.asarray(X)
        table = table if table.dtype.kind == "f" else table.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a table of numbers: {error}") from error
    if table.ndim != 2 or not table.size:
        raise InputError(f"X must have rows and columns, but its shape is {table.shape}.")
    if not np.isfinite([table.min(), table.max()]).all():
        refuse_non_finite(table)
    return table


def _from_rows(X: Array, codes: Array, sizes: Array) -> Array:
    """Each row's summed distance to its own cluster, and least mean distance to another."""
    by_cluster = np.zeros((len(X) + TILE, X.shape[1]))
    order = np.argsort(codes, kind="stable")
    by_cluster[: len(X)] = X[order]
    # A power of two changes no ratio, and keeps squares from overflowing or vanishing.
    largest = max(by_cluster.max(), -by_cluster.min())
    np.ldexp(by_cluster, -math.frexp(largest)[1], out=by_cluster)
    sorted_codes, result = np.append(codes[order], -1), np.empty((2, len(X)))

    def block(rows: slice) -> None:
        found = np.full((2, rows.stop - rows.start), np.inf)
        packed = in_lanes(by_cluster[rows])
        _sum_distances(by_cluster, sorted_codes, sizes, packed, sorted_codes[rows], found)
        result[:, order[rows]] = found

    run_blocks(block, spans(len(X), LANES * min(max(2**23 // X.size, 4), 32)))
    return result


def _from_matrix(D: Array, codes: Array, sizes: Array) -> Array:
    if D.shape[0] != D.shape[1]:
        raise InputError(f"A distance matrix must be square, but its shape is {D.shape}.")
    if D.min() < 0:
        row, column = np.unravel_index(D.argmin(), D.shape)
        raise InputError(f"The distance at row {row}, column {column} is negative.")
    if D.diagonal().max() > 100 * np.finfo(D.dtype).eps * D.max():
        raise InputError(
            f"The distance of row {D.diagonal().argmax()} to itself is not 0. "
            "Is this a matrix of similarities?"
        )
    order, starts = np.argsort(codes, kind="stable"), np.cumsum(sizes) - sizes

    def block(rows: slice) -> Array:
        sums = np.add.reduceat(D[rows].take(order, axis=1), starts, axis=1, dtype=np.float64)
        own, means = (np.arange(len(sums)), codes[rows]), sums / sizes
        means[own] = np.inf
        return np.array([sums[own], means.min(axis=1)])

    return np.hstack(run_blocks(block, spans(len(D), 1 + 2**17 // len(D))))


@kernel
def _sum_distances(
    X: Array, codes: Array, sizes: Array, packed: Array, own: Array, found: Array
) -> None:
    """`X` is sorted by cluster, so one running sum for each row of `packed` serves all clusters."""
    count = len(codes) - 1
    sums, squares = np.zeros(len(packed) * LANES), np.empty((_BLOCK, LANES))
    for first in range(0, count, _BLOCK):
        size = min(_BLOCK, count - first)
        here = codes[first:]
        for vector in range(len(packed)):
            at = vector * LANES
            for r in range(0, size, TILE):
                tile = squares_tile(X, first + r, packed, vector)
                simd.store_all(squares, r * LANES, LANES, tile)
            running = load(sums, at)
            for r in range(size):
                running = running + sqrt(load(squares, r * LANES))
                if here[r] != here[r + 1]:
                    store(sums, at, running)
                    running = simd.zeros_like(sums)
                    for row in range(at, min(at + LANES, len(own))):
                        if own[row] == here[r]:
                            found[0, row] = sums[row]
                        else:
                            found[1, row] = min(found[1, row], sums[row] / sizes[here[r]])
            store(sums, at, running)
