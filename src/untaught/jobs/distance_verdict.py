"""Judges a split of a distance matrix against chance."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform

from untaught.core.arrays import Array
from untaught.maps.smacof import classical_scaling
from untaught.metrics.silhouette import silhouette_score

TESTED_ITEMS = 400
_DRAWS = 12
_SMALLEST_GROUP = 4
# Kaufman and Rousseeuw read a silhouette up to this as "no substantial structure".
_WEAK = 0.25


def judge(
    matrix: Array, labels: Array, split: Callable[[Array], Array], rng: np.random.Generator
) -> tuple[str, dict[str, Any]]:
    """The verdict on `labels`, and its evidence. `split` labels any matrix by the same method.

    "groups": the silhouette beats that of single clouds as wide as the data in each direction, and
    the items thin out between groups. "slices": it is not weak, and beats that of the same
    distances shuffled. Otherwise "none".
    """
    tested = np.sort(rng.permutation(len(matrix))[: max(TESTED_ITEMS, 2 * int(labels.max()) + 2)])
    matrix, labels = matrix[np.ix_(tested, tested)], labels[tested]
    matrix /= matrix.max() or 1.0
    places = classical_scaling(matrix)
    spread = places.std(axis=0)

    def by_chance(draw_pairs: Callable[[], Array]) -> float:
        """What chance hardly ever exceeds: three standard deviations above its mean."""
        matrices = (squareform(draw_pairs()) for _ in range(_DRAWS))
        scores = [silhouette(drawn, split(drawn)) for drawn in matrices]
        return min(1.0, float(np.mean(scores) + 3 * np.std(scores, ddof=1)))

    score = silhouette(matrix, labels)
    cloud = max(
        by_chance(lambda: pdist(rng.normal(size=places.shape) * spread)),
        by_chance(lambda: pdist(rng.random(places.shape) * spread)),
    )
    # The clouds are Euclidean. Distances that are not may score higher for that reason alone.
    cloud += max(0.0, score - silhouette(squareform(pdist(places)), labels))
    shuffled = by_chance(lambda: rng.permutation(squareform(matrix, checks=False)))
    parted = _share_parted(places, labels)
    if score > max(cloud, shuffled) and parted > 0.5:
        verdict = "groups"
    else:
        verdict = "slices" if score > max(shuffled, _WEAK) else "none"
    return verdict, {
        "items_tested": len(tested),
        "silhouette": round(score, 6),
        "one_cloud": round(cloud, 6),
        "shuffled": round(shuffled, 6),
        "share_parted": round(parted, 6),
    }


def silhouette(matrix: Array, labels: Array) -> float:
    """The mean silhouette; 0 where all items are together, or all alone."""
    if not 1 < len(np.unique(labels)) < len(labels):
        return 0.0
    return silhouette_score(matrix, labels, metric="precomputed")


def _share_parted(places: Array, labels: Array) -> float:
    """The share of items whose group has a valley between it and the nearest other group.

    Cutting the tail off a skewed cloud gives a high silhouette too, but leaves no valley.
    """
    groups = [places[labels == label] for label in np.unique(labels)]
    groups = [group for group in groups if len(group) >= _SMALLEST_GROUP]
    if len(groups) < 2:
        return 0.0
    centers = np.array([group.mean(axis=0) for group in groups])
    apart = squareform(pdist(centers))
    np.fill_diagonal(apart, np.inf)
    parted = 0
    for own, other in enumerate(apart.argmin(axis=1)):
        way = centers[other] - centers[own]
        along = (np.vstack([groups[own], groups[other]]) - centers[own]) @ way / (way @ way or 1.0)
        counts = [np.count_nonzero(np.abs(along - at) < 0.2) for at in (0, 1, 0.35, 0.5, 0.65)]
        peak, valley = int(min(counts[:2])), int(min(counts[2:]))
        # Two standard deviations of the difference between two counts.
        parted += len(groups[own]) * (peak > 0 and peak - valley >= 2 * (peak + valley) ** 0.5)
    return float(parted / len(labels))
