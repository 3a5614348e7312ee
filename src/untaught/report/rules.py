"""Renders rules, and the suggestions made from them, as a page and as plain text."""

from collections.abc import Mapping
from typing import Any

from untaught.charts.wording import number, percent
from untaught.report.page import templates
from untaught.report.terminal import inert

_MAX_LINES = 10


def render_rules_page(summary: Mapping[str, Any], *, rows: bool = True) -> str:
    """Without `rows`, the notes go, since they quote cells."""
    findings = [each for each in summary["findings"] if rows or each not in summary["notes"]]
    template = templates().get_template("rules.html")
    return template.render(summary={**summary, "findings": findings})


def render_rules_text(summary: Mapping[str, Any]) -> str:
    """The findings, then the first rules."""
    lines, rules = [*summary["findings"]], summary["rules"]
    tally = "suggested" if summary["job"] == "apply" else "count"
    if rules:
        lines += ["", f"  {tally:>9}  confidence   lift  rule"]
    for rule in rules[:_MAX_LINES]:
        figures = f"{rule[tally]:>9,}  {percent(rule['confidence']):>10} {number(rule['lift']):>6}"
        lines.append(f"  {figures}  {' + '.join(map(str, rule['if']))} -> {rule['then'][0]}")
    if len(rules) > _MAX_LINES:
        lines.append(f"  and {len(rules) - _MAX_LINES:,} more")
    return "\n".join(map(inert, lines))
