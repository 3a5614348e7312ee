"""Every k-means kernel against plain float64 NumPy, at awkward sizes and with ties."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from untaught.blocks import center_distances, nearest_centers, rows_of
from untaught.cluster.lloyd import ClusterSums

DTYPES = [np.float32] if os.environ.get("ONLY_FLOAT32") else [np.float32, np.float64]


def squares(X, centers):
    return np.stack([np.square(X.astype(float) - center).sum(axis=1) for center in centers], 1)


def awkward(rng, dtype, kind):
    count = rng.choice([1, 7, 8, 9, 17, 63, 511, 513, 1100])
    width = rng.choice([1, 2, 3, 7, 8, 9, 10, 15, 17, 33, 130])
    X = rng.normal(size=(count, width))
    if kind == "ties":
        X = rng.integers(0, 3, X.shape)
    elif kind == "offset":
        X += 1e5
    elif kind == "tiny":
        X *= 1e-25
    elif kind == "outliers":
        X[rng.integers(0, count, 3)] *= 10.0 ** rng.integers(3, 11, (3, 1))
    elif kind == "islands":
        X += 1e4 * rng.integers(0, 3, (count, 1))
    X = X.astype(dtype)
    return X, X[rng.integers(0, count, rng.choice([1, 2, 8, 9, 17, 70, 300]))].astype(float)


def assert_nearest(labels, X, centers, kind):
    expected = squares(X, centers)
    if kind == "ties":  # whole numbers and quarters add up exactly, so the lowest number must win
        np.testing.assert_array_equal(labels, expected.argmin(axis=1))
    np.testing.assert_allclose(
        expected[np.arange(len(X)), labels], expected.min(axis=1), rtol=1e-13
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", ["plain", "ties", "offset", "tiny", "outliers", "islands"])
def test_labels_stay_exact_while_centers_move(dtype, kind):
    rng = np.random.default_rng(0)
    for _ in range(20):
        X, centers = awkward(rng, dtype, kind)
        assert_nearest(nearest_centers(X, centers), X, centers, kind)
        trackers = [rows_of(X, None, layout).track(centers) for layout in (1, 10_000)]
        for step in (0.25, 0.25, 0, 4):
            for tracker in trackers:
                assert_nearest(tracker.labels, X, centers, kind)
            moving = rng.random((len(centers), 1)) < 0.4
            size = step * (1e-25 if kind == "tiny" else 1)
            centers = centers + size * moving * rng.integers(-1, 2, centers.shape)
            for tracker in trackers:
                tracker.move_to(centers)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("width", [2, 20])
def test_values_too_large_to_square_in_float32(dtype, width):
    X = np.random.default_rng(0).normal(size=(300, width)).astype(dtype)
    X[5], X[70], X[71] = 1e30, -1e22, -3e22
    centers = np.vstack([X[:20], X[70:71] * 2.5]).astype(float)
    assert_nearest(nearest_centers(X, centers), X, centers, "far")
    assert_nearest(rows_of(X, None, 10_000).track(centers).labels, X, centers, "far")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_distances_errors_and_sums(dtype, form):
    rng = np.random.default_rng(1)
    for _ in range(25):
        X, centers = awkward(rng, dtype, "plain")
        centers += rng.normal(0, 0.1, centers.shape)
        weights, expected = rng.integers(0, 4, len(X)) * 1.0, squares(X, centers)
        rows = rows_of(form(X), weights, len(centers))
        np.testing.assert_allclose(center_distances(form(X), centers), expected**0.5, atol=1e-4)

        tracker = rows.track(centers)
        assert_nearest(tracker.labels, X, centers, "plain")
        errors = rows.errors(centers, tracker.labels) / rows.scale**2
        np.testing.assert_allclose(errors, weights * expected.min(axis=1), atol=1e-9)
        if len(centers) > 1:
            second = np.sort(expected, axis=1)[:, 1]
            np.testing.assert_allclose(tracker.runner_up() / rows.scale**2, second, 1e-2, 1e-2)

        scores = np.zeros((8, len(X) + 16), np.float32)
        rows.rough_scorer()(centers[:8], scores)
        rough = scores[: len(centers), : len(X)].T / rows.scale**2
        np.testing.assert_allclose(rough, expected[:, :8], 1e-3, 1e-2)

        sums = ClusterSums(rows, len(centers))
        for labels in (tracker.labels, rng.integers(0, len(centers), len(X), np.int32)):
            sums.follow(labels)
            members = (labels == np.arange(len(centers))[:, None]) * weights
            np.testing.assert_allclose(
                sums.table[:, : X.shape[1]], members @ (X - rows.origin), atol=1e-9
            )
            np.testing.assert_array_equal(sums.table[:, -2], members.sum(axis=1))


SIXTEEN_LANES = "from untaught.kernels import simd; simd.LANES = 16; simd.HAS_PAIR_PRODUCTS = False"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize(
    ("settings", "prelude"),
    [
        pytest.param({"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": ""}, "pass", id="sse4"),
        pytest.param({}, SIXTEEN_LANES, id="lanes of avx512"),
    ],
)
def test_other_processors(settings, prelude, tmp_path):
    arguments = [__file__, "-q", "-p", "no:cacheprovider", "-k", "not other_processors and not csr"]
    result = subprocess.run(
        [
            sys.executable,
            "-c",
            f"{prelude}; import pytest; raise SystemExit(pytest.main({arguments}))",
        ],
        env={**os.environ, **settings, "NUMBA_CACHE_DIR": str(tmp_path), "ONLY_FLOAT32": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout
