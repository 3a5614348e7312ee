"""Draws values on a square or hexagonal grid of tiles, as one large panel or many small ones."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup

from untaught.charts.svg import element, svg
from untaught.charts.wording import number
from untaught.core.arrays import Array

_WIDTH, _GAP, _HEAD, _FOOT = 640, 16, 24, 36
_SHADES = 24
# Light to dark, so that it reads in gray and for color-blind readers (ColorBrewer's YlGnBu).
_RAMP = np.array([(255, 255, 204), (161, 218, 180), (65, 182, 196), (44, 127, 184), (37, 52, 148)])
_PAINTS = [
    "#" + "".join(f"{round(np.interp(at, range(len(_RAMP)), part)):02x}" for part in _RAMP.T)
    for at in np.linspace(0, len(_RAMP) - 1, _SHADES)
]
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_HEXAGON = np.array([(0, -2), (1, -1), (1, 1), (0, 2), (-1, 1), (-1, -1)]) / [2, np.sqrt(12)]


def tiles(
    places: Array,
    hexagonal: bool,
    panels: Sequence[tuple[str, Array]],
    description: str,
    notes: Mapping[int, str] | None = None,
) -> Markup:
    """A panel for each (title, values), with tiles one unit wide at `places` and y upward.

    Each panel has its own color scale. `notes` are written on the tiles that they number.
    """
    across = min(int(np.ceil(np.sqrt(len(panels)))), 4)
    width = _WIDTH / across - _GAP
    outline = _HEXAGON if hexagonal else _SQUARE
    extent = np.ptp(places, axis=0) + np.ptp(outline, axis=0)
    unit = width / extent.max()
    centers = ((places - [0, places[:, 1].max()]) * [1, -1] + outline.max(axis=0)) * unit
    centers[:, 1] += _HEAD
    corners = outline * unit
    rest = "l" + " ".join(f"{x:.2f} {y:.2f}" for x, y in np.diff(corners, axis=0)) + "z"
    shapes = np.array([f"M{x:.1f} {y:.1f}{rest}" for x, y in centers + corners[0]])
    bottom = _HEAD + extent[1] * unit

    parts = []
    for index, (title, values) in enumerate(panels):
        low, high = float(values.min()), float(values.max())
        shades = np.minimum((values - low) / (high - low or 1) * _SHADES, _SHADES - 1).astype(int)
        heading = _cut(title, int(width / 7.5))
        drawn = [element("text", heading, element("title", title), y=16, font_weight=600)]
        for shade in np.unique(shades):
            paint, own = _PAINTS[shade], "".join(shapes[shades == shade])
            drawn.append(element("path", d=own, fill=paint, stroke=paint, stroke_width=0.5))
        size = min(0.3 * unit + 2, 13)
        for tile, note in (notes or {}).items():
            (x, y), ink = centers[tile], "#fff" if shades[tile] > 0.6 * _SHADES else "#111"
            text = _cut(note, max(int(1.7 * unit / size), 2)), element("title", note)
            style = {"font_size": size, "fill": ink, "text_anchor": "middle"}
            drawn.append(element("text", *text, x=x, y=y + size / 3, **style))
        drawn += _key(low, high, min(width, 240), bottom + 6)
        line, column = divmod(index, across)
        shift = f"translate({_GAP / 2 + column * (width + _GAP):.1f} {line * (bottom + _FOOT):.1f})"
        parts.append(element("g", *drawn, transform=shift))
    return svg(_WIDTH, round(-(-len(panels) // across) * (bottom + _FOOT)), description, parts)


def _key(low: float, high: float, width: float, top: float) -> list[Markup]:
    step = width / _SHADES
    return [
        *(
            element("rect", x=shade * step, y=top, width=step + 0.4, height=6, fill=paint)
            for shade, paint in enumerate(_PAINTS)
        ),
        element("text", number(low, high - low), y=top + 19, font_size=11),
        element(
            "text", number(high, high - low), x=width, y=top + 19, font_size=11, text_anchor="end"
        ),
    ]


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
