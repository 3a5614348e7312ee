"""Dense rows in memory."""

from collections.abc import Callable

import numpy as np

from untaught.blocks.rows import COUNT, WEIGHT, Rows
from untaught.core.arrays import Array, read_only, refuse_non_finite
from untaught.core.threads import run_blocks, spans
from untaught.kernels.jit import inlined, kernel
from untaught.kernels.lists import append_bits
from untaught.kernels.nearest import ScanTracker, SweepTracker, prefers_scan
from untaught.kernels.scores import load_columns, load_up_to, score_few, squared_distance
from untaught.kernels.screen import Screen
from untaught.kernels.simd import LANES, at_most, fma, load, prefetch, spread, store

_BATCH = 4096  # rows searched for moves at a time
_AHEAD = 12  # moved rows are scattered, so each is fetched this many turns early


class DenseRows(Rows):
    resolution = 1e-12

    def __init__(self, X: Array, weights: Array | None, centers: int) -> None:
        super().__init__(read_only(X), weights, centers)
        self.row_cost = self.width
        self._screen = Screen.around(X, X.dtype)
        self.origin, self.scale = self._screen.origin, self._screen.scale
        self._scans = prefers_scan(self._screen, centers)
        self._codes, self.squares = self._encode(in_lanes=self._scans)
        if np.isnan(self.squares):
            refuse_non_finite(X)

    def _encode(self, in_lanes: bool) -> tuple[Array, float]:
        codes = self._screen.empty_codes(self.count, in_lanes)
        parts = run_blocks(lambda rows: self._screen.fill(codes, self.X, rows), self.tasks())
        return codes, sum(parts)

    def take(self, indices: Array) -> Array:
        return np.asarray(self.X[indices], np.float64)

    def track(self, centers: Array) -> ScanTracker | SweepTracker:
        tracker = ScanTracker if self._scans else SweepTracker
        return tracker(self.X, self._codes, self._screen, centers)

    def project(self, direction: Array) -> Array:
        return np.asarray(np.einsum("ij,j->i", self.X - self.X[0].astype(np.float64), direction))

    def norms(self) -> Array:
        return self._codes.view(np.float32)[:, self._screen.words].ravel()[: self.count]

    def rough_scorer(self) -> Callable[[Array, Array], object]:
        lanes = self._codes if self._scans else self._encode(in_lanes=True)[0]
        tasks = spans(len(lanes), 1 + 2**18 // (lanes[0].size + 8 * LANES))

        def score(centers: Array, scores: Array) -> object:
            codes = self._screen.encode(centers)
            return run_blocks(lambda t: score_few(codes, lanes[t], scores, t.start * LANES), tasks)

        return score

    def _fill_errors(self, rows: slice, centers: Array, labels: Array, errors: Array) -> None:
        _fill_errors(self.X[rows], centers, labels, self.scale, errors)

    def _add_moves(self, rows: slice, labels: Array, summed: Array, sums: Array) -> int:
        return _add_moves(self.X[rows], self.weights[rows], self.origin, labels, summed, sums)


@kernel
def _fill_errors(X: Array, centers: Array, labels: Array, scale: float, errors: Array) -> None:
    for i in range(len(X)):
        errors[i] = squared_distance(X, i, centers, labels[i], scale)


@kernel
def _add_moves(
    X: Array, weights: Array, origin: Array, labels: Array, summed: Array, sums: Array
) -> int:
    movers = np.empty(_BATCH + 2 * LANES, np.uint32)
    moved = 0
    for first in range(0, len(X), _BATCH):
        count, size = 0, min(_BATCH, len(X) - first)
        for start in range(0, size, 64):
            same = 0
            for r in range(0, 64, LANES):
                at, left = first + start + r, size - start - r
                new, old = load_up_to(labels, at, left), load_up_to(summed, at, left)
                same |= (at_most(new, old) & at_most(old, new)) << r
            count = append_bits(movers, count, start, ~same, size)
        for t in range(count):
            coming = (first + movers[min(t + _AHEAD, count - 1)]) * X.shape[1]
            prefetch(X, coming)
            prefetch(X, coming + min(X.shape[1] - 1, 16))
            i = first + movers[t]
            weight = weights[i] if len(weights) else 1.0
            _add_row(X, i, origin, weight, sums, labels[i])
            if summed[i] >= 0:
                _add_row(X, i, origin, -weight, sums, summed[i])
            summed[i] = labels[i]
        moved += count
    return moved


@inlined
def _add_row(X: Array, row: int, origin: Array, weight: float, sums: Array, label: int) -> None:
    width, at = X.shape[1], label * sums.shape[1]
    for j in range(0, width, LANES):
        x = load_columns(X, row * width, j, width) - load_columns(origin, 0, j, width)
        store(sums, at + j, fma(x, spread(weight), load(sums, at + j)))
    sums[np.uint32(label), WEIGHT] += weight
    sums[np.uint32(label), COUNT] += (weight > 0) - (weight < 0)
