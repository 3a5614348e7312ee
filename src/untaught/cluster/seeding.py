"""Where k-means starts: a sample that stands for all the rows, and k-means++ seeds."""

import math

import numpy as np

from untaught.blocks.rows import Rows
from untaught.core import progress
from untaught.core.arrays import Array, aligned_empty
from untaught.kernels import simd
from untaught.kernels.jit import kernel
from untaught.kernels.scores import TILE
from untaught.kernels.simd import LANES, load, store

_BLOCK = 256  # rows that share one entry of the table from which seeds are drawn
SMALL = 4096  # rows; so few are never sampled


def sample(rows: Rows, size: int, rng: np.random.Generator) -> Rows:
    """About `size` rows, weighted so that their sums of squares estimate those of all the rows.

    Half the draws favor far rows, which a uniform sample would miss although they weigh most
    (Bachem, Lucic and Krause, "Scalable k-Means Clustering via Lightweight Coresets", 2018).
    """
    size = max(size, SMALL)
    if rows.count <= size:
        return rows
    far = np.ascontiguousarray(rows.weighted(rows.norms()))
    total_far = float(far.sum(dtype=np.float64))
    total_weight = float(rows.weights.sum()) if len(rows.weights) else rows.count
    floor = total_far / total_weight or 1.0
    stretch = (total_far + floor * total_weight) / size
    picked, weights = _stratified(far, floor, rows.weights, stretch, rng.random(size))
    return rows.subset(picked, weights)


@kernel
def _stratified(
    far: Array, floor: float, weights: Array, stretch: float, luck: Array
) -> tuple[Array, Array]:
    """Lay the rows' chances end to end and draw once from each `stretch`. Returns rows, weights."""
    picked, shares = np.empty(len(luck), np.int64), np.empty(len(luck))
    count = drawn = 0
    end, target = 0.0, luck[0] * stretch
    for i in range(len(far)):
        weight = weights[i] if len(weights) else 1.0
        chance = far[i] + floor * weight
        end += chance
        if end > target:
            picked[count], shares[count] = i, 0
            while end > target:
                shares[count] += weight * stretch / chance
                drawn += 1
                target = (drawn + luck[drawn]) * stretch if drawn < len(luck) else np.inf
            count += 1
    return picked[:count], shares[:count]


def canonical(rows: Rows) -> Rows:
    """A small table's distinct rows, in an order of their own. It then gives the same seeds however
    it is sorted, and whether it repeats rows or weighs them."""
    if rows.count > SMALL:
        return rows
    direction = np.random.default_rng(0).random(rows.width)
    weights = rows.all_weights()
    kept = np.flatnonzero(weights)
    _, first, twin = np.unique(
        rows.project(direction)[kept], return_index=True, return_inverse=True
    )
    return rows.subset(kept[first], np.bincount(twin, weights[kept]))


def random_rows(rows: Rows, count: int, rng: np.random.Generator) -> Array:
    """Distinct rows as far as there are any, drawn in proportion to their weights."""
    with np.errstate(divide="ignore"):
        arrivals = rng.exponential(size=rows.count) / rows.all_weights()
    return rows.take(np.resize(np.argsort(arrivals)[:count], count))


def kmeans_plus_plus(rows: Rows, count: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007): draw a few rows in proportion to their
    squared distance from the seeds so far, and keep the one that lowers the total most."""
    padded = -(-rows.count // _BLOCK) * _BLOCK
    weights = np.zeros(padded, np.float32)
    weights[: rows.count] = rows.all_weights() / rows.all_weights().max()
    closest = np.ones(padded, np.float32)
    scores = aligned_empty((TILE, padded + LANES), np.float32)  # skewed, to spread over the cache
    scores[:] = 0
    masses = weights.reshape(-1, _BLOCK).sum(axis=1, dtype=np.float64)
    score, trials = rows.rough_scorer(), min(2 + int(math.log(count)), TILE)
    seeds = np.empty((count, rows.width))
    with progress.task("Seeding centers", count) as advance:
        for seed, luck in enumerate(rng.random((count, trials))):
            drawn = _draw(masses, weights, closest, luck if seed else luck[:1])
            candidates = rows.take(drawn)
            score(candidates, scores)
            if not seed:
                closest[:] = np.inf
            seeds[seed] = candidates[_keep_best(scores, len(drawn), weights, closest, masses)]
            advance()
    return seeds


@kernel
def _draw(masses: Array, weights: Array, closest: Array, luck: Array) -> Array:
    """For each number in [0, 1), a row in proportion to `weights * closest`."""
    drawn = np.empty(len(luck), np.int64)
    total = 0.0
    for block in range(len(masses)):
        total += masses[block]
    for t in range(len(luck)):
        left, block = luck[t] * total, 0
        while block + 1 < len(masses) and left >= masses[block]:
            left -= masses[block]
            block += 1
        drawn[t] = 0
        for i in range(block * _BLOCK, (block + 1) * _BLOCK):
            if left >= 0 and weights[i] > 0:
                drawn[t] = i
                left -= weights[i] * closest[i]
    return drawn


@kernel
def _keep_best(scores: Array, trials: int, weights: Array, closest: Array, masses: Array) -> int:
    """Find the candidate that leaves the least total, and count it among the seeds."""
    best, least = 0, np.inf
    for trial in range(trials + 1):
        keep = trial == trials
        start, total = (best if keep else trial) * scores.shape[1], 0.0
        for block in range(len(masses)):
            mass = simd.zeros_like(closest)
            for i in range(block * _BLOCK, (block + 1) * _BLOCK, LANES):
                nearer = simd.minimum(load(scores, start + i), load(closest, i))
                nearer = simd.maximum(nearer, simd.zeros_like(closest))
                mass = mass + nearer * load(weights, i)
                if keep:
                    store(closest, i, nearer)
            masses[block] = simd.total(mass)
            total += masses[block]
        # Rounding must not decide between candidates that are equally good.
        if total < least * (1 - 1e-5) and not keep:
            best, least = trial, total
    return best
