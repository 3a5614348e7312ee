"""Finds the names and the numbers in a table of distances."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from untaught.cluster.distances import check_entries, check_matrix, refuse_too_many
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.tables.read import Table, load_table


@dataclass(frozen=True)
class DistanceTable:
    """`matrix` has a row for each row of `table`, and a column for each of `names`."""

    table: Table
    matrix: Array
    names: list[str]
    headings: list[str] | None
    named_rows: bool

    def columns(self) -> list[dict[str, Any]]:
        """The `columns` of a summary."""
        label = {"kind": "id", "used": False, "why": "names the items"}
        distance = {"kind": "number", "used": True, "why": "distances to one item"}
        return [
            {"name": name, **(label if self.named_rows and at == 0 else distance)}
            for at, name in enumerate(self.table.values.columns)
        ]


def read_matrix(data: Any, **reading: Any) -> DistanceTable:
    """Read and check a square matrix, or one triangle of it, with or without names."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        refuse_too_many(min(data.shape), matrices=3)
    table = load_table(data, **reading)
    if not table.reading.header and _has_numbers_for_header(table.values):
        table = _first_row_as_header(table)
    count, width = table.values.shape
    refuse_too_many(min(count, width), matrices=3)
    named = _starts_with_names(table.values, count)
    if width - named != count:
        raise InputError(
            f"A distance matrix must be square, but {table.name} has {count:,} rows and "
            f"{width - named:,} columns of distances."
        )
    matrix, headings = _numbers(table, named), _headings(table, named)
    names = _texts(table.cells[:, 0]) if named else headings or _numbered(count)
    if headings and headings != names and sorted(headings) == sorted(names):
        matrix = _in_order(matrix, headings, names)
        headings = names
        table = _noted(table, "Matched the columns to the rows by name.")

    gaps, above = np.isnan(matrix), ~np.tri(count, dtype=bool)
    for side, blank in (("lower", above), ("upper", above.T)):
        # Spreadsheets often pad the unused half with zeros.
        if (gaps | (matrix == 0))[blank].all() and (matrix > 0)[blank.T].any():
            matrix[blank] = matrix.T[blank]
            table = _noted(table, f"Only the {side} triangle is filled, so it was mirrored.")
            break
    if gaps.diagonal().all():
        np.fill_diagonal(matrix, 0)
    check_matrix(matrix, names)
    np.fill_diagonal(matrix, 0)
    return DistanceTable(table, np.maximum(matrix, 0, out=matrix), names, headings, named)


def read_new_rows(
    data: Any, names: list[str], headings: list[str] | None, **reading: Any
) -> DistanceTable:
    """Read rows of distances to the items called `names`, whose columns had these `headings`."""
    table = load_table(data, **reading)
    if not table.reading.header and reading.get("header") is None and headings:
        first = _texts(table.cells[0].cast(pl.String).transpose()[:, 0])
        if sorted(first[-len(names) :]) == sorted(headings):
            table = _first_row_as_header(table)
    named = _starts_with_names(table.values, len(names))
    if (width := table.values.width - named) != len(names):
        raise InputError(
            f"Each row needs its distance to each of the model's {len(names):,} items, but "
            f"{table.name} has {width:,} columns of distances."
        )
    matrix, found = _numbers(table, named), _headings(table, named)
    fitted = [
        known for known in (names, headings) if known and sorted(known) == sorted(found or ())
    ]
    if found and fitted:
        matrix = _in_order(matrix, found, fitted[0])
    elif found and (strangers := set(found) - {*names, *(headings or ())}) and headings:
        raise InputError(
            f"{table.name} has a column {min(strangers)!r}, but the model has no such item. "
            "Name the columns as in the fitted matrix."
        )
    rows = _texts(table.cells[:, 0]) if named else _numbered(len(matrix))
    check_entries(matrix, rows, names)
    return DistanceTable(table, matrix, names, headings, named)


def _has_numbers_for_header(values: pl.DataFrame) -> bool:
    """Whether the items are called 0, 1, 2 or the like: the diagonal then starts a row lower."""
    if values.height < 3 or len(set(values.row(0))) < values.width:
        return False
    if values.height == values.width + 1:
        return bool(values[1, 0] == 0)
    corner = values[0, 0]
    blank = corner is None or (isinstance(corner, str) and values.dtypes[-1].is_numeric())
    return values.height == values.width and blank and bool(values[1, 1] == 0)


def _first_row_as_header(table: Table) -> Table:
    headings = [str(cell if cell not in (None, "") else "item") for cell in table.cells.row(0)]
    cells, values = table.cells[1:], table.values[1:]
    cells.columns = values.columns = headings
    reading = replace(table.reading, header=True, columns=tuple(headings))
    return replace(table, cells=cells, values=values, reading=reading, notes=[])


def _starts_with_names(values: pl.DataFrame, items: int) -> bool:
    first = values[:, 0]
    if values.width == items + 1:
        return True
    return (
        first.dtype == pl.String
        and first.cast(pl.Float64, strict=False).count() == 0 < first.count()
    )


def _numbers(table: Table, named: bool) -> Array:
    values = table.values[:, int(named) :]
    for column in values:
        if not column.dtype.is_numeric() and column.count():
            text = column.cast(pl.String)
            row = (text.is_not_null() & text.cast(pl.Float64, strict=False).is_null()).arg_max()
            raise InputError(
                f"Every distance must be a number, but in {table.name} row {(row or 0) + 1}, "
                f"column {column.name!r} holds {text[row or 0]!r}."
            )
    return np.array(values.cast(pl.Float64).to_numpy(), order="C")


def _headings(table: Table, named: bool) -> list[str] | None:
    return table.values.columns[int(named) :] if table.reading.header else None


def _in_order(matrix: Array, found: list[str], wanted: list[str]) -> Array:
    place = {name: at for at, name in enumerate(found)}
    return matrix.take([place[name] for name in wanted], axis=1)


def _texts(column: pl.Series) -> list[str]:
    return column.cast(pl.String).fill_null("").str.strip_chars().to_list()


def _numbered(count: int) -> list[str]:
    return [f"item {number}" for number in range(1, count + 1)]


def _noted(table: Table, note: str) -> Table:
    return replace(table, notes=[*table.notes, note])
