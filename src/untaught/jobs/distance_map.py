"""Places items from their distances alone, by classical scaling (Torgerson, 1952)."""

from dataclasses import dataclass

import numpy as np

from untaught.core.arrays import Array
from untaught.core.model_file import require

LANDMARKS = 1000


def classical_scaling(matrix: Array) -> Array:
    """Coordinates with about these distances: a column for each real direction, widest first."""
    products = -0.5 * matrix**2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(products)
    real = np.flatnonzero(values > 1e-9 * max(values[-1], 0))[::-1]
    places = vectors[:, real] * np.sqrt(values[real])
    farthest = np.abs(places).argmax(axis=0)
    return np.asarray(places * np.sign(places[farthest, np.arange(len(real))]))


@dataclass(frozen=True)
class DistanceMap:
    """Puts any item on the plane, given its distances to some landmark items (Gower, 1968)."""

    landmarks: Array
    mean_squares: Array
    axes: Array
    unit: float
    variance_kept: float

    @classmethod
    def fit(cls, matrix: Array, rng: np.random.Generator) -> "DistanceMap":
        """Scale all items, or a sample of `LANDMARKS`."""
        landmarks = np.sort(rng.permutation(len(matrix))[:LANDMARKS])
        among = matrix[np.ix_(landmarks, landmarks)]
        unit = float(among.max()) or 1.0
        among /= unit
        places = classical_scaling(among)
        spread = (places**2).sum(axis=0)
        axes = np.zeros((2, len(landmarks)))
        axes[: len(spread)] = (places[:, :2] / spread[:2]).T
        kept = float(spread[:2].sum() / spread.sum()) if len(spread) else 1.0
        return cls(landmarks, (among**2).mean(axis=0), axes, unit, round(kept, 6))

    def place(self, distances: Array) -> Array:
        """Two coordinates for each row of distances, in the distances' unit."""
        offsets = (
            self.mean_squares - (distances.take(self.landmarks, axis=1) / self.unit) ** 2
        ) / 2
        # Unlike a matrix product, these sums do not depend on the other rows.
        places: Array = np.column_stack([(offsets * axis).sum(axis=1) for axis in self.axes])
        return places * self.unit

    def _check_loaded(self) -> None:
        count = len(self.landmarks)
        require(self.landmarks.dtype.kind == "i" and self.landmarks.min() >= 0, "the landmarks")
        require(self.mean_squares.shape == (count,) and self.axes.shape == (2, count), "the map")
