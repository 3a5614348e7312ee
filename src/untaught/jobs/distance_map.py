"""The map of items of which only the distances are known."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from untaught.core.arrays import Array
from untaught.core.model_file import require
from untaught.maps.mds import MDS

LANDMARKS = 1000


@dataclass(frozen=True)
class DistanceMap:
    """Puts any item on the plane, given its distances to the items that `scaling` laid out."""

    landmarks: Array
    scaling: MDS
    variance_kept: float

    @classmethod
    def fit(cls, matrix: Array, rng: np.random.Generator) -> "DistanceMap":
        """Lay out all items, or a sample of `LANDMARKS`."""
        landmarks = np.sort(rng.permutation(len(matrix))[:LANDMARKS])
        scaling = MDS(metric="precomputed", random_state=int(rng.integers(2**31)))
        among = matrix[np.ix_(landmarks, landmarks)]
        drawn = pdist(scaling.fit_transform(among) / scaling.unit_)
        given = squareform(among, checks=False) / scaling.unit_
        # The squared correlation of the two. Equal distances have none, and are kept or not.
        varied = np.ptp(given) > 0 and np.ptp(drawn) > 0
        kept = np.corrcoef(given, drawn)[0, 1] ** 2 if varied else scaling.stress_ < 1e-6
        return cls(landmarks, scaling, round(float(kept), 6))

    def place(self, distances: Array) -> Array:
        """Two coordinates for each row of distances, in the distances' unit."""
        return self.scaling.transform(distances.take(self.landmarks, axis=1))

    def sentence(self) -> str:
        """How well the map keeps the distances, beside chance."""
        return (
            f"The map has a stress of {self.scaling.stress_:.2f}, where 0 keeps every distance; "
            f"the same distances shuffled give {self.scaling.shuffled_stress_:.2f}."
        )

    def _check_loaded(self) -> None:
        require(self.landmarks.dtype.kind == "i" and self.landmarks.min() >= 0, "the landmarks")
        require(self.scaling.metric == "precomputed", "the map's metric")
        require(self.scaling.embedding_.shape == (len(self.landmarks), 2), "the map")
