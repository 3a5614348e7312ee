"""k-means beside scikit-learn, scikit-learn-intelex, faiss, superkmeans and bkmeans."""

import faiss
import numpy as np
import sklearn.cluster
import sklearnex.cluster
from bkmeans import BKMeans
from harness import geometric_mean, header, main, row, timed
from sklearn.datasets import load_iris
from superkmeans import SuperKMeans
from workloads import (
    embeddings,
    fashion,
    noise,
    patches,
    pixels,
    plane,
    skewed,
    table,
    wide,
    workload,
)

import untaught as ut
from untaught.blocks import rows_of
from untaught.cluster.seeding import kmeans_plus_plus

# Data, centers, iterations. The kernels were tuned on the first list and not on the second.
TUNED = [
    (pixels, 64, 25),
    (table, 8, 25),
    (table, 100, 25),
    (patches, 256, 25),
    (fashion, 10, 25),
    (fashion, 256, 25),
    (embeddings, 1024, 10),
]
UNSEEN = [(plane, 500, 25), (skewed, 5, 25), (skewed, 30, 25), (noise, 50, 25), (wide, 128, 10)]

# The lowest sums of squares known; the sets are from M. Gagolewski's clustering benchmark suite.
LOWEST = {
    "sipu_a1": (20, 1.214626e10),
    "sipu_a3": (50, 2.893742e10),
    "sipu_s1": (15, 8.917616e12),
    "sipu_s3": (15, 1.688957e13),
    "sipu_unbalance": (8, 2.144921e11),
    "sipu_birch1": (100, 9.277276e13),
    "sipu_birch2": (100, 4.567245e11),
    "other_iris": (3, 78.85144),
}


def name_of(make, X):
    return f"{make.__name__} {len(X):,} x {X.shape[1]}"


def random_start(X, k):
    return X[np.random.default_rng(0).choice(len(X), k, replace=False)]


def warm_time(fit, X, k):
    """`fit(X, k)` timed after a small call, which loads or compiles what it needs."""
    fit(X[: max(2000, 4 * k)], k)
    return timed(lambda: fit(X, k))


def lloyd_of(estimator, iterations):
    options = {"max_iter": iterations, "tol": 0, "n_init": 1}
    return lambda X, k: estimator(k, init=random_start(X, k), **options).fit(X)


def faiss_lloyd(iterations):
    def fit(X, k):
        options = {"max_points_per_centroid": len(X), "min_points_per_centroid": 1}
        model = faiss.Kmeans(X.shape[1], k, niter=iterations, **options)
        return model.train(X, init_centroids=random_start(X, k))

    return fit


def superkmeans_lloyd(iterations):
    options = {"hierarchical": False, "sampling_fraction": 1.0, "early_termination": False}
    return lambda X, k: SuperKMeans(
        k, X.shape[1], iters=iterations, max_points_per_cluster=len(X), **options
    ).train(X)


def compare_lloyd(cases):
    header("Data", "k", "scikit-learn", "intelex", "faiss", "superkmeans", "untaught", "Ratio")
    ratios = []
    for make, k, iterations in cases:
        X = workload(make)
        fits = [
            lloyd_of(sklearn.cluster.KMeans, iterations),
            lloyd_of(sklearnex.cluster.KMeans, iterations),
            faiss_lloyd(iterations),
            superkmeans_lloyd(iterations),
            lloyd_of(ut.KMeans, iterations),
        ]
        times, models = zip(*(warm_time(fit, X, k) for fit in fits), strict=True)
        assert np.isclose(models[-1].inertia_, models[0].inertia_, rtol=5e-3)
        ratios.append(min(times[:-1]) / times[-1])
        row(name_of(make, X), k, *times, ratios[-1])
    print(f"\nGeometric mean: {geometric_mean(ratios):.2f}")


def same_work(data):
    """seconds for the same Lloyd iterations, float32"""
    compare_lloyd(TUNED)


def unseen(data):
    """the same, on other shapes"""
    compare_lloyd(UNSEEN)


def against_scikit_learn(measure):
    header("Data", "k", "scikit-learn", "untaught", "Ratio")
    ratios = []
    for make, k, iterations in TUNED:
        theirs, ours = measure(workload(make), k, iterations)
        ratios.append(theirs / ours)
        row(name_of(make, workload(make)), k, theirs, ours, ratios[-1])
    print(f"\nGeometric mean: {geometric_mean(ratios):.2f}")


def float64(data):
    """seconds for the same Lloyd iterations, float64"""
    against_scikit_learn(
        lambda X, k, iterations: [
            warm_time(lloyd_of(estimator, iterations), X.astype(np.float64), k)[0]
            for estimator in (sklearn.cluster.KMeans, ut.KMeans)
        ]
    )


def predict(data):
    """seconds to label all rows"""

    def measure(X, k, _):
        for estimator in (sklearn.cluster.KMeans, ut.KMeans):
            model = lloyd_of(estimator, 2)(X, k)
            yield timed(lambda model=model: model.predict(X))[0]

    against_scikit_learn(measure)


def seeding(data):
    """seconds for greedy k-means++ on all rows"""
    seeders = [
        lambda X, k: sklearn.cluster.kmeans_plusplus(X, k, random_state=0),
        lambda X, k: kmeans_plus_plus(rows_of(X, None, 1), k, np.random.default_rng(0)),
    ]
    # Time grows in step with k, so the larger values are cut short.
    against_scikit_learn(lambda X, k, _: [warm_time(seed, X, min(k, 32))[0] for seed in seeders])


def faiss_default(X, k):
    model = faiss.Kmeans(X.shape[1], k, min_points_per_centroid=1)
    model.train(X)
    return model.centroids, model.assign(X)[1]


def superkmeans_default(X, k):
    model = SuperKMeans(k, X.shape[1])
    centers = model.train(X)
    return centers, model.assign(X, centers)


def default_of(estimator, **options):
    def fit(X, k):
        model = estimator(k, random_state=0, **options).fit(X)
        return model.cluster_centers_, model.labels_

    return fit


def defaults(data):
    """seconds to fit and label all rows, and the sum of squares over the row's best"""
    fits = {
        "scikit-learn": default_of(sklearn.cluster.KMeans),
        "faiss": faiss_default,
        "superkmeans": superkmeans_default,
        **{
            effort: default_of(ut.KMeans, effort=effort)
            for effort in ("quick", "normal", "thorough")
        },
    }
    header("Data", "k", *fits)
    for make, k in [(table, 100), (fashion, 256), (embeddings, 1024)]:
        X = workload(make)
        results = [warm_time(fit, X, k) for fit in fits.values()]
        sums = [np.square(X - centers[labels]).sum(dtype=float) for _, (centers, labels) in results]
        cells = [
            f"{t:.3g} s, {s / min(sums) - 1:+.2%}" for (t, _), s in zip(results, sums, strict=True)
        ]
        row(name_of(make, X), k, *cells)


def optimum(data):
    """default fits on ten seeds, against the lowest known sum of squares"""
    header("Set", "k", "Seeds within 0.1%", "Worst excess", "Seconds", "bkmeans")
    for name, (k, lowest) in LOWEST.items():
        X = np.load(data / "clustering" / f"{name}.npz")["X"].astype(np.float64)
        fits = [ut.KMeans(k, random_state=seed) for seed in range(10)]
        times = [timed(lambda fit=fit, X=X: fit.fit(X), most=1)[0] for fit in fits]
        excess = np.array([fit.inertia_ for fit in fits]) / lowest - 1
        peer = timed(lambda k=k, X=X: BKMeans(k, random_state=0).fit(X))[0]
        row(name, k, (excess < 1e-3).sum(), f"{excess.max():.3%}", float(np.median(times)), peer)


def small(data):
    """milliseconds on iris, k=3"""
    X = load_iris().data
    header("Work", "scikit-learn", "untaught")
    for work, fit_of in [("same start", lambda e: lloyd_of(e, 25)), ("defaults", default_of)]:
        fits = [fit_of(estimator) for estimator in (sklearn.cluster.KMeans, ut.KMeans)]
        row(work, *(1000 * timed(lambda fit=fit: fit(X, 3), most=200)[0] for fit in fits))


if __name__ == "__main__":
    main(same_work, unseen, float64, predict, seeding, defaults, optimum, small)
