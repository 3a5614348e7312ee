"""Fits the detector's parts, and blends their scores into one."""

from dataclasses import dataclass

import numpy as np

from untaught.anomaly.columns import Columns, Seen
from untaught.anomaly.combinations import Combinations
from untaught.anomaly.distances import Ellipsoid, NearestOfFew
from untaught.anomaly.forest import IsolationForest
from untaught.anomaly.relations import Relations
from untaught.core.arrays import Array

METHODS = ("auto", "robust", "neighbors", "pca", "forest")
_CORE = 0.5
_LEAST_SPREAD = 0.02  # of a log distance, so that among near-identical rows a hair is no anomaly
MOST_FROM_CORE = 4.0
# Typical value and spread of the worst miss and of the surprise, which have scales of their own.
_NATURAL = np.array([[1.0, 1.0], [0.6, 0.8]])
# The core ranks the ordinary rows best. The other parts start behind it and then grow faster.
_LAG, _CATCH_UP = 2.8, 1.8


@dataclass(frozen=True)
class Scorer:
    """`distance` judges a row as a whole. Under `method="auto"`, so does the distance from the
    `core`, the most typical half of the rows, and `relations` and `combinations` count too. Those
    two give the reasons under every method."""

    distance: Ellipsoid | NearestOfFew | IsolationForest
    core: NearestOfFew | None
    relations: Relations
    combinations: Combinations

    @classmethod
    def fit(
        cls, seen: Seen, columns: Columns, allowance: Array, method: str, rng: np.random.Generator
    ) -> "Scorer":
        features, core = seen.features, None
        forest = IsolationForest(random_state=int(rng.integers(2**31)))
        distance: Ellipsoid | NearestOfFew | IsolationForest
        if method == "forest":
            distance = forest.fit(features)
        elif method == "pca":
            distance = Ellipsoid.reconstruction(features, allowance)
        elif method == "robust":
            distance = Ellipsoid.robust(features, allowance)
        else:
            distance = NearestOfFew.fit(features, allowance, 32, rng)
        if method == "auto":
            typical = forest.fit(features).score_samples(features)
            inner = seen.plain[typical >= np.quantile(typical, 1 - _CORE)]
            core = NearestOfFew.fit(inner, allowance, 16, rng)
        combinations = Combinations.fit(seen.levels, columns.coders)
        return cls(distance, core, Relations.fit(seen, allowance), combinations)

    def parts(self, seen: Seen) -> Array:
        """(parts, rows): the distance alone, or the core's, that, the miss and the surprise."""
        if isinstance(self.distance, IsolationForest):
            return -self.distance.score_samples(seen.features)[None].astype(np.float64)
        parts = [self.distance.score(seen.features)]
        if self.core:
            surprises = self.combinations.surprises(seen.levels)[0]
            parts = [self.core.score(seen.plain), *parts, self.relations.score(seen), surprises]
        return np.array(parts, np.float64)


@dataclass(frozen=True)
class Blend:
    """Puts the parts on one scale, on which normal rows lie around 0, give or take 1."""

    centers: Array
    spreads: Array

    @classmethod
    def fit(cls, parts: Array) -> "Blend":
        low, middle, high = np.quantile(parts, (0.2, 0.5, 0.85), axis=1)
        spreads = np.maximum((high - low) / 1.88, (high - middle) / 1.04).clip(_LEAST_SPREAD)
        if len(parts) > 1:
            middle[-2:], spreads[-2:] = np.maximum([middle[-2:], spreads[-2:]], _NATURAL)
        return cls(middle, spreads)

    def score(self, parts: Array) -> Array:
        """A maximum, so that any one part can raise an alarm. Any but the core's: a whole
        minority group lies far from the core, and is still normal."""
        score, *others = (parts - self.centers[:, None]) / self.spreads[:, None]
        if others:
            score = np.where(score > 0, score / np.hypot(1, score / MOST_FROM_CORE), score)
        for other in others:
            score = np.maximum(score, _CATCH_UP * (other - _LAG))
        return np.asarray(score)
