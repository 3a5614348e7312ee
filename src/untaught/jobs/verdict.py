"""Groups the rows, and says whether the result is groups, slices of one cloud, or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.jobs import k_curve
from untaught.jobs.methods import Method, count_distinct, draw
from untaught.jobs.relatedness import strongest_link
from untaught.jobs.stability import STABLE, cross_counts, group_stability

_KEPT_WHOLE = 0.9  # the share of rows that must stay with the bulk of their natural group


@dataclass(frozen=True)
class Grouping:
    """A fitted method. `labels` are in its own numbering, with -1 for unassigned rows."""

    method: Method
    clusterer: Any
    k: int
    labels: Array
    stability: Array  # of each group; empty where there is only one

    @classmethod
    def fit(cls, method: Method, features: Array) -> "Grouping":
        clusterer = method.fit(features)
        k, labels = method.k or int(clusterer.n_clusters_), clusterer.predict(features)
        valleys = getattr(clusterer, "separations_", np.empty(0))
        stability = group_stability(method, features, labels, k, valleys) if k > 1 else np.empty(0)
        return cls(method, clusterer, k, labels, stability)


def find_groups(
    features: Array, columns: Sequence[str], *, k: int | None, method: str, linkage: str, seed: int
) -> tuple[Grouping, dict[str, Any]]:
    """The grouping to show, and the verdict on it with its evidence.

    AutoCluster always judges whether the table has groups, whichever method then cuts it.
    """
    if k and k > (most := count_distinct(features, enough=k)):
        raise InputError(f"Cannot make {k:,} groups from {most:,} distinct rows. Lower k.")

    with progress.task("Looking for groups"):
        natural = Grouping.fit(Method("auto", None, seed), features)
        has_groups = bool((natural.stability >= STABLE).any())

    with progress.task("Checking against chance"):
        link = strongest_link(features, columns, seed)
        related = bool(link and link["related"])
        candidates = k_curve.k_curve(features, k or natural.k, seed)

    if k:
        size, chosen_by = k, "user"
    elif has_groups:
        size, chosen_by = natural.k, "density"
    else:
        size, chosen_by = (k_curve.slices_k(candidates), "elbow") if related else (1, "chance")

    if method == "auto" and chosen_by == "density":
        grouping = natural
    else:
        name = "kmeans" if method == "auto" or size == 1 else method
        with progress.task("Grouping the rows"):
            grouping = Grouping.fit(Method(name, size, seed, linkage), features)

    if size > 1 and has_groups and (grouping is natural or _follows(grouping, natural)):
        verdict = "groups"
    else:
        verdict = "slices" if size > 1 and (has_groups or related) else "none"

    scored = draw(np.arange(len(features)), k_curve.SILHOUETTE_ROWS, np.random.default_rng(seed))
    return grouping, {
        "verdict": verdict,
        "k": size,
        "method": grouping.method.name,
        "chosen_by": chosen_by,
        "natural_k": natural.k if has_groups else 1,
        "unstable_k": natural.k if natural.k > 1 and not has_groups else None,
        "unassigned": int(np.sum(grouping.labels < 0)),
        "stability": round(float(grouping.stability.mean()), 4) if size > 1 else None,
        "silhouette": k_curve.silhouette(features[scored], grouping.labels[scored]),
        "strongest_link": link,
        "elbow": k_curve.elbow(candidates),
        "runners_up": k_curve.runners_up(candidates, size) if has_groups or related else [],
        "candidates": candidates,
        "fitted_rows": grouping.method.rows_used(len(features)),
        "search_rows": min(len(features), k_curve.CURVE_ROWS),
        "silhouette_rows": len(scored),
    }


def _follows(grouping: Grouping, natural: Grouping) -> bool:
    """Whether each group is made of whole natural groups, so that its borders lie in gaps."""
    counts = cross_counts(natural.labels, grouping.labels, natural.k)[1:, 1:]
    homes = set(counts.argmax(axis=1).tolist())
    return len(homes) == grouping.k and bool(counts.max(axis=1).sum() >= _KEPT_WHOLE * counts.sum())
