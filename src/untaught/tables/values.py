"""Turns cells as typed into numbers, dates, truth values and text.

Each column's kind is guessed from a sample, the column is cast whole, and only the cells
that the cast failed on get a closer look. Choices that span columns are made last.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from types import MappingProxyType

import polars as pl

from untaught.core.errors import InputError
from untaught.core.threads import run_blocks, spans
from untaught.tables.column_reader import ColumnReader, spread_rows
from untaught.tables.dates import ORDERS, date_layout
from untaught.tables.formats import Clues, ColumnFormat
from untaught.tables.numbers import number_layout
from untaught.tables.rectangle import row_number
from untaught.tables.spelling import (
    LineOf,
    fold,
    is_missing,
    shape,
)

__all__ = ["ColumnFormat", "Parsed", "fold", "is_missing", "looks_like_value", "parse_values"]

_COLUMNS_PER_QUERY = 256


@dataclass(frozen=True)
class Parsed:
    """The typed columns, how each was spelled, and what a person should know about some."""

    values: pl.DataFrame
    formats: dict[str, ColumnFormat]
    notes: dict[str, list[str]]
    decimal: str  # the mark that other numbers must show for these cells to read the same again


def looks_like_value(text: str) -> bool:
    """Whether the cell is spelled like a number, a date or a time."""
    form = shape(text)
    return bool(number_layout(form) or date_layout(form))


def parse_values(
    cells: pl.DataFrame,
    *,
    name: str,
    decimal: str | None = None,
    date_order: str | None = None,
    known: Mapping[str, ColumnFormat] = MappingProxyType({}),
    needed: Collection[str] | None = None,
    separator: str | None = None,
    line_of: LineOf = row_number,
) -> Parsed:
    """Type every column of the table called `name`.

    `decimal` and `date_order` settle cells that read two ways. `known` holds the formats at
    fitting, and only the `needed` columns (by default, all) may stop the reading. `line_of` turns
    a row's index into words such as "line 12".
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal (decimal= in Python) is '.' or ',', not {decimal!r}.")
    if date_order not in (None, *ORDERS):
        raise InputError(
            f"--date-order (date_order= in Python) is dmy, mdy or ymd, not {date_order!r}."
        )
    fitted = {key: form for key, form in known.items() if form.kind not in ("empty", "other")}
    columns = [ColumnReader(series, name, line_of, fitted.get(series.name)) for series in cells]
    vital = set(cells.columns if needed is None else needed)

    def refuse(column: ColumnReader, error: InputError) -> None:
        if column.name in vital:
            raise error
        column.leave_unread()

    typed = [column for column in columns if column.cells.dtype == pl.String]
    is_long = cells.height > 20_000
    # Long columns each take a thread; short ones share a query, whose fixed cost would dominate.
    batches = [typed[span] for span in spans(len(typed), 1 if is_long else _COLUMNS_PER_QUERY)]
    for failures in run_blocks(_survey, batches) if is_long else map(_survey, batches):
        for column, error in failures:
            refuse(column, error)

    numbers = {c.name: c.numbers.clue for c in typed if c.numbers and c.numbers.clue}
    marks = Clues(decimal, numbers, {key: form.decimal for key, form in fitted.items()})
    likely = {c.name: c.dates.likely_orders() for c in typed if c.dates and not c.dates.is_mixed}
    dates = {key: found[0] for key, found in likely.items() if len(found) == 1}
    orders = Clues(date_order, dates, {key: form.date_order for key, form in fitted.items()})
    for column in columns:
        try:
            if column.numbers:
                column.finish_numbers(column.numbers, marks, separator or "")
            elif column.dates:
                column.finish_dates(column.dates, orders)
            elif column.cells.dtype != pl.String:
                column.finish_native()
        except InputError as error:
            refuse(column, error)
    return Parsed(
        pl.DataFrame({column.name: column.values for column in columns}),
        {column.name: column.format for column in columns},
        {column.name: column.notes for column in columns if column.notes},
        "," if any(column.needs_comma for column in columns) else ".",
    )


def _survey(columns: list[ColumnReader]) -> list[tuple[ColumnReader, InputError]]:
    """Errors are returned, so that the leftmost one is reported on any number of threads."""
    frame = pl.DataFrame({str(index): column.cells for index, column in enumerate(columns)})
    samples = frame[spread_rows(frame.height)]
    plans = [c.plan(pl.col(s.name), s) for c, s in zip(columns, samples, strict=True)]
    keyed = {str(index): plan for index, plan in enumerate(plans) if plan is not None}
    # Imploded, so that casts and lists of distinct values can share one query.
    results = frame.select(**{key: plan.implode() for key, plan in keyed.items()})
    failures = []
    for index, column in enumerate(columns):
        try:
            column.survey(results[str(index)][0] if str(index) in keyed else None)
        except InputError as error:
            failures.append((column, error))
    return failures
