"""A matrix product in which, unlike in BLAS, a row's result never depends on its batch."""

import numpy as np

from untaught.core.arrays import Array, read_only
from untaught.core.threads import run_blocks, spans
from untaught.kernels import simd
from untaught.kernels.jit import kernel
from untaught.kernels.simd import LANES, fma, load, splat

_TILE = 4


def project(X: Array, center: Array, basis: Array) -> Array:
    """`(X - center) @ basis` in float64, for C-ordered float32 or float64 `X`."""
    width, outputs = basis.shape
    if X.shape[1] != width or center.shape != (width,):
        raise ValueError(f"expected {width} columns, not {X.shape[1]}")
    padded = np.zeros((width, -(-outputs // LANES) * LANES))
    padded[:, :outputs] = basis
    X, center, result = read_only(X), np.array(center, np.float64), np.empty((len(X), outputs))
    blocks = spans(len(X), 1 + 2**22 // padded.size)
    run_blocks(lambda rows: _project(X[rows], center, padded, result[rows]), blocks)
    return result


@kernel
def _project(X: Array, center: Array, basis: Array, result: Array) -> None:
    width, padded = basis.shape
    gaps, out = np.zeros((_TILE, width)), np.empty((_TILE, padded))
    for first in range(0, len(X), _TILE):
        rows, results = X[first : first + _TILE], result[first:]
        for r in range(len(rows)):
            for j in range(width):
                gaps[r, j] = rows[r, j] - center[j]
        for c in range(0, padded, LANES):
            y0 = y1 = y2 = y3 = simd.zeros_like(basis)
            for j in range(width):
                b = load(basis, j * padded + c)
                y0, y1 = fma(splat(gaps, j), b, y0), fma(splat(gaps, width + j), b, y1)
                y2 = fma(splat(gaps, 2 * width + j), b, y2)
                y3 = fma(splat(gaps, 3 * width + j), b, y3)
            simd.store_all(out, c, padded, (y0, y1, y2, y3))
        for r in range(len(rows)):
            for c in range(result.shape[1]):
                results[r, c] = out[r, c]
