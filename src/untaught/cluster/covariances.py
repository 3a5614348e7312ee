"""The four kinds of covariance that a mixture may have, in scikit-learn's shapes."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri

from untaught.cluster.gaussians import Moments
from untaught.core.arrays import Array
from untaught.core.errors import InputError

KINDS = ("full", "tied", "diag", "spherical")


@dataclass(frozen=True)
class Covariances:
    """The algebra of one kind, for `count` components of `width` columns.

    A factor times its transpose is a precision, the inverse of a covariance.
    """

    kind: str
    count: int
    width: int

    @property
    def are_matrices(self) -> bool:
        return self.kind in ("full", "tied")

    @property
    def shape(self) -> tuple[int, ...]:
        k, d = self.count, self.width
        return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[self.kind]

    @property
    def free_parameters(self) -> int:
        entries = int(np.prod(self.shape))
        return entries // self.width * (self.width + 1) // 2 if self.are_matrices else entries

    def estimate(self, moments: Moments, added: Array) -> Array:
        """The likeliest covariances, after `added[component, column]` joins each variance."""
        if self.are_matrices:
            each: Array = moments.covariances + added[:, :, None] * np.eye(self.width)
            return each if self.kind == "full" else np.average(each, 0, moments.counts)
        each = moments.covariances + added
        return each if self.kind == "diag" else each.mean(axis=1)

    def for_each(self, values: Array) -> Array:
        """Covariances or factors of this kind as (k, d, d), or (k, d) for diagonals."""
        if self.are_matrices:
            return np.broadcast_to(values, (self.count, self.width, self.width))
        return np.broadcast_to(values.reshape(self.count, -1), (self.count, self.width))

    def factors(self, covariances: Array) -> Array:
        root = self._root(
            covariances,
            "Fitting the mixture failed because some components have an ill-defined covariance, "
            "as when they hold few distinct rows or a constant column. "
            'Use reg_covar="auto", a larger reg_covar, or fewer components.',
        )
        if not self.are_matrices:
            return 1 / root
        lowers = root.reshape(-1, self.width, self.width)
        return np.array([dtrtri(lower, lower=1)[0].T for lower in lowers]).reshape(self.shape)

    def precisions(self, factors: Array) -> Array:
        return factors @ factors.swapaxes(-1, -2) if self.are_matrices else factors**2

    def from_precisions(self, precisions: Array) -> Array:
        """The covariances that a user's `precisions_init` stands for."""
        complaint = "precisions_init must be symmetric and positive definite."
        root = self._root(precisions, complaint)
        if not self.are_matrices:
            return 1 / precisions
        sizes = np.linalg.norm(root, axis=-1)
        lopsided = np.abs(precisions - precisions.swapaxes(-1, -2))
        if (lopsided > 1e-4 * sizes[..., None] * sizes[..., None, :]).any():
            raise InputError(complaint)
        return np.linalg.inv(precisions)

    def _root(self, values: Array, complaint: str) -> Array:
        if not self.are_matrices:
            if (values <= 0).any():
                raise InputError(complaint)
            return np.asarray(np.sqrt(values))
        try:
            return np.linalg.cholesky(values)
        except np.linalg.LinAlgError:
            raise InputError(complaint) from None


def column_scales(X: Array) -> Array:
    """Each column's spread inside its groups; about the deviation, for one Gaussian.

    It is three times the median stretch that holds a tenth of the distinct values. Unlike the
    deviation, neither an outlier nor the gap between far groups inflates it.
    """
    scales = np.zeros(X.shape[1])
    for j, column in enumerate(X[:: -(-len(X) // 2048)].T):
        values = np.unique(column).astype(np.float64)
        step = max(len(values) // 10, 1)
        # A column that differs only by rounding is constant.
        if values[-1] - values[0] > 1e-15 * abs(values[0]):
            scales[j] = 3 * np.median(values[step:] - values[:-step])
    typical = np.median(scales[scales > 0]) if scales.any() else np.ptp(X, axis=0).max() or 1.0
    return np.where(scales > 0, scales, typical)
