"""Draws points in a plane, colored by label, in a picture of bounded size."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from untaught.charts.svg import ACCENT, PALETTE, element, svg
from untaught.core.arrays import Array
from untaught.core.errors import InputError

_WIDTH, _HEIGHT, _LEGEND_WIDTH, _MARGIN, _TOP = 640, 520, 130, 24, 36
# The palette, then four of Paul Tol's colors for color-blind readers.
_COLORS = (*PALETTE, "#882255", "#44aa99", "#7766cc", "#997700")
_OTHERS = "#b8b8b8"
_LAYERS = 8  # labels take turns, so that the last one does not cover the rest


def scatter(
    points: Array,
    labels: Any = None,
    *,
    title: str = "Map",
    axes: Sequence[str] = (),
    lines: Sequence[Array] = (),
    most: int = 10_000,
) -> Markup:
    """At most `most` of the `points`, by their first two columns, with one scale on both axes.

    The commonest `labels` get a color each and a legend. `axes` names the two directions, and
    each of `lines` is a path through places in the same plane, drawn over the points.
    """
    points, lines = _plane(points), [_plane(line) for line in lines]
    if labels is not None and np.shape(labels) != (len(points),):
        raise InputError(f"Expected {len(points)} labels, one a row, not shape {np.shape(labels)}.")
    shown = np.random.default_rng(0).permutation(len(points))[:most]
    if len(shown) < len(points):
        title += f" ({len(shown):,} of {len(points):,} rows shown)"
    right = _WIDTH - (0 if labels is None else _LEGEND_WIDTH)
    pixels = _fitted(np.vstack([points[shown], *lines]), right)

    paints, legend = np.full(len(shown), ACCENT), list[Markup]()
    if labels is not None:
        paints, legend = _colored(np.asarray(labels)[shown], right)
    parts = [element("text", title, x=_MARGIN, y=20, font_size=14, font_weight=600), *legend]
    parts.append(_dots(pixels(points[shown]), paints))
    for line in lines:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in pixels(line))
        parts.append(element("polyline", points=path, fill="none", stroke="currentColor"))
    if axes:
        turned = f"translate(12 {_HEIGHT / 2}) rotate(-90)"
        parts.append(element("text", axes[0], x=right / 2, y=_HEIGHT - 4, text_anchor="middle"))
        for name in axes[1:2]:
            parts.append(element("text", name, transform=turned, text_anchor="middle"))
    return svg(_WIDTH, _HEIGHT, title, parts)


def _plane(points: Array) -> Array:
    first = np.asarray(points, np.float64)[:, :2]
    return np.pad(first, ((0, 0), (0, 2 - first.shape[1])))


def _fitted(places: Array, right: int) -> Callable[[Array], Array]:
    """The function from places to pixels under which all of `places` just fit."""
    low, high = places.min(axis=0), places.max(axis=0)
    box = np.array([right - 2 * _MARGIN, _HEIGHT - _TOP - _MARGIN])
    unit = ((high - low) / box).max() or 1.0
    middle = np.array([_MARGIN, _TOP]) + box / 2
    return lambda points: middle + (points - (low + high) / 2) / unit * [1, -1]


def _colored(labels: Array, left: int) -> tuple[Array, list[Markup]]:
    """Each point's color, and the legend."""
    keys = labels if labels.dtype.kind in "biuf" else np.array([str(each) for each in labels])
    names, codes, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    named = np.sort(np.argsort(-sizes, kind="stable")[: len(_COLORS)])
    paints = np.full(len(names), _OTHERS)
    paints[named] = _COLORS[: len(named)]
    entries = [(str(names[index]), paints[index]) for index in named]
    if len(names) > len(named):
        entries.append((f"{len(names) - len(named):,} more", _OTHERS))
    legend = []
    for index, (name, paint) in enumerate(entries):
        y, short = _TOP + 12 + 20 * index, name if len(name) <= 16 else name[:15] + "…"
        legend.append(element("circle", cx=left + 6, cy=y - 4, r=5, fill=paint))
        legend.append(element("text", short, element("title", name), x=left + 16, y=y))
    return paints[codes], legend


def _dots(dots: Array, paints: Array) -> Markup:
    paths = []
    for layer in range(_LAYERS):
        places, own = dots[layer::_LAYERS], paints[layer::_LAYERS]
        for paint in np.unique(own):
            # A stroke of no length with round caps is the shortest way to write a dot.
            marks = "".join(f"M{x:.1f} {y:.1f}h0" for x, y in places[own == paint])
            paths.append(element("path", d=marks, stroke=str(paint)))
    size = float(np.clip(160 / np.sqrt(len(dots)), 2.2, 7))
    return element("g", *paths, stroke_width=size, stroke_linecap="round", opacity=0.8)
