"""Sparse rows in memory. Work grows with the stored values, and all of it is in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np

from untaught.blocks.rows import COUNT, WEIGHT, Rows
from untaught.core.arrays import Array, read_only, refuse_non_finite
from untaught.core.threads import run_blocks
from untaught.kernels.jit import inlined, kernel
from untaught.kernels.screen import unit_scale


class SparseRows(Rows):
    resolution = 1e-6  # distances come from differences of squares

    def __init__(self, X: Any, weights: Array | None, centers: int) -> None:
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        super().__init__(X, weights, centers)
        largest = float(np.abs(X.data).max(initial=0))
        if not np.isfinite(largest):
            refuse_non_finite(X)
        self.origin, self.scale = np.zeros(self.width), unit_scale(largest)
        self.row_cost = 2 * X.nnz // self.count
        self._values, self._columns = read_only(X.data), read_only(X.indices)
        self._starts = X.indptr.astype(np.int64)
        self._norms = np.empty(self.count)
        _fill_norms(self._values, self._starts, self.scale, self._norms)
        self.squares = float(self._norms.sum())

    def take(self, indices: Array) -> Array:
        return np.asarray(self.X[indices].toarray(), np.float64)

    def track(self, centers: Array) -> "_SparseTracker":
        return _SparseTracker(self, centers)

    def project(self, direction: Array) -> Array:
        return np.asarray(self.X @ direction)

    def norms(self) -> Array:
        return self._norms

    def rough_scorer(self) -> Callable[[Array, Array], object]:
        return lambda centers, scores: self.scan(
            centers, lambda rows, squares: np.copyto(scores[: len(centers), rows], squares.T)
        )

    def scan(self, centers: Array, use: Callable[[slice, Array], None]) -> None:
        """Call `use(rows, squares)` with each block's squared distances to all the centers."""
        by_column = np.multiply(centers.T, self.scale, order="C")
        center_norms = np.einsum("jc,jc->c", by_column, by_column)

        def block(rows: slice) -> None:
            squares = np.empty((rows.stop - rows.start, len(centers)))
            _squared_distances(
                *self._part(rows), self._norms[rows], by_column, center_norms, squares
            )
            use(rows, squares)

        run_blocks(block, self.tasks(passes=1 + len(centers) / 8))

    def errors(self, centers: Array, labels: Array) -> Array:
        scaled = centers * self.scale
        center_norms = np.einsum("cj,cj->c", scaled, scaled)
        errors = super().errors(scaled, labels) + self.weighted(center_norms[labels])
        return np.asarray(np.maximum(errors, 0))

    def _fill_errors(self, rows: slice, centers: Array, labels: Array, errors: Array) -> None:
        _errors_less_center_norms(*self._part(rows), centers, labels, errors)

    def _add_moves(self, rows: slice, labels: Array, summed: Array, sums: Array) -> int:
        return _add_moves(*self._part(rows)[:3], self.weights[rows], labels, summed, sums)

    def _part(self, rows: slice) -> tuple[Array, Array, Array, float]:
        return self._values, self._columns, self._starts[rows.start : rows.stop + 1], self.scale


class _SparseTracker:
    def __init__(self, rows: SparseRows, centers: Array) -> None:
        self._rows = rows
        self.labels = np.empty(rows.count, np.int32)
        self._second = np.empty(rows.count)
        self.move_to(centers)

    def move_to(self, centers: Array) -> None:
        self._rows.scan(
            centers,
            lambda rows, squares: _two_least(squares, self.labels[rows], self._second[rows]),
        )

    def runner_up(self) -> Array:
        return self._second


@kernel
def _fill_norms(values: Array, starts: Array, scale: float, norms: Array) -> None:
    for i in range(len(norms)):
        norms[i] = 0
        for at in range(starts[i], starts[i + 1]):
            norms[i] += (values[at] * scale) ** 2


@kernel(fastmath={"contract"})
def _squared_distances(
    values: Array,
    columns: Array,
    starts: Array,
    scale: float,
    norms: Array,
    by_column: Array,
    center_norms: Array,
    squares: Array,
) -> None:
    count = len(center_norms)
    for i in range(len(norms)):
        for c in range(count):
            squares[i, c] = center_norms[c]
        for at in range(starts[i], starts[i + 1]):
            factor, column = -2 * (values[at] * scale), np.uint64(columns[at])
            for c in range(count):
                squares[i, c] += factor * by_column[column, c]
        for c in range(count):
            squares[i, c] = max(squares[i, c] + norms[i], 0.0)


@kernel
def _two_least(squares: Array, labels: Array, second: Array) -> None:
    for i in range(len(squares)):
        label, least, next_least = 0, np.inf, np.inf
        for c in range(squares.shape[1]):
            next_least = min(next_least, max(least, squares[i, c]))
            if squares[i, c] < least:
                label, least = c, squares[i, c]
        labels[i], second[i] = label, next_least


@kernel
def _errors_less_center_norms(
    values: Array,
    columns: Array,
    starts: Array,
    scale: float,
    centers: Array,
    labels: Array,
    errors: Array,
) -> None:
    for i in range(len(labels)):
        errors[i] = 0
        for at in range(starts[i], starts[i + 1]):
            value = values[at] * scale
            errors[i] += value * (value - 2 * centers[labels[i], columns[at]])


@kernel
def _add_moves(
    values: Array,
    columns: Array,
    starts: Array,
    weights: Array,
    labels: Array,
    summed: Array,
    sums: Array,
) -> int:
    moved = 0
    for i in range(len(labels)):
        if labels[i] != summed[i]:
            weight = weights[i] if len(weights) else 1.0
            _add_row(values, columns, starts[i], starts[i + 1], weight, sums[labels[i]])
            if summed[i] >= 0:
                _add_row(values, columns, starts[i], starts[i + 1], -weight, sums[summed[i]])
            summed[i] = labels[i]
            moved += 1
    return moved


@inlined
def _add_row(
    values: Array, columns: Array, start: int, stop: int, weight: float, sums: Array
) -> None:
    for at in range(start, stop):
        sums[columns[at]] += weight * values[at]
    sums[WEIGHT] += weight
    sums[COUNT] += (weight > 0) - (weight < 0)
