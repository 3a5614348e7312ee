"""What `explore` learned, ready to label new rows."""

from typing import Any

import numpy as np
import polars as pl

from untaught.anomaly.detector import AnomalyDetector
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.model_file import Saved, require
from untaught.jobs import arguments, mapping, sentences
from untaught.jobs.anomalies import about_anomalies, find_anomalies
from untaught.jobs.describe_columns import describe_columns
from untaught.jobs.findings import Findings
from untaught.tables.encoder import TableEncoder
from untaught.tables.read import Table, load_table
from untaught.tables.write import with_results


class ExploreModel(Saved):
    """The fitted steps of `explore`.

    `group_of[label]` is the number, by size, of the clusterer's `label`. `clusters` holds the
    verdict, and each group's name and share.
    """

    def __init__(
        self,
        encoder: TableEncoder,
        clusterer: Any,
        group_of: Array,
        detector: AnomalyDetector,
        projection: Any,
        clusters: dict[str, Any],
        map_summary: dict[str, Any],
    ) -> None:
        self.encoder = encoder
        self.clusterer = clusterer
        self.group_of = group_of
        self.detector = detector
        self.projection = projection
        self.clusters = clusters
        self.map_summary = map_summary

    def apply(self, rows: Any, **reading: Any) -> pl.DataFrame:
        """The rows of a path or frame, with the result columns of `explore` added."""
        table = self.read(rows, **reading)
        return with_results(table.values, self._labelled(table)[0])

    def findings_for(self, data: Any, base_rate: float | None = None, **reading: Any) -> Findings:
        """The labelled rows, with each group's share of them beside its share when fitted."""
        base_rate = None if base_rate is None else arguments.share("base_rate", base_rate, 0, 1)
        with progress.task("Labelling rows"):
            table = self.read(data, **reading)
            results, anomalies = self._labelled(table, base_rate)

        labels, fitted = results["cluster"].to_numpy(), self.clusters
        unassigned, *sizes = np.bincount(labels + 1, minlength=fitted["k"] + 1).tolist()
        groups = [
            group | {"size": size, "share": size / len(labels), "fitted_share": group["share"]}
            for group, size in zip(fitted["groups"], sizes, strict=True)
        ]
        summary = {
            "job": "apply",
            "source": table.name,
            "n_rows": len(labels),
            "columns": describe_columns(table, self.encoder),
            "notes": table.notes,
            "clusters": fitted | {"unassigned": unassigned, "groups": groups},
            "anomalies": anomalies,
            "map": self.map_summary,
        }
        summary["findings"] = [
            *sentences.about_new_rows(summary),
            *about_anomalies(anomalies),
            *sentences.about_columns(summary),
        ]
        return Findings(summary, table, results, self)

    def read(self, rows: Any, **reading: Any) -> Table:
        """Read new rows as the fitted ones were read. Keywords are those of `read_table`."""
        return load_table(rows, like=self.encoder.reading_, **reading)

    def _labelled(
        self, table: Table, base_rate: float | None = None
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        features = self.encoder.transform(table)
        alarms, anomalies = find_anomalies(self.detector, table, new=True, base_rate=base_rate)
        labels = self.clusterer.predict(features)
        groups = renumbered(labels, self.group_of, self.encoder.blank_rows(table))
        return self.results(features, alarms, groups), anomalies

    def results(self, features: Array, alarms: pl.DataFrame, groups: Array) -> pl.DataFrame:
        """The result columns for encoded rows."""
        places = mapping.places(self.projection, features)
        return pl.DataFrame(
            {"cluster": groups, **alarms.to_dict(), "map_x": places[:, 0], "map_y": places[:, 1]}
        )

    def _check_loaded(self) -> None:
        clusterer, width = self.clusterer, self.clusterer.n_features_in_
        counts = ("n_clusters_", "n_clusters", "n_components")
        k = next((getattr(clusterer, name) for name in counts if hasattr(clusterer, name)), 0)
        require(k == self.clusters["k"] == len(self.group_of), "the number of groups")
        require(len(self.encoder.feature_columns_) == width, "the number of features")
        require(self.projection.n_features_in_ == width, "the map's features")
        require(self.group_of.dtype.kind == "i", "the groups' numbers")
        require(np.array_equal(np.sort(self.group_of), np.arange(k)), "the groups' numbers")
        require([group["id"] for group in self.clusters["groups"]] == [*range(k)], "the groups")


def for_new_rows(clusterer: Any, clusters: dict[str, Any]) -> dict[str, Any]:
    """What a model keeps of the summary's `clusters`: no typical rows. The clusterer loses its
    labels too, unless it predicts from them."""
    if clusters["method"] not in ("kmedoids", "hierarchy"):
        vars(clusterer).pop("labels_", None)
    groups = [{key: each[key] for key in ("id", "name", "share")} for each in clusters["groups"]]
    return {key: clusters[key] for key in ("verdict", "k", "method")} | {"groups": groups}


def number_by_size(labels: Array, k: int) -> Array:
    """Each label's new number: 0 for the largest group, and equal ones in order of appearance."""
    first_row = np.full(k + 1, len(labels))
    np.minimum.at(first_row, labels + 1, np.arange(len(labels)))
    sizes = np.bincount(labels + 1, minlength=k + 1)
    return np.argsort(np.lexsort((first_row[1:], -sizes[1:])))


def renumbered(labels: Array, group_of: Array, blank: Array | None = None) -> Array:
    """The labels as group numbers. Unassigned rows stay -1, and `blank` rows join them wherever
    there are groups to choose between."""
    if blank is not None and len(group_of) > 1:
        labels = np.where(blank, -1, labels)
    return np.asarray(np.append(group_of, -1)[labels])
