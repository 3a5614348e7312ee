"""What `explore_distances` learned, ready to label new items."""

from typing import Any

import numpy as np
import polars as pl

from untaught.charts.wording import count, group_noun
from untaught.cluster.hierarchy import Hierarchy
from untaught.cluster.medoids import KMedoids
from untaught.core.arrays import Array
from untaught.core.model_file import Saved, require
from untaught.jobs.distance_map import DistanceMap
from untaught.jobs.distance_table import read_new_rows
from untaught.jobs.findings import Findings


class DistanceModel(Saved):
    """Labels new items from their distances to the fitted ones, which are called `names`.

    `group_of[label]` is the number, by size, of the clusterer's `label`.
    """

    def __init__(
        self,
        clusterer: KMedoids | Hierarchy,
        group_of: Array,
        projection: DistanceMap,
        names: list[str],
        headings: list[str] | None,
        clusters: dict[str, Any],
    ) -> None:
        self.clusterer = clusterer
        self.group_of = group_of
        self.projection = projection
        self.names = names
        self.headings = headings
        self.clusters = clusters

    def apply(self, rows: Any, **reading: Any) -> pl.DataFrame:
        """Rows of distances to the fitted items, with `cluster`, `map_x` and `map_y` added."""
        return self.findings_for(rows, **reading).rows

    def findings_for(self, data: Any, **reading: Any) -> Findings:
        """`apply`, with a summary and a report. Keywords are those of `read_table`."""
        new = read_new_rows(data, self.names, self.headings, **reading)
        results = self.results(new.matrix, self.clusterer.predict(new.matrix))
        k, total = self.clusters["k"], results.height
        sizes = np.bincount(results["cluster"].to_numpy(), minlength=k).tolist()
        groups = [
            {
                "id": group["id"],
                "name": group["name"],
                "size": size,
                "share": size / total,
                "fitted_share": group["share"],
            }
            for group, size in zip(self.clusters["groups"], sizes, strict=True)
        ]
        kind = group_noun(self.clusters["verdict"], k)
        summary = {
            "job": "apply_distances",
            "source": new.table.name,
            "n_rows": total,
            "columns": new.columns(),
            "notes": new.table.notes,
            "clusters": {"verdict": self.clusters["verdict"], "k": k, "groups": groups},
            "map": self.map_summary(),
            "findings": [f"Sorted {count(total, 'item')} into the model's {count(k, kind)}."],
        }
        return Findings(summary, new.table, results, self)

    def results(self, distances: Array, labels: Array) -> pl.DataFrame:
        """The result columns for rows of distances and the clusterer's labels for them."""
        across, up = self.projection.place(distances).T
        return pl.DataFrame({"cluster": self.group_of[labels], "map_x": across, "map_y": up})

    def map_summary(self) -> dict[str, Any]:
        """How well the map keeps the distances."""
        scaling = self.projection.scaling
        return {
            "method": "mds",
            "stress": round(scaling.stress_, 6),
            "shuffled_stress": round(scaling.shuffled_stress_, 6),
            "variance_kept": self.projection.variance_kept,
            "right": ["widest direction"],
            "up": ["second widest direction"],
        }

    def _check_loaded(self) -> None:
        model, k = self.clusterer, self.clusters["k"]
        require(model.metric == "precomputed", "the metric")
        require(model.n_features_in_ == len(self.names), "the number of items")
        require(self.projection.landmarks.max() < len(self.names), "the landmarks")
        require(self.group_of.dtype.kind == "i" and model.n_clusters == k, "the groups' numbers")
        require(np.array_equal(np.sort(self.group_of), np.arange(k)), "the groups' numbers")
        require([group["id"] for group in self.clusters["groups"]] == [*range(k)], "the groups")
