"""Exploring a distance matrix, from the file to the report and back."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist, squareform

import untaught as ut
from untaught.charts.dendrogram import MAX_LEAVES, tree_summary
from untaught.jobs.distance_table import read_matrix

TRUTH = np.repeat([0, 1, 2], [20, 15, 10])
PLACES = np.random.default_rng(0).normal(size=(45, 2)) + 12 * np.eye(3, 2)[TRUTH]
NAMES = [f"<b>town {number}" for number in range(45)]
TOWNS = pd.DataFrame(cdist(PLACES, PLACES), NAMES, NAMES)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("0,1,2\n1,0,3\n2,3,0", "item 1"),
        ('"","a","b","c"\n"a",0,1,2\n"b",1,0,3\n"c",2,3,0', "a"),
        ("a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0", "a"),
        ("a,b,c\n0,1,2\n1,0,3\n2,3,0", "a"),
        ("a,0,1,2\nb,1,0,3\nc,2,3,0", "a"),
        (",0,1,2\n0,0,1,2\n1,1,0,3\n2,2,3,0", "0"),
        ('"","1","2","3"\n"1",0,1,2\n"2",1,0,3\n"3",2,3,0', "1"),
        ("0,1,2\n0,1,2\n1,0,3\n2,3,0", "0"),
        (",c,a,b\na,2,0,1\nb,3,1,0\nc,0,2,3", "a"),
        ("0\n1,0\n2,3,0", "item 1"),
        ("0,0,0\n1,0,0\n2,3,0", "item 1"),
        (",a,b,c\na,,,\nb,1,,\nc,2,3,", "a"),
        (",a,b,c\na,0,1,2\nb,,0,3\nc,,,0", "a"),
    ],
)
def test_every_way_to_save_a_matrix_reads_the_same(text, first, tmp_path):
    (tmp_path / "d.csv").write_text(text + "\n")
    found = read_matrix(tmp_path / "d.csv")
    assert (found.matrix.tolist(), found.names[0]) == ([[0, 1, 2], [1, 0, 3], [2, 3, 0]], first)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b,c\na,0,1,2\nb,1,0,3\nc,2,4,0", "symmetric, but row 'b', column 'c' is 3"),
        (",a,b,c\na,0,1,2\nb,1,0,\nc,2,3,0", "row 'b', column 'c' is missing"),
        (",a,b,c\na,0,1,2\nb,1,0,far\nc,2,3,0", "column 'c'"),
        (",a,b,c\na,0,1,2\nb,1,0,3", "2 rows and 3 columns"),
        ("1,.5,.2\n.5,1,.3\n.2,.3,1", "similarities"),
    ],
)
def test_a_bad_file_is_explained(text, message, tmp_path):
    (tmp_path / "d.csv").write_text(text + "\n")
    with pytest.raises(ut.InputError, match=message):
        ut.explore_distances(tmp_path / "d.csv")


@pytest.mark.parametrize("method", ["kmedoids", "hierarchy"])
def test_planted_groups_are_found_mapped_saved_and_applied(method, tmp_path):
    findings = ut.explore_distances(TOWNS, method=method)
    clusters = findings.summary["clusters"]
    assert (clusters["verdict"], findings.rows["cluster"].to_list()) == ("groups", TRUTH.tolist())
    assert set(clusters["groups"][2]["members"]) == set(NAMES[35:])
    np.testing.assert_allclose(pdist(findings.rows["map_x", "map_y"].to_numpy()), pdist(PLACES))
    assert findings.summary["map"]["stress"] == 0 < findings.summary["map"]["shuffled_stress"]
    page = findings.write(tmp_path / "out").read_text()
    assert "stress of 0.00" in page
    assert "<b>town" not in page and ("tree of merges" in page) == (method == "hierarchy")

    model = ut.load(tmp_path / "out" / "model.untaught")
    new = pd.DataFrame(cdist([[0, 0], [12, 0]], PLACES), ["x", "y"], NAMES)
    applied = model.findings_for(new[NAMES[::-1]])
    assert applied.rows["cluster"].to_list() == [2, 0]
    assert pdist(applied.rows["map_x", "map_y"].to_numpy()) == pytest.approx([12])
    assert "Sorted 2 items" in applied.write(tmp_path / "new").read_text()
    with pytest.raises(ut.InputError, match="45 items"):
        model.apply(new[NAMES[:40]])


@pytest.mark.parametrize("method", ["kmedoids", "hierarchy"])
@pytest.mark.parametrize("noise", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize("columns", [1, 2, 10])
def test_one_cloud_is_not_groups(method, noise, columns):
    X = getattr(np.random.default_rng(columns), noise)(size=(70, columns))
    findings = ut.explore_distances(cdist(X, X), method=method)
    assert findings.summary["clusters"]["verdict"] != "groups"


@pytest.mark.parametrize("pairs", [np.random.default_rng(0).random(780), np.ones(45), np.zeros(45)])
def test_distances_without_structure_give_none(pairs, tmp_path):
    findings = ut.explore_distances(squareform(pairs))
    assert (findings.summary["clusters"]["verdict"], findings.summary["clusters"]["k"]) == (
        "none",
        1,
    )
    assert "No groups" in findings.write(tmp_path / "out").read_text()


def test_the_tree_keeps_its_top_and_counts_every_item():
    tree = tree_summary(linkage([[0], [1], [5]]), ["a", "b", "c"])
    assert [leaf["name"] for leaf in tree["leaves"]] == ["c", "a", "b"]
    assert tree["merges"] == [[1, 2, 1.0], [0, 3, 4.0]]
    leaves = tree_summary(linkage(np.arange(2000.0)[:, None] ** 2))["leaves"]
    assert (len(leaves), sum(leaf["size"] for leaf in leaves)) == (MAX_LEAVES, 2000)
