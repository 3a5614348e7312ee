"""Draws points in a plane with centers and their Voronoi cells, still or step by step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from untaught.charts.figure import Figure
from untaught.charts.svg import Scale, color, element, svg, ticks
from untaught.charts.wording import number
from untaught.core.arrays import Array

_WIDTH, _HEIGHT = 640, 520
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 628, 32, 476
_STEP_SECONDS, _REST_STEPS = 0.7, 3


class Frame(NamedTuple):
    centers: Array
    labels: Array
    caption: str


def voronoi_figure(points: Array, frames: Sequence[Frame], axes: Sequence[str]) -> Figure:
    """One frame as a picture, or several as a loop. Both axes share a scale, as distances do."""
    everything = np.vstack([points, *(frame.centers for frame in frames)])
    low, high = everything.min(axis=0), everything.max(axis=0)
    box = np.array([_RIGHT - _LEFT, _BOTTOM - _TOP])
    half = (1.08 * ((high - low) / box).max() or 1 / _WIDTH) * box / 2
    low, high = (low + high) / 2 - half, (low + high) / 2 + half
    across, up = Scale(low[0], high[0], _LEFT, _RIGHT), Scale(low[1], high[1], _BOTTOM, _TOP)

    def pixels(places: Array) -> Array:
        return np.array([(across(x), up(y)) for x, y in places])

    dots = pixels(points)
    parts = _axes(across, up, axes)
    for index, frame in enumerate(frames):
        drawn = _frame(dots, frame._replace(centers=pixels(frame.centers)))
        if len(frames) > 1:
            drawn.append(_turn(index, len(frames)))
        # Where animation is not played, the last frame stands alone.
        shown = "visible" if index == len(frames) - 1 else "hidden"
        parts.append(element("g", *drawn, visibility=shown))
    return Figure(svg(_WIDTH, _HEIGHT, frames[-1].caption, parts), frames[-1].caption)


def cell(center: Array, centers: Array, outline: Array) -> Array:
    """The corners of the part of the convex `outline` that is nearest to `center`."""
    gaps = np.linalg.norm(centers - center, axis=1)
    for other in np.argsort(gaps):
        if not len(outline) or gaps[other] > 2 * np.linalg.norm(outline - center, axis=1).max():
            break
        beyond = (outline - (center + centers[other]) / 2) @ (centers[other] - center)
        corners = []
        for this in range(len(outline)):
            before, after = beyond[this - 1], beyond[this]
            if (before > 0) != (after > 0):
                share = before / (before - after)
                corners.append(outline[this - 1] + share * (outline[this] - outline[this - 1]))
            if after <= 0:
                corners.append(outline[this])
        outline = np.array(corners)
    return outline


def _frame(dots: Array, frame: Frame) -> list[Markup]:
    box = np.array([(_LEFT, _TOP), (_RIGHT, _TOP), (_RIGHT, _BOTTOM), (_LEFT, _BOTTOM)], float)
    size = float(np.clip(120 / np.sqrt(len(dots)), 2.5, 7))
    cells, members, marks = [], [], []
    for group, center in enumerate(frame.centers):
        paint = color(group)
        corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in cell(center, frame.centers, box))
        cells.append(element("polygon", points=corners, fill=paint, fill_opacity=0.1))
        # A stroke of no length with round caps is the shortest way to write a dot.
        own = "".join(f"M{x:.1f} {y:.1f}h0" for x, y in dots[frame.labels == group])
        members.append(element("path", d=own, stroke=paint))
        tip = element("title", f"Center {group}")
        marks.append(element("circle", tip, cx=center[0], cy=center[1], r=7, fill=paint))
    return [
        element("g", *cells, stroke="gray"),
        element("g", *members, stroke_width=size, stroke_linecap="round", opacity=0.75),
        element("g", *marks, stroke="currentColor", stroke_width=2.5),
        element("text", frame.caption, x=_LEFT, y=20, font_size=14, font_weight=600),
    ]


def _turn(index: int, count: int) -> Markup:
    """Shows its parent during one step of the loop; the last step lingers."""
    total = count + _REST_STEPS
    end = 1 if index == count - 1 else (index + 1) / total
    return element(
        "animate",
        attributeName="visibility",
        values="hidden;visible;hidden",
        keyTimes=f"0;{index / total:.5f};{end:.5f}",
        calcMode="discrete",
        dur=f"{total * _STEP_SECONDS:.1f}s",
        repeatCount="indefinite",
    )


def _axes(across: Scale, up: Scale, names: Sequence[str]) -> list[Markup]:
    def marks(scale: Scale) -> list[tuple[float, str]]:
        values = [each for each in ticks(scale.low, scale.high, 8) if scale.low < each < scale.high]
        return [(scale(value), number(value, (scale.high - scale.low) / 8)) for value in values]

    turned = f"translate(12 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
    return [
        *(element("text", text, x=x, y=494, text_anchor="middle") for x, text in marks(across)),
        *(element("text", text, x=58, y=y + 4, text_anchor="end") for y, text in marks(up)),
        element("text", names[0], x=(_LEFT + _RIGHT) / 2, y=514, text_anchor="middle"),
        element("text", names[1], transform=turned, text_anchor="middle"),
    ]
