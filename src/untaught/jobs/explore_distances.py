"""Finds the groups among items of which only the distances are known."""

from typing import Any

import numpy as np

from untaught.charts.dendrogram import tree_summary
from untaught.charts.wording import count
from untaught.cluster.hierarchy import LINKAGES, Hierarchy
from untaught.cluster.medoids import KMedoids
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.threads import serial_blas
from untaught.jobs.arguments import whole_number
from untaught.jobs.distance_map import LANDMARKS, DistanceMap
from untaught.jobs.distance_model import DistanceModel
from untaught.jobs.distance_table import read_matrix
from untaught.jobs.distance_verdict import judge, silhouette
from untaught.jobs.explore_model import number_by_size
from untaught.jobs.findings import Findings

MAX_K = 15
_FEWEST_ITEMS = 3


def explore_distances(
    data: Any,
    *,
    k: int | None = None,
    method: str | None = None,
    linkage: str | None = None,
    seed: int = 0,
    **reading: Any,
) -> Findings:
    """Find the groups in a matrix of distances: a file, a frame or an array.

    `method` is "kmedoids" (the default) or "hierarchy", whose `linkage` is "average" unless given.
    Without `k`, the number of groups is the one with the best silhouette. Other keywords go to
    `read_table`.

    >>> findings = explore_distances([[0, 1, 9], [1, 0, 8], [9, 8, 0]], k=2)
    >>> findings.rows["cluster"].to_list()
    [0, 0, 1]
    """
    asked = None if k is None else whole_number("k", k, lowest=1)
    seed = whole_number("seed", seed, lowest=0)
    method, linkage = _checked_method(method, linkage)
    rng = np.random.default_rng(seed)

    with progress.task("Reading the distances"):
        found = read_matrix(data, **reading)
    matrix, names = found.matrix, found.names
    if len(matrix) < _FEWEST_ITEMS:
        raise InputError(f"Finding groups takes at least {_FEWEST_ITEMS} items, not {len(matrix)}.")
    distinct = len(np.unique(matrix.argmin(axis=1)))
    if asked and asked > distinct:
        raise InputError(f"Cannot make {asked:,} groups from {distinct:,} distinct items. Lower k.")

    def fit(distances: Array, size: int) -> KMedoids | Hierarchy:
        if linkage:
            return Hierarchy(size, linkage=linkage, metric="precomputed").fit(distances)
        return KMedoids(size, metric="precomputed", random_state=seed).fit(distances)

    tree = fit(matrix, 1) if linkage else None
    tried = sorted(
        {*range(2, min(MAX_K, distinct, max(2, len(matrix) // 3)) + 1), asked or 1} - {1}
    )
    splits, scores = {}, {}
    with progress.task("Choosing the number of groups", len(tried)) as advance:
        for size in tried:
            splits[size] = tree.cut(size) if tree else fit(matrix, size).labels_
            scores[size] = round(silhouette(matrix, splits[size]), 6)
            advance(1)
    best = max(scores, key=scores.__getitem__, default=1)
    k = judged = asked or best

    verdict, evidence = "none", None
    with progress.task("Comparing with chance"), serial_blas():
        if k > 1:
            verdict, evidence = judge(matrix, splits[k], lambda D: fit(D, judged).labels_, rng)
        projection = DistanceMap.fit(matrix, rng)
    if verdict == "none" and not asked:
        k = 1

    clusterer = fit(matrix, k)
    group_of = number_by_size(clusterer.labels_, k)
    labels = group_of[clusterer.labels_]
    clusters = {
        "verdict": verdict,
        "k": k,
        "method": method,
        "linkage": linkage,
        "silhouette": scores.get(k),
        "candidates": [{"k": size, "silhouette": score} for size, score in scores.items()],
        "evidence": evidence,
        "groups": [_describe(group, labels, matrix, names) for group in range(k)],
    }
    model = DistanceModel(clusterer, group_of, projection, names, found.headings, dict(clusters))
    if isinstance(clusterer, Hierarchy):
        clusters["tree"] = tree_summary(clusterer.linkage_matrix_, names, labels)

    notes = list(found.table.notes)
    if evidence and evidence["items_tested"] < len(matrix):
        notes.append(f"The comparison with chance used {evidence['items_tested']:,} random items.")
    if len(matrix) > LANDMARKS:
        notes.append(f"The map and its stress come from {LANDMARKS:,} random items.")
    summary = {
        "job": "explore_distances",
        "source": found.table.name,
        "seed": seed,
        "n_rows": len(matrix),
        "columns": found.columns(),
        "notes": notes,
        "clusters": clusters,
        "map": model.map_summary(),
        "findings": [*_sentences(clusters, len(matrix), asked), projection.sentence()],
    }
    return Findings(summary, found.table, model.results(matrix, clusterer.labels_), model)


def _checked_method(method: str | None, linkage: str | None) -> tuple[str, str | None]:
    if method is None or method == "auto":
        method = "hierarchy" if linkage else "kmedoids"
    if method not in ("kmedoids", "hierarchy"):
        raise InputError(f"For distances, method must be kmedoids or hierarchy, not {method!r}.")
    if linkage and method != "hierarchy":
        raise InputError("A linkage belongs to the method hierarchy. Drop one of the two.")
    if linkage and linkage not in LINKAGES:
        raise InputError(f"linkage must be one of {', '.join(LINKAGES)}, not {linkage!r}.")
    return method, (linkage or "average") if method == "hierarchy" else None


def _describe(group: int, labels: Array, matrix: Array, names: list[str]) -> dict[str, Any]:
    members = np.flatnonzero(labels == group)
    if not len(members):
        raise InputError("Too many items are at distance 0 for this many groups. Lower k.")
    medoid = members[np.argmin([matrix[member, members].sum() for member in members])]
    distances = matrix[medoid, members]
    return {
        "id": group,
        "size": len(members),
        "share": len(members) / len(labels),
        "name": f"around {names[medoid]}" if len(members) > 1 else f"{names[medoid]} alone",
        "medoid": names[medoid],
        "mean_distance": float(distances.mean()),
        "members": [names[member] for member in members[np.argsort(distances, kind="stable")]],
    }


def _sentences(clusters: dict[str, Any], items: int, asked: int | None) -> list[str]:
    k, evidence, among = clusters["k"], clusters["evidence"], count(items, "item")
    if asked == 1:
        return [f"All {among} are in one group, as asked."]
    if not evidence:
        return [f"No groups: all {among} are at distance 0."]
    score = f"{evidence['silhouette']:.2f}"
    cloud = f"a single cloud of the same shape can reach {evidence['one_cloud']:.2f} by chance"
    if clusters["verdict"] == "groups":
        return [f"Found {k:,} groups among {among}.", f"Their silhouette is {score}; {cloud}."]
    if clusters["verdict"] == "slices":
        gaps = ", but no clear gap parts them" * (evidence["silhouette"] > evidence["one_cloud"])
        return [
            f"No clear groups: the {among} are cut into {k:,} slices of near neighbors.",
            f"Their silhouette is {score}, and {cloud}{gaps}.",
        ]
    return [
        f"No groups among {among}."
        + (f" They are cut into {k:,} parts, as asked." if asked else ""),
        f"The {'' if asked else 'best '}split has a silhouette of {score}. Up to 0.25 is weak, and "
        f"the same distances shuffled can reach {evidence['shuffled']:.2f}.",
    ]
