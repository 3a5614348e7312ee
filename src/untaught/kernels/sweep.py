"""The compiled pass that gives each row its nearest center, skipping what bounds rule out.

Centers are split into groups of neighbors. A row keeps an upper bound on the distance to its own
center and, for each group, a lower bound on the distance to the group's other centers (Ding and
others, "Yinyang K-Means", 2015). Groups that the bounds cannot exclude are scored on compact codes.
Where the codes' error leaves the winner in doubt, float64 distances decide, and then the lowest
center number. The answer is therefore that of a plain float64 search.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from untaught.core.arrays import Array
from untaught.kernels import simd
from untaught.kernels.jit import inlined, inner, kernel
from untaught.kernels.lists import append_bits
from untaught.kernels.scores import (
    INF,
    TILE,
    bounds,
    listed_tile,
    load_up_to,
    norm_at,
    score_ceiling,
    score_tile,
    squared_distance,
)
from untaught.kernels.simd import LANES, load, maximum, minimum, reinterpret, spread, store

BLOCK = 512  # rows whose codes stay in cache while the groups pass over them
_ROOM = BLOCK + 2 * LANES  # lists are written a whole vector at a time
_AHEAD = 3 * TILE
# Rounding must only ever loosen a bound.
_GROW, _SHRINK = np.float32(1 + 2.0**-22), np.float32(1 - 2.0**-22)


@kernel
def sweep(
    X: Array,
    codes: Array,
    labels: Array,
    upper: Array,
    lower: Array,
    centers: Array,
    lanes: Array,
    slots: Array,
    group_of: Array,
    drift: Array,
    group_drift: Array,
    slack: Array,
    scale: float,
) -> None:
    """Update `labels` and both bounds after each center moved by `drift`.

    `slots[group, place]` numbers the packed centers, `lower` has the shape (blocks, groups, BLOCK),
    and `slack` holds the four error terms of `bounds`.
    """
    groups = len(slots)
    lists = np.empty((groups + 1, _ROOM), np.uint32)
    sizes = np.empty(groups, np.int64)
    found = np.empty((4, _ROOM), np.float32)
    least = np.zeros(BLOCK, np.float32)
    own_lower = np.empty(BLOCK, np.float32)
    exact = np.empty(BLOCK, np.float64)
    rows = lists[groups]
    for block in range(len(lower)):
        first = block * BLOCK
        size = min(BLOCK, len(labels) - first)
        block_codes, own, low = codes[first:], labels[first:], lower[block]
        up = upper[first:]

        for r in range(0, size, LANES):
            moved = simd.gather(drift, load_up_to(own, r, size - r))
            store(up, r, (load(up, r) + moved) * spread(_GROW))
        _loosen(low, group_drift, size, least)
        count = _select(least, up, size, rows)
        if count == 0:
            continue

        # Its own group first: that tightens a row's upper bound before the others are weighed.
        sizes[:] = 0
        for t in range(count if groups > 1 else 0):
            group = group_of[np.uint32(own[rows[t]])]
            lists[group, sizes[group]] = rows[t]
            sizes[group] += 1
        for group in range(groups):
            mine, listed = (lists[group], sizes[group]) if groups > 1 else (rows, count)
            if listed:
                _search(block_codes, mine, listed, lanes, slots, group, slack, found)
                _adopt(mine, listed, found, slots[group], own, up, low[group], own_lower)
        for group in range(groups if groups > 1 else 0):
            listed = _select(low[group], up, size, rows)
            if listed:
                _search(block_codes, rows, listed, lanes, slots, group, slack, found)
                _challenge(rows, listed, found, slots, group, group_of, own, up, low, own_lower)

        _least(low, size, least)
        count = _select(least, up, size, rows)
        for t in range(count):
            r = rows[t]
            low[group_of[own[r]], r] = min(own_lower[r], low[group_of[own[r]], r])
            exact[r] = np.inf
        for group in range(groups if count else 0):
            listed = _select(low[group], up, size, rows)
            measured = X[first:], centers, scale
            _settle(block_codes, rows, listed, lanes, slots, group, slack, measured, own, up, exact)


@inlined
def _loosen(low: Array, group_drift: Array, size: int, least: Array) -> None:
    for r in range(0, size, LANES):
        smallest = spread(INF)
        for group in range(len(low)):
            bound = load(low, group * BLOCK + r) * spread(_SHRINK) - simd.splat(group_drift, group)
            store(low, group * BLOCK + r, bound)
            smallest = minimum(smallest, bound)
        store(least, r, smallest)


@inlined
def _least(low: Array, size: int, least: Array) -> None:
    for r in range(0, size, LANES):
        smallest = spread(INF)
        for group in range(len(low)):
            smallest = minimum(smallest, load(low, group * BLOCK + r))
        store(least, r, smallest)


@inner
def _select(low: Array, up: Array, size: int, rows: Array) -> int:
    """List the rows with `low <= up`."""
    count = 0
    for first in range(0, size, 64):
        bits = 0
        for r in range(0, 64, LANES):
            bits |= simd.at_most(load(low, first + r), load(up, first + r)) << r
        count = append_bits(rows, count, first, bits, size)
    return count


@inlined
def _vectors_of(group: int, slots: Array, lanes: Array) -> tuple[int, int]:
    vectors = slots.shape[1] // LANES
    return group * vectors, min((group + 1) * vectors, len(lanes))


@inner
def _search(
    codes: Array,
    rows: Array,
    count: int,
    lanes: Array,
    slots: Array,
    group: int,
    slack: Array,
    found: Array,
) -> None:
    """For each listed row, fill a column of `found` from one group: the place of its nearest
    center (as integer bits), upper and lower bounds on that distance, a lower bound on the next."""
    first, stop = _vectors_of(group, slots, lanes)
    place_bits = np.int32(LANES - 1)
    while place_bits < slots.shape[1] - 1:
        place_bits = np.int32(2 * place_bits + 1)
    value_bits = spread(np.int32(~place_bits))
    store(rows, count, simd.splat(rows, count - 1))
    for t in range(0, -(-count // LANES) * LANES, TILE):
        # The hardware cannot foresee which rows are listed.
        for r in range(t + _AHEAD, min(t + _AHEAD + TILE, count)):
            simd.prefetch(codes, rows[np.uint32(r)] * codes.shape[1])
            simd.prefetch(codes, rows[np.uint32(r)] * codes.shape[1] + norm_at(codes))
        starts = listed_tile(codes, rows, t)
        nothing = reinterpret(spread(INF), np.int32)
        p0 = p1 = p2 = p3 = p4 = p5 = p6 = p7 = (nothing, nothing)
        for vector in range(stop - first):
            scores = score_tile(codes, starts, lanes, first + vector)
            places = simd.lane_numbers() + spread(np.int32(vector * LANES))
            p0 = _keep_two(p0, scores[0], value_bits, places)
            p1 = _keep_two(p1, scores[1], value_bits, places)
            p2 = _keep_two(p2, scores[2], value_bits, places)
            p3 = _keep_two(p3, scores[3], value_bits, places)
            p4 = _keep_two(p4, scores[4], value_bits, places)
            p5 = _keep_two(p5, scores[5], value_bits, places)
            p6 = _keep_two(p6, scores[6], value_bits, places)
            p7 = _keep_two(p7, scores[7], value_bits, places)
        # Fold the eight pairs of vectors into one pair with a row in each lane.
        best = _fold4(
            _fold2(_fold1(p0, p1), _fold1(p2, p3)), _fold2(_fold1(p4, p5), _fold1(p6, p7))
        )
        if LANES > TILE:
            best = _merge(simd.exchange(best[0], best[0], 8), simd.exchange(best[1], best[1], 8))
        store(found, t, best[0])
        store(found, 3 * _ROOM + t, best[1])
        for r in range(TILE):
            simd.copy_word(found, _ROOM + t + r, codes, starts[r] + norm_at(codes))
    for t in range(0, count, LANES):
        nearest, norms = load(found, t), load(found, _ROOM + t)
        above, below = bounds(nearest, norms, slack)
        store(found, t, reinterpret(nearest, np.int32) & spread(place_bits))
        store(found, _ROOM + t, above)
        store(found, 2 * _ROOM + t, below)
        store(found, 3 * _ROOM + t, bounds(load(found, 3 * _ROOM + t), norms, slack)[1])


@inlined
def _keep_two(smallest: Any, scores: Any, value_bits: Any, places: Any) -> Any:
    # A score's last bits give way to its center's place, so one integer minimum finds both.
    tagged = reinterpret(scores, np.int32) & value_bits | places
    return minimum(smallest[0], tagged), minimum(smallest[1], maximum(smallest[0], tagged))


@inlined
def _merge(firsts: Any, seconds: Any) -> Any:
    loser = maximum(firsts[0], firsts[1])
    return minimum(firsts[0], firsts[1]), minimum(loser, minimum(seconds[0], seconds[1]))


def _fold(step: int) -> Any:
    @inlined
    def fold(a: Any, b: Any) -> Any:
        return _merge(simd.exchange(a[0], b[0], step), simd.exchange(a[1], b[1], step))

    return fold


_fold1, _fold2, _fold4 = _fold(1), _fold(2), _fold(4)


@inlined
def _adopt(
    rows: Array,
    count: int,
    found: Array,
    slots: Array,
    own: Array,
    up: Array,
    low: Array,
    own_lower: Array,
) -> None:
    """Give each row the nearest center of its own group."""
    for t in range(0, count, LANES):
        listed = load(rows, t)
        simd.scatter(own, listed, simd.gather(slots, reinterpret(load(found, t), np.int32)))
        simd.scatter(up, listed, load(found, _ROOM + t))
        simd.scatter(own_lower, listed, load(found, 2 * _ROOM + t))
        simd.scatter(low, listed, load(found, 3 * _ROOM + t))


@inlined
def _challenge(
    rows: Array,
    count: int,
    found: Array,
    slots: Array,
    group: int,
    group_of: Array,
    own: Array,
    up: Array,
    low: Array,
    own_lower: Array,
) -> None:
    """Move the rows for which another group has a nearer center."""
    for first in range(0, count, LANES):
        listed = load(rows, first)
        beaten = ~simd.at_most(simd.gather(up, listed), load(found, _ROOM + first))
        beaten &= (1 << min(count - first, LANES)) - 1
        simd.scatter(low[group], listed, load(found, 2 * _ROOM + first))
        while beaten:
            t = np.uint32(first + trailing_zeros(beaten))
            beaten &= beaten - 1
            r = rows[t]
            former = group_of[np.uint32(own[r])]
            low[former, r] = min(low[former, r], own_lower[r])
            own[r] = slots[group, np.float32(found[0, t]).view(np.uint32)]
            up[r], own_lower[r], low[group, r] = found[1, t], found[2, t], found[3, t]


@inner
def _settle(
    codes: Array,
    rows: Array,
    count: int,
    lanes: Array,
    slots: Array,
    group: int,
    slack: Array,
    measured: tuple[Array, Array, float],
    own: Array,
    up: Array,
    exact: Array,
) -> None:
    """Measure in float64 each center of the group that could still be a listed row's nearest."""
    first, stop = _vectors_of(group, slots, lanes)
    X, centers, scale = measured
    store(rows, count, simd.splat(rows, 0))
    for t in range(0, count, TILE):
        starts = listed_tile(codes, rows, t)
        for vector in range(stop - first):
            scores = score_tile(codes, starts, lanes, first + vector)
            for member in range(min(TILE, count - t)):
                r = rows[t + member]
                norms = reinterpret(simd.splat(codes, starts[member] + norm_at(codes)), np.float32)
                possible = simd.at_most(scores[member], score_ceiling(spread(up[r]), norms, slack))
                while possible:
                    center = slots[group, vector * LANES + trailing_zeros(possible)]
                    possible &= possible - 1
                    if center >= 0:
                        distance = squared_distance(X, r, centers, center, scale)
                        if distance < exact[r] or (distance == exact[r] and center < own[r]):
                            exact[r], own[r] = distance, center
