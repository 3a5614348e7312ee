"""Tables that are awkward but ordinary, from `explore` through the result folder to `apply`."""

import numpy as np
import polars as pl
import pytest

import untaught as ut
from untaught.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def blobs():
    random = np.random.default_rng(0)
    rows = random.normal(size=(150, 3)) + 30 + 8 * (np.arange(150) % 3)[:, None]
    return pl.DataFrame(random.permutation(rows), schema=list("abc"), orient="row")


@pytest.fixture(scope="module")
def found(blobs):
    return ut.explore(blobs)


@pytest.mark.parametrize("rows", [2, 3, 5, 12])
def test_a_handful_of_rows_has_no_groups(blobs, rows, tmp_path):
    findings = ut.explore(blobs.head(rows))
    findings.write(tmp_path / "out")
    assert findings.summary["clusters"]["verdict"] != "groups"
    assert ut.load(tmp_path / "out").apply(blobs.head(rows)).equals(findings.rows)


def test_only_a_map_without_groups_warns_of_its_islands(blobs, found):
    caution = "islands that are no groups"
    assert caution not in found._repr_html_()
    assert caution in ut.explore(blobs, k=1)._repr_html_()


def test_a_row_without_values_joins_no_group(blobs, found):
    table = pl.concat(
        [blobs.with_row_index("id"), pl.DataFrame({"id": [150]})], how="diagonal_relaxed"
    )
    findings = ut.explore(table)
    assert findings.rows["cluster"][-1] == found.model.apply(table)["cluster"][-1] == -1
    assert findings.summary["clusters"]["unassigned"] == (findings.rows["cluster"] < 0).sum()
    assert ut.explore(table, k=1).rows["cluster"][-1] == 0


def test_earlier_results_are_not_learned_from(found):
    again = ut.explore(found.rows)
    assert [each["name"] for each in again.summary["columns"] if each["used"]] == ["a", "b", "c"]
    assert again.results.equals(found.results)
    assert ut.TableEncoder(only=["map_x"]).fit(found.rows).feature_columns_ == ["map_x"]
    assert "cluster" in ut.TableEncoder().fit(found.rows.select("a", "cluster")).feature_columns_


def test_apply_says_what_happened_to_odd_batches(blobs, found):
    def said(rows, model=found.model):
        return " ".join(model.findings_for(rows).summary["findings"])

    assert "took it, and held 33%" in said(blobs.head(1))
    assert "took" not in said(blobs.head(3).with_columns(a=1e308))
    assert "No row has a value in b," in said(blobs.with_columns(b=None))
    assert "no groups to sort rows into" in said(blobs, ut.explore(blobs, k=1).model)


def test_errors_quote_a_list_cell_as_a_list(blobs, found):
    with pytest.raises(InputError, match=r"holds '\[1, 2\]'"):
        found.model.apply(blobs.with_columns(a=pl.lit([1, 2])))


def test_a_detector_fitted_on_an_array_explains_why_it_takes_no_file(blobs):
    with pytest.raises(InputError, match="fitted on an array"):
        ut.AnomalyDetector().fit(blobs.to_numpy()).predict("new.csv")


def test_copies_of_one_row_make_neither_a_relation_nor_a_time_order():
    noise = np.random.default_rng(1).normal(size=(200, 3))
    summary = ut.explore(np.vstack([noise, np.tile([1.1, -1.3, 0.9], (300, 1))])).summary
    assert summary["clusters"]["verdict"] == "none"
    assert not summary["anomalies"]["ordered"]


@pytest.mark.parametrize("seed", range(5))
def test_a_column_of_mostly_zeros_is_no_sign_of_time_order(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(1000, 2))
    rows[:, 1] = random.exponential(size=1000) * (random.random(1000) < 0.01)
    assert not ut.AnomalyDetector(random_state=0).fit(rows).ordered_


def test_three_rows_are_too_few_to_judge_a_relation(blobs):
    assert "too few rows to tell" in ut.explore(blobs.head(3)).summary["findings"][1]


def test_twin_columns_are_named_as_the_reason_for_no_rules(blobs):
    twins = blobs.select("a", near=pl.col("a") + pl.col("b") / 10)
    assert "No rules: the columns only restate each other." in ut.explore(twins).summary["findings"]


def test_a_matrix_of_distances_given_as_a_table_gets_a_hint(blobs):
    rows = blobs.head(3).to_numpy()
    distances = np.linalg.norm(rows[:, None] - rows, axis=2)
    assert "--distances" in ut.explore(distances).summary["findings"][0]
    assert "--distances" not in ut.explore(rows).summary["findings"][0]
