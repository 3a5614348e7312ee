import dataclasses
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

import untaught as ut
from untaught.charts.scatter import scatter
from untaught.maps.cells import Cells
from untaught.maps.graph import memberships, neighbor_graph, partner_table
from untaught.maps.placing import place


def blobs(count, width=10, groups=6):
    rng = np.random.default_rng(0)
    means, labels = rng.normal(0, 5, (groups, width)), rng.integers(0, groups, count)
    return means[labels] + rng.normal(size=(count, width)), labels


def fitted(X, **options):
    return ut.NeighborMap(random_state=0, **options).fit(X)


def purity(places, labels):
    """The share of rows whose nearest row on the map has their label."""
    return (labels[KDTree(places).query(places, 2)[1][:, 1]] == labels).mean()


def test_digits_keep_their_neighbors_and_new_digits_land_among_their_own():
    X, labels = load_digits(return_X_y=True)
    new = np.arange(len(X)) % 5 == 0
    model = fitted(X[~new])
    assert trustworthiness(X[~new], model.embedding_, n_neighbors=10) > 0.985  # PCA gives 0.83
    beside = KDTree(model.embedding_).query(model.transform(X[new]))[1]
    assert (labels[~new][beside] == labels[new]).mean() > 0.96


def test_separate_groups_keep_their_arrangement():
    rng = np.random.default_rng(0)
    grid = np.array([(x, y) for x in range(4) for y in range(3)]) * 20.0
    labels = np.repeat(np.arange(12), 100)
    places = fitted(np.pad(grid, ((0, 0), (0, 8)))[labels] + rng.normal(size=(1200, 10))).embedding_
    assert spearmanr(pdist(grid), pdist(places.reshape(12, 100, 2).mean(axis=1))).statistic > 0.9


def test_noise_gives_one_cloud():
    places = fitted(np.random.default_rng(0).normal(size=(2000, 20))).embedding_
    assert KDTree(places).query(places, 2)[0].max() < places.std() / 2
    assert ut.silhouette_score(places, ut.KMeans(4, random_state=0).fit_predict(places)) < 0.5


@pytest.mark.parametrize("width", [10, 150])
def test_new_rows_have_one_place_on_a_saved_map_alone_or_among_others(width, tmp_path):
    X, _ = blobs(5200, width)
    model = fitted(X[200:])
    model.save(tmp_path / "map")
    loaded = ut.load(tmp_path / "map")
    alone = np.vstack([loaded.transform(X[[row]]) for row in range(10)])
    np.testing.assert_array_equal(alone, loaded.transform(X[:200])[:10])
    np.testing.assert_array_equal(alone, model.transform(X)[:10])


@pytest.mark.parametrize("max_rows", [500, 5000, 10_000])
def test_fitted_rows_get_their_fitted_places_whatever_the_sample(max_rows):
    X, labels = blobs(6000)
    X[-50:], labels[-50:] = X[0], labels[0]
    model = fitted(X, max_rows=max_rows)
    assert model.n_sampled_ == min(max_rows, 6000)
    np.testing.assert_array_equal(model.transform(X), model.embedding_)
    assert (model.embedding_[-50:] == model.embedding_[0]).all()
    assert purity(model.embedding_, labels) == 1


@pytest.mark.parametrize(("shift", "factor"), [(1e8, 1), (0, 1e100), (0, 1e-100)])
def test_units_do_not_matter(shift, factor):
    X = blobs(500)[0].round()
    np.testing.assert_allclose(fitted(X * factor + shift).embedding_, fitted(X).embedding_)


@pytest.mark.parametrize("width", [10, 150])
@pytest.mark.parametrize("value", [1e9, 1e30])
def test_one_wild_value_leaves_the_rest_of_the_map_whole(width, value):
    X, labels = blobs(600, width)
    X[0, 0] = value
    model = fitted(X)
    assert purity(model.embedding_[1:], labels[1:]) > 0.99
    assert np.isfinite(model.transform(np.full((1, width), -1e300))).all()


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("distinct", [1, 2, 3, 9, 17])
def test_tiny_tables_get_a_place_for_each_distinct_row(distinct, dimensions):
    X = np.repeat(np.arange(distinct), 3)[:, None]
    model = fitted(X, n_components=dimensions)
    assert np.unique(model.embedding_, axis=0).shape == (distinct, dimensions)
    assert np.isfinite(model.transform([[0.5], [99]])).all()


def test_min_dist_spreads_neighbors():
    X, _ = blobs(600)
    maps = [fitted(X, min_dist=each).embedding_ for each in (0, 1)]
    tight, loose = (KDTree(places).query(places, 6)[0].mean() for places in maps)
    assert loose > 2 * tight


def test_a_gap_is_named():
    X, _ = blobs(50)
    X[7, 2] = np.nan
    with pytest.raises(ut.InputError, match="NaN at row 7, column 2"):
        fitted(X)


def test_a_model_that_points_outside_its_rows_is_refused(tmp_path):
    model = fitted(blobs(50)[0])
    model.cells_ = dataclasses.replace(model.cells_, members=model.cells_.members + 1)
    model.save(tmp_path / "map")
    with pytest.raises(ut.InputError, match="the cells' rows"):
        ut.load(tmp_path / "map")


def test_cells_find_nearly_all_true_neighbors():
    rows = blobs(12_000, groups=2)[0].astype(np.float32)
    distances, found = Cells.around(rows, 15).nearest(rows[:500], 15)
    true = KDTree(rows).query(rows[:500], 15)[1]
    assert (found[:, :, None] == true[:, None]).any(axis=1).mean() > 0.9
    np.testing.assert_array_equal(found[:, 0], np.arange(500))
    measured = np.linalg.norm(rows[found] - rows[:500, None], axis=2)
    np.testing.assert_allclose(distances, measured, rtol=1e-5)


def test_weights_start_at_one_and_sum_to_the_logarithm_of_the_neighborhood():
    distances = np.sort(np.random.default_rng(0).lognormal(size=(200, 15)).astype(np.float32))
    weights = memberships(distances)
    assert (weights[:, 0] == 1).all()
    np.testing.assert_allclose(weights.sum(axis=1), 4, atol=0.02)


def test_a_link_in_either_direction_joins_two_rows():
    graph = neighbor_graph(np.ones((3, 1), np.float32), np.array([[1], [0], [1]]))
    assert graph.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_partners_appear_as_often_as_they_weigh():
    graph = sparse.csr_array([[0, 0.75, 0.25], [0.1, 0, 0], [1, 1, 0]])
    table = partner_table(graph, 4, np.random.default_rng(0))
    assert table.tolist() == [[1, 1, 1, 2], [0, 0, 0, 0], [0, 0, 1, 1]]


def test_a_row_between_two_groups_joins_one():
    places = np.array([[0.0, 0], [20, 0], [20, 1], [0, 1], [20, 0.5]])
    result = place(np.ones((1, 5), np.float32), np.arange(5, dtype=np.int32)[None], places)
    np.testing.assert_allclose(result, [[20, 0.5]], atol=0.01)


def test_the_plot_draws_every_row_and_keeps_labels_as_text():
    X, labels = blobs(300, groups=2)
    model = fitted(X)
    svg = model.plot(np.array(["<b>&", None], object)[labels]).svg
    assert svg.count("h0") == 300
    assert {"<b>&", "None"} <= set(ElementTree.fromstring(svg).itertext())
    with pytest.raises(ut.InputError, match="Expected 300 labels"):
        model.plot([1, 2])


def test_a_scatter_of_many_rows_and_labels_stays_small_and_says_so():
    svg = scatter(np.random.default_rng(0).random((50_000, 2)), np.arange(50_000) % 100)
    assert "10,000 of 50,000 rows shown" in svg and "88 more" in svg
    assert len(svg) < 200_000
