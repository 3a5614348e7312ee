"""Turns Kohonen maps, codebooks and elastic nets into pictures."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from untaught.blocks import nearest_centers
from untaught.charts.figure import Figure
from untaught.charts.scatter import scatter
from untaught.charts.tiles import tiles
from untaught.charts.voronoi import Frame, voronoi_figure
from untaught.charts.wording import count
from untaught.core.arrays import Array, refuse_non_finite
from untaught.core.errors import InputError
from untaught.maps.batch import principal_plane
from untaught.maps.grid import Grid

_MOST_POINTS = 10_000


def column_names(model: Any) -> list[str]:
    numbered = (f"column {index}" for index in range(model.n_features_in_))
    return list(getattr(model, "feature_names_in_", numbered))


def plot_distances(grid: Grid, u_matrix: Array, winners: Array | None, labels: Any) -> Figure:
    title, notes = "Distance to neighboring nodes: dark ridges part groups", {}
    if labels is not None:
        if winners is None or np.shape(labels) != winners.shape:
            raise InputError("Give the rows as X, and one label for each.")
        votes = Counter(zip(winners.tolist(), map(str, labels), strict=True))
        notes = dict(pair for pair, _ in reversed(votes.most_common()))
    elif winners is not None:
        notes = {node: str(hits) for node, hits in Counter(winners.tolist()).items()}
    panels = [(title, u_matrix.ravel())]
    return Figure(tiles(grid.places, grid.hexagonal, panels, title, notes), title)


def plot_planes(
    grid: Grid, nodes: Array, names: list[str], columns: Sequence[int | str] | None
) -> Figure:
    index_of: dict[int | str, int] = {index: index for index in range(len(names))}
    index_of.update((name, index) for index, name in enumerate(names))
    chosen = [columns] if isinstance(columns, int | str) else columns
    panels = []
    for column in range(len(names)) if chosen is None else chosen:
        if column not in index_of:
            raise InputError(f"The map has no column {column!r}.")
        panels.append((names[index_of[column]], nodes[:, index_of[column]]))
    if not panels:
        raise InputError("Name at least one column to draw.")
    title = "Each column over the map"
    return Figure(tiles(grid.places, grid.hexagonal, panels, title), title)


def plot_codebook(X: Array, codebook: Array, names: list[str]) -> Figure:
    shown, title = _some(X), count(len(codebook), "code")
    if len(shown) < len(X):
        title += f" ({len(shown):,} of {len(X):,} rows shown)"
    view, axes = _view(X, names)
    frame = Frame(view(codebook), nearest_centers(shown, codebook), title)
    return voronoi_figure(view(shown), [frame], axes)


def plot_net(X: Array, labels: Any, grid: Grid, nodes: Array, names: list[str]) -> Figure:
    view, axes = _view(X, names)
    threads = [*grid.numbers, *grid.numbers.T] if grid.height > 1 else grid.numbers
    title = f"Elastic {'sheet' if grid.height > 1 else 'curve'} of {count(grid.size, 'node')}"
    lines = [view(nodes[thread]) for thread in threads]
    return Figure(scatter(view(X), labels, title=title, axes=axes, lines=lines), title)


def _some(X: Array) -> Array:
    return X[np.random.default_rng(0).permutation(len(X))[:_MOST_POINTS]]


def _view(X: Array, names: list[str]) -> tuple[Callable[[Array], Array], list[str]]:
    """The function that takes points to the picture's plane, and the names of its axes."""
    refuse_non_finite(X)
    if X.shape[1] <= 2:
        return lambda points: points @ np.eye(X.shape[1], 2), [*names, ""][:2]
    shown = _some(X).astype(np.float64)
    mean, plane = shown.mean(axis=0), principal_plane(shown)
    return lambda points: (points - mean) @ plane.T, ["principal axis 1", "principal axis 2"]
