import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist, squareform

import untaught as ut


def cloud(count, width):
    return np.random.default_rng(0).normal(size=(count, width)) * 0.7 ** np.arange(width)


@pytest.mark.parametrize("count", [30, 400])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_flat_map_is_recovered_and_new_items_land_where_they_belong(count, unit):
    places = cloud(count + 5, 2) * unit
    known, new = places[:count], places[count:]
    model = ut.MDS(metric="precomputed", random_state=0).fit(cdist(known, known))
    found = np.vstack([model.embedding_, model.transform(cdist(new, known))])
    np.testing.assert_allclose(pdist(found), pdist(places), rtol=1e-6)
    assert model.stress_ < 1e-8 and model.shuffled_stress_ > 0.4


def test_the_stress_is_kruskals_and_an_optimizer_cannot_lower_it():
    X = cloud(25, 5)
    model, wanted = ut.MDS(metric="cityblock").fit(X), pdist(X, "cityblock")

    def error(flat):
        return ((pdist(flat.reshape(-1, 2)) - wanted) ** 2).sum()

    ours = error(model.embedding_)
    assert model.stress_ == pytest.approx(np.sqrt(ours / (pdist(model.embedding_) ** 2).sum()))
    assert ours < 1.001 * minimize(error, model.embedding_.ravel()).fun
    assert ours < 0.9 * error(ut.MDS(metric="cityblock", max_iter=1).fit_transform(X))


def test_random_distances_fit_no_better_than_shuffled_ones():
    matrix = squareform(np.random.default_rng(0).uniform(1, 2, 60 * 59 // 2))
    model = ut.MDS(metric="precomputed", random_state=0).fit(matrix)
    assert model.stress_ == pytest.approx(model.shuffled_stress_, rel=0.05)


def test_new_rows_land_in_the_same_place_singly_and_among_others(tmp_path):
    X = cloud(300, 5)
    ut.MDS().fit(X[:100]).save(tmp_path / "map")
    model = ut.load(tmp_path / "map")
    singly = np.vstack([model.transform(row[None]) for row in X[100:110]])
    np.testing.assert_array_equal(singly, model.transform(X[100:])[:10])
    np.testing.assert_allclose(model.transform(X[:100] + 1e-6), model.embedding_, atol=0.02)


@pytest.mark.parametrize("count", [1, 2, 250])
def test_identical_items_share_one_point(count):
    model = ut.MDS().fit(np.ones((count, 3)))
    assert model.stress_ == 0 and not model.embedding_.any()


def test_a_lopsided_matrix_is_refused():
    with pytest.raises(ut.InputError, match="symmetric"):
        ut.MDS(metric="precomputed").fit([[0, 1], [2, 0]])


def test_the_plot_shows_names_as_text():
    frame = pd.DataFrame([[0, 3, 4], [3, 0, 5], [4, 5, 0]], columns=["Oslo", "<b>", "Rome"])
    model = ut.MDS(metric="precomputed").fit(frame)
    picture = model.plot(["x", "y", "x"]).svg
    assert ">Oslo</text>" in picture and "&lt;b&gt;" in picture and "<b>" not in picture
    with pytest.raises(ut.InputError, match="Expected 3 names"):
        model.plot(names=["Oslo"])
