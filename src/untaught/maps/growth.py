"""A start for curves and sheets that wind: grow a graph through the rows, and lay it out flat."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

from untaught.blocks import nearest_centers, rows_of
from untaught.blocks.rows import Rows
from untaught.cluster.lloyd import Lloyd
from untaught.cluster.seeding import kmeans_plus_plus
from untaught.core.arrays import Array
from untaught.kernels.neighbors import Neighbors
from untaught.maps.batch import scaled
from untaught.maps.grid import Grid


class Unrolled(NamedTuple):
    points: Array
    places: Array  # two coordinates for each point, from 0, the longer direction first

    @property
    def aspect(self) -> float:
        """Length over width, as far as a grid should follow it."""
        length, width = self.places.max(axis=0)
        return float(max(length / max(width, length / 6), 1))

    def nodes_on(self, grid: Grid) -> Array:
        """The node at which each point belongs."""
        shares = self.places / np.maximum(self.places.max(axis=0), 1e-300)
        places = shares[:, :: 1 if grid.width >= grid.height else -1] * grid.places[-1]
        return nearest_centers(np.ascontiguousarray(places), grid.places)


def grow(rows: Rows, sheet: bool, rng: np.random.Generator) -> Unrolled | None:
    """Principal points and their places on a flat chart; None if there are too few of them.

    A spanning tree of shortest links joins the points. For a sheet, so does each pair that is the
    nearest two of some row (Martinetz and Schulten, 1994). Distances along these links, not through
    the air, then give each point its place (Isomap: Tenenbaum, de Silva and Langford, 2000).
    """
    count = min(rows.count // 6, 200 if sheet else 100)
    if count < 4:
        return None
    rows = rows_of(rows.X, None, count)
    solution = Lloyd(10).run(rows, kmeans_plus_plus(rows, count, rng))
    centers = solution.centers[np.unique(solution.labels)]
    if len(centers) < 4:
        return None

    points = scaled(rows, centers)
    gaps = cdist(points, points)
    linked = minimum_spanning_tree(gaps).toarray() > 0
    if sheet:
        linked[tuple(Neighbors(points).nearest(scaled(rows, rows.X), 2)[1].T)] = True
    squares = shortest_path(gaps * linked, directed=False) ** 2
    if not np.isfinite(squares).all():
        return None
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    sizes, axes = np.linalg.eigh(squares)
    flat = axes[:, :2] * np.sqrt(np.abs(sizes[:2]))
    flat *= np.sign(flat[np.abs(flat).argmax(axis=0), [0, 1]])
    return Unrolled(centers, flat - flat.min(axis=0))
