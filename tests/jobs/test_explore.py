import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

import untaught as ut
from untaught.jobs.choose_k import silhouette


def blobs(sizes=(50, 50, 50)):
    random = np.random.default_rng(0)
    means = [(2, 2), (8, 3), (5, 8)]
    X = np.vstack([m + random.normal(0, 1, (n, 2)) for m, n in zip(means, sizes, strict=True)])
    return pl.DataFrame({"x": X[:, 0], "y": X[:, 1]})


def test_three_blobs_give_three_groups():
    findings = ut.explore(blobs())
    clusters = findings.summary["clusters"]
    assert (clusters["k"], clusters["verdict"]) == (3, "groups")
    assert findings.rows["cluster"].to_list() == [0] * 50 + [1] * 50 + [2] * 50
    squares = [each["sum_of_squares"] for each in clusters["candidates"]]
    assert squares[0] == pytest.approx(300)  # Rows times scaled columns.
    assert squares == sorted(squares, reverse=True)


def test_groups_are_numbered_by_size_and_described_in_the_users_units():
    findings = ut.explore(blobs((30, 90, 60)).with_columns(pl.col("x") * 1000))
    groups = findings.summary["clusters"]["groups"]
    assert [group["size"] for group in groups] == pytest.approx([90, 60, 30], abs=1)
    for group in groups:
        members = findings.rows.filter(pl.col("cluster") == group["id"])
        x = next(each for each in group["numbers"] if each["column"] == "x")
        assert x["mean"] == pytest.approx(members["x"].mean())
        assert x["overall_mean"] == pytest.approx(findings.rows["x"].mean())
    assert groups[2]["name"] == "low x, low y"


@pytest.mark.parametrize("noise", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize("shape", [(60, 2), (500, 1), (500, 5)])
def test_noise_is_not_called_groups(noise, shape):
    X = getattr(np.random.default_rng(1), noise)(size=shape)
    assert ut.explore(X).summary["clusters"]["verdict"] == "slices"


def test_related_columns_are_not_called_groups():
    random = np.random.default_rng(2)
    X = random.normal(size=(500, 1)) + 0.3 * random.normal(size=(500, 4))
    assert ut.explore(X).summary["clusters"]["verdict"] == "slices"


@pytest.mark.parametrize("k", [1, 2, 14])
def test_k_overrides(k, tmp_path):
    findings = ut.explore(blobs(), k=k)
    assert findings.rows["cluster"].n_unique() == findings.summary["clusters"]["k"] == k
    assert f"You chose k = {k}." in findings.write(tmp_path).read_text(encoding="utf-8")


@pytest.mark.parametrize("k", [0, 2.5, True, "3", 151])
def test_impossible_k_is_refused(k):
    with pytest.raises(ut.InputError, match="k"):
        ut.explore(blobs(), k=k)


@pytest.mark.parametrize(("values", "k"), [([1, 2], 1), ([1, 1, 9, 9], 2), ([0] * 9 + [1] * 9, 2)])
def test_tiny_tables(values, k, tmp_path):
    findings = ut.explore(pl.DataFrame({"x": values}))
    assert findings.summary["clusters"]["k"] == k
    assert findings.write(tmp_path).exists()


@pytest.mark.parametrize("seed", range(5))
def test_silhouette_agrees_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    X, labels = random.integers(4, size=(40, 2)), random.integers(12, size=40) * 2
    assert silhouette(cdist(X, X), labels) == pytest.approx(silhouette_score(X, labels))


def test_threads_do_not_change_the_result(tmp_path):
    X = np.random.default_rng(0).normal(size=(25_000, 4))
    for threads in (1, 2):
        with ut.limit_threads(threads):
            ut.explore(X).write(tmp_path / str(threads))
    for name in ("rows.csv", "summary.json", "report.html", "model.untaught"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()


def test_a_saved_model_repeats_the_results_row_by_row(tmp_path):
    findings = ut.explore(blobs())
    findings.write(tmp_path)
    model = ut.load(tmp_path / "model.untaught")
    assert pl.concat(model.apply(row) for row in blobs().iter_slices(1)).equals(findings.rows)


def test_a_model_with_impossible_group_numbers_is_refused(tmp_path):
    model = ut.explore(blobs()).model
    model.group_of = np.array([0, 1, 7])
    model.save(tmp_path / "model.untaught")
    with pytest.raises(ut.InputError, match="groups' numbers"):
        ut.load(tmp_path)
