"""Single-row moves, for small tables.

Lloyd's iterations ignore that a row takes its pull on a center along when it leaves. With few rows
in a cluster that matters, and counting it (Hartigan and Wong, 1979) leaves fewer local minima.
"""

import numpy as np

from untaught.blocks.rows import Rows
from untaught.core.arrays import Array
from untaught.kernels.jit import kernel

_MOST_WORK = 2**17  # rows x centers x columns; the moves are serial and keep no bounds
_PASSES = 30


def affordable(rows: Rows, count: int) -> bool:
    return bool(rows.count * count * rows.width <= _MOST_WORK)


def move_single_rows(rows: Rows, centers: Array, labels: Array) -> Array:
    """The centers once no single row gains by changing its cluster."""
    points = (rows.take(np.arange(rows.count)) - rows.origin) * rows.scale
    means = (centers - rows.origin) * rows.scale
    _move(points, np.array(rows.all_weights()), labels.copy(), means)
    moved: Array = means / rows.scale + rows.origin
    return moved


@kernel
def _move(points: Array, weights: Array, labels: Array, means: Array) -> None:
    count, width = means.shape
    totals = np.zeros(count)
    for i in range(len(points)):
        if weights[i] > 0:
            totals[labels[i]] += weights[i]
            for j in range(width):
                share = weights[i] / totals[labels[i]]
                means[labels[i], j] += share * (points[i, j] - means[labels[i], j])
    for _ in range(_PASSES):
        settled = True
        for i in range(len(points)):
            weight, own = weights[i], labels[i]
            if weight == 0 or totals[own] < weight * (1 + 1e-6):
                continue
            best, least = own, np.inf
            for c in range(count):
                squares = 0.0
                for j in range(width):
                    squares += (points[i, j] - means[c, j]) ** 2
                rest = totals[c] - weight if c == own else totals[c] + weight
                cost = squares * totals[c] / rest * (1 - 1e-9 if c == own else 1)
                if cost < least:
                    best, least = c, cost
            if best != own:
                labels[i], settled = best, False
                totals[own] -= weight
                totals[best] += weight
                for j in range(width):
                    means[own, j] -= weight / totals[own] * (points[i, j] - means[own, j])
                    means[best, j] += weight / totals[best] * (points[i, j] - means[best, j])
        if settled:
            break
