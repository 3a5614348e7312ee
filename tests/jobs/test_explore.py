import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

import untaught as ut
from untaught.jobs.apply import apply
from untaught.jobs.stability import best_matches


def blobs(sizes=(50, 50, 50)):
    random = np.random.default_rng(0)
    means = [(2, 2), (8, 3), (5, 8)]
    X = np.vstack([m + random.normal(0, 1, (n, 2)) for m, n in zip(means, sizes, strict=True)])
    return pl.DataFrame({"x": X[:, 0], "y": X[:, 1]})


def verdict(findings):
    return findings.summary["clusters"]["verdict"], findings.summary["clusters"]["k"]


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
    assert set(groups[2]["name"].split(", ")) == {"low x", "low y"}


@pytest.mark.parametrize("noise", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize("shape", [(60, 2), (500, 1), (500, 5)])
def test_noise_is_not_called_groups(noise, shape):
    X = getattr(np.random.default_rng(1), noise)(size=shape)
    findings = ut.explore(X)
    assert verdict(findings) == ("none", 1)
    assert set(findings.rows["cluster"]) == {0}


def test_related_columns_are_not_called_groups():
    random = np.random.default_rng(2)
    X = random.normal(size=(500, 1)) + 0.3 * random.normal(size=(500, 4))
    findings = ut.explore(X)
    assert verdict(findings)[0] == "slices"
    assert "Slice 0" in repr(findings) and "Group 0" not in findings._repr_html_()


@pytest.mark.parametrize("k", [1, 2, 14])
def test_k_overrides(k, tmp_path):
    findings = ut.explore(blobs(), k=k)
    assert findings.rows["cluster"].n_unique() == findings.summary["clusters"]["k"] == k
    assert f"You chose k = {k}." in findings.write(tmp_path).read_text(encoding="utf-8")


@pytest.mark.parametrize("k", [0, 2.5, True, "3", 151])
def test_impossible_k_is_refused(k):
    with pytest.raises(ut.InputError, match="k"):
        ut.explore(blobs(), k=k)


@pytest.mark.parametrize(("values", "k"), [([1, 2], 1), ([1, 1, 9, 9], 1), ([0] * 9 + [1] * 9, 1)])
def test_tiny_tables(values, k, tmp_path):
    findings = ut.explore(pl.DataFrame({"x": values}))
    assert findings.summary["clusters"]["k"] == k
    assert findings.write(tmp_path).exists()


@pytest.mark.parametrize("levels", [["a", "b", "c"], [0, 1, 2, 3, 4, 5]])
def test_independent_categories_and_steps_are_nothing(levels):
    columns = np.random.default_rng(0).choice(levels, size=(3, 600))
    assert verdict(ut.explore(pl.DataFrame(dict(zip("pqr", columns, strict=True))))) == ("none", 1)


def test_a_given_k_gets_an_honest_verdict():
    assert [verdict(ut.explore(blobs(), k=k))[0] for k in (3, 6)] == ["groups", "slices"]
    assert verdict(ut.explore(np.random.default_rng(0).normal(size=(300, 3)), k=3)) == ("none", 3)


def test_moons_are_groups_unless_k_means_cuts_them():
    X, truth = make_moons(1000, noise=0.05, random_state=0)
    assert adjusted_rand_score(truth, ut.explore(X).rows["cluster"]) > 0.95
    assert verdict(ut.explore(X, method="kmeans")) == ("slices", 2)


@pytest.mark.parametrize("method", ["kmeans", "mixture", "kmedoids", "hierarchy"])
def test_every_method_finds_blobs_and_can_be_applied(method, tmp_path):
    findings = ut.explore(blobs(), method=method)
    assert verdict(findings) == ("groups", 3)
    assert ('id="dendrogram"' in findings.write(tmp_path).read_text("utf-8")) == (
        method == "hierarchy"
    )
    assert apply(tmp_path, blobs()).rows.equals(findings.rows)


@pytest.mark.parametrize(
    "options", [{"method": "best"}, {"linkage": "near"}, {"method": "kmeans", "linkage": "ward"}]
)
def test_impossible_methods_are_refused(options):
    with pytest.raises(ut.InputError, match=r"method|linkage"):
        ut.explore(blobs(), **options)


def test_background_is_unassigned_everywhere(tmp_path):
    random = np.random.default_rng(0)
    groups = [random.normal(mean, 0.3, (400, 2)) for mean in (-4, 4)]
    X = np.vstack([*groups, random.uniform(-9, 9, (120, 2))])
    ut.explore(X).write(tmp_path)
    for findings in (ut.explore(X), apply(tmp_path, X)):
        outside = (findings.rows["cluster"] == -1).sum()
        assert 0 < outside == findings.summary["clusters"]["unassigned"]
        assert (findings.rows["cluster"][:800] == -1).sum() < outside / 4
        assert "unassigned" in repr(findings) and "Unassigned" in findings._repr_html_()


def test_a_large_group_gets_no_stability_from_one_cloud():
    labels = np.repeat([0, 1], [95, 5])
    assert best_matches(labels, 0 * labels, 2).tolist() == [0, 0]
    assert best_matches(labels, 1 - labels, 2) == pytest.approx([1, 1])


@pytest.mark.parametrize(("scale", "error"), [(1, 1e-9), (200, 0.03)])
def test_rules_mean_what_they_say(scale, error):
    findings = ut.explore(blobs((scale * 90, scale * 50, scale * 20)), k=4)
    for group in findings.summary["clusters"]["groups"]:
        rule, rows = group["rule"], findings.rows
        meets = rows.sql(
            "select * from self where "
            + " and ".join("{column} {test} {value}".format(**each) for each in rule["conditions"])
        )
        hits = (meets["cluster"] == group["id"]).sum()
        assert rule["precision"] == pytest.approx(hits / len(meets), abs=error)
        assert rule["coverage"] == pytest.approx(hits / group["size"], abs=error)
        assert min(rule["precision"], rule["coverage"]) > 0.7


def test_ignored_columns_and_dates_describe_and_typical_rows_are_not_saved(tmp_path):
    table = blobs().with_columns(
        id=pl.format("person-{}", pl.int_range(150)),
        town=pl.Series(np.repeat(["Oslo", "Rome", "Lima"], 50)),
        joined=(pl.int_range(150) // 50 * 365).cast(pl.Date),
    )
    findings = ut.explore(table, ignore=["town"])
    first = findings.summary["clusters"]["groups"][0]
    assert [(each["value"], each["used"]) for each in first["categories"]] == [("Oslo", False)]
    assert first["dates"][0]["range"] == ["1970-01-01", "1970-01-01"]
    typical = first["typical_rows"][0]
    assert typical["values"] == table.select("id", "x", "y").row(typical["row"] - 1, named=True)
    assert typical["values"]["id"] in findings.write(tmp_path).read_text("utf-8")
    assert b"person-" not in (tmp_path / "model.untaught").read_bytes()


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
