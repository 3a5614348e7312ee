"""AnomalyDetector: ranking, false alarms, drift, reasons and speed."""

import numpy as np
import polars as pl
import sklearn.ensemble
from harness import header, main, row, timed
from sklearn.metrics import roc_auc_score
from workloads import table, workload

import untaught as ut


def detector(**options):
    return ut.AnomalyDetector(random_state=0, **options)


def labelled_sets(data):
    for path in sorted((data / "anomaly").glob("*.npz")):
        X, y = np.load(path)["X"], np.load(path)["y"]
        rows = np.random.default_rng(0).permutation(len(X))[:10_000]
        yield path.stem, X[rows], y[rows]


def ranking(data):
    """ROC-AUC on the ADBench sets, fitted and scored on the same rows, at most 10,000 of each"""
    header("Set", "scikit-learn's forest", "AnomalyDetector")
    results = []
    for name, X, y in labelled_sets(data):
        models = sklearn.ensemble.IsolationForest(random_state=0), detector()
        results.append([100 * roc_auc_score(y, -model.fit(X).score_samples(X)) for model in models])
        row(name, *results[-1])
    row("Mean", *np.mean(results, axis=0))


def false_alarms(data):
    """clean tables of 5,000 rows and 2 to 30 columns, and the same with 5% of the rows moved
    by three times the table's range"""
    rng = np.random.default_rng(0)
    header("Noise", "Fresh rows flagged, worst", "Own rows, median", "Outliers flagged, worst")
    for draw in (rng.normal, rng.uniform, rng.lognormal):
        fresh, own, caught = [], [], []
        for width in (2, 5, 10, 30):
            X, model = draw(size=(5000, width)), detector()
            own.append(np.mean(model.fit_predict(X) < 0))
            fresh.append(np.mean(model.predict(draw(size=(20_000, width))) < 0))
            directions = rng.normal(size=(250, width))
            X[:250] += 3 * np.ptp(X) * directions / np.abs(directions).max(axis=1, keepdims=True)
            caught.append(np.mean(detector().fit_predict(X)[:250] < 0))
        row(draw.__name__, f"{max(fresh):.2%}", f"{np.median(own):.2%}", f"{min(caught):.1%}")


def sensors(data):
    """the SKAB pump: fitted on a run's first rows, judged on the rest"""
    header("Runs", "Normal rows flagged", "Faulty rows flagged")
    frame = ut.read_table(data / "sensors" / "fault_free.csv")
    row("fault-free", f"{np.mean(detector().fit(frame[:6000]).predict(frame[6000:]) < 0):.2%}", "")
    flags, faults = [], []
    for path in sorted((data / "sensors").glob("[ov]*.csv")):
        frame = ut.read_table(path)
        model = detector(ignore=["anomaly", "changepoint"]).fit(frame[:400])
        flags += list(model.predict(frame[400:]) < 0)
        faults += list(frame["anomaly"][400:] > 0)
    flags, faults = np.array(flags), np.array(faults)
    row("15 with faults", f"{flags[~faults].mean():.2%}", f"{flags[faults].mean():.1%}")


def reasons(data):
    """of 100 planted anomalies of each kind: flagged, and a right column named first"""
    header("Kind", "Flagged", "First reason right")
    frame = plant(4000, 0)
    model = detector().fit(frame)
    for kind, (spoil, right) in SPOILERS.items():
        odd = spoil(plant(100, 1))
        named = [reason.split(" is ")[0] in right for reason in model.explain(odd)]
        row(kind, int(np.sum(model.predict(odd) < 0)), sum(named))


def plant(count, seed):
    rng = np.random.default_rng(seed)
    flow, town = rng.normal(120, 10, count), rng.integers(0, 3, count)
    return pl.DataFrame(
        {
            "flow": flow,
            "pressure": flow / 10 + rng.normal(0, 0.1, count),
            "cost": rng.lognormal(3, 1, count),
            "heat": rng.normal(70, 3, count),
            "noise": rng.normal(size=count),
            "town": np.array(["Oslo", "Rome", "Lima"])[town],
            "currency": np.array(["NOK", "EUR", "PEN"])[town],
            "shift": rng.choice(["day", "night"], count),
        }
    )


SPOILERS = {
    "extreme value": (lambda rows: rows.with_columns(pl.col("heat") + 30), {"heat"}),
    "broken relation": (
        lambda rows: rows.with_columns(pl.col("pressure") + pl.Series([1, -1] * 50)),
        {"pressure", "flow"},
    ),
    "rare combination": (
        lambda rows: rows.with_columns(town=pl.lit("Oslo"), currency=pl.lit("PEN")),
        {"town", "currency"},
    ),
    "far clump": (
        lambda rows: rows.with_columns(
            heat=pl.col("heat") / 10 + 80, noise=pl.col("noise") / 10 - 6
        ),
        {"heat", "noise"},
    ),
}


def speed(data):
    """seconds to fit and score 1,000,000 x 16, and to score one row"""
    X = workload(table)
    header("Detector", "Fit and score", "One row")
    for model in (sklearn.ensemble.IsolationForest(n_jobs=2), detector()):
        model.fit(X[:20_000]).score_samples(X[:20_000])
        whole = timed(lambda model=model: model.fit(X).score_samples(X), seconds=5)[0]
        row(
            type(model).__name__,
            whole,
            timed(lambda model=model: model.predict(X[:1]), most=200)[0],
        )


if __name__ == "__main__":
    main(ranking, false_alarms, sensors, reasons, speed)
