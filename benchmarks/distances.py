"""KMedoids beside the kmedoids package, Hierarchy beside SciPy, and the verdict on known truth."""

from collections import Counter
from functools import partial

import numpy as np
from harness import header, main, row, timed
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist, squareform

import untaught as ut


def blobs(data):
    """KMedoids on the matrix of 10,000 rows in 30 blobs, 16 columns"""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 16)) + 2 * rng.normal(size=(30, 16)).repeat(334, 0)[:10_000]
    race(rng.permutation(X), (3, 10, 100))


def square(data):
    """KMedoids on the matrix of 10,000 uniform points in a square"""
    race(np.random.default_rng(0).random((10_000, 2)), (10, 100))


def race(X, ks):
    """Mean time and loss over three seeds. The peer uses all cores."""
    import kmedoids

    matrix = cdist(X, X)
    ut.KMedoids(2, metric="precomputed").fit(matrix[:500, :500])
    header("k", "kmedoids, s", "untaught, s", "speed-up", "loss / peer's")
    for k in ks:
        runs = []
        for seed in range(3):
            peer, theirs = timed(partial(kmedoids.fasterpam, matrix, k, random_state=seed), 0)
            model = ut.KMedoids(k, metric="precomputed", random_state=seed)
            own, _ = timed(partial(model.fit, matrix), 0)
            runs.append((peer, own, theirs.loss, model.inertia_))
        peer, own, their_loss, loss = np.mean(runs, axis=0)
        row(k, peer, own, peer / own, f"{loss / their_loss:.4f}")


def hierarchy(data):
    """4,000 rows of 16 columns"""
    X = np.random.default_rng(0).normal(size=(4000, 16))
    header("linkage", "SciPy, s", "untaught, s", "same merges")
    for method in ("single", "complete", "average", "ward"):
        peer, merges = timed(partial(linkage, X, method), 0.7)
        own, model = timed(partial(ut.Hierarchy(linkage=method).fit, X), 0.7)
        row(method, peer, own, np.array_equal(merges, model.linkage_matrix_))


def verdicts(data):
    """explore_distances with its defaults, on 30, 60 and 120 items"""

    def planted(rng, count, columns, groups, apart):
        corners = apart / 2**0.5 * np.eye(columns)[np.arange(count) % groups]
        return pdist(rng.normal(size=(count, columns)) + corners)

    kinds = {
        "Gaussian": lambda rng, n, d: pdist(rng.normal(size=(n, d))),
        "uniform": lambda rng, n, d: pdist(rng.random((n, d))),
        "uniform, city-block": lambda rng, n, d: pdist(rng.random((n, d)), "cityblock"),
        "log-normal": lambda rng, n, d: pdist(rng.lognormal(size=(n, d))),
        "random distances": lambda rng, n, d: rng.random(n * (n - 1) // 2),
        "2 blobs, 5 apart": lambda rng, n, d: planted(rng, n, d + 1, 2, 5),
        "4 blobs, 6 apart": lambda rng, n, d: planted(rng, n, d + 3, 4, 6),
    }
    header("data", "groups", "slices", "none")
    for name, draw in kinds.items():
        rng, seen = np.random.default_rng(0), Counter()
        for count in (30, 60, 120):
            for columns in (1, 2, 5, 20):
                findings = ut.explore_distances(squareform(draw(rng, count, columns)))
                seen[findings.summary["clusters"]["verdict"]] += 1
        row(name, seen["groups"], seen["slices"], seen["none"])


if __name__ == "__main__":
    main(blobs, square, hierarchy, verdicts)
