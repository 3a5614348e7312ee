"""Kohonen's online rule: one row at a time, the nearest node and its neighbors move toward it."""

import numpy as np

from untaught.blocks.rows import Rows
from untaught.core.arrays import Array
from untaught.core.threads import spans
from untaught.kernels.jit import kernel
from untaught.maps.batch import scaled
from untaught.maps.grid import Grid


def compete(
    rows: Rows,
    order: Array,
    nodes: Array,
    wins: Array,
    neighborhood: tuple[Grid, float, float] | None = None,
) -> Array:
    """The nodes after seeing the rows in `order`. Counts each node's `wins` in place.

    With a `neighborhood` (grid, radius, rate), all nodes move by the rate times a Gaussian of their
    distance from the winner. Without one, the winner alone moves, to the mean of all it has won.
    """
    line = column = np.empty(0, np.int64)
    down = across = np.empty((0, 0))
    if neighborhood:
        grid, radius, rate = neighborhood
        (line, column), (down, across) = grid.lines, grid.bells(radius)
        down, across = (rate * down).take(line, axis=1), across.take(column, axis=1)
    before = scaled(rows, nodes).T
    after = before.copy(order="C")
    for turn in spans(len(order), 1 + 2**25 // (nodes.size + 32 * rows.width)):
        _compete(scaled(rows, rows.X[order[turn]]), after, wins, line, column, down, across)
    return np.ascontiguousarray(nodes + (after - before).T / rows.scale)


@kernel(fastmath={"contract"})
def _compete(
    X: Array, nodes: Array, wins: Array, line: Array, column: Array, down: Array, across: Array
) -> None:
    """`nodes` holds one node in each column, so that the loops over nodes use vectors."""
    width, count = nodes.shape
    squares, pulls = np.empty(count), np.empty(count)
    for i in range(len(X)):
        for c in range(count):
            squares[c] = 0.0
        for j in range(width):
            x = X[i, j]
            for c in range(count):
                squares[c] += (x - nodes[j, c]) ** 2
        winner, least = 0, squares[0]
        for c in range(count):
            if squares[c] < least:
                winner, least = c, squares[c]
        wins[winner] += 1
        if len(line):
            vertical, horizontal = down[line[winner]], across[column[winner]]
            for c in range(count):
                pulls[c] = vertical[c] * horizontal[c]
            for j in range(width):
                x = X[i, j]
                for c in range(count):
                    nodes[j, c] += pulls[c] * (x - nodes[j, c])
        else:
            for j in range(width):
                nodes[j, winner] += (X[i, j] - nodes[j, winner]) / wins[winner]
