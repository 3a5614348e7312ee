"""NeighborMap beside umap-learn: `python benchmarks/neighbor_map.py [part ...]`."""

import numpy as np
from harness import fashion_mnist, header, main, row, timed
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

import untaught as ut

NEIGHBORS, JUDGED_ROWS = 10, 2000


def images(count):
    """The first `count` images by their 50 principal components, and their labels."""
    X = fashion_mnist()[:count].astype(np.float32) / 255
    X -= X.mean(axis=0)
    axes = np.linalg.eigh((X.T @ X).astype(float))[1][:, :-51:-1]
    return X @ axes.astype(np.float32), fashion_mnist("train-labels")[:count]


def judge(X, labels):
    """A function from a map to its trustworthiness, label accuracy and global arrangement.

    Trustworthiness covers a fixed sample of rows, each ranked against all rows. The arrangement is
    the rank correlation of that sample's distances in the table and on the map.
    """
    total, k = len(X), NEIGHBORS
    judged = np.random.default_rng(0).choice(total, JUDGED_ROWS, replace=False)
    true = cdist(X[judged], X).astype(np.float32)

    def scores(places):
        near = KDTree(places).query(places, k + 1)[1][:, 1:]
        ranks = np.array([(d < d[n, None]).sum(1) for d, n in zip(true, near[judged], strict=True)])
        trust = 1 - 2 * np.maximum(ranks - k, 0).mean() / (2 * total - 3 * k - 1)
        votes = np.eye(labels.max() + 1)[labels[near]].sum(axis=1).argmax(axis=1)
        order = spearmanr(pdist(X[judged[:500]]), pdist(places[judged[:500]])).statistic
        return [f"{score:.4f}" for score in (trust, (votes == labels).mean(), order)]

    return scores


def _beside_umap(count):
    from umap import UMAP

    X, labels = images(count)
    header("Method", "Seconds", "Trustworthiness", "Label accuracy", "Arrangement")
    scores = judge(X, labels)
    # umap-learn at its fastest: unseeded, so on every core, in its new pipeline, with rinnd.
    peer = UMAP(compatibility_layout=False)
    for name, model in ("NeighborMap", ut.NeighborMap(random_state=0)), ("umap-learn", peer):
        model.fit(X[:5000])  # compiles
        seconds, places = timed(lambda model=model: model.fit_transform(X), seconds=6, most=3)
        row(name, seconds, *scores(places))


def fashion_20k(data):
    """20,000 Fashion-MNIST images, 50 principal components"""
    _beside_umap(20_000)


def fashion_60k(data):
    """60,000 Fashion-MNIST images, 50 principal components"""
    _beside_umap(60_000)


def long_tables(data):
    """Tables of 20 columns and 12 groups"""
    rng = np.random.default_rng(0)
    X = rng.normal(0, 2, (12, 20))[rng.integers(0, 12, 10**6)] + rng.normal(size=(10**6, 20))
    header("Rows", "max_rows", "Seconds")
    for count, most in (2000, 30_000), (10**5, 30_000), (10**5, 10**5), (10**6, 30_000):
        model = ut.NeighborMap(max_rows=most, random_state=0)
        model.fit(X[:100]).transform(X[:1])
        row(f"{count:,}", f"{most:,}", timed(lambda m=model, n=count: m.fit(X[:n]))[0])


if __name__ == "__main__":
    main(fashion_20k, fashion_60k, long_tables)
