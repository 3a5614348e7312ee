"""AutoCluster, told nothing: agreement with known groups, false groups in noise, and speed."""

import numpy as np
import polars as pl
import sklearn.cluster
from harness import header, main, row, timed
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.metrics import adjusted_rand_score
from workloads import table, workload

import untaught as ut
from untaught.jobs.explore import DEMO_TABLE

SEEDS = range(5)


def agreement(X, truth, seeds=SEEDS):
    """Reference noise, numbered 0, is left out of the score. Our own noise counts as one group."""
    fits = [ut.AutoCluster(random_state=seed).fit(X) for seed in seeds]
    scores = [adjusted_rand_score(truth[truth > 0], fit.labels_[truth > 0]) for fit in fits]
    return float(np.mean(scores)), int(np.median([fit.n_clusters_ for fit in fits]))


def suite(data):
    """mean adjusted Rand index over five seeds, on Gagolewski's sets of up to 20,000 rows"""
    header("Set", "Index", "Groups found", "Reference")
    scores = []
    for path in sorted((data / "clustering").glob("*.npz")):
        X, truth = np.load(path)["X"], np.load(path)["y"]
        if len(X) <= 20_000:
            score, found = agreement(X, truth)
            scores.append(score)
            row(path.stem, f"{score:.2f}", found, truth.max())
    print(f"\nMean of {len(scores)} sets: {np.mean(scores):.3f}")


def tables(data):
    """the same, on real tables"""
    penguins = ut.read_table(DEMO_TABLE)
    species = penguins["species"].rank("dense").to_numpy()
    cases = {
        "penguins, measurements": (penguins.select(pl.col("^.*_(mm|g)$")), species),
        "penguins, all but species": (penguins.drop("species"), species),
    }
    for load in (load_digits, load_wine, load_breast_cancer):
        cases[load.__name__.removeprefix("load_")] = load().data, load().target + 1
    header("Table", "Index, as it is", "Groups", "Index, encoded", "Groups")
    for name, (X, truth) in cases.items():
        plain = agreement(X, truth) if isinstance(X, np.ndarray) else ("", "")
        row(name, *plain, *agreement(ut.TableEncoder().fit_transform(X), truth))


def noise(data):
    """share of draws called one cloud, with 1 to 50 columns; and two unit blobs 4 apart"""
    rng = np.random.default_rng(2027)
    kinds = {
        "Gaussian": rng.normal,
        "correlated": lambda size: rng.normal(size=size) @ rng.normal(size=(size[1], size[1])),
        "uniform": rng.uniform,
        "log-normal": rng.lognormal,
    }
    header("Rows", "Draws of each", *kinds)
    for count, repeats in [(100, 10), (500, 5), (3000, 2), (100_000, 1)]:
        shapes = [(count, width) for width in (1, 2, 3, 5, 10, 50)] * repeats
        clouds = [[groups_in(draw(size=shape)) == 1 for shape in shapes] for draw in kinds.values()]
        row(count, len(shapes), *(f"{np.mean(each):.0%}" for each in clouds))

    header("Columns", "Both blobs found, of 30 draws of 500 rows")
    for width in (1, 2, 5, 10, 20):
        offsets = 4 * np.eye(width)[0] * (np.arange(500)[:, None] % 2)
        row(width, sum(groups_in(offsets + rng.normal(size=(500, width))) == 2 for _ in range(30)))


def groups_in(X):
    return ut.AutoCluster(random_state=0).fit(X).n_clusters_


def speed(data):
    """seconds on 1,000,000 x 16 with 40 planted groups"""
    X = workload(table)
    groups_in(X[:30_000])
    ours, found = timed(lambda: groups_in(X))
    theirs, _ = timed(lambda: sklearn.cluster.KMeans(40, random_state=0).fit(X))
    header("AutoCluster", "Groups found", "scikit-learn KMeans(40)")
    row(ours, found, theirs)


if __name__ == "__main__":
    main(suite, tables, noise, speed)
