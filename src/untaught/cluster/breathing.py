"""Escapes the local minima of Lloyd's iterations by moving whole centers.

Each breath adds centers where the error is largest, lets all of them settle, and removes as many
where they are missed least (Fritzke, "Breathing k-Means", 2020).
"""

import numpy as np

from untaught.blocks.rows import Rows
from untaught.cluster.lloyd import Lloyd, Solution
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.kernels.pairwise import distances

_WORTHWHILE = 1e-4  # a breath that gains a smaller share of the error counts as a miss


def breathe(
    rows: Rows,
    start: Solution,
    lloyd: Lloyd,
    rng: np.random.Generator,
    breaths: int,
    patience: int,
) -> Solution:
    """The best solution met in at most `breaths` breaths. They grow shallower with each miss, and
    end after `patience` misses at a depth of one center."""
    best = current = start
    count = len(start.centers)
    depth = min(max(count // 12, 4), count, rows.count - count)
    with progress.task("Moving centers") as advance:
        for _ in range(breaths if count > 1 and depth > 0 else 0):
            if not best.error or not patience:
                break
            grown = lloyd.run(rows, _breathe_in(rows, current, depth, rng))
            current = lloyd.run(rows, _breathe_out(rows, grown, depth))
            if current.error > best.error * (1 - _WORTHWHILE):
                patience -= depth == 1
                depth = max(1, depth * 2 // 3)
            if current.error < best.error * (1 - 1e-9):
                best = current
            advance()
    return best


def could_gain(rows: Rows, solution: Solution) -> bool:
    """Whether some cluster's whole error exceeds the cost of merging the two closest."""
    centers, labels, errors, _ = solution
    with np.errstate(divide="ignore", invalid="ignore"):
        lightness = 1 / np.bincount(labels, rows.all_weights(), len(centers))
    costs = (distances(centers, centers) * rows.scale) ** 2 / (lightness[:, None] + lightness)
    np.fill_diagonal(costs, np.inf)
    return bool(np.bincount(labels, errors).max() > costs.min())


def _breathe_in(rows: Rows, solution: Solution, depth: int, rng: np.random.Generator) -> Array:
    """Split the clusters of the largest error, each toward a row of its own."""
    centers, labels, errors, _ = solution
    totals = np.bincount(labels, errors, len(centers))
    worst = np.argsort(-totals * rng.uniform(0.7, 1, len(totals)), kind="stable")[:depth]
    by_cluster = np.argsort(labels.astype(np.min_scalar_type(len(centers))), kind="stable")
    targets = np.cumsum(totals)[worst] - totals[worst] * rng.random(depth)
    drawn = np.searchsorted(np.cumsum(errors[by_cluster]), targets)
    steps = 0.1 * (rows.take(by_cluster[np.minimum(drawn, rows.count - 1)]) - centers[worst])
    grown = np.concatenate([centers, centers[worst] + steps])
    grown[worst] -= steps
    return grown


def _breathe_out(rows: Rows, solution: Solution, depth: int) -> Array:
    """Drop the centers whose rows lose least by going to their second choice."""
    centers = solution.centers
    tracker = rows.track(centers)
    losses = rows.weighted(tracker.runner_up()) - solution.errors
    utility = np.bincount(tracker.labels, losses, len(centers))
    # Two close centers each look useless while the other stands, so one of them must stay.
    weakest = np.argsort(utility, kind="stable")[: 2 * depth]
    gaps = distances(centers[weakest], centers)
    gaps[np.arange(len(weakest)), weakest] = np.inf
    dropped: list[int] = []
    protected: set[int] = set()
    for center, neighbor in zip(weakest, gaps.argmin(axis=1), strict=True):
        if center not in protected and len(dropped) < depth:
            dropped.append(center)
            protected.add(neighbor)
    # Added centers fill the gaps, so that the others keep their numbers.
    kept = np.arange(len(centers) - depth)
    kept[[center for center in dropped if center < len(kept)]] = [
        center for center in range(len(kept), len(centers)) if center not in dropped
    ]
    return centers[kept]
