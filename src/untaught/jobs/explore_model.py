"""What `explore` learned, ready to label new rows."""

from typing import Any

import numpy as np
import polars as pl

from untaught.cluster.kmeans import KMeans
from untaught.core.arrays import Array
from untaught.core.model_file import Saved, require
from untaught.decompose.pca import PCA
from untaught.tables.encoder import TableEncoder
from untaught.tables.read import Table, load_table
from untaught.tables.write import with_results


class ExploreModel(Saved):
    """The fitted steps of `explore`.

    `group_of[label]` is the number, by size, of the clusterer's `label`. `clusters` is the part of
    the summary that describes those groups.
    """

    def __init__(
        self,
        encoder: TableEncoder,
        clusterer: KMeans,
        group_of: Array,
        projection: PCA,
        clusters: dict[str, Any],
    ) -> None:
        self.encoder = encoder
        self.clusterer = clusterer
        self.group_of = group_of
        self.projection = projection
        self.clusters = clusters

    def apply(self, rows: Any, **reading: Any) -> pl.DataFrame:
        """The rows of a path or frame, with `cluster`, `map_x` and `map_y` added."""
        table = self.read(rows, **reading)
        return with_results(table.values, self.results(self.encoder.transform(table)))

    def read(self, rows: Any, **reading: Any) -> Table:
        """Read new rows as the fitted ones were read. Keywords are those of `read_table`."""
        return load_table(rows, like=self.encoder.reading_, **reading)

    def results(self, features: Array) -> pl.DataFrame:
        """The result columns for encoded rows. Fitted and new rows both come through here."""
        places = self.projection.transform(features).round(5)
        groups = self.group_of[self.clusterer.predict(features)]
        return pl.DataFrame({"cluster": groups, "map_x": places[:, 0], "map_y": places[:, 1]})

    def map_summary(self) -> dict[str, Any]:
        """How much of the variation the map keeps, and what its two directions mostly mean."""
        kept = float(self.projection.explained_variance_ratio_.sum())
        across, up = (self._main_columns(axis) for axis in self.projection.components_)
        return {"method": "pca", "variance_kept": round(kept, 6), "right": across, "up": up}

    def _main_columns(self, loadings: Array) -> list[str]:
        names = self.encoder.get_feature_names_out()
        weights = np.abs(loadings).round(6)
        return [
            f"{'higher' if loadings[index] > 0 else 'lower'} {names[index]}"
            for index in np.argsort(-weights, kind="stable")[:2]
            if weights[index] > weights.max() / 2
        ]

    def _check_loaded(self) -> None:
        k, width = self.clusterer.cluster_centers_.shape
        require(len(self.encoder.feature_columns_) == width, "the number of features")
        require(self.projection.components_.shape == (2, width), "the map's shape")
        require(self.group_of.dtype.kind == "i", "the groups' numbers")
        require(np.array_equal(np.sort(self.group_of), np.arange(k)), "the groups' numbers")
        require([group["id"] for group in self.clusters["groups"]] == [*range(k)], "the groups")
