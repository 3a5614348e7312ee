"""Euclidean distances between two sets of dense rows.

They come from differences, not from a matrix product: small distances keep their digits, and a
row's result does not depend on its batch.
"""

from typing import Any

import numpy as np

from untaught.core.arrays import Array, aligned_empty, read_only
from untaught.core.threads import run_blocks, spans
from untaught.kernels import simd
from untaught.kernels.jit import inlined, kernel
from untaught.kernels.screen import Screen
from untaught.kernels.simd import LANES, fma, load, splat

TILE = 4  # rows measured together
_BLOCK = 64  # rows that stay in cache while the other set passes over them


def distances(X: Array, Y: Array) -> Array:
    """The distance from each row of `X` to each row of `Y`, in the dtype of C-ordered `X`."""
    scale = Screen.around(Y, X.dtype).scale
    packed = in_lanes((Y * np.float64(scale)).astype(X.dtype))
    X, result = read_only(X), np.empty((len(X), len(Y)), X.dtype)
    size = _BLOCK * max(1, 2**24 // (_BLOCK * (packed.size + 8 * len(Y))))
    run_blocks(lambda rows: _distances(X[rows], packed, scale, result[rows]), spans(len(X), size))
    return result


def in_lanes(Y: Array) -> Array:
    """Rows regrouped as (vectors, columns, LANES), one row in each lane, padded with zeros."""
    vectors = -(-len(Y) // LANES)
    padded = np.zeros((vectors * LANES, Y.shape[1]), Y.dtype)
    padded[: len(Y)] = Y
    packed = aligned_empty((vectors, Y.shape[1], LANES), Y.dtype)
    packed[:] = padded.reshape(vectors, LANES, -1).transpose(0, 2, 1)
    return packed


@inlined
def squares_tile(X: Array, row: int, packed: Array, vector: int) -> Any:
    """Squared distances from `X[row : row + TILE]`, which must exist, to one vector of rows."""
    width = X.shape[1]
    a0 = a1 = a2 = a3 = simd.zeros_like(X)
    for j in range(width):
        y, at = load(packed, (vector * width + j) * LANES), row * width + j
        g0, g1 = splat(X, at) - y, splat(X, at + width) - y
        g2, g3 = splat(X, at + 2 * width) - y, splat(X, at + 3 * width) - y
        a0, a1, a2, a3 = fma(g0, g0, a0), fma(g1, g1, a1), fma(g2, g2, a2), fma(g3, g3, a3)
    return a0, a1, a2, a3


@kernel
def _distances(X: Array, packed: Array, scale: float, result: Array) -> None:
    block = np.zeros((_BLOCK, X.shape[1]), X.dtype)
    squares = np.empty((_BLOCK, len(packed) * LANES), X.dtype)
    for first in range(0, len(X), _BLOCK):
        size = min(_BLOCK, len(X) - first)
        rows, out = X[first:], result[first:]
        for r in range(size):
            for j in range(X.shape[1]):
                block[r, j] = rows[r, j] * scale
        for vector in range(len(packed)):
            for r in range(0, size, TILE):
                tile = squares_tile(block, r, packed, vector)
                simd.store_all(
                    squares, r * squares.shape[1] + vector * LANES, squares.shape[1], tile
                )
        for r in range(size):
            for c in range(result.shape[1]):
                out[r, c] = np.sqrt(squares[r, c]) * (1 / scale)
