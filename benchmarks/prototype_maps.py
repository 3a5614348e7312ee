"""Kohonen maps beside MiniSom, the quantizer beside k-means, and elastic maps beside PCA."""

from functools import partial

import numpy as np
from harness import header, main, row, timed
from minisom import MiniSom
from sklearn import cluster, datasets, decomposition

import untaught as ut

STEPS = 100_000  # MiniSom's: one pass over the large set, 56 over digits


def errors(X, nodes):
    """Quantization and topographic error of a square 20 x 20 map, by one yardstick for all."""
    squares = (X**2).sum(axis=1)[:, None] - 2 * X @ nodes.T + (nodes**2).sum(axis=1)
    down, across = np.divmod(np.argpartition(squares, 1, axis=1)[:, :2], 20)
    torn = np.hypot(np.diff(down), np.diff(across)) > 1.5
    return f"{np.sqrt(squares.min(axis=1).clip(0)).mean():.4g}", float(torn.mean())


def minisom(X, sigma):
    peer = MiniSom(20, 20, X.shape[1], sigma=sigma, random_seed=0)
    peer.pca_weights_init(X)
    peer.train(X, STEPS, random_order=True)
    return peer.get_weights().reshape(400, -1)


def kohonen(X):
    X, few = np.ascontiguousarray(X), slice(None, None, 1 + len(X) // 25_000)
    header("Map", "Seconds", "Quantization error", "Topographic error")
    for sigma in (1, 3):
        seconds, nodes = timed(partial(minisom, X, sigma))
        row(f"MiniSom, sigma {sigma}", seconds, *errors(X[few], nodes))
    for options in ({}, {"radius": 0.3}, {"radius": 1.0}, {"algorithm": "online"}):
        model = ut.SelfOrganizingMap(20, random_state=0, **options).fit(X[:500])
        seconds, _ = timed(partial(model.fit, X), 0.6)
        row(f"Ours, {options or 'defaults'}", seconds, *errors(X[few], model.nodes_))


def blobs(_):
    """a 20 x 20 map of 100,000 x 16 in 20 groups; errors on every fifth row"""
    kohonen(datasets.make_blobs(100_000, 16, centers=20, cluster_std=2, random_state=0)[0])


def digits(_):
    """a 20 x 20 map of scikit-learn's digits, 1,797 x 64"""
    kohonen(datasets.load_digits().data)


def photo(_):
    """64 colors for the 273,280 pixels of scikit-learn's china.jpg"""
    X = datasets.load_sample_image("china.jpg").reshape(-1, 3).astype(np.float64)
    header("Model", "Seconds", "Mean squared error")
    for name, model in {
        "VectorQuantizer": ut.VectorQuantizer(64, random_state=0),
        "VectorQuantizer, one pass": ut.VectorQuantizer(64, n_epochs=1, random_state=0),
        "scikit-learn MiniBatchKMeans": cluster.MiniBatchKMeans(64, random_state=0),
        "scikit-learn KMeans": cluster.KMeans(64, random_state=0),
    }.items():
        model.fit(X[::100])
        row(name, timed(partial(model.fit, X), 0.6)[0], -model.score(X) / len(X))


def shapes(_):
    """mean squared distance of 2,000 unseen rows, after fitting 2,000; the worst of five seeds"""
    header("Shape", "Seconds", "ElasticMap", "PCA", "Noise alone")
    for name, make, dimensions, noise in (
        ("Spiral, three turns", spiral, 1, 0.03),
        ("S-shaped sheet", datasets.make_s_curve, 2, 0.05),
        ("Swiss roll", datasets.make_swiss_roll, 2, 0.3),
    ):
        runs = []
        for seed in range(5):
            X, unseen = np.split(make(4000, noise=noise, random_state=seed)[0], 2)
            model = ut.ElasticMap(dimensions, random_state=seed)
            seconds, _ = timed(partial(model.fit, X), most=2)
            pca = decomposition.PCA(dimensions).fit(X)
            missed = np.square(unseen - pca.inverse_transform(pca.transform(unseen)))
            runs.append((seconds, -model.score(unseen), missed.sum(axis=1).mean()))
        row(name, *np.max(runs, axis=0), noise**2)


def spiral(count, noise, random_state):
    rng = np.random.default_rng(random_state)
    turns = rng.uniform(0.5, 3.5, count)
    curve = np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])
    return curve * turns[:, None] / 3 + rng.normal(0, noise, (count, 2)), turns


if __name__ == "__main__":
    main(blobs, digits, photo, shapes)
