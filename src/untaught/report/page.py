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
from untaught.report.points import map_points


def render_page(summary: Mapping[str, Any], rows: pl.DataFrame) -> str:
    """The report of `summary["job"]`, from the template of that name."""
    template = _environment().get_template(f"{summary['job']}.html")
    clusters = summary.get("clusters")
    noun = wording.group_noun(clusters["verdict"], clusters["k"]) if clusters else "group"
    return template.render(summary=summary, rows=rows, noun=noun)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("untaught.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        asset=_asset, charts=svg, dendrogram=dendrogram, map_points=map_points
    )
    environment.filters.update(
        number=wording.number, percent=wording.percent, counted=wording.count
    )
    return environment


def _asset(name: str) -> Markup:
    return Markup((files("untaught.report") / "assets" / name).read_text(encoding="utf-8"))
