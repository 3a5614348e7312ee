"""The main job: find the groups in a table, and say what sets them apart."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from untaught.cluster.kmeans import KMeans
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.decompose.pca import PCA
from untaught.jobs import sentences
from untaught.jobs.choose_k import choose_k
from untaught.jobs.describe_columns import describe_columns
from untaught.jobs.describe_groups import describe_groups
from untaught.jobs.explore_model import ExploreModel
from untaught.jobs.findings import Findings
from untaught.tables.encoder import TableEncoder
from untaught.tables.read import load_table

DEMO_TABLE = Path(__file__).parent / "data" / "penguins.csv"


def explore(
    data: Any,
    *,
    k: int | None = None,
    ignore: Sequence[str] | None = None,
    only: Sequence[str] | None = None,
    kinds: Mapping[str, str] | None = None,
    seed: int = 0,
    **reading: Any,
) -> Findings:
    """Find the groups in a table: a file, a frame or anything else that `read_table` takes.

    `k` sets the number of groups, which is otherwise chosen from the data. `ignore`, `only` and
    `kinds` go to `TableEncoder`, and other keywords to `read_table`. The same data and `seed`
    always give the same findings. Nothing is written until you call `write`.

    >>> findings = explore(DEMO_TABLE, k=3)
    >>> findings.rows["cluster"].n_unique()
    3
    """
    k = None if k is None else _whole_number("k", k, lowest=1)
    seed = _whole_number("seed", seed, lowest=0)

    with progress.task("Reading the table"):
        table = load_table(data, **reading)
        encoder = TableEncoder(
            ignore=_names(ignore), only=_names(only), kinds=dict(kinds) if kinds else None
        )
        features = encoder.fit_transform(table)

    choice = choose_k(features, k, seed)

    with progress.task("Finding groups"):
        clusterer = KMeans(choice.k, random_state=seed).fit(features)
        group_of = _number_by_size(clusterer.labels_, choice.k)

    with progress.task("Describing groups"):
        groups = describe_groups(table, encoder.plans_, group_of[clusterer.labels_], choice.k)
        clusters = {**asdict(choice), "sum_of_squares": float(clusterer.inertia_), "groups": groups}

    with progress.task("Drawing the map"):
        projection = PCA(2).fit(features)
        del clusterer.labels_  # A saved model holds nothing about single rows.
        model = ExploreModel(encoder, clusterer, group_of, projection, clusters)
        results = model.results(features)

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
    first_row = np.full(k, len(labels))
    present, first = np.unique(labels, return_index=True)
    first_row[present] = first
    return np.argsort(np.lexsort((first_row, -np.bincount(labels, minlength=k))))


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
