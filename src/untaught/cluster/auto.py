"""Finds groups of any shape, and how many there are, without being told anything."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin

from untaught.cluster.density.islands import UNLINKED, find_islands
from untaught.cluster.density.patches import fit_cover
from untaught.cluster.density.valleys import join_patches
from untaught.cluster.density.view import fit_view
from untaught.cluster.gaussians import Gaussians
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.estimator import Estimator, generator_from
from untaught.core.model_file import require
from untaught.core.threads import serial_blas, spans
from untaught.kernels.linear import project

_LEAST_ROWS = 8
_LEAST_GROUP = 10
_NOISE = 0.9  # a row is noise if the background is this likely to have made it


class AutoCluster(ClusterMixin, Estimator):
    """Groups are the parts of the data that a significant valley in its density separates.

    The rows are covered with Gaussian patches, and neighboring patches join unless the rows thin
    out between them by more than chance explains. So groups may be round, stretched, unequal or
    curved, and one cloud of any shape stays one. The model is fitted on at most 20,000 rows, in at
    most 20 principal directions; every row gets a label.

    Parameters
    ----------
    random_state : int, RandomState or None

    Attributes
    ----------
    n_clusters_ : int
        1 for one cloud.
    labels_ : array of shape (n_samples,)
        Groups by falling size, from 0. Where there are several, -1 marks background noise.
    separations_ : array of shape (n_clusters_,)
        For each group, the z-score of the weakest valley that parts it from another, up to 99.
        Empty for one cloud.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> AutoCluster(random_state=0).fit(X).n_clusters_
    1
    >>> X[:100] += 6
    >>> np.bincount(AutoCluster(random_state=0).fit_predict(X)).tolist()
    [200, 100]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {"random_state": ["random_state"]}

    def __init__(self, *, random_state: Any = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the groups, and label every row."""
        self._validate_params()
        X = self._finite_rows(X, reset=True)
        rng = generator_from(self.random_state)
        self.n_clusters_, self.separations_ = 1, np.empty(0)
        with progress.task("Finding groups", 4) as advance, serial_blas():
            self.center_, self.basis_, sample = fit_view(X, rng)
            self.patches_: tuple[Array, Array, Array, float] | None = None
            self.patch_groups_: Array = np.empty(0, np.int32)
            if len(sample) >= _LEAST_ROWS and sample.size:
                advance()
                islands = find_islands(sample)
                advance()
                cover = fit_cover(sample, islands, int(rng.integers(2**31)))
                advance()
                groups, weakest = join_patches(sample, cover, islands)
                # A handful of rows is no group. They fall to a neighbor, or to the background.
                sizes = np.bincount(groups, cover.moments.counts)
                groups[sizes[groups] < min(_LEAST_GROUP, len(sample) / 20)] = -1
                if len(set(groups) - {-1}) > 1:
                    kept = groups >= 0
                    self.patches_ = cover.only(kept, cover.moments).parameters()
                    self.patch_groups_, weakest = groups[kept], weakest[kept]
            self.labels_ = self._labels(X)
            if self.patches_:
                self._number_by_size(weakest)
        return self

    def predict(self, X: Any) -> Array:
        """Each row's group, or -1."""
        return self._labels(self._finite_rows(X, reset=False))

    def _labels(self, X: Array) -> Array:
        if not self.patches_:
            return np.zeros(len(X), np.int32)
        gaussians = Gaussians(*self.patches_)
        members = [self.patch_groups_ == group for group in range(self.patch_groups_.max() + 1)]

        def label(_: slice, __: Array, shares: Array) -> Array:
            # Adding whole rows in turn gives each column the same sum in any batch.
            by_group = np.array([sum(shares[patches], 0 * shares[0]) for patches in members])
            return np.where(np.array(sum(by_group)) > 1 - _NOISE, by_group.argmax(axis=0), -1)

        labels = [
            block
            for rows in spans(len(X), 2**17)
            for block in gaussians.each_block(project(X[rows], self.center_, self.basis_), label)
        ]
        return np.concatenate(labels).astype(np.int32)

    def _number_by_size(self, weakest: Array) -> None:
        """Also retires any group that won no row."""
        old = self.patch_groups_
        sizes = np.bincount(self.labels_ + 1, minlength=old.max() + 2)[1:]
        ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        if len(ranked) < 2:
            self.patches_, self.patch_groups_, self.labels_ = None, old[:0], 0 * self.labels_
            return
        numbers = np.full(len(sizes) + 1, -1, np.int32)
        numbers[ranked] = np.arange(len(ranked))
        self.n_clusters_, self.labels_ = len(ranked), numbers[self.labels_]
        self.patch_groups_ = numbers[old]
        self.separations_ = np.minimum([weakest[old == group][0] for group in ranked], UNLINKED)

    def _check_loaded(self) -> None:
        width, directions = self.basis_.shape
        require(self.center_.shape == (width,) == (self.n_features_in_,), "the view's shape")
        if self.patches_:
            weights, means, factors, _ = self.patches_
            count = len(self.patch_groups_)
            require(weights.shape == (count,) and means.shape == (count, directions), "the patches")
            require(factors.shape == (count, directions, directions), "the patches' shapes")
            require(self.patch_groups_.max() == self.n_clusters_ - 1, "the patches' groups")
