"""Numbers and counts as a reader would write them."""

import math


def number(value: float, step: float | None = None) -> str:
    """Three significant digits, or as many more as it takes to show a difference of `step`."""
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    digits = 3
    if step:
        digits = min(max(digits, magnitude - math.floor(math.log10(abs(step))) + 2), 15)
    if not -5 < magnitude < 15:
        return f"{value:.{digits}g}"
    text = f"{value:,.{max(digits - 1 - magnitude, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: float) -> str:
    """A whole percentage that never rounds "some" to none, nor "most" to all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def count(amount: int, noun: str) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def group_noun(verdict: str, k: int) -> str:
    """Parts of a table are groups only where gaps lie between them."""
    return "group" if verdict == "groups" or k == 1 else "slice"
