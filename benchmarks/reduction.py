"""PCA and MDS beside scikit-learn's."""

import numpy as np
from harness import fashion_mnist, header, main, row, timed
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn import decomposition, manifold

import untaught as ut


def _planted(count, width):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(count, 30)) / np.arange(1, 31)
    return factors @ rng.normal(size=(30, width)) + rng.normal(size=(count, width))


def _compare(cases):
    """Times of `fit`, and the largest relative error of a variance against float64 LAPACK."""
    header("data", "components", "type", "ours, s", "scikit-learn, s", "speedup", "error", "theirs")
    ut.PCA(2).fit(_planted(50, 3))
    for name, data, k in cases:
        if sparse.issparse(data):
            truth = decomposition.PCA(k).fit(data).explained_variance_
        else:
            gaps = data - data.mean(axis=0)
            products = gaps.T @ gaps if len(gaps) >= gaps.shape[1] else gaps @ gaps.T
            truth = np.linalg.eigvalsh(products)[::-1][:k] / (len(gaps) - 1)
        for dtype in ("float32", "float64"):
            X = data.astype(dtype)
            models = ut.PCA(k), decomposition.PCA(k, random_state=0)
            ours, theirs = (timed(lambda m=m, X=X: m.fit(X), 1.5, 3)[0] for m in models)
            errors = (f"{np.abs(m.explained_variance_ / truth - 1).max():.0e}" for m in models)
            row(name, k, dtype, ours, theirs, theirs / ours, *errors)


def tall(data):
    """PCA of many rows."""
    _compare(
        [
            ("1,000,000 x 10", _planted(1_000_000, 10), 2),
            ("200,000 x 100", _planted(200_000, 100), 10),
            ("Fashion-MNIST", fashion_mnist() / 255, 50),
        ]
    )


def other(data):
    """PCA of square, wide and sparse matrices."""
    _compare(
        [
            ("2,000 x 2,000", _planted(2000, 2000), 10),
            ("2,000 x 2,000 noise", np.random.default_rng(0).normal(size=(2000, 2000)), 50),
            ("1,000 x 1,000", _planted(1000, 1000), 900),
            ("500 x 20,000", _planted(500, 20_000), 10),
            (
                "20,000 x 5,000 sparse",
                sparse.random_array((20_000, 5000), density=0.003, rng=0),
                10,
            ),
        ]
    )


def scaling(data):
    """MDS, both from a classical start. Our time includes the shuffled baseline."""
    header("data", "ours, s", "scikit-learn, s", "speedup", "stress", "theirs", "shuffled")
    for name, matrix in (
        ("eurodist", np.loadtxt(data / "tables/eurodist.csv", delimiter=",")),
        ("1,000 Fashion-MNIST images", squareform(pdist(fashion_mnist()[:1000] / 255))),
    ):
        model = ut.MDS(metric="precomputed", random_state=0).fit(matrix)
        peer = manifold.MDS(metric="precomputed", init="classical_mds", n_init=1)
        ours, theirs = (timed(lambda m=m, D=matrix: m.fit(D), 1, 3)[0] for m in (model, peer))
        lengths = pdist(peer.embedding_)
        stress = np.linalg.norm(lengths - squareform(matrix)) / np.linalg.norm(lengths)
        row(name, ours, theirs, theirs / ours, model.stress_, stress, model.shuffled_stress_)


if __name__ == "__main__":
    main(tall, other, scaling)
