"""KMedoids and Hierarchy against brute force and SciPy, and the check that they share."""

from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import untaught as ut

both = pytest.mark.parametrize("kind", [ut.KMedoids, ut.Hierarchy])


def points(count, seed=0):
    X = np.random.default_rng(seed).normal(size=(count, 3))
    return X, cdist(X, X)


@pytest.mark.parametrize("k", [1, 2, 3, 14])
@pytest.mark.parametrize("seed", range(4))
def test_medoids_of_a_few_items_are_the_best_of_all(k, seed):
    X, D = points(14, seed)
    best = min(D[list(some)].min(axis=0).sum() for some in combinations(range(14), k))
    assert ut.KMedoids(k, random_state=0).fit(X).inertia_ == pytest.approx(best)


def test_no_swap_improves_the_medoids_of_many_items():
    _, D = points(700)
    model = ut.KMedoids(7, metric="precomputed", random_state=0).fit(D)
    for slot in range(7):
        others = D[np.delete(model.medoid_indices_, slot)].min(axis=0)
        assert np.minimum(D, others).sum(axis=1).min() >= model.inertia_ - 1e-8
    np.testing.assert_array_equal(model.transform(D[:5]), D[:5, model.medoid_indices_])


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward"])
def test_merges_and_cuts_are_scipys(method):
    X, D = points(80)
    merges = linkage(X, method)
    for data, metric in ((X, "euclidean"), (D, "precomputed")):
        model = ut.Hierarchy(4, linkage=method, metric=metric).fit(data)
        np.testing.assert_allclose(model.linkage_matrix_, merges)
        np.testing.assert_array_equal(model.predict(data), model.labels_)
    for k in (1, 2, 9, 79):
        assert adjusted_rand_score(model.cut(k), fcluster(merges, k, "maxclust")) == 1
    model = ut.Hierarchy(distance_threshold=0.9, linkage=method).fit(X)
    assert adjusted_rand_score(model.labels_, fcluster(merges, 0.9, "distance")) == 1


def test_a_cut_through_tied_merges_has_exactly_k_groups():
    model = ut.Hierarchy(linkage="single").fit(np.arange(9.0)[:, None])
    assert [len(set(model.cut(k))) for k in range(1, 10)] == [*range(1, 10)]


@pytest.mark.parametrize("metric", ["cityblock", "cosine", "seuclidean", "mahalanobis"])
def test_a_metric_does_not_depend_on_the_batch(metric):
    X, _ = points(60)
    for model in (ut.KMedoids(3, metric=metric), ut.Hierarchy(3, linkage="average", metric=metric)):
        np.testing.assert_array_equal(model.fit(X).predict(X[:2]), model.labels_[:2])


@both
@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [
        ((3, 290), 99, "symmetric, but row 3, column 290"),
        ((290, 3), -1, "Negative.*row 290, column 3"),
        ((290, 3), np.nan, "row 290, column 3 .*missing"),
        ((3, 290), np.inf, "row 3, column 290 .*infinite"),
        ((7, 7), 1, "diagonal.*row 7, column 7"),
    ],
)
def test_a_bad_cell_is_named(kind, cell, value, message):
    _, D = points(300)
    D[cell] = value
    with pytest.raises(ut.InputError, match=message):
        kind(2, metric="precomputed").fit(D)


@both
def test_rounding_passes_but_a_wrong_shape_or_size_does_not(kind):
    _, D = points(30)
    rounded = kind(2, metric="precomputed").fit(D + np.triu(D) * 1e-7 - np.eye(30) * 1e-16)
    assert len(set(rounded.labels_)) == 2
    with pytest.raises(ut.InputError, match="30 rows and 29 columns"):
        kind(2, metric="precomputed").fit(D[:, 1:])
    with pytest.raises(ut.InputError, match=r"2,000,000 rows take 32,000\.0 GB"):
        kind(2).fit(np.zeros((2_000_000, 1)))
