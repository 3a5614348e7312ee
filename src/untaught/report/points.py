"""Picks the rows that the report's map draws, and packs them within a budget of bytes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from untaught.charts.svg import PALETTE
from untaught.core.arrays import Array

MAX_GROUPS = 48  # that get a card and a place in the legend
_MOST_POINTS, _FEWEST_POINTS, _MIN_PER_GROUP = 20_000, 1_500, 20
_MOST_COLUMNS, _LONGEST_TEXT = 250, 80
_BUDGET, _TRIAL_ROWS = 3_200_000, 100
_GRID = 20_000


def map_points(
    summary: Mapping[str, Any], results: pl.DataFrame, values: pl.DataFrame | None
) -> dict[str, Any]:
    """A sample of the rows: their places on a grid that keeps proportions, and their `values`.

    Rows that the report names are always in it. Without `values`, nothing tells which row a dot is,
    unless it is a listed anomaly.
    """
    about = [] if values is None else _columns_by_interest(summary)[:_MOST_COLUMNS]
    table = [] if values is None else [values.get_column(each["name"]) for each in about]
    shuffled = np.random.default_rng(0).permutation(results.height)
    trial = shuffled[:_TRIAL_ROWS]
    row_bytes = sum(len(as_json(_packed(column[trial], ""))) for column in table) / len(trial)
    size = int(np.clip(0.85 * _BUDGET / (row_bytes or 1), _FEWEST_POINTS, _MOST_POINTS))
    rows = _sample(summary, results["cluster"].to_numpy(), shuffled, size)
    if values is None:  # The shuffle could be undone, so let the order tell only the place.
        rows = rows[np.argsort(results["map_x"].to_numpy()[rows], kind="stable")]

    columns, spent = [], 0
    for column, each in zip(table, about, strict=True):
        packed = _packed(column[rows], each["kind"])
        if spent + (cost := len(as_json(packed))) <= _BUDGET:
            columns.append(packed)
            spent += cost

    chosen = results[rows]
    places = chosen.select("map_x", "map_y").to_numpy()
    places = places - places.min(axis=0)
    grid = np.rint(places / (places.max() or 1.0) * _GRID).astype(int)
    listed = set(_listed_anomalies(summary))
    scored = "anomaly_score" in chosen.columns
    return {
        "x": grid[:, 0].tolist(),
        "y": grid[:, 1].tolist(),
        "group": chosen["cluster"].to_list(),
        "row": [row + 1 if values is not None or row in listed else 0 for row in rows.tolist()],
        "score": _packed(chosen["anomaly_score"].round(2), "number")["values"] if scored else None,
        "flagged": chosen["is_anomaly"].arg_true().to_list() if scored else [],
        "columns": columns,
        "palette": PALETTE,
    }


def as_json(data: Any) -> Markup:
    """Compact JSON that cannot close the script element around it."""
    return htmlsafe_json_dumps(data, separators=(",", ":"), allow_nan=False)


def _columns_by_interest(summary: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """What names a row, then what sets groups apart, then the other columns that were used."""
    columns = summary["columns"]
    if summary["job"].endswith("distances"):
        return [each for each in columns if not each["used"]]
    name = next((each["name"] for each in columns if each["kind"] == "identifier"), None)
    telling = {
        trait["column"]
        for group in summary["clusters"]["groups"][:MAX_GROUPS]
        for trait in group.get("numbers", []) + group.get("categories", [])
    }
    return sorted(
        columns,
        key=lambda each: (each["name"] != name, each["name"] not in telling, not each["used"]),
    )


def _listed_anomalies(summary: Mapping[str, Any]) -> list[int]:
    return [each["row"] - 1 for each in summary.get("anomalies", {}).get("top", [])]


def _sample(summary: Mapping[str, Any], labels: Array, shuffled: Array, size: int) -> Array:
    """Rows in random order, so that no group is painted over the others."""
    keep = np.zeros(len(labels), bool)
    keep[shuffled[:size]] = keep[_listed_anomalies(summary)] = True
    drawn = np.bincount(labels[keep] + 1, minlength=MAX_GROUPS + 1)
    for group in summary["clusters"]["groups"][:MAX_GROUPS]:
        keep[[each["row"] - 1 for each in group.get("typical_rows", [])]] = True
        # A plain sample could miss a small group altogether.
        if drawn[group["id"] + 1] < min(group["size"], _MIN_PER_GROUP):
            keep[np.flatnonzero(labels == group["id"])[:_MIN_PER_GROUP]] = True
    return np.asarray(shuffled[keep[shuffled]])


def _packed(column: pl.Series, kind: str) -> dict[str, Any]:
    """Numbers as they are; anything else as places in a list of `levels`."""
    name, dtype = column.name[:_LONGEST_TEXT], column.dtype
    column = column.alias("value")  # Polars would take a name such as "^a.*$" for a pattern
    # JavaScript would round the longest whole numbers, so they travel as text.
    exact = not dtype.is_integer() or not (column.cast(pl.Float64).abs() >= 2.0**53).any()
    if dtype.is_numeric() and exact and kind not in ("identifier", "category", "flag"):
        number = pl.lit(column).cast(pl.Float64)
        short = pl.when(number.abs() < 1e4).then(number.round_sig_figs(7))
        short = pl.when(number.is_finite()).then(short.otherwise(number.round(3)))
        numbers = column if dtype.is_integer() else pl.select(short).to_series()
        return {"name": name, "values": numbers.to_list()}
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
        column = pl.Series([None if each is None else str(each) for each in column.to_list()])
    text = pl.lit(column.cast(pl.String))
    if dtype in (pl.Datetime, pl.Time):
        text = text.str.replace(r"\.0+$", "")
    cut = text.str.head(_LONGEST_TEXT - 1) + "…"
    texts = pl.select(
        pl.when(text.str.len_chars() > _LONGEST_TEXT).then(cut).otherwise(text).alias("text")
    ).to_series()
    ordered = dtype.is_temporal() and dtype != pl.Duration
    tally = texts.drop_nulls().value_counts()
    tally = tally.sort("text") if ordered else tally.sort("count", "text", descending=[True, False])
    levels = tally["text"].to_list()
    codes = texts.cast(pl.Enum(levels)).to_physical().to_list()
    return {"name": name, "values": codes, "levels": levels, "ordered": ordered}
