"""Renders an agent's evaluation as a page and as plain text."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from untaught.charts.svg import ACCENT, Scale, element, svg, ticks
from untaught.charts.wording import number
from untaught.report.page import templates
from untaught.report.terminal import inert


def render_agent_page(summary: Mapping[str, Any]) -> str:
    template = templates().get_template("agent.html")
    return template.render(summary=summary, learning_curve=_learning_curve, value_grid=_value_grid)


def render_agent_text(summary: Mapping[str, Any]) -> str:
    return "\n".join(map(inert, summary["findings"]))


def _learning_curve(curve: Sequence[Mapping[str, float]]) -> Markup:
    """Steps lie on a logarithmic axis, since most of the learning comes early."""
    width, height = 900, 280
    xs = [math.log10(point["steps"]) for point in curve]
    ys = [point["mean_return"] for point in curve]
    levels = ticks(min(0.0, *ys), max(0.0, *ys))
    powers = range(math.floor(xs[0]), math.floor(xs[-1]) + 2)
    across = Scale(powers[0], powers[-1], 80, width - 50)
    up = Scale(levels[0], levels[-1], height - 48, 32)
    parts = [
        element("text", "Mean return in training", x=0, y=14, font_weight=600),
        element("text", "Steps", x=width / 2, y=height - 4, text_anchor="middle"),
    ]
    for level in levels:
        rule = f"M70 {up(level):.1f}H{width}"
        parts.append(element("path", d=rule, stroke="currentColor", opacity=0.13))
        parts.append(element("text", number(level), x=64, y=up(level) + 4, text_anchor="end"))
    for power in powers:
        label = f"{10**power:,}"
        parts.append(element("text", label, x=across(power), y=height - 26, text_anchor="middle"))
    line = " ".join(f"{across(x):.1f},{up(y):.1f}" for x, y in zip(xs, ys, strict=True))
    parts.append(element("polyline", points=line, fill="none", stroke=ACCENT, stroke_width=2))
    return svg(width, height, "Mean return in training against steps", parts)


def _value_grid(grid: Sequence[Sequence[Mapping[str, Any]]]) -> Markup:
    side = 64
    values = [cell["value"] for row in grid for cell in row if cell["value"] is not None]
    low, high = min(values, default=0.0), max(values, default=0.0)
    parts = []
    for row, cells in enumerate(grid):
        for column, cell in enumerate(cells):
            x, y, value = column * side, row * side, cell["value"]
            if value is None:
                fill, depth, main = "currentColor", 0.22, cell["letter"]
            else:
                fill, main = ACCENT, cell["move"]
                depth = 0.06 + 0.5 * (value - low) / (high - low or 1)
            size = side - 2
            parts.append(
                element("rect", x=x, y=y, width=size, height=size, fill=fill, opacity=depth)
            )
            middle: dict[str, Any] = {"x": x + size / 2, "text_anchor": "middle"}
            parts.append(element("text", main, y=y + 36, font_size=22, **middle))
            if value is not None:
                parts.append(element("text", number(value), y=y + 55, font_size=12, **middle))
                if cell["letter"] not in "F. ":
                    parts.append(element("text", cell["letter"], x=x + 4, y=y + 14, font_size=12))
    return svg(side * len(grid[0]), side * len(grid), "The value and move in each cell", parts)
