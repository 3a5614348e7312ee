"""The two passes of EM over a mixture of Gaussians: who owns each row, and each one's moments.

All arithmetic is float64 and relative to each component's own mean, so offsets cost no digits.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from untaught.core.arrays import Array, read_only
from untaught.core.threads import run_blocks, spans
from untaught.kernels import simd
from untaught.kernels.jit import inlined, kernel
from untaught.kernels.simd import LANES, fma, load, splat, spread, store

Result = TypeVar("Result")

_BLOCK = 128  # rows that stay in cache while the components pass over them
_TILE = 4
_TAYLOR = np.array([1 / math.factorial(power) for power in range(12, -1, -1)])


class Moments(NamedTuple):
    """Each component's share of the rows. `covariances` is (k, d, d), or (k, d) for diagonals."""

    counts: Array
    means: Array
    covariances: Array


class Gaussians:
    """Weighted components, and perhaps a flat background whose weighted log density is given.

    `factors[c]` is upper triangular with `factors[c] @ factors[c].T` the inverse covariance; or
    `factors` is (k, d) and holds the inverse deviations.
    """

    def __init__(
        self, weights: Array, means: Array, factors: Array, background: float = -np.inf
    ) -> None:
        self.means, self._background = np.array(means, np.float64), background
        count, width = means.shape
        self._full = factors.ndim == 3
        diagonals = np.diagonal(factors, axis1=1, axis2=2) if self._full else factors
        with np.errstate(divide="ignore"):
            self.log_peaks = np.log(weights, dtype=float) + np.log(diagonals, dtype=float).sum(
                axis=1
            )
        self.log_peaks -= width / 2 * math.log(2 * math.pi)
        self._factors = np.zeros((count, width if self._full else 1, width + _TILE))
        self._factors[..., :width] = factors if self._full else factors[:, None]

    def each_block(self, X: Array, use: Callable[[slice, Array, Array], Result]) -> list[Result]:
        """Call `use(rows, log_density, membership[component, row])` on blocks of C-ordered `X`."""
        count, width = self.means.shape
        if X.shape[1] != width:
            raise ValueError(f"X has {X.shape[1]} columns, but the components have {width}.")
        work = count * (width * (width if self._full else 2) + 48)

        def block(rows: slice) -> Result:
            size = rows.stop - rows.start
            padded = -(-size // _BLOCK) * _BLOCK
            density, membership = np.empty(padded), np.empty((count, padded + LANES))
            _memberships(
                _float64(X[rows]), self.means, self._factors, self._full, self.log_peaks,
                self._background, density, membership,
            )  # fmt: skip
            return use(rows, density[:size], membership[:, :size])

        return run_blocks(block, spans(len(X), _BLOCK * min(max(2**22 // (work * _BLOCK), 2), 32)))

    def expect(self, X: Array, negligible: float = 1e-18) -> tuple[float, Moments]:
        """The rows' total log likelihood, and the moments under their memberships."""
        sums = _Sums(self.means, self._full)
        # A block's sums can be large, so only a few blocks are in flight at a time.
        stretch = 4 * _BLOCK * max(8, 2**23 // sums.table.size)
        likelihood = 0.0
        for rows in spans(len(X), stretch):

            def summarize(
                part: slice, density: Array, membership: Array, X: Array = X[rows]
            ) -> tuple[float, Array]:
                return density.sum(), sums.of(X[part], membership, negligible)

            for block_likelihood, table in self.each_block(X[rows], summarize):
                likelihood += float(block_likelihood)
                sums.table += table
        return likelihood, sums.moments()


def moments_of(X: Array, membership: Array, full: bool) -> Moments:
    """The moments under `membership[component, row]`."""
    counts = membership.sum(axis=1) + 1e-300
    sums = _Sums(np.einsum("cr,rj->cj", membership, X, dtype=float) / counts[:, None], full)
    blocks = spans(len(X), max(4096, len(X) // 8))
    sums.table += sum(run_blocks(lambda rows: sums.of(X[rows], membership[:, rows], 0), blocks))
    return sums.moments()


class _Sums:
    """For each component, the weighted products of (row - mean, 1) with itself."""

    def __init__(self, means: Array, full: bool) -> None:
        self._means, self._full = means, full
        count, width = means.shape
        self.table = np.zeros((count, width + _TILE if full else 2, (width // LANES + 1) * LANES))

    def of(self, X: Array, membership: Array, negligible: float) -> Array:
        table = np.zeros_like(self.table)
        membership = np.ascontiguousarray(membership, np.float64)
        _add_products(_float64(X), membership, negligible, self._means, self._full, table)
        return table

    def moments(self) -> Moments:
        width = self._means.shape[1]
        counts = self.table[:, width if self._full else 0, width]
        table = self.table / (counts[:, None, None] + 1e-300)
        if not self._full:
            shifts = table[:, 0, :width]
            return Moments(
                counts, self._means + shifts, np.maximum(table[:, 1, :width] - shifts**2, 0)
            )
        shifts, upper = table[:, :width, width], table[:, :width, :width]
        products = np.where(np.tri(width, dtype=bool), upper.transpose(0, 2, 1), upper)
        return Moments(
            counts, self._means + shifts, products - shifts[:, :, None] * shifts[:, None]
        )


def _float64(X: Array) -> Array:
    return read_only(np.asarray(X, np.float64))


@kernel
def _memberships(
    X: Array,
    means: Array,
    factors: Array,
    full: bool,
    log_peaks: Array,
    background: float,
    density: Array,
    membership: Array,
) -> None:
    count, width = means.shape
    stride = membership.shape[1]
    columns, gaps = np.zeros((width, _BLOCK)), np.empty((width, LANES))
    totals = np.empty(LANES)
    for first in range(0, len(X), _BLOCK):
        rows = X[first : first + _BLOCK]
        for r in range(len(rows)):
            for j in range(width):
                columns[j, r] = rows[r, j]
        for c in range(count):
            for r in range(0, len(rows), LANES):
                squares = spread(0.0)
                for j in range(width):
                    gap = load(columns, j * _BLOCK + r) - splat(means, c * width + j)
                    if full:
                        store(gaps, j * LANES, gap)
                    else:
                        gap = gap * splat(factors, c * factors.shape[2] + j)
                        squares = fma(gap, gap, squares)
                for j in range(0, width if full else 0, _TILE):
                    at = c * width * factors.shape[2] + j
                    y = _products(
                        factors, at, factors.shape[2], gaps, 0, LANES, min(j + _TILE, width)
                    )
                    squares = squares + (y[0] * y[0] + y[1] * y[1]) + (y[2] * y[2] + y[3] * y[3])
                store(
                    membership,
                    c * stride + first + r,
                    fma(squares, spread(-0.5), splat(log_peaks, c)),
                )

        for r in range(first, first + len(rows), LANES):
            top = spread(max(background, -1e308))
            for c in range(count):
                top = simd.maximum(load(membership, c * stride + r), top)
            total = _exp(spread(background) - top)
            for c in range(count):
                share = _exp(load(membership, c * stride + r) - top)
                store(membership, c * stride + r, share)
                total = total + share
            inverse = spread(1.0) / total
            for c in range(count):
                store(membership, c * stride + r, load(membership, c * stride + r) * inverse)
            store(density, r, top)
            store(totals, 0, total)
            for lane in range(LANES):
                density[r + lane] += math.log(totals[lane])


@kernel
def _add_products(
    X: Array, membership: Array, negligible: float, means: Array, full: bool, table: Array
) -> None:
    count, width = means.shape
    padded = table.shape[2]
    gaps, weighted = np.zeros((_BLOCK + 1, padded)), np.zeros((_BLOCK + 1, padded))
    members = np.empty(len(X) + 1, np.uint32)
    for c in range(count):
        size = 0
        for r in range(len(X)):
            members[np.uint32(size)] = r
            size += membership[c, r] > negligible
        base = c * table.shape[1] * padded
        for first in range(0, size, _BLOCK):
            listed = members[first : min(first + _BLOCK, size)]
            if not full:
                _add_squares(X, listed, membership, c, means, table)
                continue
            for m in range(len(listed)):
                weight = spread(membership[c, listed[m]])
                for j in range(0, padded, LANES):
                    x = simd.load_first(X, listed[m] * width + j, width - j)
                    gap = x - simd.load_first(means, c * width + j, width - j)
                    gap = simd.if_less(
                        simd.lane_numbers(), spread(np.int32(width - j)), gap, spread(1.0)
                    )
                    store(gaps, m * padded + j, gap)
                    store(weighted, m * padded + j, gap * weight)
            for i in range(0, width + 1, _TILE):
                for j in range(i & -LANES, padded, LANES):
                    y = _products(weighted, i, padded, gaps, j, padded, len(listed))
                    at = base + i * padded + j
                    _add(table, at, y[0])
                    _add(table, at + padded, y[1])
                    _add(table, at + 2 * padded, y[2])
                    _add(table, at + 3 * padded, y[3])


@inlined
def _add_squares(
    X: Array, listed: Array, membership: Array, c: int, means: Array, table: Array
) -> None:
    """A diagonal component's sums, which stay in registers while the listed rows pass."""
    width, padded = X.shape[1], table.shape[2]
    weights = spread(0.0)
    for j in range(0, width, LANES):
        mean = simd.load_first(means, c * width + j, width - j)
        weights = sums = squares = spread(0.0)
        for m in range(len(listed)):
            weight = spread(membership[c, listed[m]])
            gap = simd.load_first(X, listed[m] * width + j, width - j) - mean
            weights, sums = weights + weight, sums + gap * weight
            squares = fma(gap * weight, gap, squares)
        _add(table, 2 * c * padded + j, sums)
        _add(table, (2 * c + 1) * padded + j, squares)
    table[c, 0, width] += simd.total(weights) / LANES


@inlined
def _add(table: Array, at: int, vector: Any) -> None:
    store(table, at, load(table, at) + vector)


@inlined
def _products(A: Array, a: int, a_step: int, B: Array, b: int, b_step: int, terms: int) -> Any:
    """Four rows of a matrix product: four neighbors in `A` times a vector of `B`, summed."""
    y0 = y1 = y2 = y3 = spread(0.0)
    for term in range(terms):
        vector, at = load(B, b + term * b_step), a + term * a_step
        y0, y1 = fma(splat(A, at), vector, y0), fma(splat(A, at + 1), vector, y1)
        y2, y3 = fma(splat(A, at + 2), vector, y2), fma(splat(A, at + 3), vector, y3)
    return y0, y1, y2, y3


@inlined
def _exp(x: Any) -> Any:
    """For x <= 0. Below -300 it is 0, which keeps slow subnormal numbers out of later products."""
    floor = spread(-300.0)
    clipped = simd.maximum(floor, x)
    twos = simd.rint(clipped * spread(1 / math.log(2)))
    rest = fma(twos, spread(-math.log(2)), clipped)
    series = splat(_TAYLOR, 0)
    for term in range(1, 13):
        series = fma(series, rest, splat(_TAYLOR, term))
    # Adding 2**52 leaves the integer in the low bits, from where it moves to the exponent's.
    bits = simd.reinterpret(twos + spread(2.0**52 + 1023), np.int64) * spread(2**52)
    return simd.if_less(x, floor, spread(0.0), series * simd.reinterpret(bits, np.float64))
