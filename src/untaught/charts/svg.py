"""Small SVG charts from plain numbers.

Each chart stands alone, in a file or a notebook, and takes its colors from the page when it is in
one. This module knows nothing of jobs or estimators.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from untaught.charts.wording import number

# Okabe and Ito's palette for color-blind readers, with gray for its black so it shows on dark too.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#c9bb1e", "#8c8c8c")
ACCENT = f"var(--accent, {PALETTE[0]})"


def color(index: int) -> str:
    """The color of a group or series. Colors repeat, so always show a label as well."""
    return PALETTE[index % len(PALETTE)]


def element(tag: str, /, *children: str, **attributes: str | float) -> Markup:
    """One SVG element. Values and children are escaped, unless they are elements themselves."""
    pairs = Markup().join(
        Markup(' {}="{}"').format(
            name.replace("_", "-"), round(value, 2) if isinstance(value, float) else value
        )
        for name, value in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(tag, pairs, Markup().join(children))


def svg(width: int, height: int, description: str, parts: Sequence[str]) -> Markup:
    """A whole picture that scales to its container."""
    return element(
        "svg",
        *parts,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        role="img",
        aria_label=description,
        fill="currentColor",
        font_family="system-ui, sans-serif",
        font_size=12,
    )


@dataclass(frozen=True)
class Scale:
    """Maps values from `low` to `high` onto pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return self.start + share * (self.end - self.start)


def ticks(low: float, high: float, about: int = 4) -> list[float]:
    """Round, evenly spaced values that cover `low` to `high`."""
    if high <= low:
        return [low]
    rough = (high - low) / about
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    return [step * index for index in range(math.floor(low / step), math.ceil(high / step) + 1)]


def line_chart(
    xs: Sequence[float],
    ys: Sequence[float],
    *,
    x_label: str,
    y_label: str,
    marked: float | None = None,
) -> Markup:
    """A line through a few points, on an axis that includes zero, with one x `marked`."""
    width, height = 420, 250
    levels = ticks(min(0.0, *ys), max(0.0, *ys))
    across = Scale(min(xs), max(xs), 72, width - 16)
    up = Scale(levels[0], levels[-1], height - 44, 32)

    parts = [
        element("text", y_label, x=0, y=14, font_weight=600),
        element("text", x_label, x=(width + 56) / 2, y=height - 4, text_anchor="middle"),
    ]
    for level in levels:
        rule = f"M62 {up(level):.1f}H{width}"
        parts.append(element("path", d=rule, stroke="currentColor", opacity=0.13))
        parts.append(
            element("text", number(level), x=56, y=up(level) + 4, text_anchor="end", opacity=0.75)
        )
    line = " ".join(f"{across(x):.1f},{up(y):.1f}" for x, y in zip(xs, ys, strict=True))
    parts.append(element("polyline", points=line, fill="none", stroke=ACCENT, stroke_width=2))

    last_label = -math.inf
    for x, y in zip(xs, ys, strict=True):
        tip = element("title", f"{number(x)}: {number(y)}")
        parts.append(element("circle", tip, cx=across(x), cy=up(y), r=3.5, fill=ACCENT))
        if x == marked:
            parts.append(element("circle", cx=across(x), cy=up(y), r=10, fill=ACCENT, opacity=0.3))
        if across(x) - last_label >= 20:
            last_label = across(x)
            parts.append(element("text", number(x), x=across(x), y=226, text_anchor="middle"))
    return svg(width, height, f"{y_label} against {x_label}", parts)


def histogram(part: Sequence[float], whole: Sequence[float], fill: str, description: str) -> Markup:
    """The shares of a part, as bars in color, in front of the whole's as a gray outline."""
    width, height = 300, 40
    step, up = width / len(part), Scale(0, max(*part, *whole), height - 1, 1)
    skyline = "".join(f"V{up(share):.1f}h{step:.2f}" for share in whole)
    bars = "".join(
        f"M{(at + 0.14) * step:.1f} {height - 1}V{min(up(share), height - 2):.1f}"
        f"h{0.72 * step:.1f}V{height - 1}z"
        for at, share in enumerate(part)
        if share
    )
    parts = [
        element("path", d=f"M0 {height}{skyline}V{height}z", fill="gray", opacity=0.3),
        element("path", d=bars, fill=fill, opacity=0.9),
    ]
    return svg(width, height, description, parts)
