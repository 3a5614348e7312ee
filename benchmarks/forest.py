"""The isolation forest beside coniferest and scikit-learn."""

from functools import partial

import coniferest.isoforest
import numpy as np
import sklearn.ensemble
from harness import header, main, row, timed
from sklearn.metrics import roc_auc_score

import untaught as ut
from untaught.core.threads import thread_count

FORESTS = {
    "untaught": lambda seed: ut.IsolationForest(random_state=seed),
    "coniferest": lambda seed, **options: coniferest.isoforest.IsolationForest(
        n_jobs=thread_count(), random_seed=seed, **options
    ),
    "scikit-learn": lambda seed: sklearn.ensemble.IsolationForest(random_state=seed),
}


def fit_and_score(forest, X):
    return forest.fit(X).score_samples(X)


def speed(_):
    """fit and score 1,000,000 x 16 with 1% wider rows; coniferest at its best batch size"""
    rng = np.random.default_rng(0)
    odd = rng.random(1_000_000) < 0.01
    rows = rng.normal(size=(len(odd), 16)) * np.where(odd, 1.6, 1)[:, None]
    header("Type", "Ours s", "coniferest s", "Ratio", "Our ROC-AUC", "Its ROC-AUC", "One row ms")
    for X in (rows, rows.astype(np.float32)):
        forest = FORESTS["untaught"](0)
        fit_and_score(forest, X[:1000])
        ours, scores = timed(partial(fit_and_score, forest, X), 1.5)
        peers = (FORESTS["coniferest"](0, sampletrees_per_batch=2**n) for n in (12, 14, 18))
        theirs, peer = min(
            (timed(partial(fit_and_score, peer, X)) for peer in peers), key=lambda run: run[0]
        )
        one, _ = timed(partial(forest.score_samples, X[:1]), most=200)
        areas = (100 * roc_auc_score(odd, -found) for found in (scores, peer))
        row(X.dtype, ours, theirs, theirs / ours, *areas, 1000 * one)


def quality(data):
    """ROC-AUC on the ADBench sets: at most 10,000 rows of each, mean of three seeds"""
    header("Set", *FORESTS)
    table = []
    for path in sorted((data / "anomaly").glob("*.npz")):
        with np.load(path) as file:
            chosen = np.random.default_rng(0).permutation(len(file["y"]))[:10_000]
            X, y = file["X"][chosen].astype(np.float64), file["y"][chosen]
        areas = [
            100 * np.mean([roc_auc_score(y, -fit_and_score(make(seed), X)) for seed in range(3)])
            for make in FORESTS.values()
        ]
        table.append(areas)
        row(path.stem, *areas)
    row("Mean", *np.mean(table, axis=0))


if __name__ == "__main__":
    main(speed, quality)
