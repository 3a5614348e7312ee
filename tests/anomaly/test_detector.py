import datetime

import numpy as np
import polars as pl
import pytest

import untaught as ut

METHODS = ["auto", "robust", "neighbors", "pca", "forest"]


def detector(**options):
    return ut.AnomalyDetector(random_state=0, **options)


def noise(count, width, seed=0):
    return np.random.default_rng(seed).normal(size=(count, width))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["normal", "uniform", "lognormal"])
def test_the_ceiling_holds_on_fresh_rows_and_is_no_quota(method, kind):
    draw = getattr(np.random.default_rng(0), kind)
    model = detector(method=method)
    assert np.mean(model.fit_predict(draw(size=(5000, 6))) < 0) <= 0.005
    assert np.mean(model.predict(draw(size=(10_000, 6))) < 0) <= 0.01


def test_a_higher_ceiling_flags_more_but_stays_under_it():
    X, fresh = noise(3000, 4), noise(10_000, 4, 1)
    low, high = (np.mean(detector(false_alarms=a).fit(X).predict(fresh) < 0) for a in (0.01, 0.2))
    assert low < high <= 0.2


@pytest.mark.parametrize("clumped", [False, True])
@pytest.mark.parametrize("share", [0.01, 0.05])
def test_anomalies_among_the_training_rows_are_flagged(share, clumped):
    X, bad = noise(3000, 5), int(3000 * share)
    X[-bad:] += 9 if clumped else np.random.default_rng(1).choice([-9, 9], (bad, 5))
    flags = detector().fit_predict(X) < 0
    assert flags[-bad:].mean() >= 0.95
    assert flags[:-bad].mean() <= 0.01


@pytest.mark.parametrize("share", [0.12, 0.2, 0.4])
def test_a_minority_group_is_normal(share):
    X = noise(3000, 4)
    X[: int(3000 * share)] += 15
    model = detector()
    assert np.mean(model.fit_predict(X) < 0) <= 0.01
    assert not model.ordered_
    assert model.predict([[7.5, 7.5, -7, 20]]) == -1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("width", [1, 2])
def test_evenly_spaced_points_hold_no_anomalies(method, width):
    line = np.linspace(0, 1, 300)[:, None] * np.arange(1, width + 1)
    assert (detector(method=method).fit_predict(line) == 1).all()


@pytest.mark.parametrize("wrap", [np.asarray, lambda X: pl.DataFrame(np.asarray(X), orient="row")])
def test_identical_rows_and_a_constant_that_changes(wrap):
    assert (detector().fit_predict(wrap(np.ones((300, 3)))) == 1).all()
    model = detector().fit(wrap(np.column_stack([noise(300, 2), np.zeros(300)])))
    assert model.predict(wrap([[0, 0, 1e6], [0, 0, 0]])).tolist() == [-1, 1]
    assert "1,000,000" in model.explain(wrap([[0, 0, 1e6]]))[0]


@pytest.mark.parametrize("method", METHODS)
def test_a_row_scores_the_same_alone_and_among_its_copies(method):
    X = noise(1000, 4)
    X[:, 3] = X[:, 0] - X[:, 1] + X[:, 3] / 10
    model, row = detector(method=method).fit(X), np.full((1, 4), 8.0)
    assert (model.score_samples(np.repeat(row, 300, axis=0)) == model.score_samples(row)).all()
    assert model.predict(row) == -1


@pytest.mark.parametrize("relation", [lambda x: 2 * x, np.abs])
def test_rows_that_break_a_relation_rank_first_and_the_reason_names_both_columns(relation):
    X = noise(2000, 6)
    X[:20, 0] = np.resize([1.4, -1.4], 20)
    X[:, 1] = relation(X[:, 0]) + X[:, 1] / 10
    X[:20, 1] = 0.2
    frame = pl.DataFrame(X, ["flow", "pressure", "a", "b", "c", "d"])
    model = detector().fit(frame)
    assert set(np.argsort(model.score_samples(frame))[:20]) == set(range(20))
    assert (model.predict(frame[:20]) == -1).all()
    for reason in model.explain(frame[:20]):
        assert "flow" in reason and "pressure" in reason and "given" in reason


def test_categories():
    rng = np.random.default_rng(0)
    place = rng.integers(0, 3, 3000)
    towns, money = np.array(["Oslo", "Rome", "Lima"]), np.array(["NOK", "EUR", "PEN"])
    frame = pl.DataFrame({"town": towns[place], "pay": money[place], "x": rng.normal(size=3000)})
    model = detector().fit(frame)
    new = pl.DataFrame(
        {"town": ["Oslo", "Oslo", "Bern", None], "pay": ["NOK", "PEN", "EUR", "EUR"], "x": 0.0}
    )
    assert model.predict(new).tolist() == [1, -1, -1, 1]
    reasons = model.explain(new)
    assert reasons[1].startswith("town is 'Oslo' and pay is 'PEN'; they go together in 0 of")
    assert reasons[2].startswith("town is a new value")


def test_gaps_raise_no_alarms():
    X = noise(2000, 1) + noise(2000, 3, 1) / 10
    X[::7, 1] = np.nan
    model = detector()
    assert np.mean(model.fit_predict(X) < 0) < 0.005
    reasons = model.explain([[9, np.nan, 0], [np.nan] * 3])
    assert reasons[0].startswith("column 0 is 9") and reasons[1] == "all its values are missing"


def test_heavy_duplication():
    X = np.vstack([np.repeat(noise(8, 3), 300, axis=0), noise(100, 3, 1)])
    model = detector().fit(np.random.default_rng(0).permutation(X))
    assert (model.predict(X[:2400]) == 1).all()
    assert model.predict([[9, 9, 9]]) == -1


@pytest.mark.parametrize("method", METHODS)
def test_more_columns_than_rows(method):
    model = detector(method=method).fit(noise(120, 600))
    assert np.mean(model.predict(noise(500, 600, 1)) < 0) <= 0.02
    assert (model.predict(3 * noise(5, 600, 2)) == -1).all()


def test_too_few_rows_are_named_with_the_number_that_it_takes():
    with pytest.warns(UserWarning, match="40 rows are too few.* 1%; that takes 99"):
        detector().fit(noise(40, 2))
    assert "that takes 99" in " ".join(ut.explore(noise(40, 2)).summary["findings"])


def sensor(count):
    X = noise(count, 3)
    X[:, 0] = 0.1 * X[:, 0] + np.arange(count) / 500
    return pl.DataFrame(X, ["heat", "flow", "hum"])


@pytest.mark.parametrize("dated", [False, True])
def test_slow_drift_raises_no_alarms_but_a_fault_does(dated):
    frame = sensor(4000)
    if dated:
        start = datetime.datetime(2026, 1, 1)
        frame = frame.with_columns(at=start + pl.duration(seconds=pl.int_range(pl.len())))
    model, later = detector().fit(frame[:2000]), frame[2000:]
    assert model.ordered_ and model.drifting_columns() == ["heat"]
    assert model.backtest_["flagged"] <= 0.01
    assert np.mean(model.predict(later) < 0) <= 0.01
    assert np.mean(model.predict(later.with_columns(pl.col("flow") + 9)) < 0) > 0.95
    assert np.mean(detector(ordered=False).fit(frame[:2000]).predict(later) < 0) > 0.2


def test_a_table_sorted_by_a_column_is_not_in_time_order():
    X = noise(2000, 1) + noise(2000, 3, 1)
    assert not detector().fit(X[np.argsort(X[:, 0])]).ordered_


def test_explore_and_apply(tmp_path):
    frame = pl.DataFrame(noise(2000, 3), ["a", "b", "c"])
    frame[41, "b"] = 25.0
    findings = ut.explore(frame, base_rate=0.001)
    found, row = findings.summary["anomalies"], findings.rows.row(41, named=True)
    assert found["count"] == findings.rows["is_anomaly"].sum() <= 3
    assert found["top"][0]["row"] == 42 and row["anomaly_reason"].startswith("b is 25;")
    assert found["least_chance_real"] == pytest.approx(0.001 / (0.001 + 0.999 * 0.01), abs=1e-4)

    findings.write(tmp_path)
    model, fresh = ut.load(tmp_path), pl.DataFrame(noise(500, 3, 1), ["a", "b", "c"])
    assert model.apply(frame).equals(findings.rows)
    assert model.findings_for(fresh).summary["anomalies"]["shifted_columns"] == []
    moved = model.findings_for(fresh.with_columns(pl.col("c") + 1)).summary
    assert [each["column"] for each in moved["anomalies"]["shifted_columns"]] == ["c"]
    assert "as a whole has moved" in " ".join(moved["findings"])


def test_every_flagged_row_of_a_huge_batch_has_a_reason():
    model = ut.explore(pl.DataFrame(noise(500, 2), ["a", "b"])).model
    rows = model.apply(pl.DataFrame(noise(6000, 2) + np.array([0, 50]), ["a", "b"]))
    assert rows["anomaly_reason"].str.contains("^(b is|unusual b)").sum() == 6000
