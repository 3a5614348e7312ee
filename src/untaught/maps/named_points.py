"""Draws a few items with their names beside them."""

import numpy as np
from markupsafe import Markup

from untaught.charts.svg import color, element, svg
from untaught.core.arrays import Array

_WIDTH, _HEIGHT, _LETTER, _LINE, _LONGEST = 640, 520, 6.6, 13, 22


def named_points(points: Array, names: list[str], labels: Array | None, title: str) -> Markup:
    """Points by their first two columns, on one scale. A name with no room shows on hover."""
    plane = np.pad(points, ((0, 0), (0, 1)))[:, :2] * [1, -1]
    low, high = plane.min(axis=0), plane.max(axis=0)
    unit = ((high - low) / [_WIDTH - 80, _HEIGHT - 90]).max() or 1.0
    pixels = (plane - (low + high) / 2) / unit + [_WIDTH / 2, _HEIGHT / 2 + 12]
    tips, groups = names, np.zeros(len(names), int)
    if labels is not None:
        tips = [f"{name}: {label}" for name, label in zip(names, labels, strict=True)]
        groups = np.unique(labels.astype(str), return_inverse=True)[1]

    parts = [element("text", title, x=24, y=20, font_size=14, font_weight=600)]
    taken = [(x - 4, x + 4, y) for x, y in pixels]
    for (x, y), name, tip, group in zip(pixels, names, tips, groups, strict=True):
        parts.append(element("circle", element("title", tip), cx=x, cy=y, r=4, fill=color(group)))
        short = name if len(name) <= _LONGEST else name[: _LONGEST - 1] + "…"
        width = _LETTER * len(short)
        sides = ((7, 0), (-7 - width, 0), (-width / 2, -_LINE - 1), (-width / 2, _LINE + 1))
        for across, down in sides:
            left, right, level = x + across, x + across + width, y + down
            clash = any(a < right and left < b and abs(c - level) < _LINE for a, b, c in taken)
            if left >= 0 and right <= _WIDTH and not clash:
                taken.append((left, right, level))
                at, anchor = (
                    (x, "middle") if down else (left, "start") if left > x else (right, "end")
                )
                parts.append(element("text", short, x=at, y=level + 4, text_anchor=anchor))
                break
    return svg(_WIDTH, _HEIGHT, title, parts)
