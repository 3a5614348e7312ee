"""Joins results to the input's rows, and writes them as CSV."""

import json
from pathlib import Path

import polars as pl

# What a spreadsheet would run, and the signed numbers among them that it would not.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^\s*[+-]((\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?%?)?\s*$"


def with_results(rows: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """Append the result columns. An input column of the same name gains `_input`."""
    for name in results.columns:
        if name in rows.columns:
            free = name
            while free in rows.columns:
                free += "_input"
            rows = rows.rename({name: free})
    return rows.hstack(results)


def write_rows(rows: pl.DataFrame, path: Path) -> None:
    """Write every cell as it is, but put an apostrophe before text that would run as a formula."""
    header = _defused(pl.Series(rows.columns))
    body = pl.DataFrame({str(index): _writable(column) for index, column in enumerate(rows)})
    with path.open("wb") as file:
        header.to_frame().transpose().write_csv(file, include_header=False)
        body.write_csv(file, include_header=False)


def _writable(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        texts = [
            cell if cell is None else json.dumps(cell, default=str) for cell in column.to_list()
        ]
        return pl.Series(texts, dtype=pl.String)
    if column.dtype in (pl.Duration, pl.Binary, pl.Object):
        texts = [cell if cell is None else str(cell) for cell in column.to_list()]
        return _defused(pl.Series(texts, dtype=pl.String))
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return _defused(column.cast(pl.String))
    return column


def _defused(text: pl.Series) -> pl.Series:
    suspects = text.str.contains(_FORMULA).arg_true()
    risky = suspects.filter(~text[suspects].str.contains(_NUMBER))
    return text.clone().scatter(risky, "'" + text[risky]) if len(risky) else text
