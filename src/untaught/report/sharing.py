"""Takes the values of single rows out of a summary, so that its report can be shared."""

from collections.abc import Mapping
from typing import Any

import polars as pl

# Figures over fewer rows than this come too close to the rows themselves.
_SMALLEST_GROUP, _RAREST_VALUE = 10, 5


def without_rows(summary: Mapping[str, Any], values: pl.DataFrame) -> dict[str, Any]:
    """A copy with figures over many rows only. Notes go too, since they quote cells."""
    clusters = {**summary["clusters"]}
    clusters["groups"] = [_group(group, summary, values) for group in clusters["groups"]]
    if tree := clusters.get("tree"):
        leaves = [leaf | {"name": f"{leaf['size']:,}"} for leaf in tree["leaves"]]
        clusters["tree"] = tree | {"leaves": leaves}
    shared = {
        **summary,
        "clusters": clusters,
        "findings": [each for each in summary["findings"] if each not in summary["notes"]],
        "notes": [],
        "columns": [column | {"notes": []} for column in summary["columns"]],
    }
    if found := summary.get("anomalies"):
        names = values.columns
        top = [each | {"reason": _columns_in(each["reason"], names)} for each in found["top"]]
        shared["anomalies"] = found | {"top": top}
    return shared


def _group(group: dict[str, Any], summary: Mapping[str, Any], values: pl.DataFrame) -> Any:
    bare: dict[str, Any] = group | {"typical_rows": [], "members": []}
    if summary["job"].endswith("distances"):
        return bare | {"name": ""}
    if group["size"] < _SMALLEST_GROUP:
        nothing: dict[str, Any] = {"numbers": [], "categories": [], "dates": [], "rule": None}
        return bare | nothing | {"name": "too few rows to describe"}

    def common(levels: list[dict[str, Any]]) -> list[dict[str, Any]]:
        least = _RAREST_VALUE - 0.5
        return [each for each in levels if each["overall_share"] * summary["n_rows"] > least]

    bare["categories"] = [
        trait | {"levels": common(trait.get("levels", []))}
        for trait in common(group.get("categories", []))
    ]
    if (rule := group.get("rule")) and any(
        (values[each["column"]].alias("value").cast(pl.String) == each["value"]).sum()
        < _RAREST_VALUE
        for each in rule["conditions"]
        if isinstance(each["value"], str)
    ):
        bare["rule"] = None
    return bare


def _columns_in(reason: str, names: list[str]) -> str:
    """A reason made anew from column names alone, so that none of its values can slip through."""
    text = f". {reason}"
    named = [
        name
        for name in names
        if name in text and any(f"{lead} {name} is " in text for lead in (".", ":", " and"))
    ]
    return f"unusual {' and '.join(named) or 'mix of values'}"
