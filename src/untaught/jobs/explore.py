"""The main job: find the groups in a table, and say what sets them apart."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.decompose.pca import PCA
from untaught.jobs import sentences
from untaught.jobs.describe_columns import describe_columns
from untaught.jobs.describe_groups import describe_groups
from untaught.jobs.explore_model import ExploreModel, renumbered
from untaught.jobs.findings import Findings
from untaught.jobs.methods import checked_method
from untaught.jobs.stability import STABLE
from untaught.jobs.verdict import Grouping, find_groups
from untaught.tables.encoder import TableEncoder
from untaught.tables.read import load_table

DEMO_TABLE = Path(__file__).parent / "data" / "penguins.csv"


def explore(
    data: Any,
    *,
    k: int | None = None,
    method: str = "auto",
    linkage: str | None = None,
    distances: bool = False,
    ignore: Sequence[str] | None = None,
    only: Sequence[str] | None = None,
    kinds: Mapping[str, str] | None = None,
    seed: int = 0,
    **reading: Any,
) -> Findings:
    """Find the groups in a table: a file, a frame or anything else that `read_table` takes.

    `k` sets the number of groups, which is otherwise chosen from the data. `method` is "auto",
    "kmeans", "mixture", "kmedoids" or "hierarchy"; the last takes a `linkage`. With `distances`,
    `data` is a square matrix of distances. `ignore`, `only` and `kinds` go to `TableEncoder`, and
    other keywords to `read_table`. The same data and `seed` always give the same findings. Nothing
    is written until you call `write`.

    >>> findings = explore(DEMO_TABLE, k=3)
    >>> findings.rows["cluster"].n_unique()
    3
    """
    k = None if k is None else _whole_number("k", k, lowest=1)
    seed = _whole_number("seed", seed, lowest=0)
    method = checked_method(method, linkage)
    if distances:
        from untaught.jobs.explore_distances import explore_distances

        if ignore or only or kinds:
            raise InputError("ignore, only and kinds choose columns; a distance matrix has none.")
        return explore_distances(data, k=k, method=method, linkage=linkage, seed=seed, **reading)

    with progress.task("Reading the table"):
        table = load_table(data, **reading)
        encoder = TableEncoder(
            ignore=_names(ignore), only=_names(only), kinds=dict(kinds) if kinds else None
        )
        features = encoder.fit_transform(table)

    grouping, clusters = find_groups(
        features, encoder.feature_columns_, k=k, method=method, linkage=linkage or "ward", seed=seed
    )
    group_of = _number_by_size(grouping.labels, grouping.k)
    labels = renumbered(grouping.labels, group_of)

    with progress.task("Describing groups"):
        groups, described = describe_groups(table, encoder.plans_, features, labels, grouping.k)
        for group, label in zip(groups, np.argsort(group_of), strict=True):
            group.update(_trust(grouping, label))
        clusters.update(described_rows=described, groups=groups)
        if grouping.method.name == "hierarchy":
            clusters["tree"] = _tree(grouping, group_of, len(features))

    with progress.task("Drawing the map"):
        model = ExploreModel.keeping(
            encoder, grouping.clusterer, group_of, PCA(2).fit(features), clusters
        )
        results = model.results(features, labels)

    summary = {
        "job": "explore",
        "source": table.name,
        "seed": seed,
        "n_rows": len(features),
        "columns": describe_columns(table, encoder),
        "notes": table.notes,
        "clusters": clusters,
        "map": model.map_summary(),
    }
    summary["findings"] = sentences.about_groups(summary) + sentences.about_columns(summary)
    return Findings(summary, table, results, model)


def _number_by_size(labels: Array, k: int) -> Array:
    """Each label's new number: 0 for the largest group, and equal ones in order of appearance."""
    first_row = np.full(k + 1, len(labels))
    np.minimum.at(first_row, labels + 1, np.arange(len(labels)))
    sizes = np.bincount(labels + 1, minlength=k + 1)
    return np.argsort(np.lexsort((first_row[1:], -sizes[1:])))


def _trust(grouping: Grouping, label: int) -> dict[str, Any]:
    stability = round(float(grouping.stability[label]), 4) if grouping.k > 1 else None
    valleys = getattr(grouping.clusterer, "separations_", ())
    return {
        "stability": stability,
        "tentative": stability is not None and stability < STABLE,
        "separation": round(min(float(valleys[label]), 999.0), 2) if len(valleys) else None,
    }


def _tree(grouping: Grouping, group_of: Array, count: int) -> dict[str, Any]:
    from untaught.charts.dendrogram import tree_summary

    fitted, rows = grouping.clusterer, grouping.method.sample(np.arange(count))
    names = [f"row {row + 1}" for row in rows]
    return tree_summary(fitted.linkage_matrix_, names, group_of[fitted.labels_])


def _names(names: Sequence[str] | None) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else [*map(str, names)]


def _whole_number(name: str, value: Any, lowest: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not lowest <= int(value) < 2**32
    ):
        raise InputError(
            f"{name} must be a whole number from {lowest} to 2**32 - 1, not {value!r}."
        )
    return int(value)
