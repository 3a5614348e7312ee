"""Chooses the number of groups by silhouette, and checks the choice against chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from threadpoolctl import threadpool_limits

from untaught.cluster.kmeans import KMeans
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.errors import InputError

MAX_K = 10
SEARCH_ROWS = 20_000
SILHOUETTE_ROWS = 2_000
# How far a silhouette must exceed the best that chance gave.
_MARGIN = 0.04


@dataclass(frozen=True)
class Choice:
    """The number of groups, and the evidence for it."""

    k: int
    verdict: str
    chosen_by: str
    silhouette: float | None
    chance_silhouette: float | None
    search_rows: int
    silhouette_rows: int
    candidates: list[dict[str, Any]]


def choose_k(features: Array, k: int | None, seed: int) -> Choice:
    """Fit k-means for each k on a sample. Keep `k` if given, or else the best silhouette."""
    random = np.random.default_rng(seed)
    sample = features[random.permutation(len(features))[: max(SEARCH_ROWS, 2 * (k or 0))]]
    scored = sample[:SILHOUETTE_ROWS]
    distances = squareform(pdist(scored))

    if k and k > (most := _count_distinct(features, enough=k)):
        raise InputError(f"Cannot make {k:,} groups from {most:,} distinct rows. Lower k.")
    distinct = _count_distinct(sample, enough=max(MAX_K, k or 0))
    largest = min(MAX_K, distinct, max(len(sample) // 2, 1))
    tried = sorted({*range(1, largest + 1), min(k or 1, distinct)})

    candidates: list[dict[str, Any]] = []
    with progress.task("Choosing the number of groups", len(tried)) as advance:
        for size in tried:
            fit = KMeans(size, random_state=seed).fit(sample)
            score = silhouette(distances, fit.labels_[:SILHOUETTE_ROWS])
            candidates.append({"k": size, "sum_of_squares": fit.inertia_, "silhouette": score})
            advance(1)

    scores = {
        each["k"]: each["silhouette"] for each in candidates if each["silhouette"] is not None
    }
    chosen = k or max(scores, key=scores.__getitem__, default=1)
    score = scores.get(chosen)
    chance = None if score is None else _chance_silhouette(scored, chosen, seed)
    distinct_groups = score is not None and chance is not None and score > chance + _MARGIN
    return Choice(
        k=chosen,
        verdict="groups" if distinct_groups else "slices" if chosen > 1 else "none",
        chosen_by="user" if k else "silhouette",
        silhouette=score,
        chance_silhouette=chance,
        search_rows=len(sample),
        silhouette_rows=len(scored),
        candidates=candidates,
    )


def silhouette(distances: Array, labels: Array) -> float | None:
    """Rousseeuw's mean silhouette from a distance matrix; `None` for a single group."""
    _, own, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return None
    totals = np.array([distances[own == group].sum(axis=0) for group in range(len(sizes))])
    rows = np.arange(len(own))
    within = totals[own, rows] / np.maximum(sizes[own] - 1, 1)
    totals[own, rows] = np.inf
    nearest_other = (totals / sizes[:, None]).min(axis=0)
    widths = (nearest_other - within) / np.maximum(np.maximum(nearest_other, within), 1e-300)
    return float(np.where(sizes[own] > 1, widths, 0).mean())


def _chance_silhouette(rows: Array, k: int, seed: int) -> float:
    """The best that k-means scores on two kinds of look-alike tables that hold no groups.

    Shuffled columns keep each column's skew; an even cloud keeps the columns' correlations.
    """
    random = np.random.default_rng(seed)
    with threadpool_limits(1):
        spreads = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False) / np.sqrt(len(rows))

    def score(table: Array) -> float:
        size = _count_distinct(table, enough=k)
        labels = KMeans(size, random_state=seed).fit(table.astype(rows.dtype)).labels_
        return silhouette(squareform(pdist(table)), labels) or 0.0

    # Small tables vary more by luck, and cost less to draw.
    draws = range(min(max(3000 // len(rows), 2), 20))
    shuffled = [score(random.permuted(rows, axis=0)) for _ in draws]
    even = [score(random.uniform(size=(len(rows), len(spreads))) * spreads) for _ in draws]
    return max(shuffled + even)


def _count_distinct(rows: Array, enough: int) -> int:
    """The number of different rows, counting no further than `enough`."""
    seen = set()
    for row in rows:
        seen.add((row + 0.0).tobytes())  # Adding zero turns -0.0 into 0.0.
        if len(seen) == enough:
            break
    return len(seen)
