"""Compact codes of rows, for fast approximate distances whose error is known.

A row is centered, scaled and stored as 32-bit words: a float32 for each column or, for wider rows
on x86, two int16. Its squared norm follows and, after int16, the size of one step. Codes lie either
row by row, as (rows, words), or with a row in each lane, as (rows / LANES, words, LANES).
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from untaught.core.arrays import Array, aligned_empty, read_only
from untaught.kernels import simd
from untaught.kernels.jit import inlined, kernel
from untaught.kernels.simd import LANES, convert, fma, load, splat, spread, store

_CLIP = 1e15  # squares of clipped values cannot overflow, and clipping never lengthens a distance
FAR = 1e28  # past this squared length a code may have been clipped
_NOWHERE = 1e37  # the squared norm of a code that stands for no row
_PAIRS_FROM = 10  # columns; below this, unpacking costs more than int16 saves
_STEPS = 32_760  # length of an int16 code: its entries fit int16, and its dot products int32
_ROUNDING = 2.0**-24


@dataclass(frozen=True)
class Screen:
    """How to encode rows: `(row - origin) * scale`, where `scale` is a power of two."""

    origin: Array
    scale: float

    @classmethod
    def around(cls, X: Array, dtype: DTypeLike) -> "Screen":
        """Center on the bulk of `X`, so that neither offsets nor outliers cost digits. Origin and
        scale are exact in `dtype`, that of the rows to come."""
        sample = X[:: -(-len(X) // 48)].astype(np.float64)
        trim, largest = len(sample) // 8, np.finfo(dtype).max
        with np.errstate(all="ignore"):
            middle = np.sort(sample, axis=0)[trim : len(sample) - trim].mean(axis=0)
            origin = middle.clip(-largest, largest).astype(dtype).astype(np.float64)
            reach = np.sort(np.abs(sample - origin).max(axis=1))
        offset = np.abs(origin).max()
        typical = reach[len(reach) // 2] or reach[-1] or offset
        return cls(origin, unit_scale(max(typical, offset * 1e-30), dtype))

    @property
    def in_pairs(self) -> bool:
        return simd.HAS_PAIR_PRODUCTS and len(self.origin) >= _PAIRS_FROM

    @property
    def words(self) -> int:
        """Words in a code, before the norm."""
        return (len(self.origin) + 1) // 2 if self.in_pairs else len(self.origin)

    def slack(self, blur: float = 0) -> Array:
        """The error terms for `scores.bounds`. `blur` is any further relative error of a score.

        A center's length is at most the row's plus their distance, which bounds its share of the
        error by terms of the row alone. So one far center does not blur all the others.
        """
        width = len(self.origin)
        coarseness = 0.52 * math.sqrt(width) / _STEPS if self.in_pairs else 2 * _ROUNDING
        rounding = _ROUNDING * (16 if self.in_pairs else 2 * width + 8)
        relative = 1.1 * coarseness + 2 * rounding + blur
        return np.array([3.1 * rounding, 2.2 * coarseness, 1 + relative, 1 - relative], np.float32)

    def empty_codes(self, count: int, in_lanes: bool) -> Array:
        """Room for `count` codes, rounded up to whole vectors."""
        stride, vectors = self.words + 1 + self.in_pairs, -(-count // LANES)
        shape = (vectors, stride, LANES) if in_lanes else (vectors * LANES, stride)
        return aligned_empty(shape, np.int32 if self.in_pairs else np.float32)

    def fill(self, codes: Array, X: Array, rows: slice) -> float:
        """Encode `X[rows]`, starting on a whole vector, into the same rows of `codes`.

        Returns the scaled rows' sum of squares, or NaN unless all their values are finite.
        """
        vectors = codes.reshape(-1, codes.shape[1], LANES)[rows.start // LANES :]
        return float(_encode(read_only(X[rows]), self.origin, self.scale, vectors, codes.ndim == 3))

    def encode(self, X: Array) -> Array:
        """The codes of a few rows, in lanes."""
        codes = self.empty_codes(len(X), in_lanes=True)
        self.fill(codes, X, slice(0, len(X)))
        return codes


def unit_scale(size: float, dtype: DTypeLike = np.float64) -> float:
    """The power of two that brings `size` near 1. Multiplying by it rounds nothing."""
    limit = np.finfo(dtype).maxexp - 4
    return math.ldexp(1.0, max(min(-math.frexp(size)[1], limit), -limit))


@kernel
def _encode(X: Array, origin: Array, scale: float, codes: Array, in_lanes: bool) -> Any:
    count, width = X.shape
    stride, room = codes.shape[1], (width + 2 * LANES) * LANES
    block, shifts = np.empty(LANES * LANES, X.dtype), np.empty(width + 1, X.dtype)
    columns = np.empty(room, np.float32)
    code, turned = np.empty(room, codes.dtype), np.empty(room, codes.dtype)
    for j in range(width):
        shifts[j] = -origin[j] * scale
    shifts[width] = scale
    store(columns, width * LANES, simd.zeros_like(columns))
    factor, limit = splat(shifts, width), spread(np.float32(_CLIP))
    squares, poison = spread(0.0), simd.zeros_like(X)

    for first in range(0, count, LANES):
        size = min(LANES, count - first)
        lengths = simd.zeros_like(columns)
        for start in range(0, width, LANES):
            stop = min(start + LANES, width)
            # Whole vectors run past a row's end. The last rows must not, so they take a detour.
            if (count - first - LANES) * width >= LANES:
                for ahead in range(0, LANES * LANES, 16):
                    simd.prefetch(X, (first + LANES) * width + start * LANES + ahead)
                simd.transpose(X, first * width + start, width, block, 0, np.int64(LANES))
            else:
                for j in range(start, stop):
                    for r in range(LANES):
                        block[(j - start) * LANES + r] = X[first + r, j] if r < size else origin[j]
            for j in range(start, stop):
                value = load(block, (j - start) * LANES)
                poison = poison + (value - value)
                x = convert(fma(value, factor, splat(shifts, j)), np.float32)
                x = simd.maximum(simd.minimum(x, limit), simd.zeros_like(columns) - limit)
                lengths = fma(x, x, lengths)
                store(columns, j * LANES, x)
        squares = squares + convert(lengths, np.float64)

        at = first * stride
        if in_lanes:
            _write_code(columns, width, lengths, size, codes, at)
        else:
            _write_code(columns, width, lengths, size, code, 0)
            for word in range((stride - 1) // LANES * LANES, -1, -LANES):
                simd.transpose(code, word * LANES, np.int64(LANES), turned, word, stride)
            for word in range(stride):
                store(codes, at + word * LANES, load(turned, word * LANES))

    return simd.total(squares) + simd.total(poison)


@inlined
def _write_code(
    columns: Array, width: int, lengths: Array, size: int, codes: Array, at: int
) -> None:
    """Write the codes of `size` rows, one in each lane. The other lanes stand for no row."""
    words = width
    if simd.holds_floats(codes):
        for j in range(width):
            store(codes, at + j * LANES, load(columns, j * LANES))
    else:
        words = (width + 1) // 2
        step = fma(simd.sqrt(lengths), spread(np.float32(1 / _STEPS)), spread(np.float32(1e-22)))
        inverse = spread(np.float32(1)) / step
        steps = spread(np.int32(0))
        for word in range(words):
            low = convert(simd.rint(load(columns, 2 * word * LANES) * inverse), np.int32)
            high = convert(simd.rint(load(columns, (2 * word + 1) * LANES) * inverse), np.int32)
            pair = low & spread(np.int32(0xFFFF)) | high * spread(np.int32(0x10000))
            steps = fma(pair, pair, steps)
            store(codes, at + word * LANES, pair)
        # The norm is the code's own, not the row's: scores are then distances between codes.
        lengths = convert(steps, np.float32) * step * step
        store(codes, at + (words + 1) * LANES, step)
    nowhere = spread(np.float32(_NOWHERE))
    norms = simd.if_less(simd.lane_numbers(), spread(np.int32(size)), lengths, nowhere)
    store(codes, at + words * LANES, norms)
