"""What batch training shares: a flat start, and each node's sum of the rows that it wins."""

import numpy as np

from untaught.blocks import rows_of
from untaught.blocks.rows import COUNT, WEIGHT, Rows
from untaught.cluster.lloyd import ClusterSums
from untaught.core.arrays import Array
from untaught.decompose.pca import PCA
from untaught.maps.grid import Grid


class Winners:
    """Follows which node wins each row while the nodes move."""

    def __init__(self, rows: Rows, nodes: Array) -> None:
        self.rows, self.nodes = rows, nodes
        self._tracker, self._sums = rows.track(nodes), ClusterSums(rows, len(nodes))
        self.moved = rows.count

    @property
    def labels(self) -> Array:
        return self._tracker.labels

    def totals(self) -> Array:
        """For each node, its rows' sum as measured from `rows.origin`, and then their number."""
        self.moved, table = self._sums.follow(self.labels), self._sums.table
        # A node that lost all its rows keeps a residue of rounding.
        return np.asarray(table[:, [*range(self.rows.width), WEIGHT]] * (table[:, [COUNT]] > 0))

    def move_to(self, nodes: Array) -> None:
        self.nodes = np.ascontiguousarray(nodes)
        self._tracker.move_to(self.nodes)


def at_most(rows: Rows, count: int, rng: np.random.Generator) -> Rows:
    """A uniform sample of `count` rows, or all of them if they are few."""
    if rows.count <= count:
        return rows
    return rows_of(rows.X[np.sort(rng.choice(rows.count, count, False))], None, rows.centers)


def scaled(rows: Rows, points: Array) -> Array:
    """`points` in units in which the rows lie near zero and have a moderate size."""
    return np.asarray((points - rows.origin) * rows.scale)


def principal_plane(points: Array) -> Array:
    """The two main directions of `points`, as rows. One that does not exist is zero."""
    directions = np.zeros((2, points.shape[1]))
    if np.ptp(points, axis=0).any():
        found = min(2, *points.shape)
        directions[:found] = PCA(found).fit(points).components_
    return directions


def flat_start(rows: Rows, grid: Grid) -> Array:
    """The grid spread over the rows' principal plane, its longer side along the first axis."""
    points = scaled(rows, rows.X)
    mean, directions = points.mean(axis=0), principal_plane(points)
    spread = ((points - mean) @ directions.T).std(axis=0)
    places = grid.places[:, :: 1 if grid.width >= grid.height else -1]
    places = (places - places.mean(axis=0)) / np.maximum(places.std(axis=0), 0.5)
    return np.asarray(rows.origin + (mean + (places * spread) @ directions) / rows.scale)
