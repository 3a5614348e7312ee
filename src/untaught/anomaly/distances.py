"""Three ways to be far from the normal rows. Each is fitted on float32 features, with each
feature's `allowance` for drift, and gives the logarithm of a distance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from untaught.core.arrays import Array, read_only
from untaught.core.model_file import require
from untaught.kernels import simd
from untaught.kernels.jit import kernel
from untaught.kernels.linear import project
from untaught.kernels.pairwise import TILE, in_lanes, squares_tile
from untaught.kernels.simd import LANES, load, minimum, sqrt

_RIDGE = 0.1
_CORE = 0.7  # the share of rows, nearest first, taken to be normal
_MOST_AXES = 200
_DRAWS = 32
_TINY = 1e-3


def principal_axes(centered: Array) -> tuple[Array, Array]:
    """Variances, largest first, and their directions as columns."""
    count, width = centered.shape
    if width > 2 * _MOST_AXES:
        # One power iteration on a random sketch finds the leading directions.
        probes = np.random.default_rng(0).normal(size=(count, min(_MOST_AXES, count)))
        sketch = np.linalg.qr(centered.T @ (centered @ np.linalg.qr(centered.T @ probes)[0]))[0]
        variances, directions = principal_axes(centered @ sketch)
        return variances, sketch @ directions
    variances, directions = np.linalg.eigh(centered.T @ centered / count)
    return variances[::-1].clip(0), directions[:, ::-1]


@dataclass(frozen=True)
class Ellipsoid:
    """The squared distance is that of `(x - center) * units`, less that along `discounts`."""

    center: Array
    units: Array
    discounts: Array

    @classmethod
    def robust(cls, features: Array, allowance: Array) -> "Ellipsoid":
        """Mahalanobis distance with a ridge, refitted on the nearest rows."""
        units, core = 1 / np.sqrt(_RIDGE + allowance**2), features.clip(-6, 6)
        for _ in range(3):
            center = core.mean(axis=0, dtype=np.float64)
            variances, directions = principal_axes((core - center) * units)
            discounts = units[:, None] * directions * np.sqrt(variances / (1 + variances))
            model = cls(center, units, discounts)
            scores = model.score(features)
            core = features[scores <= np.quantile(scores, _CORE)]
        return model

    @classmethod
    def reconstruction(cls, features: Array, allowance: Array) -> "Ellipsoid":
        """The distance from the principal subspace that holds 90% of the variance."""
        scores = cls.robust(features, allowance).score(features)
        core, units = features[scores <= np.quantile(scores, 0.9)], 1 / np.hypot(1, allowance)
        center = core.mean(axis=0, dtype=np.float64)
        variances, directions = principal_axes((core - center) * units)
        enough = 1 + np.count_nonzero(np.cumsum(variances) < 0.9 * variances.sum())
        kept = min(enough, len(units) - 1, len(core) // 2)
        return cls(center, units, units[:, None] * directions[:, :kept])

    def score(self, features: Array) -> Array:
        scaled = (features - self.center) * self.units
        squares = np.einsum("ij,ij->i", scaled, scaled)
        if self.discounts.size:
            along = project(features, self.center, self.discounts)
            squares = np.maximum(squares - np.einsum("ij,ij->i", along, along), 0)
        return np.asarray(np.log(squares + _TINY**2) / 2)


@dataclass(frozen=True)
class NearestOfFew:
    """The distance to the nearest of a few random rows, averaged over many draws (Sugiyama
    and Borgwardt, 2013). A small far clump is seldom drawn, so it cannot vouch for itself."""

    units: Array
    rows: Array  # (members, draws, features)

    @classmethod
    def fit(
        cls, normal: Array, allowance: Array, members: int, rng: np.random.Generator
    ) -> "NearestOfFew":
        units = (1 / np.hypot(1, allowance)).astype(np.float32)
        members = max(1, min(members, len(normal) // 3))
        drawn = np.resize(rng.permutation(len(normal)), (_DRAWS, members)).T
        return cls(units, normal[drawn] * units)

    @cached_property
    def _lanes(self) -> Array:
        return in_lanes(self.rows.reshape(-1, len(self.units)))

    def score(self, features: Array) -> Array:
        padded = np.zeros((len(features) + TILE, len(self.units)), np.float32)
        np.multiply(features, self.units, out=padded[: len(features)])
        sums = np.zeros((len(padded), LANES), np.float32)
        _add_nearest(read_only(padded), len(features), self._lanes, sums)
        means = np.einsum("il->i", sums[: len(features)], dtype=np.float64) / _DRAWS
        return np.asarray(np.log(means + _TINY))

    def _check_loaded(self) -> None:
        require(self.rows.shape[1:] == (_DRAWS, len(self.units)) and self.rows.size, "the draws")
        require(self.rows.dtype == self.units.dtype == np.float32, "the draws' type")


@kernel
def _add_nearest(X: Array, count: int, lanes: Array, sums: Array) -> None:
    """Each lane follows one draw, so its nearest member is a plain minimum over vectors."""
    vectors = _DRAWS // LANES
    for row in range(0, count, TILE):
        for first in range(vectors):
            m0, m1, m2, m3 = squares_tile(X, row, lanes, first)
            for vector in range(first + vectors, len(lanes), vectors):
                s0, s1, s2, s3 = squares_tile(X, row, lanes, vector)
                m0, m1, m2, m3 = minimum(m0, s0), minimum(m1, s1), minimum(m2, s2), minimum(m3, s3)
            at = row * LANES
            y0, y1 = load(sums, at) + sqrt(m0), load(sums, at + LANES) + sqrt(m1)
            y2, y3 = load(sums, at + 2 * LANES) + sqrt(m2), load(sums, at + 3 * LANES) + sqrt(m3)
            simd.store_all(sums, at, LANES, (y0, y1, y2, y3))
