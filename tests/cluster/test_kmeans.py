import multiprocessing
import os
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn.cluster
from scipy import sparse
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import untaught as ut


def blobs(means, size, seed=0):
    rng = np.random.default_rng(seed)
    X = np.vstack([mean + rng.normal(0, 1, (size, len(mean))) for mean in np.array(means)])
    return X, np.repeat(np.arange(len(means)), size)


def noise(count, width, seed=0):
    return np.random.default_rng(seed).normal(size=(count, width))


def test_three_blobs_have_their_known_sums_of_squares():
    X, _ = blobs([(2, 2), (8, 3), (5, 8)], 50)
    two, three, four = (ut.KMeans(k, random_state=0).fit(X) for k in (2, 3, 4))
    assert two.inertia_ == pytest.approx(1186.3, abs=0.05)
    assert three.inertia_ == pytest.approx(302.3, abs=0.05)
    assert np.bincount(three.labels_).tolist() == [50, 50, 50]
    assert round(four.inertia_, 1) <= 257.4


@pytest.mark.parametrize("effort", ["quick", "normal", "thorough"])
def test_iris_reaches_its_optimum(effort):
    model = ut.KMeans(3, effort=effort, random_state=1).fit(load_iris().data)
    assert model.inertia_ == pytest.approx(78.85144, rel=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("options", [{}, {"tol": 0}, {"tol": 0.05}, {"max_iter": 3}])
@pytest.mark.parametrize(("width", "k", "weighted"), [(2, 5, False), (30, 60, True)])
def test_a_given_start_ends_where_scikit_learn_does(form, options, width, k, weighted):
    X = noise(3000, width)
    weights = np.random.default_rng(1).random(len(X)) if weighted else None
    ours, theirs = (
        estimator(k, init=X[:k], n_init=1, **options).fit(form(X), sample_weight=weights)
        for estimator in (ut.KMeans, sklearn.cluster.KMeans)
    )
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    np.testing.assert_allclose(ours.transform(form(X)), theirs.transform(form(X)), atol=1e-6)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(form(X)) == pytest.approx(theirs.score(form(X)))


def test_an_empty_cluster_is_repaired_as_in_scikit_learn():
    X, start = noise(200, 2), np.array([[0.0, 0], [1, 1], [500, 500]])
    ours, theirs = (e(3, init=start, n_init=1).fit(X) for e in (ut.KMeans, sklearn.cluster.KMeans))
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_every_blob_of_a_grid_is_found_on_every_seed(init):
    X, truth = blobs([(8 * i, 8 * j) for i in range(6) for j in range(6)], 40)
    for seed in range(20):
        labels = ut.KMeans(36, init=init, random_state=seed).fit_predict(X)
        assert adjusted_rand_score(truth, labels) > 0.99


@pytest.mark.parametrize("width", [2, 12])
@pytest.mark.parametrize(("shift", "factor"), [(1e6, 1), (0, 1e25), (0, 1e-25)])
def test_offset_and_scale_change_nothing_in_float32(shift, factor, width):
    X, truth = blobs(14 * np.eye(3, width), 100)
    X = (X * factor + shift).astype(np.float32)
    model = ut.KMeans(3, random_state=0).fit(X)
    assert adjusted_rand_score(truth, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_array_equal(model.transform(X).argmin(axis=1), model.labels_)
    assert model.inertia_ / factor**2 == pytest.approx(X.size, rel=0.1)


def test_one_thread_and_two_give_identical_bytes():
    X, results = noise(20_000, 16), []
    for threads in (1, 2, 5):
        with ut.limit_threads(threads):
            model = ut.KMeans(20, random_state=0).fit(X)
        results.append((model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_))
    assert results[0] == results[1] == results[2]


def fit_noise(_=None):
    return ut.KMeans(20, random_state=0, effort="quick").fit(noise(60_000, 16)).inertia_


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_finish_in_a_forked_child_and_in_parallel_threads():
    expected = fit_noise()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fit_noise).get(timeout=60) == expected
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(fit_noise, range(3))) == [expected] * 3


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("copies", [10, 3000])
def test_too_few_distinct_rows_give_fewer_groups_and_a_warning(form, copies):
    X = np.repeat([[0.1, 0.7], [5.3, 1.1], [9.9, 3.3]], copies, axis=0)
    with pytest.warns(ConvergenceWarning, match=r"clusters \(3\).*too few distinct rows"):
        model = ut.KMeans(5, random_state=0).fit(form(X))
    assert adjusted_rand_score(np.repeat([0, 1, 2], copies), model.labels_) == 1
    assert model.n_iter_ < 10


@pytest.mark.parametrize("weights", [np.zeros(9), -np.ones(9), np.full(9, np.nan), np.ones(4)])
def test_useless_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weight"):
        ut.KMeans(2).fit(noise(9, 2), sample_weight=weights)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_named_by_row_and_column(form, metric, value, name):
    X = noise(500, 12)
    model = ut.KMeans(3, metric=metric).fit(X)
    X[321, 11] = value
    for method in (model.predict, model.transform, model.score, model.partial_fit, model.fit):
        with pytest.raises(ValueError, match=f"{name} at row 321, column 11"):
            method(form(X))


@pytest.mark.parametrize("effort", ["quick", "normal"])
def test_the_sum_of_squares_covers_all_rows_and_falls_with_k(effort):
    X, sums = noise(40_000, 8), []
    for k in (2, 4, 8):
        model = ut.KMeans(k, effort=effort, random_state=0).fit(X)
        assert model.inertia_ == pytest.approx(
            np.square(X - model.cluster_centers_[model.labels_]).sum()
        )
        sums.append(model.inertia_)
    assert sums == sorted(sums, reverse=True)


def test_a_sample_does_not_miss_a_few_far_rows():
    X = noise(200_000, 4)
    X[[17, 90_000, 150_000]] += 3000
    assert sorted(ut.KMeans(2, effort="quick", random_state=0).fit(X).cluster_weights_)[0] == 3


def test_a_huge_row_leaves_no_trace_in_the_cluster_that_it_passed_through():
    X = np.vstack([noise(100, 2), [[1e25, 1e25]]])
    model = ut.KMeans(2, init=[[0, 0], [-1e26, 0]], tol=0).fit(X)
    np.testing.assert_allclose(model.cluster_centers_, [X[:100].mean(axis=0), X[100]])


def test_sparse_and_dense_rows_are_grouped_equally_well():
    X = load_digits().data
    dense, thin = (ut.KMeans(10, random_state=0).fit(x) for x in (X, sparse.csc_array(X)))
    assert thin.inertia_ == pytest.approx(dense.inertia_, rel=3e-3)
    np.testing.assert_array_equal(thin.predict(X), thin.labels_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_cosine_looks_at_direction_alone(form):
    X, truth = blobs(10 * np.eye(3, 5), 60)
    X *= np.random.default_rng(0).lognormal(0, 3, (len(X), 1))
    X[0] = 0
    model = ut.KMeans(3, metric="cosine", random_state=0).fit(form(X))
    expected = sklearn.metrics.pairwise.cosine_distances(X, model.cluster_centers_)
    assert adjusted_rand_score(truth[1:], model.labels_[1:]) == 1
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    np.testing.assert_allclose(model.transform(form(X)), expected, atol=1e-9)
    assert model.inertia_ == pytest.approx(expected.min(axis=1).sum())


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shuffled", [True, False])
def test_a_stream_finds_groups_that_arrive_late_too(form, shuffled):
    X, truth = blobs(12 * np.eye(5), 400)
    order = np.random.default_rng(0).permutation(len(X)) if shuffled else np.arange(len(X))
    model = ut.KMeans(5, random_state=0)
    for batch in np.split(X[order], 20):
        model.partial_fit(form(batch))
    assert adjusted_rand_score(truth, model.predict(X)) == 1
    assert -model.score(X) == pytest.approx(ut.KMeans(5).fit(X).inertia_, rel=1e-3)
    assert model.cluster_weights_.tolist() == [400] * 5


def test_extra_memory_is_about_the_size_of_the_input():
    X = noise(200_000, 64).astype(np.float32)
    model = ut.KMeans(2000, init=X[:2000], max_iter=1).fit(X[:4000])
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * X.nbytes


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_stops_a_long_fit():
    X = noise(200_000, 64).astype(np.float32)
    model = ut.KMeans(3000, init=X[:3000], tol=0).fit(X[:3000])
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X)
    busy = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - busy < 0.1  # no worker carries on
