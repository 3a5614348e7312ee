"""Renders findings as one HTML file that needs no network."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from untaught.charts import svg, wording
from untaught.charts.dendrogram import dendrogram
from untaught.report.points import MAX_GROUPS, as_json, map_points
from untaught.report.sharing import without_rows


def render_page(
    summary: Mapping[str, Any], results: pl.DataFrame, values: pl.DataFrame, *, rows: bool = True
) -> str:
    """The report of `summary["job"]`, from the template of that name.

    `values` and `results` have one row for each of the user's. Without `rows`, the page shows the
    values of none of them.
    """
    template = templates().get_template(f"{summary['job']}.html")
    clusters = summary["clusters"]
    summary = summary if rows else without_rows(summary, values)
    return template.render(
        summary=summary,
        points=map_points(summary, results, values if rows else None),
        with_rows=rows,
        groups=summary["clusters"]["groups"][:MAX_GROUPS],
        noun=wording.group_noun(clusters["verdict"], clusters["k"]),
    )


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("untaught.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(asset=_asset, charts=svg, dendrogram=dendrogram, as_json=as_json)
    environment.filters.update(
        number=wording.number, percent=wording.percent, counted=wording.count
    )
    return environment


def _asset(name: str) -> Markup:
    return Markup((files("untaught.report") / "assets" / name).read_text(encoding="utf-8"))
