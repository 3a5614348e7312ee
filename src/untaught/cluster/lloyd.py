"""Lloyd's iterations: give each row its nearest center, move each center to its rows' mean."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from untaught.blocks.rows import COUNT, WEIGHT, Rows
from untaught.cluster.hartigan import move_single_rows
from untaught.core.arrays import Array
from untaught.core.progress import Advance
from untaught.kernels.jit import kernel
from untaught.kernels.simd import LANES


class Solution(NamedTuple):
    centers: Array
    labels: Array
    errors: Array  # each row's weighted squared distance to its center, in the rows' scale
    iterations: int

    @property
    def error(self) -> float:
        return float(self.errors.sum())


class Step(NamedTuple):
    centers: Array
    sum_of_squares: float


@dataclass(frozen=True)
class Lloyd:
    """Runs until no row changes its center, or until one of the limits is met."""

    max_iter: int
    tol: float = 0  # the least sum of the centers' squared moves, over the columns' mean variance
    stall: float = 0  # the share of the error that moving the centers must gain
    stride: float = 1  # over 1, centers overshoot their means, which crosses plateaus sooner
    spherical: bool = False  # keep the centers at length 1
    single_moves: bool = False  # start with Hartigan's moves
    watch: Callable[[Array, Array], None] | None = None  # sees each iteration's centers and labels

    def run(self, rows: Rows, centers: Array, advance: Advance | None = None) -> Solution:
        tracker = rows.track(centers)
        if self.single_moves:
            centers = move_single_rows(rows, centers, tracker.labels)
            tracker.move_to(centers)
        sums = ClusterSums(rows, len(centers))
        min_gain = self.stall and self.stall * rows.errors(centers, tracker.labels).sum()
        stride = 1.0
        for iteration in range(1, self.max_iter + 1):
            if self.watch:
                self.watch(centers, tracker.labels)
            moved = sums.follow(tracker.labels)
            if iteration == 1:
                min_shift = self.tol and self.tol * sums.variance()
            table = sums.with_empty_clusters_filled(centers)
            means, shift, gain = self._step(rows, table, centers, 1)
            settled = not moved or shift <= min_shift or gain <= min_gain
            if settled or iteration == self.max_iter:
                # Labels must be those of the centers as the caller will hold them.
                centers = means.astype(rows.X.dtype).astype(np.float64)
                tracker.move_to(centers)
                break
            centers = means if stride == 1 else self._step(rows, table, centers, stride)[0]
            tracker.move_to(centers)
            stride = self.stride if iteration > 1 else 1
            if advance:
                advance()
        return Solution(centers, tracker.labels, rows.errors(centers, tracker.labels), iteration)

    def _step(
        self, rows: Rows, table: Array, centers: Array, stride: float
    ) -> tuple[Array, float, float]:
        moved = np.empty_like(centers)
        shift, gain = _step(table, rows.origin, rows.scale, centers, stride, self.spherical, moved)
        return moved, shift, gain


class ClusterSums:
    """Each cluster's sum of rows, updated from just the rows that changed cluster."""

    def __init__(self, rows: Rows, count: int) -> None:
        self._rows = rows
        self.table = np.zeros((count, -(-rows.width // LANES) * LANES + 2))
        self._summed = np.full(rows.count, -1, np.int32)
        self._moved: int = 4 * rows.count
        # Taking a huge term out of a sum does not bring back the digits that it drowned.
        weights = rows.weights[rows.weights > 0]
        uneven = len(weights) > 0 and weights.max() > 1e7 * weights.min()
        self._fragile = uneven or rows.squares > 1e14

    def follow(self, labels: Array) -> int:
        """Catch up with `labels`. Returns how many rows had changed."""
        expected = min(self._moved // 2, self._rows.count)
        self._moved = self._rows.update_sums(self.table, labels, self._summed, expected)
        if self._fragile:
            self.table[:], self._summed[:] = 0, -1
            self._rows.update_sums(self.table, labels, self._summed, self._rows.count)
        return self._moved

    def variance(self) -> float:
        """The mean of the columns' variances. Like scikit-learn's, it ignores the weights."""
        rows, table = self._rows, self.table
        if len(rows.weights):
            plain = ClusterSums(rows.unweighted(), 1)
            plain.follow(np.zeros(rows.count, np.int32))
            table = plain.table
        mean = table[:, : rows.width].sum(axis=0) * (rows.scale / rows.count)
        return max(rows.squares / rows.count - float(np.square(mean).sum()), 0) / len(mean)

    def with_empty_clusters_filled(self, centers: Array) -> Array:
        """The table after each empty cluster took one of the rows farthest from their centers."""
        if self.table[:, COUNT].all():
            return self.table
        rows, table = self._rows, self.table.copy()
        empty = np.flatnonzero(table[:, COUNT] == 0)[: rows.count]
        weights = rows.all_weights()
        errors = rows.errors(centers, self._summed) / np.where(weights > 0, weights, np.inf)
        farthest = np.argpartition(errors, -len(empty))[: -len(empty) - 1 : -1]
        for cluster, row, values in zip(empty, farthest, rows.take(farthest), strict=True):
            # A mean of identical rows misses them by rounding. Splitting those would never end.
            if np.sqrt(errors[row]) > rows.resolution * np.abs(values).max() * rows.scale:
                table[cluster] = 0
                table[cluster, : rows.width] = weights[row] * (values - rows.origin)
                table[cluster, WEIGHT], table[cluster, COUNT] = weights[row], 1
                table[self._summed[row]] -= table[cluster]
        return table


@kernel(fastmath={"reassoc"})
def _step(
    table: Array,
    origin: Array,
    scale: float,
    centers: Array,
    stride: float,
    spherical: bool,
    moved: Array,
) -> tuple[float, float]:
    """Move each center `stride` of the way to its mean; a center with no rows stays."""
    count, width = centers.shape
    shift = gain = 0.0
    for c in range(count):
        weight = table[c, WEIGHT] if table[c, COUNT] else 0.0
        length = 0.0
        for j in range(width):
            mean = origin[j] + table[c, j] / weight if weight > 0 else centers[c, j]
            moved[c, j] = mean if stride == 1 else centers[c, j] + stride * (mean - centers[c, j])
            length += moved[c, j] ** 2
        factor = 1 / np.sqrt(length) if spherical and length > 0 else 1.0
        squares = 0.0
        for j in range(width):
            moved[c, j] *= factor
            squares += ((moved[c, j] - centers[c, j]) * scale) ** 2
        shift += squares
        gain += weight * squares
    return shift, gain
