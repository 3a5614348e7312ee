"""Measures k-means against k: sum of squares with its elbow, silhouette and stability."""

from typing import Any

import numpy as np

from untaught.cluster.kmeans import KMeans
from untaught.core.arrays import Array
from untaught.jobs.methods import count_distinct, draw
from untaught.jobs.stability import STABLE
from untaught.metrics.agreement import adjusted_rand
from untaught.metrics.silhouette import silhouette_score

Candidate = dict[str, Any]

CURVE_ROWS, SILHOUETTE_ROWS = 5_000, 1_000
_USUAL_K, _LARGEST_K = 10, 60


def k_curve(features: Array, around: int, seed: int) -> list[Candidate]:
    """The figures for k from 1 to 10 and next to `around`, on a sample.

    Stability is the adjusted Rand index between fits on two halves that share no row.
    """
    random = np.random.default_rng([seed, 2])
    sample = random.permutation(draw(features, CURVE_ROWS, random))
    halves, scored = (sample[::2], sample[1::2]), sample[:SILHOUETTE_ROWS]
    tried = sorted({*range(1, _USUAL_K + 1), *range(max(around - 1, 1), around + 2)})
    enough = min(tried[-1], _LARGEST_K, max(len(sample) // 2, 1))
    largest = count_distinct(sample, enough)
    largest_in_halves = min(count_distinct(half, enough) for half in halves)

    def fit(rows: Array, k: int) -> KMeans:
        return KMeans(k, effort="quick", random_state=seed).fit(rows)

    def measure(k: int) -> Candidate:
        whole, stability = fit(sample, k), None
        if 1 < k <= largest_in_halves:
            stability = round(adjusted_rand(*(fit(half, k).predict(scored) for half in halves)), 4)
        return {
            "k": k,
            "sum_of_squares": whole.inertia_,
            "silhouette": silhouette(scored, whole.labels_[:SILHOUETTE_ROWS]),
            "stability": stability,
        }

    return [measure(k) for k in tried if k <= largest]


def silhouette(rows: Array, labels: Array) -> float | None:
    """The mean silhouette of the assigned rows, where it is defined."""
    rows, labels = rows[labels >= 0], labels[labels >= 0]
    if not 1 < len(np.unique(labels)) < len(labels):
        return None
    return round(float(silhouette_score(rows, labels)), 4)


def elbow(candidates: list[Candidate]) -> int | None:
    """The k whose sum of squares lies farthest below the line between the curve's ends."""
    if len(candidates) < 3:
        return None
    ks, squares = np.array([(each["k"], each["sum_of_squares"]) for each in candidates]).T
    below = np.interp(ks, ks[[0, -1]], squares[[0, -1]]) - squares
    return int(ks[1 + below[1:-1].argmax()])


def slices_k(candidates: list[Candidate]) -> int:
    """The elbow, or a k beside it where only that one is stable."""
    bend = elbow(candidates) or candidates[-1]["k"]
    stable = [each["k"] for each in candidates if (each["stability"] or 0) >= STABLE]
    return next((k for k in (bend, bend + 1, bend - 1) if k in stable), bend)


def runners_up(candidates: list[Candidate], k: int) -> list[int]:
    """The two other stable values of k with the highest silhouette."""
    others = [
        each
        for each in candidates
        if each["k"] != k and each["silhouette"] and (each["stability"] or 0) >= STABLE
    ]
    return [each["k"] for each in sorted(others, key=lambda each: -each["silhouette"])[:2]]
