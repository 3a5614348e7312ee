from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

import untaught as ut
from untaught.blocks import rows_of
from untaught.maps.grid import Grid
from untaught.maps.online import compete
from untaught.maps.projection import places_on, points_at

PLANE = np.random.default_rng(0).random((2000, 2)) * [1.5, 1]
both_grids = pytest.mark.parametrize("topology", ["square", "hexagonal"])


@pytest.mark.parametrize(("hexagonal", "edges"), [(False, 31), (True, 43)])
def test_the_grid_agrees_with_brute_force(hexagonal, edges):
    grid = Grid(4, 5, hexagonal)
    gaps, values = cdist(grid.places, grid.places), PLANE[:20]
    assert len(grid.edges) == edges == np.isclose(gaps, 1).sum() // 2
    np.testing.assert_allclose(grid.blurred(values, 1.3), np.exp(-(gaps**2) / 3.38) @ values)


@pytest.mark.parametrize("hexagonal", [False, True])
def test_the_online_loop_is_kohonens_rule(hexagonal):
    grid, X = Grid(3, 4, hexagonal), PLANE[:200]
    nodes = PLANE[-12:].copy()
    found = compete(rows_of(X, None, 12), np.arange(200), nodes, np.zeros(12), (grid, 1.0, 0.3))
    for x in X:
        gaps = grid.places - grid.places[cdist([x], nodes).argmin()]
        nodes += 0.3 * np.exp(-(gaps**2).sum(axis=1, keepdims=True) / 2) * (x - nodes)
    np.testing.assert_allclose(found, nodes)


def test_a_flat_grid_places_points_where_they_are():
    grid, tilt = Grid(3, 4), np.array([[0.6, 0, 0.8], [0, 1, 0]])
    places = PLANE * 4 - 1
    found = places_on(grid, grid.places @ tilt, places @ tilt + [0.8, 0, -0.6])
    np.testing.assert_allclose(found, places.clip(0, [3, 2]), atol=1e-7)
    np.testing.assert_allclose(points_at(grid, grid.places @ tilt, found), found @ tilt, atol=1e-12)


@both_grids
@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_a_rectangle_is_mapped_in_order(topology, algorithm):
    model = ut.SelfOrganizingMap((8, 12), topology=topology, algorithm=algorithm, random_state=0)
    places = model.fit_transform(PLANE)
    assert all(abs(spearmanr(places[:, j], PLANE[:, j])[0]) > 0.98 for j in (0, 1))
    assert len(np.unique(places, axis=0)) > 0.9 * len(PLANE)  # rows beyond a corner share it
    assert model.quantization_error_ < 0.06
    assert model.topographic_error_ < 0.05


@both_grids
def test_the_measures_agree_with_brute_force(topology):
    X = np.random.default_rng(1).normal(size=(700, 5))
    model = ut.SelfOrganizingMap((5, 7), topology=topology, random_state=0).fit(X)
    distances, gaps = cdist(X, model.nodes_), cdist(model.places_, model.places_)
    first, second = distances.argsort(axis=1)[:, :2].T
    np.testing.assert_array_equal(model.predict(X), first)
    np.testing.assert_array_equal(model.hits_.ravel(), np.bincount(first, minlength=35))
    assert model.quantization_error_ == pytest.approx(distances.min(axis=1).mean())
    assert model.quantization_error(X[:9]) == pytest.approx(distances[:9].min(axis=1).mean())
    assert 0 < model.topographic_error_ == (gaps[first, second] > 1.42).mean()
    touch = np.isclose(gaps, 1)
    heights = (cdist(model.nodes_, model.nodes_) * touch).sum(axis=1) / touch.sum(axis=1)
    np.testing.assert_allclose(model.u_matrix_.ravel(), heights)
    assert model.planes_[3, 2, 4] == model.nodes_[2 * 7 + 4, 3]


@pytest.mark.parametrize("kind", [ut.SelfOrganizingMap, ut.ElasticMap, ut.VectorQuantizer])
@pytest.mark.parametrize(("shift", "factor"), [(1e6, 1), (0, 1e30), (0, 1e-30)])
def test_units_do_not_matter(kind, shift, factor):
    moved = PLANE * factor + shift
    labels = [kind(random_state=0).fit(X).predict(X) for X in (PLANE, moved)]
    assert (labels[0] == labels[1]).mean() > 0.99


@pytest.mark.parametrize("kind", [ut.SelfOrganizingMap, ut.ElasticMap, ut.VectorQuantizer])
@pytest.mark.parametrize("count", [1, 100])
def test_identical_rows_are_fitted_exactly(kind, count):
    X = np.full((count, 3), 0.1)
    assert kind(random_state=0).fit(X).score(X) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("shape", [(1, 1), (0, 4), (2.5, 3), (2, 3, 4), 5000])
def test_impossible_shapes_are_refused(shape):
    with pytest.raises(ut.InputError, match=r"shape|nodes"):
        ut.SelfOrganizingMap(shape).fit(PLANE)


@both_grids
def test_pictures_keep_text_as_text(topology):
    frame = pd.DataFrame(PLANE, columns=["<b>&", "y"])
    model = ut.SelfOrganizingMap(4, topology=topology, random_state=0).fit(frame)
    labelled = ElementTree.fromstring(model.plot(frame, ["</svg>"] * len(frame)).svg)
    assert list(labelled.itertext()).count("</svg>") >= 16
    assert {"<b>&", "y"} <= set(ElementTree.fromstring(model.plot_planes().svg).itertext())
    assert "y" not in ElementTree.fromstring(model.plot_planes(["<b>&"]).svg).itertext()
    with pytest.raises(ut.InputError, match="no column 'z'"):
        model.plot_planes(["z"])
