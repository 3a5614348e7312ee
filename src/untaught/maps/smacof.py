"""Lowers the stress of a layout by majorization (SMACOF), from a classical start.

Layouts here have a row for each dimension and a column for each item, and are centered.
"""

import math

import numpy as np
from scipy.sparse.linalg import eigsh

from untaught.core.arrays import Array
from untaught.core.threads import run_blocks, spans
from untaught.kernels.jit import kernel

# Any step under twice the majorizing one still lowers the stress, and long ones get there sooner.
_STRIDE = 1.8
_PLACING_STEPS = 200


def classical_scaling(matrix: Array, most: int | None = None) -> Array:
    """Coordinates with about these distances (Torgerson, 1952): a row for each item, and a column
    for each real direction, or for the `most` widest, widest first."""
    products = -0.5 * matrix**2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    if most and len(matrix) > 100 * most and products.any():
        start = np.random.default_rng(0).normal(size=len(matrix))
        values, vectors = eigsh(products, most, which="LA", v0=start, tol=1e-10)
    else:
        values, vectors = np.linalg.eigh(products)
    real = np.flatnonzero(values > 1e-9 * max(values[-1], 0))[::-1][:most]
    return _signed(vectors[:, real] * np.sqrt(values[real]))


def lay_out(matrix: Array, dimensions: int, max_iter: int, eps: float) -> tuple[Array, float, int]:
    """A layout along its principal axes, its stress-1, and the number of steps taken.

    On each axis, the farthest item is on the negative side.
    """
    start = classical_scaling(matrix, dimensions).T
    layout = np.zeros((dimensions, len(matrix)))
    layout[: len(start)] = start
    before, steps = math.inf, 0
    while True:
        better, misfit = _majorized(matrix, layout)
        steps += 1
        if steps >= max_iter or misfit >= (1 - eps) * before or misfit < 1e-24 * matrix.size:
            break
        layout += _STRIDE * (better - layout)
        before = misfit
    axes = np.linalg.eigh(better @ better.T)[1][:, ::-1]
    layout = np.ascontiguousarray(-_signed(better.T @ axes).T)
    squared_lengths = 2 * len(matrix) * float((layout**2).sum())
    return layout, math.sqrt(_majorized(matrix, layout)[1] / (squared_lengths or 1.0)), steps


def place(distances: Array, layout: Array) -> Array:
    """For each row of distances to the items of a fixed layout, the point that fits it best."""
    # Squared distances are linear in the point, which gives a start that is exact on a true map.
    solver = np.ascontiguousarray(np.linalg.pinv(layout, rtol=1e-7).T) / 2
    norms = (layout**2).sum(axis=0)

    def place_block(rows: slice) -> Array:
        block = distances[rows]
        offsets = norms - block**2
        offsets -= offsets.mean(axis=1, keepdims=True)
        points = np.column_stack([(offsets * weights).sum(axis=1) for weights in solver])
        beside = np.ascontiguousarray(layout.T[block.argmin(axis=1)])
        from_nearest = beside.copy()
        worse = _settle(block, layout, points) > _settle(block, layout, from_nearest)
        points[worse] = from_nearest[worse]
        # An item at distance 0 from a fitted one is that item.
        return np.where(block.min(axis=1, keepdims=True) <= 1e-12, beside, points)

    return np.vstack(run_blocks(place_block, spans(len(distances), 1 + 2**16 // layout.shape[1])))


def _majorized(matrix: Array, layout: Array) -> tuple[Array, float]:
    """The Guttman transform of a layout, and the layout's sum of squared errors."""
    points = layout.T.copy()
    blocks = spans(len(matrix), 1 + 2**18 // len(matrix))
    misfits = run_blocks(lambda rows: _pull(matrix[rows], layout, points[rows]), blocks)
    return np.ascontiguousarray(points.T), float(np.concatenate(misfits).sum())


def _settle(distances: Array, layout: Array, points: Array) -> Array:
    """Move each point until it rests. Returns its sum of squared errors."""
    misfits, moving = np.zeros(len(points)), np.arange(len(points))
    for _ in range(_PLACING_STEPS):
        moved = points[moving]
        misfits[moving] = _pull(distances[moving], layout, moved)
        restless = np.abs(moved - points[moving]).max(axis=1) > 1e-7
        points[moving] = moved
        moving = moving[restless]
        if not len(moving):
            break
    return misfits


def _signed(places: Array) -> Array:
    farthest = np.abs(places).argmax(axis=0)
    return np.asarray(places * np.sign(places[farthest, np.arange(places.shape[1])]))


@kernel(fastmath={"reassoc"})
def _pull(distances: Array, layout: Array, points: Array) -> Array:
    """Move each point to the mean of where each item of the layout would have it. Returns each
    point's sum of squared errors before the move."""
    dimensions, count = layout.shape
    ratios, misfits = np.empty(count), np.empty(len(points))
    for i in range(len(points)):
        for j in range(count):
            ratios[j] = 0.0
        for axis in range(dimensions):
            here = points[i, axis]
            for j in range(count):
                ratios[j] += (here - layout[axis, j]) * (here - layout[axis, j])
        misfit = 0.0
        for j in range(count):
            length, wanted = math.sqrt(ratios[j]), distances[i, j]
            misfit += (length - wanted) * (length - wanted)
            ratios[j] = wanted / length if length > 0 else 0.0
        misfits[i] = misfit
        for axis in range(dimensions):
            here, total = points[i, axis], 0.0
            for j in range(count):
                total += ratios[j] * (here - layout[axis, j])
            points[i, axis] = total / count
    return misfits
