"""Renders findings as a few lines of plain text."""

from collections.abc import Mapping
from typing import Any

from untaught.charts.wording import count, percent

_MAX_GROUPS = 12


def render_text(summary: Mapping[str, Any]) -> str:
    """The findings, then one line a group."""
    lines = [*summary["findings"], ""]
    groups = summary["clusters"]["groups"]
    width = len(count(summary["n_rows"], "row"))
    for group in groups[:_MAX_GROUPS]:
        size, share = count(group["size"], "row"), percent(group["share"])
        lines.append(f"  Group {group['id']:<2} {size:>{width}} {share:>4}  {group['name']}")
    if len(groups) > _MAX_GROUPS:
        lines.append(f"  and {len(groups) - _MAX_GROUPS:,} more")
    return "\n".join(map(inert, lines))


def inert(text: str) -> str:
    """Spell out control characters, so that users' text cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
