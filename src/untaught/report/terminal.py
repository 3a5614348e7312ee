"""Renders findings as a few lines of plain text."""

from collections.abc import Mapping
from typing import Any

from untaught.charts.wording import count, group_noun, percent

_MAX_GROUPS, _MAX_ANOMALIES = 12, 5


def render_text(summary: Mapping[str, Any]) -> str:
    """The findings, then each group with its rule, then the oddest rows."""
    clusters = summary["clusters"]
    groups, noun = clusters["groups"], group_noun(clusters["verdict"], clusters["k"]).title()
    width = len(count(summary["n_rows"], "row"))

    def line(label: str, size: int, name: str) -> str:
        share = percent(size / summary["n_rows"])
        return f"  {label:<8} {count(size, 'row'):>{width}} {share:>4}  {name}"

    lines = [*summary["findings"], ""]
    for group in groups[:_MAX_GROUPS]:
        lines.append(line(f"{noun} {group['id']}", group["size"], group["name"]))
        if rule := group.get("rule"):
            figures = f"precision {percent(rule['precision'])}, covers {percent(rule['coverage'])}"
            lines.append(f"{'':11}if {rule['text']} ({figures})")
    if len(groups) > _MAX_GROUPS:
        lines.append(f"  and {len(groups) - _MAX_GROUPS:,} more")
    if clusters.get("unassigned"):
        lines.append(line("-1", clusters["unassigned"], "unassigned"))
    if top := summary.get("anomalies", {}).get("top"):
        lines += [
            "",
            *(f"  Row {each['row']:,}: {each['reason']}" for each in top[:_MAX_ANOMALIES]),
        ]
    return "\n".join(map(inert, lines))


def inert(text: str) -> str:
    """Spell out control characters, so that users' text cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
