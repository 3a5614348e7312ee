"""The nearest center of each dense row: once, or again and again while the centers move.

Rows are C-ordered float32 or float64, and centers are float64. Of equally near centers, the one
with the lowest number wins.
"""

import numpy as np

from untaught.core.arrays import Array, aligned_empty, read_only, refuse_non_finite
from untaught.core.threads import run_blocks, spans, thread_count
from untaught.kernels.groups import group_size, neighbors_first
from untaught.kernels.jit import kernel
from untaught.kernels.scan import scan
from untaught.kernels.screen import Screen
from untaught.kernels.simd import LANES
from untaught.kernels.sweep import BLOCK, sweep

_SCAN_WORK = 320  # centers x (words + 5): up to here, a scan is cheaper than keeping bounds
_NOTHING = np.empty(0, np.float32)


def nearest_center(X: Array, centers: Array) -> Array:
    """The number of each row's nearest center. Codes are made a few at a time, and dropped."""
    X, centers = read_only(X), read_only(np.ascontiguousarray(centers, np.float64))
    screen = Screen.around(centers, X.dtype)
    center_codes, slack = screen.encode(centers), screen.slack()
    labels = np.empty(len(X) + LANES, np.int32)

    def label(rows: slice) -> None:
        block = X[rows]
        lanes = screen.empty_codes(len(block), in_lanes=True)
        if np.isnan(screen.fill(lanes, block, slice(0, len(block)))):
            refuse_non_finite(X)
        scan(
            block, lanes, centers, center_codes, slack, screen.scale, labels[rows.start :], _NOTHING
        )

    run_blocks(label, _turns(len(X), screen, len(centers) + 64, LANES))
    return labels[: len(X)]


def prefers_scan(screen: Screen, centers: int) -> bool:
    return max(centers, 8) * (screen.words + 5) <= _SCAN_WORK


class ScanTracker:
    """Keeps `labels` right by scanning all the centers after each move. Codes lie in lanes."""

    def __init__(self, X: Array, lanes: Array, screen: Screen, centers: Array) -> None:
        self._screen, self._slack = screen, screen.slack()
        labels = np.empty(len(lanes) * LANES, np.int32)
        self.labels = labels[: len(X)]
        self._tasks = [
            (X[rows], lanes[rows.start // LANES : -(-rows.stop // LANES)], labels, rows.start)
            for rows in _turns(len(X), screen, len(centers) + 16, LANES)
        ]
        self._runner_up = np.empty(len(labels), np.float32)
        self._scan(centers)

    def move_to(self, centers: Array) -> None:
        self._runner_up = _NOTHING
        self._scan(centers)

    def runner_up(self) -> Array:
        return _squared(self._runner_up[: len(self.labels)])

    def _scan(self, centers: Array) -> None:
        codes = self._screen.encode(centers)
        shared = read_only(centers), codes, self._slack, self._screen.scale

        def work(task: tuple[Array, Array, Array, int]) -> None:
            X, lanes, labels, start = task
            scan(X, lanes, *shared, labels[start:], self._runner_up[start:])

        run_blocks(work, self._tasks)


class SweepTracker:
    """Keeps `labels` right with distance bounds. Codes lie row by row."""

    def __init__(self, X: Array, codes: Array, screen: Screen, centers: Array) -> None:
        # The codes and the bounds together should take about as much memory as the rows.
        spare_words = X.shape[1] * X.itemsize // 4 - codes.shape[1] - 8
        most_groups = max(spare_words, X.shape[1] // 4, 2**22 // len(X), 2)
        size = group_size(len(centers), screen.words, most_groups)
        groups, blocks = -(-len(centers) // size), -(-len(X) // BLOCK)
        self._order = neighbors_first(centers, screen, size)
        self._slots = np.full((groups, size), -1, np.int32)
        self._slots.flat[: len(centers)] = self._order
        self._group_of = (np.argsort(self._order) // size).astype(np.uint32)
        # The sweep keeps a center's place within its group in the last bits of its score.
        self._screen, self._slack = screen, screen.slack(blur=size * 2.0**-22)

        self.labels = np.zeros(len(X), np.int32)
        upper = np.zeros(blocks * BLOCK, np.float32)
        self._lower = aligned_empty((blocks, groups, BLOCK), np.float32)
        self._lower[:] = 0
        self._tasks = [
            (
                X[rows],
                codes[rows],
                self.labels[rows],
                upper[rows.start :],
                self._lower[rows.start // BLOCK : -(-rows.stop // BLOCK)],
            )
            for rows in _turns(len(X), screen, len(centers) + 16, BLOCK)
        ]
        self._centers = read_only(centers)
        self.move_to(centers)

    def move_to(self, centers: Array) -> None:
        centers, scale = read_only(centers), self._screen.scale
        drift = np.empty(len(centers), np.float32)
        group_drift = np.zeros(len(self._slots), np.float32)
        _measure_drift(self._centers, centers, scale, self._group_of, drift, group_drift)
        self._centers = centers
        lanes = self._screen.encode(centers[self._order])
        shared = centers, lanes, self._slots, self._group_of, drift, group_drift, self._slack, scale
        run_blocks(lambda task: sweep(*task + shared), self._tasks)

    def runner_up(self) -> Array:
        return _squared(self._lower.min(axis=1).ravel()[: len(self.labels)])


def _squared(lower_bounds: Array) -> Array:
    return np.square(np.maximum(lower_bounds, 0), dtype=np.float64)


def _turns(count: int, screen: Screen, centers: int, multiple: int) -> list[slice]:
    """Equal shares of a few milliseconds, the same number for each thread. Labels are exact, so
    here the cut may depend on the threads."""
    work = count * centers * (screen.words + 8)
    turns = min(thread_count(), 1 + work // 2**22)
    turns *= 1 + work // (turns * 2**26)
    return spans(count, -(-count // (turns * multiple)) * multiple)


@kernel(fastmath={"reassoc"})
def _measure_drift(
    old: Array, new: Array, scale: float, group_of: Array, drift: Array, group_drift: Array
) -> None:
    for center in range(len(old)):
        squares = 0.0
        for j in range(old.shape[1]):
            squares += ((new[center, j] - old[center, j]) * scale) ** 2
        drift[center] = np.sqrt(squares) * (1 + 2.0**-22)
        if drift[center] > group_drift[group_of[center]]:
            group_drift[group_of[center]] = drift[center]
