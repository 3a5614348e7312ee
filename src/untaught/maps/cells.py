"""Approximate nearest neighbors: a query is compared only with the rows around its k-means cell.

Cells overlap. Each row is listed in several of the cells nearest to it, so a query near a border
still meets the rows on the other side, and all queries of a cell share one exact search.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from untaught.core.arrays import Array
from untaught.core.model_file import require
from untaught.core.threads import run_blocks, spans
from untaught.kernels.neighbors import Neighbors

_CELL_ROWS = 128
_OVERLAP = 6  # cells that list each row
_EXACT_ROWS = 4096  # up to here, cells save nothing
_TRAINING_ROWS, _TRAINING_ROUNDS = 32, 3  # for each cell
_BLOCK = 2048


@dataclass(frozen=True)
class Cells:
    """Distinct float32 `rows`, of which cell `c` lists `members[starts[c] : starts[c + 1]]`."""

    rows: Array
    centers: Array
    starts: Array
    members: Array

    @classmethod
    def around(cls, rows: Array, least: int) -> Self:
        """Index `rows`, which come in random order, so that each cell lists `least` or more."""
        total = len(rows)
        if total <= _EXACT_ROWS:
            return cls(rows, rows[:1], np.array([0, total]), np.arange(total, dtype=np.int32))
        count = min(total // _CELL_ROWS, 2 * math.isqrt(total))
        centers = _rough_centers(rows[: count * _TRAINING_ROWS], count)
        homes = Neighbors(centers).nearest(rows, _OVERLAP)[1]
        listed = _incidence(homes, count).T.tocsr()
        listed += _incidence(Neighbors(rows).nearest(centers, least)[1], total)
        return cls(rows, centers, listed.indptr.astype(np.int64), listed.indices.astype(np.int32))

    def nearest(self, queries: Array, count: int) -> tuple[Array, Array]:
        """Distances to, and numbers of, `count` rows near each query, nearest first.

        An indexed row always finds itself, and no answer depends on the other queries.
        """
        homes = Neighbors(self.centers).nearest(queries, 1)[1]
        asking = _incidence(homes, len(self.centers)).T.tocsr()
        distances = np.empty((len(queries), count), np.float32)
        found = np.empty(distances.shape, np.int32)

        def search(task: tuple[int, Array]) -> None:
            cell, own = task
            members = self.members[self.starts[cell] : self.starts[cell + 1]]
            distances[own], among = Neighbors(self.rows[members]).nearest(queries[own], count)
            found[own] = members[among]

        by_cell = enumerate(np.split(asking.indices, asking.indptr[1:-1]))
        tasks = [(cell, own[part]) for cell, own in by_cell for part in spans(len(own), _BLOCK)]
        run_blocks(search, tasks)
        return distances, found

    def _check_loaded(self) -> None:
        for points in (self.rows, self.centers):
            require(points.ndim == 2 and points.size > 0, "the reference rows' shape")
            require(points.dtype == np.float32 and np.isfinite(points).all(), "the reference rows")
        require(self.centers.shape[1] == self.rows.shape[1], "the cells' centers")
        starts, members = self.starts, self.members
        require(starts.dtype == np.int64 and starts.shape == (len(self.centers) + 1,), "the cells")
        require(starts[0] == 0 and (np.diff(starts) > 0).all(), "the cells' sizes")
        require(members.dtype == np.int32 and members.shape == (starts[-1],), "the cells' lists")
        require(members.min() >= 0 and members.max() < len(self.rows), "the cells' rows")


def _rough_centers(rows: Array, count: int) -> Array:
    """A few of Lloyd's steps. Cells need only be compact, which is not worth a full search."""
    centers = rows[:count].copy()
    for _ in range(_TRAINING_ROUNDS):
        homes = Neighbors(centers).nearest(rows, 1)[1]
        sizes = np.bincount(homes.ravel(), minlength=count)[:, None]
        np.divide(_incidence(homes, count).T @ rows, sizes, out=centers, where=sizes > 0)
    return centers


def _incidence(lists: Array, width: int) -> sparse.csr_array:
    """A matrix with a 1 in row `i` at each column of `lists[i]`."""
    starts = np.arange(0, lists.size + 1, lists.shape[1])
    ones = np.ones(lists.size, np.float32)
    return sparse.csr_array((ones, lists.ravel(), starts), (len(lists), width))
