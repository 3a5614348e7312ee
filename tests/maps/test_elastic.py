import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.datasets import make_s_curve
from sklearn.decomposition import PCA

import untaught as ut

CLOUD = np.random.default_rng(0).normal(size=(1500, 4)) * [5, 2, 0.5, 0.2] + 100


def flattened(X, dimensions):
    pca = PCA(dimensions).fit(X)
    return pca.inverse_transform(pca.transform(X))


def error(X, projected):
    return np.square(X - projected).sum(axis=1).mean()


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_follows_a_noisy_spiral(seed):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(np.pi, 6 * np.pi, 1500)
    X = angles[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    X += rng.normal(0, 0.5, X.shape)
    model = ut.ElasticMap(1, random_state=seed).fit(X)
    assert -model.score(X) < 1.5 * 0.5**2 < error(X, flattened(X, 1)) / 100
    assert abs(spearmanr(model.transform(X)[:, 0], angles)[0]) > 0.999


@pytest.mark.parametrize("seed", range(3))
def test_a_sheet_follows_an_s(seed):
    X, along = make_s_curve(2000, noise=0.05, random_state=seed)
    model = ut.ElasticMap(random_state=seed).fit(X)
    assert error(X, model.project(X)) < error(X, flattened(X, 2)) / 20
    assert abs(spearmanr(model.transform(X)[:, 0], along)[0]) > 0.99


def test_without_springs_the_nodes_are_a_k_means_solution():
    model = ut.ElasticMap(1, shape=6, stretching=0, bending=0, tol=0, max_iter=500, random_state=0)
    nodes = model.fit(CLOUD).nodes_
    peer = KMeans(6, init=nodes, tol=0).fit(CLOUD)
    np.testing.assert_allclose(nodes, peer.cluster_centers_, atol=1e-6)
    assert model.energy_ == pytest.approx(peer.inertia_ / len(CLOUD))


@pytest.mark.parametrize("dimensions", [1, 2])
def test_a_rigid_net_is_pcas_line_or_plane(dimensions):
    model = ut.ElasticMap(dimensions, shape=20, stretching=0, bending=1e8, random_state=0)
    flat = flattened(CLOUD, dimensions)
    misses = np.linalg.norm(model.fit(CLOUD).project(CLOUD) - flat, axis=1)
    assert np.quantile(misses, 0.95) < 0.1
    assert PCA(dimensions).fit(model.nodes_).explained_variance_ratio_.sum() > 1 - 1e-6


def test_stretching_shortens_the_curve():
    nets = [ut.ElasticMap(1, stretching=each, random_state=0).fit(CLOUD) for each in (0, 10, 1000)]
    lengths = [np.linalg.norm(np.diff(net.nodes_, axis=0), axis=1).sum() for net in nets]
    assert lengths[0] > lengths[1] > lengths[2]


def test_whole_places_are_the_nodes():
    model = ut.ElasticMap(shape=(3, 5), random_state=0).fit(CLOUD)
    points = model.inverse_transform([[0, 0], [4, 1], [99, 99]])
    np.testing.assert_allclose(points, model.nodes_[[0, 9, 14]])
    assert model.plot(CLOUD).svg.count("<polyline") == 3 + 5
    with pytest.raises(ut.InputError, match="a place has 2"):
        model.inverse_transform(CLOUD)
