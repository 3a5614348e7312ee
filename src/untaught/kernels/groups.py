"""Splits centers into groups of neighbors that share a distance bound. This affects speed alone."""

import numpy as np

from untaught.core.arrays import Array
from untaught.kernels.screen import Screen
from untaught.kernels.simd import LANES

_GROUP_WORK = 1000  # centers x words: with less, keeping a group's bound costs more than it saves
_WIDEST_GROUP = 4096


def group_size(centers: int, words: int, most_groups: int) -> int:
    """Centers in each group but the last, in whole vectors."""
    groups = min(most_groups, max(1, centers * (words + 4) // _GROUP_WORK))
    return min(-(-centers // (groups * LANES)) * LANES, _WIDEST_GROUP)


def neighbors_first(centers: Array, screen: Screen, size: int) -> Array:
    """An order in which each run of `size` centers lies close together."""
    order = np.arange(len(centers))
    if len(centers) <= size:
        return order
    with np.errstate(over="ignore"):
        points = np.clip((centers - screen.origin) * screen.scale, -1e6, 1e6).astype(np.float32)
    pending = [(0, len(order))]
    while pending:
        start, stop = pending.pop()
        if stop - start > size:
            members = order[start:stop]
            order[start:stop] = members[np.argsort(_along_widest(points[members]))]
            middle = start + -(-(stop - start) // (2 * size)) * size
            pending += [(start, middle), (middle, stop)]
    return order


def _along_widest(points: Array) -> Array:
    """Positions along the first principal direction, by a few power iterations."""
    points = points - points.sum(axis=0) / len(points)
    # einsum, unlike BLAS, leaves no threads spinning beside ours.
    positions: Array = np.einsum("ij,j->i", points, points[0])
    for _ in range(3):
        direction = np.einsum("ij,i->j", points, positions / (np.abs(positions).max() + 1e-20))
        positions = np.einsum("ij,j->i", points, direction)
    return positions
