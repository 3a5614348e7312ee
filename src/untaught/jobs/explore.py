"""The main job: find the groups in a table, and say what sets them apart."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from untaught.anomaly.detector import AnomalyDetector
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.jobs import arguments, mapping, sentences
from untaught.jobs.anomalies import about_anomalies, find_anomalies
from untaught.jobs.describe_columns import describe_columns
from untaught.jobs.describe_groups import describe_groups
from untaught.jobs.explore_model import ExploreModel, for_new_rows, number_by_size, renumbered
from untaught.jobs.findings import Findings
from untaught.jobs.methods import checked_method
from untaught.jobs.stability import STABLE
from untaught.jobs.table_rules import table_rules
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
    map: str = "neighbors",
    false_alarms: float = 0.01,
    base_rate: float | None = None,
    ordered: bool | None = None,
    ignore: Sequence[str] | None = None,
    only: Sequence[str] | None = None,
    kinds: Mapping[str, str] | None = None,
    seed: int = 0,
    **reading: Any,
) -> Findings:
    """Find the groups and anomalies in a file, a frame or anything else that `read_table` takes.

    `k` sets the number of groups, which is otherwise chosen from the data. `method` is "auto",
    "kmeans", "mixture", "kmedoids" or "hierarchy"; the last takes a `linkage`. With `distances`,
    `data` is a square matrix of distances. `map` is "neighbors", "pca", "som" or "elastic".
    `false_alarms` is a ceiling on the share of normal rows
    flagged, `base_rate` the share that you expect to be real anomalies, and `ordered` whether the
    rows are in time order. `ignore`, `only` and `kinds` go to `TableEncoder`, and other keywords to
    `read_table`. The same data and `seed` always give the same findings. Nothing is written until
    you call `write`.

    >>> findings = explore(DEMO_TABLE, k=3)
    >>> findings.rows["cluster"].n_unique()
    3
    """
    k = None if k is None else arguments.whole_number("k", k, lowest=1)
    seed = arguments.whole_number("seed", seed, lowest=0)
    false_alarms = arguments.share("false_alarms", false_alarms, 1e-6, 0.5)
    base_rate = None if base_rate is None else arguments.share("base_rate", base_rate, 0, 1)
    method, map = checked_method(method, linkage), mapping.checked_map(map)
    if distances:
        from untaught.jobs.explore_distances import explore_distances

        if ignore or only or kinds:
            raise InputError("ignore, only and kinds choose columns; a distance matrix has none.")
        return explore_distances(data, k=k, method=method, linkage=linkage, seed=seed, **reading)

    with progress.task("Reading the table"):
        table = load_table(data, **reading)
        columns: dict[str, Any] = {
            "ignore": arguments.names(ignore),
            "only": arguments.names(only),
            "kinds": dict(kinds) if kinds else None,
        }
        encoder = TableEncoder(**columns)
        features = encoder.fit_transform(table)

    grouping, clusters = find_groups(
        features, encoder.feature_columns_, k=k, method=method, linkage=linkage or "ward", seed=seed
    )
    group_of = number_by_size(grouping.labels, grouping.k)
    labels = renumbered(grouping.labels, group_of, encoder.blank_rows(table))
    clusters["unassigned"] = int(np.sum(labels < 0))

    with progress.task("Describing groups"):
        groups, described = describe_groups(table, encoder.plans_, features, labels, grouping.k)
        for group, label in zip(groups, np.argsort(group_of), strict=True):
            group.update(_trust(grouping, label))
        clusters.update(described_rows=described, groups=groups)
        if grouping.method.name == "hierarchy":
            clusters["tree"] = _tree(grouping, group_of, len(features))

    order = "auto" if ordered is None else bool(ordered)
    detector = AnomalyDetector(
        false_alarms=false_alarms, ordered=order, random_state=seed, **columns
    )
    detector.fit_quietly(table)
    alarms, anomalies = find_anomalies(detector, table, new=False, base_rate=base_rate)

    with progress.task("Drawing the map"):
        projection, drawn = mapping.fit_map(map, features, encoder.get_feature_names_out(), seed)
        kept = for_new_rows(grouping.clusterer, clusters)
        model = ExploreModel(
            encoder, grouping.clusterer, group_of, detector, projection, kept, drawn
        )
        results = model.results(features, alarms, labels)

    with progress.task("Finding rules"):
        rules, rule_search, about_rules = table_rules(table, encoder.plans_)

    summary = {
        "job": "explore",
        "source": table.name,
        "seed": seed,
        "n_rows": len(features),
        "columns": describe_columns(table, encoder),
        "notes": table.notes,
        "clusters": clusters,
        "anomalies": anomalies,
        "map": drawn,
        "rules": rules,
        "rule_search": rule_search,
    }
    summary["findings"] = [
        *sentences.about_matrix(table),
        *sentences.about_groups(summary),
        *about_anomalies(anomalies),
        *about_rules,
        *sentences.about_columns(summary),
    ]
    return Findings(summary, table, results, model)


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
