"""Gaussian mixtures and the exact silhouette beside scikit-learn."""

import warnings
from functools import partial

import numpy as np
import sklearn.metrics
import sklearn.mixture
from harness import header, main, row, timed
from sklearn.exceptions import ConvergenceWarning

import untaught as ut


def overlapping(count, width, groups, dtype):
    """Groups so close that every row belongs a little to each: no work can be skipped."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, groups, count)
    centers = rng.normal(size=(groups, width)) * 3 / np.sqrt(width)
    return (centers[labels] + rng.normal(size=(count, width))).astype(dtype), labels


def compare_iterations(cases):
    warnings.simplefilter("ignore", ConvergenceWarning)
    header("Rows x columns", "Components", "Type", "scikit-learn s", "Ours s", "Ratio", "Gap")
    for count, width, groups, kind, dtype in cases:
        X, _ = overlapping(count, width, groups, dtype)
        options = {"covariance_type": kind, "reg_covar": 1e-6, "tol": 0}
        start = ut.GaussianMixture(groups, max_iter=0, random_state=0, **options).fit(X)
        for name in ("weights", "means", "precisions"):
            options[f"{name}_init"] = getattr(start, f"{name}_").astype(dtype)
        (theirs, peer), (ours, model) = (
            timed(partial(library.GaussianMixture(groups, max_iter=20, **options).fit, X), 1)
            for library in (sklearn.mixture, ut)
        )
        gap = float(np.abs(peer.means_ - model.means_).max())
        row(f"{count:,} x {width}", f"{groups} {kind}", X.dtype, theirs, ours, theirs / ours, gap)


def kinds(_):
    """20 iterations from one start; the gap is the largest between the means"""
    compare_iterations(
        (100_000, 16, 10, kind, dtype)
        for dtype in (np.float64, np.float32)
        for kind in ("full", "tied", "diag", "spherical")
    )


def shapes(_):
    """the same on narrow and on wide rows"""
    compare_iterations([(20_000, 2, 50, "full", np.float64), (10_000, 100, 5, "full", np.float64)])


def silhouette(_):
    """all rows; the gap is the largest between two rows' values"""
    header("Rows x columns", "Type", "scikit-learn s", "Ours s", "Ratio", "Gap")
    for count, width, dtype in [(20_000, 16, float), (20_000, 16, np.float32), (5000, 256, float)]:
        X, labels = overlapping(count, width, 10, dtype)
        (theirs, expected), (ours, found) = (
            timed(partial(library.silhouette_samples, X, labels), 1)
            for library in (sklearn.metrics, ut)
        )
        gap = float(np.abs(expected - found).max())
        row(f"{count:,} x {width}", X.dtype, theirs, ours, theirs / ours, gap)


if __name__ == "__main__":
    main(kinds, shapes, silhouette)
