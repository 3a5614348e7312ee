"""Arrays for the k-means benchmarks, as centered float32."""

from functools import cache

import numpy as np
from harness import fashion_mnist
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d


def _photos():
    return [load_sample_image(photo) / 255 for photo in ("china.jpg", "flower.jpg")]


def pixels(rng):
    X = np.vstack([photo.reshape(-1, 3) for photo in _photos()])
    return X + rng.normal(0, 0.001, X.shape)


def table(rng):
    means = rng.normal(0, 1.2, (40, 16))
    return means[rng.integers(0, 40, 1_000_000)] + rng.normal(size=(1_000_000, 16))


def patches(rng):
    cut = [extract_patches_2d(p, (6, 6), max_patches=100_000, random_state=0) for p in _photos()]
    return np.vstack(cut).reshape(-1, 108)


def fashion(rng):
    return fashion_mnist() / 255


def embeddings(rng):
    topics = rng.normal(size=(2000, 48)) * np.linspace(1, 0.3, 48)
    latent = topics[rng.integers(0, 2000, 100_000)] + 0.8 * rng.normal(size=(100_000, 48))
    X = latent @ rng.normal(size=(48, 384)) / 7 + 0.5 * rng.normal(size=(100_000, 384))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def plane(rng):
    return rng.random((300_000, 2))


def skewed(rng):
    return rng.lognormal(size=(400_000, 7))


def noise(rng):
    return rng.normal(size=(150_000, 40))


def wide(rng):
    return rng.normal(size=(12_000, 30)) @ rng.normal(size=(30, 1536)) + rng.normal(
        size=(12_000, 1536)
    )


@cache
def workload(make):
    X = make(np.random.default_rng(0))
    return np.ascontiguousarray(X - X.mean(axis=0), np.float32)
