"""The ways in which `explore` can group rows. Each is imported only when it is chosen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from untaught.core.arrays import Array
from untaught.core.errors import InputError

# The most rows that each method is fitted on. The last two need a distance for each pair.
FIT_ROWS = {
    "auto": 20_000,
    "kmeans": None,
    "mixture": 50_000,
    "kmedoids": 4_000,
    "hierarchy": 4_000,
}
LINKAGES = ("ward", "average", "complete", "single")


@dataclass(frozen=True)
class Method:
    """One method with its settings, ready to be fitted on any rows."""

    name: str
    k: int | None
    seed: int
    linkage: str = "ward"

    def rows_used(self, count: int) -> int:
        """How many of `count` rows a fit looks at."""
        return min(count, max(FIT_ROWS[self.name] or count, self.k or 0))

    def sample(self, rows: Array) -> Array:
        """The rows that a fit looks at."""
        return draw(rows, self.rows_used(len(rows)), np.random.default_rng(self.seed))

    def fit(self, features: Array) -> Any:
        """A fitted estimator with `predict`."""
        return self._estimator().fit(self.sample(features))

    def _estimator(self) -> Any:
        if self.name == "auto":
            from untaught.cluster.auto import AutoCluster

            return AutoCluster(random_state=self.seed)
        assert self.k
        if self.name == "mixture":
            from untaught.cluster.mixture import GaussianMixture

            return GaussianMixture(self.k, random_state=self.seed)
        if self.name == "kmedoids":
            from untaught.cluster.medoids import KMedoids

            return KMedoids(self.k, random_state=self.seed)
        if self.name == "hierarchy":
            from untaught.cluster.hierarchy import Hierarchy

            return Hierarchy(self.k, linkage=self.linkage)
        from untaught.cluster.kmeans import KMeans

        return KMeans(self.k, random_state=self.seed)


def checked_method(method: str, linkage: str | None) -> str:
    """The method that the two options name together."""
    if method not in tuple(FIT_ROWS):
        raise InputError(f"method must be one of {', '.join(FIT_ROWS)}, not {method!r}.")
    if linkage is None:
        return method
    if linkage not in LINKAGES:
        raise InputError(f"linkage must be one of {', '.join(LINKAGES)}, not {linkage!r}.")
    if method not in ("auto", "hierarchy"):
        raise InputError(f"linkage is a setting of the hierarchy method, not of {method}.")
    return "hierarchy"


def draw(rows: Array, size: int, random: np.random.Generator) -> Array:
    """`size` of the rows in their own order, or all of them if there are no more."""
    if len(rows) <= size:
        return rows
    return rows[np.sort(random.choice(len(rows), size, replace=False))]


def count_distinct(rows: Array, enough: int) -> int:
    """The number of different rows, counting no further than `enough`."""
    seen = set()
    for row in rows:
        seen.add((row + 0.0).tobytes())  # Adding zero turns -0.0 into 0.0.
        if len(seen) == enough:
            break
    return len(seen)
