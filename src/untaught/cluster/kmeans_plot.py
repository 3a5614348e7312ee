"""Turns k-means centers, or the steps that led to them, into a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from untaught.blocks import nearest_centers
from untaught.charts.figure import Figure
from untaught.charts.voronoi import Frame, voronoi_figure
from untaught.charts.wording import count, number
from untaught.cluster.lloyd import Step

_STILL_POINTS, _MOVING_POINTS, _FRAMES = 10_000, 2_000, 30


def plot_kmeans(X: Any, result: Step, steps: Sequence[Step], axes: Sequence[str]) -> Figure:
    """The fitted `result`, after Lloyd's `steps` if there are any."""
    total, most = X.shape[0], _MOVING_POINTS if steps else _STILL_POINTS
    sampled = ""
    if total > most:
        X = X[np.random.default_rng(0).choice(total, most, replace=False)]
        sampled = f" ({most:,} of {total:,} rows shown)"
    points = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)

    def frame(step: Step, title: str) -> Frame:
        caption = f"{title}: sum of squares {number(step.sum_of_squares)}{sampled}"
        return Frame(step.centers, nearest_centers(points, step.centers), caption)

    # Centers move most at first, so a long run loses its late steps sooner than its early ones.
    shown = list(range(len(steps)))
    if len(steps) > _FRAMES:
        shown = sorted({round(float(each)) - 1 for each in np.geomspace(1, len(steps), _FRAMES)})
    frames = [frame(steps[index], f"Iteration {index}" if index else "Start") for index in shown]
    if not steps:
        frames.append(frame(result, count(len(result.centers), "center")))
    elif not np.isclose(result.sum_of_squares, steps[-1].sum_of_squares, rtol=1e-6, atol=0):
        frames.append(frame(result, "The fitted model"))
    return voronoi_figure(points, frames, axes)
