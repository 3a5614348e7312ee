"""The compiled pass that scores every row against every center, with a row in each lane.

It keeps no bounds, so it suits a single pass, or centers so few that bounds would cost more than
they save. Where the codes' error leaves the winner in doubt, float64 distances decide, and then the
lowest center number. The answer is therefore that of a plain float64 search.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from untaught.core.arrays import Array
from untaught.kernels import simd
from untaught.kernels.jit import inlined, inner, kernel
from untaught.kernels.scores import (
    INF,
    TILE,
    bounds,
    lane_tile,
    norm_at,
    score_ceiling,
    score_tile,
    squared_distance,
)
from untaught.kernels.simd import LANES, load, maximum, minimum, spread, store


@kernel
def scan(
    X: Array,
    lanes: Array,
    centers: Array,
    center_codes: Array,
    slack: Array,
    scale: float,
    labels: Array,
    runner_up: Array,
) -> None:
    """Fill `labels` and, unless it is empty, `runner_up`: a lower bound on the distance to the
    second nearest center. Both are padded to whole vectors."""
    scores = np.empty((len(center_codes) * LANES, LANES), np.float32)
    for vector in range(len(lanes)):
        best = (spread(INF), spread(INF), spread(np.int32(0)), spread(np.int32(0)))
        for first in range(0, len(centers), TILE):
            tile = score_tile(center_codes, lane_tile(center_codes, first), lanes, vector)
            simd.store_all(scores, first * LANES, LANES, tile)
            best = _keep_two(_keep_two(best, tile[0]), tile[1])
            best = _keep_two(_keep_two(best, tile[2]), tile[3])
            best = _keep_two(_keep_two(best, tile[4]), tile[5])
            best = _keep_two(_keep_two(best, tile[6]), tile[7])
        least, second, label, _ = best
        row = vector * LANES
        norms = load(lanes, (vector * lanes.shape[1] + norm_at(lanes)) * LANES)
        norms = simd.reinterpret(norms, np.float32)
        above, below = bounds(least, norms, slack)[0], bounds(second, norms, slack)[1]
        store(labels, row, label)
        if len(runner_up):
            store(runner_up, row, below)
        doubtful = simd.at_most(below, above) & ((1 << min(len(X) - row, LANES)) - 1)
        if doubtful:
            _settle(X, row, doubtful, scores, norms, above, centers, slack, scale, labels)


@inlined
def _keep_two(best: Any, scores: Any) -> Any:
    least, second, label, center = best
    label = simd.if_less(scores, least, center, label)
    second = minimum(maximum(scores, least), second)
    return minimum(scores, least), second, label, center + spread(np.int32(1))


@inner
def _settle(
    X: Array,
    row: int,
    doubtful: int,
    scores: Array,
    norms: Any,
    above: Any,
    centers: Array,
    slack: Array,
    scale: float,
    labels: Array,
) -> None:
    """Measure in float64 each center that could still be a doubtful row's nearest."""
    ceiling = score_ceiling(above, norms, slack)
    while doubtful:
        lane = trailing_zeros(doubtful)
        doubtful &= doubtful - 1
        least = np.inf
        for center in range(len(centers) - 1, -1, -1):
            if simd.at_most(load(scores, center * LANES), ceiling) >> lane & 1:
                distance = squared_distance(X, row + lane, centers, center, scale)
                if distance <= least:
                    least, labels[row + lane] = distance, center
