"""Renders a policy learned from a log, as a page and as plain text."""

from collections.abc import Mapping
from typing import Any

from untaught.charts.wording import number, percent
from untaught.report.page import templates
from untaught.report.terminal import inert

_MAX_LINES = 10
_TITLES = {
    "logged": "Logged policy",
    "doubly_robust": "Learned, doubly robust",
    "self_normalized": "Learned, self-normalized",
}


def render_bandit_page(summary: Mapping[str, Any], *, rows: bool = True) -> str:
    """Without `rows`, the notes go, since they quote cells."""
    findings = [each for each in summary["findings"] if rows or each not in summary["notes"]]
    template = templates().get_template("bandit.html")
    return template.render(
        summary={**summary, "findings": findings},
        values=_values(summary),
        actions=_actions(summary),
    )


def render_bandit_text(summary: Mapping[str, Any]) -> str:
    """The findings, the values, then the actions chosen most."""
    lines, actions = [*summary["findings"]], _actions(summary)
    if values := _values(summary):
        lines += ["", f"  {'':<24} {'mean reward':>12}  95% interval"]
        lines += [f"  {title:<24} {mean:>12}  {low} to {high}" for title, mean, low, high in values]
    lines += ["", "  chosen  action"]
    for action in actions[:_MAX_LINES]:
        lines.append(f"  {percent(action['chosen'] / summary['n_rows']):>6}  {action['name']}")
    if len(actions) > _MAX_LINES:
        lines.append(f"  and {len(actions) - _MAX_LINES:,} more")
    return "\n".join(map(inert, lines))


def _values(summary: Mapping[str, Any]) -> list[tuple[str, ...]]:
    return [
        (
            title,
            *(number(each[key], each["high"] - each["low"]) for key in ("value", "low", "high")),
        )
        for name, title in _TITLES.items()
        if (each := summary.get("value", {}).get(name))
    ]


def _actions(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    return sorted(summary["actions"], key=lambda action: -action["chosen"])
