"""Principal component analysis."""

from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from untaught.core.arrays import Array
from untaught.core.model_file import Saved, require
from untaught.core.threads import spans

_BLOCK_ROWS = 16_384


class PCA(Saved):
    """Projects rows onto the directions in which they vary most.

    Each direction's largest loading is positive. Where the data has fewer columns than
    `n_components`, the remaining directions are zero.
    """

    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    def fit(self, X: Array) -> Self:
        """Find the directions, in float64 about the mean so that large offsets do no harm."""
        self.mean_ = X.mean(axis=0, dtype=np.float64)
        with threadpool_limits(1):  # BLAS rounds differently on more threads.
            squares, directions = _principal_axes(X, self.mean_)
        found = min(self.n_components, len(squares))
        self.components_ = np.zeros((self.n_components, X.shape[1]))
        for index, direction in enumerate(directions[:found]):
            # Rounding settles near ties, which are exact for two scaled columns.
            largest = np.abs(direction).round(6).argmax()
            self.components_[index] = direction * np.sign(direction[largest])
        self.explained_variance_ratio_ = np.zeros(self.n_components)
        self.explained_variance_ratio_[:found] = squares[:found] / (squares.sum() or 1.0)
        return self

    def transform(self, X: Array) -> Array:
        """Each row's coordinates, the same to the last bit whichever rows come with it."""
        places = np.empty((len(X), self.n_components))
        for rows in spans(len(X), _BLOCK_ROWS):
            centered = np.subtract(X[rows], self.mean_, order="C")
            places[rows] = np.einsum("ij,kj->ik", centered, self.components_)
        return places

    def _check_loaded(self) -> None:
        require(self.mean_.ndim == 1, "the mean's shape")
        require(self.components_.shape == (self.n_components, len(self.mean_)), "the directions")


def _principal_axes(X: Array, mean: Array) -> tuple[Array, Array]:
    """The sum of squares along each axis, largest first, and the axes as rows."""
    if X.shape[1] > len(X):
        _, singular, directions = np.linalg.svd(X - mean, full_matrices=False)
        return singular**2, directions
    scatter = np.zeros((X.shape[1], X.shape[1]))
    for rows in spans(len(X), _BLOCK_ROWS):
        centered = X[rows] - mean
        scatter += centered.T @ centered
    squares, axes = np.linalg.eigh(scatter)
    return squares[::-1].clip(0), axes.T[::-1]
