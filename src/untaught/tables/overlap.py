"""Finds columns that say the same thing, so that it does not count twice."""

import numpy as np

from untaught.core.arrays import Array
from untaught.core.threads import serial_blas, spans

_ALIKE, _SAME = 0.9, 1 - 1e-6  # likeness is the squared correlation, for two numbers
_COLUMNS_AT_ONCE = 400
_LEAST_ROWS = 10


def overlaps(blocks: list[Array]) -> list[list[tuple[int, float]]]:
    """For each column's block of features, the other columns like it and how fully, from 0 to 1.

    Likeness is the RV coefficient, which treats numbers and categories alike. A wide table is
    compared in runs, after a sort that makes copies neighbors: time then grows with the columns.
    """
    found: list[list[tuple[int, float]]] = [[] for _ in blocks]
    if len(blocks[0]) < _LEAST_ROWS:
        return found
    centered = [block - block.mean(axis=0, dtype=np.float64) for block in blocks]
    probe = np.random.default_rng(0).normal(size=len(blocks[0]))
    with serial_blas():
        marks = [
            np.square(probe @ block).sum() / (np.square(block).sum() or 1) for block in centered
        ]
        order = np.argsort(marks, kind="stable")
        for run in spans(len(blocks), _COLUMNS_AT_ONCE):
            members = order[run].tolist()
            likeness = _likeness([centered[member] for member in members])
            for a, b in np.argwhere(likeness > _ALIKE):
                share = 1.0 if likeness[a, b] > _SAME else (likeness[a, b] - _ALIKE) / (1 - _ALIKE)
                found[members[a]].append((members[b], float(share)))
    return [sorted(others) for others in found]


def _likeness(blocks: list[Array]) -> Array:
    features = np.hstack(blocks)
    starts = np.cumsum([0, *(block.shape[1] for block in blocks[:-1])])
    shared = np.add.reduceat(np.add.reduceat(np.square(features.T @ features), starts), starts, 1)
    sizes = np.sqrt(np.diag(shared)) + 1e-30
    likeness: Array = shared / sizes / sizes[:, None]
    np.fill_diagonal(likeness, 0)
    return likeness
