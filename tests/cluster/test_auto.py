import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import untaught as ut


def fit(X):
    return ut.AutoCluster(random_state=0).fit(X)


def planted(kind):
    rng = np.random.default_rng(4)
    if kind == "moons":
        return make_moons(800, noise=0.06, random_state=4)
    if kind == "rings":
        return make_circles(1000, noise=0.04, factor=0.5, random_state=4)
    if kind == "stretched":
        truth = rng.integers(0, 3, 900)
        return rng.normal(0, (8, 0.3), (900, 2)) + np.outer(truth, (0, 3)), truth
    if kind == "unequal":
        truth = np.repeat([0, 1, 2], [3000, 300, 40])
        spreads = np.array([1, 2, 0.2])[truth, None]
        return rng.normal(size=(len(truth), 3)) * spreads + 12 * np.eye(3)[truth], truth
    if kind == "answers":
        truth = np.arange(900) % 3
        usual = np.kron(np.eye(3), np.ones(6))[truth]
        return np.abs(usual - (rng.random(usual.shape) < 0.05)), truth
    truth = rng.integers(0, 25, 6000)
    return rng.normal(0, 2, (25, 16))[truth] + rng.normal(size=(6000, 16)), truth


@pytest.mark.parametrize("kind", ["moons", "rings", "stretched", "unequal", "answers", "many"])
def test_planted_groups_are_found(kind):
    X, truth = planted(kind)
    model = fit(X)
    assert model.n_clusters_ == truth.max() + 1 == len(model.separations_)
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert (np.diff(np.bincount(model.labels_ + 1)[1:]) <= 0).all()
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("kind", ["normal", "uniform", "lognormal", "poisson"])
def test_noise_is_one_cloud(kind):
    draw = getattr(np.random.default_rng(0), kind)
    fits = [fit(draw(size=(500, width)) * 1.0) for width in (1, 2, 3, 5, 10, 30) * 2]
    assert sum(model.n_clusters_ > 1 for model in fits) <= 1
    assert all(not model.labels_.any() for model in fits if model.n_clusters_ == 1)


@pytest.mark.parametrize("count", [400, 8000])
def test_independent_categories_and_integer_steps_are_one_cloud(count):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "town": rng.choice(["a", "b", "c"], count),
            "paid": rng.random(count) < 0.4,
            "stars": rng.integers(1, 6, count),
            "x": rng.normal(size=count),
        }
    )
    for columns in (["town"], ["paid", "stars"], frame.columns):
        assert fit(ut.TableEncoder().fit_transform(frame[columns])).n_clusters_ == 1


def test_copies_of_rows_are_not_evidence():
    assert (
        fit(np.repeat(np.random.default_rng(0).normal(size=(60, 2)), 40, axis=0)).n_clusters_ == 1
    )


@pytest.mark.parametrize("width", [1, 2, 10])
def test_two_overlapping_blobs_are_told_apart(width):
    rng = np.random.default_rng(width)
    offsets = 4 * np.eye(width)[0] * (np.arange(500)[:, None] % 2)
    assert (
        sum(fit(offsets + rng.normal(size=(500, width))).n_clusters_ == 2 for _ in range(10)) >= 9
    )


@pytest.mark.parametrize("strays", [100, 300])
def test_background_noise_is_left_unassigned(strays):
    rng = np.random.default_rng(0)
    blobs = rng.normal(size=(1500, 2)) + np.repeat([[0, 0], [12, 0], [6, 10]], 500, axis=0)
    model = fit(np.vstack([blobs, rng.uniform(-25, 35, (strays, 2))]))
    assert model.n_clusters_ == 3
    assert (model.labels_[:1500] == -1).mean() < 0.01
    assert (model.labels_[1500:] == -1).mean() > 0.7


def test_one_wild_row_hides_no_groups():
    X, truth = planted("unequal")
    X[0] = 1e9
    assert adjusted_rand_score(truth, fit(X).labels_) > 0.95


def test_digits():
    assert adjusted_rand_score(load_digits().target, fit(load_digits().data).labels_) > 0.65


@pytest.mark.parametrize("X", [np.ones((50, 3)), np.ones((1, 2)), np.eye(5), np.eye(12, 400)])
def test_tables_with_nothing_to_split(X):
    assert fit(X).n_clusters_ == 1


def test_clean_groups_seldom_lose_rows_to_the_background():
    draws = [np.random.default_rng(seed).normal(size=(300, 2)) for seed in range(20)]
    apart = 6 * (np.arange(300) < 100)[:, None]
    assert sum((fit(X + apart).labels_ < 0).any() for X in draws) <= 1
