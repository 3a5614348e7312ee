"""Picks and packs the points that the report's map draws."""

from typing import Any

import numpy as np
import polars as pl

from untaught.charts.svg import PALETTE

MAX_POINTS = 20_000
_MIN_PER_GROUP = 20
_GRID = 4000


def map_points(rows: pl.DataFrame) -> dict[str, Any]:
    """A bounded sample of the rows' places on a grid that keeps proportions, with their groups."""
    points = rows.select("map_x", "map_y", "cluster")
    if points.height > MAX_POINTS:
        points = points[np.random.default_rng(0).permutation(points.height)]
        # A plain sample could miss a small group altogether.
        position = pl.int_range(pl.len())
        points = points.filter(
            (position < MAX_POINTS) | (position.over("cluster") < _MIN_PER_GROUP)
        )
    places = points.select("map_x", "map_y").to_numpy()
    places = places - places.min(axis=0)
    grid = np.rint(places / (places.max() or 1.0) * _GRID).astype(int)
    return {
        "x": grid[:, 0].tolist(),
        "y": grid[:, 1].tolist(),
        "group": points["cluster"].to_list(),
        "palette": PALETTE,
    }
