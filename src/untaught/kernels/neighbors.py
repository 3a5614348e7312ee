"""Exact nearest neighbors, by comparing every pair."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from untaught.core.arrays import Array
from untaught.core.threads import run_blocks, spans
from untaught.kernels import simd
from untaught.kernels.jit import inner, kernel
from untaught.kernels.pairwise import TILE, in_lanes, squares_tile
from untaught.kernels.simd import LANES, at_most, splat

_BLOCK = 64  # queries that stay in cache while the reference rows pass over them


class Neighbors:
    """Rows, ready to be searched. Arithmetic is float32, so center and scale them first."""

    def __init__(self, rows: Array) -> None:
        # In sorted rows each would be nearer than the last, and all would be inserted in turn.
        self._order = np.random.default_rng(0).permutation(len(rows))
        self._lanes = in_lanes(rows[self._order].astype(np.float32))

    def nearest(self, queries: Array, count: int) -> tuple[Array, Array]:
        """Distances to, and numbers of, each query's `count` nearest rows, nearest first."""
        total, width = len(self._order), self._lanes.shape[1]
        if queries.shape[1] != width or not 0 < count <= total:
            raise ValueError(f"cannot find {count} of {total} rows of {width} columns")
        padded = np.zeros((len(queries) + TILE, width), np.float32)
        padded[: len(queries)] = queries
        squares = np.full((len(padded), count), np.inf, np.float32)
        found = np.zeros(squares.shape, np.int32)

        def search(rows: slice) -> None:
            start = rows.start
            size = rows.stop - start
            _search(padded[start:], size, self._lanes, total, squares[start:], found[start:])

        size = _BLOCK * (1 + 2**25 // (_BLOCK * (total * (width + 8) + 256 * count)))
        run_blocks(search, spans(len(queries), size))
        return np.sqrt(squares[: len(queries)]), self._order[found[: len(queries)]]


@kernel
def _search(
    queries: Array, size: int, lanes: Array, total: int, squares: Array, found: Array
) -> None:
    count = squares.shape[1]
    scores = np.empty((TILE, LANES), np.float32)
    for first in range(0, size, _BLOCK):
        for vector in range(len(lanes)):
            real = (1 << min(total - vector * LANES, LANES)) - 1
            for row in range(first, min(first + _BLOCK, size), TILE):
                tile = squares_tile(queries, row, lanes, vector)
                worst = (row + 1) * count - 1
                hits = (~at_most(splat(squares, worst), tile[0]) & real) | (
                    ~at_most(splat(squares, worst + count), tile[1]) & real
                ) << LANES
                hits |= (~at_most(splat(squares, worst + 2 * count), tile[2]) & real) << 2 * LANES
                hits |= (~at_most(splat(squares, worst + 3 * count), tile[3]) & real) << 3 * LANES
                if hits:
                    simd.store_all(scores, 0, LANES, tile)
                    _insert(hits, scores, row, vector, squares, found)


@inner
def _insert(hits: int, scores: Array, row: int, vector: int, squares: Array, found: Array) -> None:
    while hits:
        bit = trailing_zeros(hits)
        hits &= hits - 1
        i, score = np.uint64(row + bit // LANES), scores[bit // LANES, bit % LANES]
        place = np.uint32(squares.shape[1] - 1)
        if score < squares[i, place]:
            while place > 0 and score < squares[i, np.uint32(place - 1)]:
                before = np.uint32(place - 1)
                squares[i, place], found[i, place] = squares[i, before], found[i, before]
                place = before
            squares[i, place], found[i, place] = score, vector * LANES + bit % LANES
