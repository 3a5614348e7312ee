"""Squared distances between codes, the bounds that they give on true distances, and the float64
distance that settles what they leave in doubt."""

from typing import Any

import numpy as np

from untaught.core.arrays import Array
from untaught.kernels import simd
from untaught.kernels.jit import inlined, kernel
from untaught.kernels.screen import FAR
from untaught.kernels.simd import LANES, convert, fma, load, maximum, reinterpret, splat, spread

TILE = 8  # codes scored together against one vector of others
INF = np.float32(np.inf)


@inlined
def norm_at(codes: Array) -> int:
    """The word of a code that holds its squared norm."""
    return codes.shape[1] - (1 if simd.holds_floats(codes) else 2)  # type: ignore[no-any-return]


@inlined
def listed_tile(codes: Array, rows: Array, at: int) -> Any:
    """For codes that lie row by row: where those of `rows[at : at + TILE]` start, and the step
    from one word to the next."""
    n, r = codes.shape[1], rows[np.uint32(at) :]
    return r[0] * n, r[1] * n, r[2] * n, r[3] * n, r[4] * n, r[5] * n, r[6] * n, r[7] * n, 1


@inlined
def lane_tile(codes: Array, first: int) -> Any:
    """The same for `TILE` codes from number `first` on, when they lie in lanes."""
    at = (first & -LANES) * codes.shape[1] + (first & LANES - 1)
    return at, at + 1, at + 2, at + 3, at + 4, at + 5, at + 6, at + 7, LANES


@inlined
def score_tile(codes: Array, tile: Any, lanes: Array, vector: int) -> Any:
    """Squared distances from a tile of `codes` to one vector of `lanes`: a vector for each."""
    r0, r1, r2, r3, r4, r5, r6, r7, step = tile
    words = norm_at(codes)
    base = vector * codes.shape[1] * LANES
    a0 = a1 = a2 = a3 = a4 = a5 = a6 = a7 = simd.zeros_like(codes)
    for word in range(words):
        others, j = load(lanes, base + word * LANES), word * step
        a0 = fma(splat(codes, r0 + j), others, a0)
        a1 = fma(splat(codes, r1 + j), others, a1)
        a2 = fma(splat(codes, r2 + j), others, a2)
        a3 = fma(splat(codes, r3 + j), others, a3)
        a4 = fma(splat(codes, r4 + j), others, a4)
        a5 = fma(splat(codes, r5 + j), others, a5)
        a6 = fma(splat(codes, r6 + j), others, a6)
        a7 = fma(splat(codes, r7 + j), others, a7)
    norms = reinterpret(load(lanes, base + words * LANES), np.float32)
    factor = spread(np.float32(-2))
    if not simd.holds_floats(codes):
        factor = factor * reinterpret(load(lanes, base + (words + 1) * LANES), np.float32)
    return (
        _score(codes, r0 + words * step, step, a0, norms, factor),
        _score(codes, r1 + words * step, step, a1, norms, factor),
        _score(codes, r2 + words * step, step, a2, norms, factor),
        _score(codes, r3 + words * step, step, a3, norms, factor),
        _score(codes, r4 + words * step, step, a4, norms, factor),
        _score(codes, r5 + words * step, step, a5, norms, factor),
        _score(codes, r6 + words * step, step, a6, norms, factor),
        _score(codes, r7 + words * step, step, a7, norms, factor),
    )


@inlined
def _score(codes: Array, tail: int, step: int, products: Any, norms: Any, factor: Any) -> Any:
    dot = convert(products, np.float32)
    if not simd.holds_floats(codes):
        dot = dot * reinterpret(splat(codes, tail + step), np.float32)
    return fma(dot, factor, norms + reinterpret(splat(codes, tail), np.float32))


@kernel
def score_few(codes: Array, lanes: Array, scores: Array, first: int) -> None:
    """Fill `scores[c, first + i]` for the first `TILE` of `codes` and each row `i` of `lanes`."""
    for vector in range(len(lanes)):
        tile = score_tile(codes, lane_tile(codes, 0), lanes, vector)
        simd.store_all(scores, first + vector * LANES, scores.shape[1], tile)


@inlined
def bounds(scores: Any, norms: Any, slack: Array) -> Any:
    """Upper and lower bounds on the true distances behind scores, given the rows' squared norms."""
    zero = spread(np.float32(0))
    rounding = fma(norms, splat(slack, 0), spread(np.float32(1e-32)))
    coarseness = simd.sqrt(norms) * splat(slack, 1)
    above = (simd.sqrt(maximum(scores, zero) + rounding) + coarseness) * splat(slack, 2)
    below = (simd.sqrt(maximum(scores - rounding, zero)) - coarseness) * splat(slack, 3)
    return simd.if_less(scores + norms, spread(np.float32(FAR)), above, spread(INF)), below


@inlined
def score_ceiling(above: Any, norms: Any, slack: Array) -> Any:
    """The highest score that a center no farther than `above` can have: `bounds` in reverse."""
    rounding = fma(norms, splat(slack, 0), spread(np.float32(1e-32)))
    reach = fma(simd.sqrt(norms), splat(slack, 1), above / splat(slack, 3))
    return fma(reach, reach, rounding)


@inlined
def load_up_to(array: Array, offset: int, count: int) -> Any:
    """`simd.load_first`, without its cost where a whole vector is wanted."""
    return load(array, offset) if count >= LANES else simd.load_first(array, offset, count)


@inlined
def load_columns(X: Array, start: int, column: int, width: int) -> Any:
    """`LANES` values of the row at `start` as float64, with zeros past its `width`."""
    return convert(load_up_to(X, start + column, width - column), np.float64)


@inlined
def squared_distance(X: Array, row: int, centers: Array, center: int, scale: float) -> Any:
    """In float64, with the differences multiplied by `scale` before they are squared."""
    width = X.shape[1]
    squares = spread(0.0)
    for j in range(0, width, LANES):
        x = load_columns(X, row * width, j, width)
        gap = (x - load_columns(centers, center * width, j, width)) * spread(scale)
        squares = fma(gap, gap, squares)
    return simd.total(squares)
