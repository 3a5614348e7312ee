"""The mean and scatter of rows, summed over blocks in float64 and in block order."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from untaught.core.arrays import Array, read_only
from untaught.core.threads import run_blocks, spans, thread_count
from untaught.kernels.jit import kernel


class Moments(NamedTuple):
    """`scatter` is the sum of the outer products of the rows' gaps from their `mean`."""

    rows: int
    mean: Array
    scatter: Array

    def merged(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together."""
        rows, gap = self.rows + other.rows, other.mean - self.mean
        between = np.outer(gap, gap) * (self.rows * other.rows / rows)
        mean = self.mean + gap * (other.rows / rows)
        return Moments(rows, mean, self.scatter + other.scatter + between)


def moments_of(X: Array, precision: Any = np.float64) -> Moments:
    """Summarize C-ordered rows in one pass. Products within a block have this `precision`."""
    count, width = X.shape
    # Products about a point near the mean do not cancel, however large the offset.
    origin = X[0] + np.subtract(X[:: 1 + count // 512], X[0], dtype=np.float64).mean(axis=0)
    sums = {}

    def products(rows: slice) -> Array:
        gaps = np.empty(X[rows].shape, precision)
        sums[rows.start] = _subtract(read_only(X[rows]), origin, gaps)[0]
        return np.asarray(gaps.T @ gaps)

    blocks = spans(count, max(2**17 // width, min(4096, 8 * width)))
    scatter = ordered_sum(products, blocks, (width, width))
    drift = np.sum([sums[rows.start] for rows in blocks], axis=0) / count
    scatter -= np.outer(count * drift, drift)
    return Moments(count, origin + drift, scatter)


def centered(X: Array, precision: Any) -> tuple[Array, Array, float]:
    """The mean of C-ordered rows, their gaps from it, and the gaps' sum of squares."""
    blocks = spans(len(X), 1 + 2**19 // X.shape[1])
    mean = ordered_sum(lambda rows: X[rows].sum(axis=0, dtype=np.float64), blocks, X.shape[1:])
    mean /= len(X)
    gaps, X = np.empty(X.shape, precision), read_only(X)
    sums = ordered_sum(lambda rows: _subtract(X[rows], mean, gaps[rows]), blocks, (2, len(mean)))
    # Gaps that are all alike are the rounding of a constant column's mean.
    constant = np.isfinite(sums[1]) & (sums[0] ** 2 / len(X) > (1 - 1e-9) * sums[1])
    mean[constant], gaps[:, constant] = X[0, constant], 0
    return mean, gaps, float(sums[1, ~constant].sum())


def ordered_sum(
    part: Callable[[slice], Array], blocks: Sequence[slice], shape: tuple[int, ...]
) -> Array:
    """The float64 sum of each block's `part`. Few parts are in memory at once."""

    def quietly(block: slice) -> Array:
        # Callers look for NaN and overflow in the sum.
        with np.errstate(all="ignore"):
            return part(block)

    total = np.zeros(shape)
    for wave in spans(len(blocks), thread_count() * (1 + 2**21 // total.size)):
        for result in run_blocks(quietly, blocks[wave]):
            total += result
    return total


@kernel
def _subtract(X: Array, origin: Array, gaps: Array) -> Array:
    """Fill `gaps` with `X - origin`. Returns each column's sum and its sum of squares."""
    totals = np.zeros((2, len(origin)))
    sums, squares = totals[0], totals[1]
    for i in range(len(X)):
        for j in range(len(origin)):
            gap = X[i, j] - origin[j]
            gaps[i, j] = gap
            sums[j] += gap
            squares[j] += gap * gap
    return totals
