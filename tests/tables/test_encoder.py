import datetime

import numpy as np
import polars as pl
import pytest
from scipy.stats import skew
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

import untaught as ut

N = 400


def verdict(name, values, **options):
    frame = pl.DataFrame({name: values, "other": np.random.default_rng(9).normal(size=len(values))})
    return ut.TableEncoder(**options).fit(frame).columns_[0]


def columns():
    rng = np.random.default_rng(0)
    words = ["the", "quick", "brown", "fox", "jumps", "over", "a", "lazy", "dog", "again"]
    return [
        ("customer", rng.choice(9_000_000, N, replace=False) + 1_000_000, "identifier"),
        ("customerID", rng.integers(0, 300, N), "identifier"),
        ("n", np.arange(N), "identifier"),
        ("Invoice No", rng.integers(500_000, 500_200, N), "identifier"),
        ("email", [f"user{i}@example.org" for i in range(N)], "identifier"),
        ("income", rng.integers(100_000, 900_000, N), "number"),
        ("takings", rng.lognormal(13, 1, N).astype(int), "number"),
        ("number of rooms", rng.integers(1, 4, N), "number"),
        ("kids", rng.poisson(1, N), "number"),
        ("stars", rng.integers(1, 6, N), "number"),
        ("Region", rng.integers(1, 9, N), "category"),
        ("store_id", rng.integers(100, 110, N), "category"),
        ("way", rng.integers(1, 3, N), "category"),
        ("town", rng.choice(["Oslo", "Rome", "Lima"], N), "category"),
        ("paid", rng.integers(0, 2, N), "flag"),
        ("member", rng.choice(["Yes", "No"], N), "flag"),
        ("vip", [None, None, "x", None] * 100, "flag"),
        ("day", [datetime.date(2020, 1, 1 + i % 28) for i in range(N)], "date"),
        ("year", rng.integers(2007, 2010, N), "date"),
        ("said", [" ".join(rng.choice(words, 8)) for _ in range(N)], "text"),
        ("fee", [3.5] * (N - 1) + [None], "constant"),
        ("void", [None] * N, "constant"),
    ]


@pytest.mark.parametrize(("name", "values", "kind"), columns(), ids=[c[0] for c in columns()])
def test_kinds(name, values, kind):
    column = verdict(name, values)
    assert (column["kind"], column["used"]) == (kind, kind in ("number", "category", "flag"))
    assert column["why"]


def test_a_rare_value_that_the_sample_misses_still_counts():
    values = np.zeros(100_000, int)
    values[54_321] = 1
    assert verdict("fault", values)["kind"] == "flag"


def test_evenly_spaced_numbers_are_data_when_there_is_nothing_else():
    assert ut.TableEncoder().fit_transform(np.arange(50)[:, None]).shape == (50, 1)


def customers(count=600):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, count)
    spending = np.exp(rng.normal(0, 0.3, (count, 3)) + 1.8 * np.eye(3)[truth] + 4)
    return pl.DataFrame(spending, ["wine", "meat", "fruit"]).with_columns(
        education=pl.Series(rng.choice(["school", "college", "doctor"], count)),
        marital=pl.Series(rng.choice(["single", "married"], count)),
    ), truth


def test_an_id_a_constant_and_copied_columns_change_nothing():
    frame, _ = customers()
    cluttered = frame.with_columns(
        who=pl.Series(np.random.default_rng(1).choice(9_000_000, len(frame)) + 1_000_000),
        fee=3,
        wine_in_cents=pl.col("wine") * 100,
        degree=pl.col("education").replace_strict({"school": "z", "college": "y", "doctor": "x"}),
    )
    plain, same = (ut.TableEncoder().fit_transform(each) for each in (frame, cluttered))
    np.testing.assert_array_equal(same, plain)


def test_near_copies_share_one_weight():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 1000))
    features = ut.TableEncoder().fit_transform(
        np.column_stack([x, x + rng.normal(0, 0.02, 1000), y])
    )
    assert features[:, :2].var(axis=0).sum() == pytest.approx(features[:, 2].var(), rel=0.05)


def test_groups_follow_spending_and_not_unrelated_categories():
    frame, truth = customers()
    labels = make_pipeline(ut.TableEncoder(), ut.KMeans(3, random_state=0)).fit_predict(frame)
    assert adjusted_rand_score(truth, labels) > 0.95


def test_related_categories_can_make_groups_beside_a_number():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 600)
    answers = {f"q{i}": np.where(truth ^ (rng.random(600) < 0.08), "a", "b") for i in range(8)}
    features = ut.TableEncoder().fit_transform(pl.DataFrame({**answers, "x": rng.normal(size=600)}))
    assert adjusted_rand_score(truth, ut.KMeans(2, random_state=0).fit_predict(features)) > 0.95


def test_a_gap_is_filled_from_its_row_and_listed():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1)) + rng.normal(0, 0.3, (200, 3))
    X[0] = 2, 2, np.nan
    encoder = ut.TableEncoder()
    assert encoder.inverse_transform(encoder.fit_transform(X)).row(0)[2] == pytest.approx(
        1.9, abs=0.3
    )
    assert [c["gaps_filled"] for c in ut.explore(X).summary["columns"]] == [0, 0, 1]


def test_a_missing_category_is_used_and_listed():
    frame = customers(60)[0]
    frame[7, "education"] = None
    findings = ut.explore(frame)
    assert findings.rows["cluster"].count() == 60
    assert "1 gap" in findings.summary["columns"][3]["why"]


@pytest.mark.parametrize(
    ("rest", "stand_in", "times", "found"),
    [
        ((5, 45), -200, 30, True),
        ((2, 1500), -200, 30, True),
        ((-20, 30), -999, 1, True),
        ((0, 100), 9999, 5, True),
        ((1, 300), -1, 90, True),
        ((0, 100), 9999, 1, False),
        ((-190, 500), -200, 30, False),
        ((0, 95), 99, 30, False),
        ((0, 100), 5000, 30, False),
        ((0, 30), -1, 9, False),
    ],
)
def test_stand_ins_for_missing(rest, stand_in, times, found):
    values = np.append(np.random.default_rng(0).integers(*rest, N), [stand_in] * times)
    assert ("means missing" in verdict("level", values)["why"]) == found


@pytest.mark.parametrize("sign", [1, -1])
def test_skew_is_straightened(sign):
    X = sign * np.random.default_rng(0).lognormal(0, 1.5, (2000, 1))
    assert abs(skew(ut.TableEncoder().fit_transform(X))[0]) < 0.7


@pytest.mark.parametrize("share", [0.05, 0.15, 0.33, 0.5])
def test_two_groups_are_not_mistaken_for_skew(share):
    rng = np.random.default_rng(0)
    assert verdict("x", rng.normal(size=N) + 10 * (rng.random(N) < share))["why"] == "standardized"


def test_one_wild_value_does_not_flatten_its_column():
    X = np.random.default_rng(0).normal(size=(N, 1))
    X[0] = 1e9
    features = ut.TableEncoder().fit_transform(X)
    assert features[1:].std() == pytest.approx(1, abs=0.1)
    assert features[1:].max() < features[0, 0] < 30


@pytest.mark.parametrize(("shift", "factor"), [(1e6, 1), (0, 1e200), (0, 1e-200), (-7, 0.3)])
def test_units_change_nothing(shift, factor):
    X = np.random.default_rng(0).lognormal(0, [0.1, 1, 2], (N, 3))
    moved, plain = (ut.TableEncoder().fit_transform(x) for x in (X * factor + shift, X))
    np.testing.assert_allclose(moved, plain, atol=1e-5)


def test_features_map_back_to_columns_and_units():
    frame, _ = customers()
    encoder = ut.TableEncoder()
    back = encoder.inverse_transform(encoder.fit_transform(frame))
    np.testing.assert_allclose(back[:, :3], frame[:, :3], rtol=1e-4)
    assert back[:, 3:].equals(frame[:, 3:])
    assert encoder.feature_columns_ == ["wine", "meat", "fruit", *["education"] * 3, "marital"]


def test_many_and_rare_levels_stay_few_features():
    towns = [f"town {int(x)}" for x in np.random.default_rng(0).pareto(0.7, 5000)]
    encoder = ut.TableEncoder().fit(pl.DataFrame({"town": towns}))
    assert encoder.get_feature_names_out()[[0, -1]].tolist() == ["town=town 0", "town=(other)"]
    assert len(encoder.feature_columns_) <= 13


def test_new_rows_match_by_name_and_may_hold_unseen_categories():
    frame, _ = customers()
    encoder = ut.TableEncoder().fit(frame)
    new = frame.head(3).with_columns(pl.col("marital").str.to_uppercase(), extra=1)
    np.testing.assert_array_equal(encoder.transform(new[:, ::-1]), encoder.transform(frame)[:3])
    assert not encoder.transform(new.with_columns(education=pl.lit("monk")))[:, 3:6].any()
    with pytest.raises(ut.InputError, match=r"lacks.*'meat'"):
        encoder.transform(new.drop("meat"))


def test_overrides():
    frame = customers()[0].with_columns(kids=pl.int_range(pl.len()) % 4)

    def used(**options):
        return {
            c["name"]: c["kind"]
            for c in ut.TableEncoder(**options).fit(frame).columns_
            if c["used"]
        }

    assert used(only=["Wine, kids"]) == {"wine": "number", "kids": "number"}
    assert used(only=["kids"], kinds={"kids": "category"}) == {"kids": "category"}
    assert "meat" not in used(ignore="meat")
    for options, message in [
        ({"ignore": ["wien"]}, "Did you mean 'wine'"),
        ({"kinds": {"wine": "colour"}}, "not one of"),
        ({"kinds": {"marital": "number"}}, "must hold numbers"),
        ({"ignore": frame.columns}, "no usable column"),
    ]:
        with pytest.raises(ut.InputError, match=message):
            used(**options)


def test_an_ignored_column_still_describes_the_groups():
    frame, truth = customers()
    frame = frame.with_columns(plan=pl.Series(np.array(["a", "b", "c"])[truth]))
    for group in ut.explore(frame, ignore=["plan"], k=3).summary["clusters"]["groups"]:
        assert group["categories"][0]["column"] == "plan"
        assert group["categories"][0]["share"] > 0.95
