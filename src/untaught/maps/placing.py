"""Places new rows on a finished map, each by its own neighbors alone."""

import numpy as np

from untaught.core.arrays import Array, read_only
from untaught.core.threads import run_blocks, spans
from untaught.kernels.jit import kernel

_ROUNDS = 3
_BLOCK = 8192


def place(distances: Array, neighbors: Array, places: Array) -> Array:
    """A place for each row among the `places` of its `neighbors`, which come nearest first.

    A plain mean would strand a row in the void between two groups. So the row starts at the
    neighbor with the most support from the others, and moves to the mean of those around it.
    """
    result, places = np.empty((len(neighbors), places.shape[1])), read_only(places)
    run_blocks(
        lambda rows: _place(distances[rows], neighbors[rows], places, result[rows]),
        spans(len(neighbors), _BLOCK),
    )
    return result


@kernel
def _place(distances: Array, neighbors: Array, places: Array, result: Array) -> None:
    count, dimensions = neighbors.shape[1], places.shape[1]
    around, scratch = np.empty((dimensions, count)), np.empty((3, count))
    weights, pulls, support = scratch[0], scratch[1], scratch[2]
    for row in range(len(neighbors)):
        if distances[row, 0] == 0:
            for d in range(dimensions):
                result[row, d] = places[neighbors[row, 0], d]
            continue
        for j in range(count):
            ratio = distances[row, 0] / distances[row, j]
            weights[j], support[j] = (ratio * ratio) * (ratio * ratio), 0.0
            for d in range(dimensions):
                around[d, j] = places[neighbors[row, j], d]

        best = 0
        for i in range(count):
            for j in range(count):
                square = 1.0
                for d in range(dimensions):
                    square += (around[d, i] - around[d, j]) * (around[d, i] - around[d, j])
                support[i] += weights[j] / square
            if support[i] > support[best]:
                best = i
        for d in range(dimensions):
            result[row, d] = around[d, best]

        for _ in range(_ROUNDS):
            total = 0.0
            for j in range(count):
                square = 1.0
                for d in range(dimensions):
                    square += (result[row, d] - around[d, j]) * (result[row, d] - around[d, j])
                pulls[j] = weights[j] / (square * square)
                total += pulls[j]
            for d in range(dimensions):
                mean = 0.0
                for j in range(count):
                    mean += pulls[j] * around[d, j]
                result[row, d] = mean / total
