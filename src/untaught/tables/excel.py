"""Finds the table in a workbook: .xlsx, .xlsm, .xlsb, .xls or .ods."""

import logging

import fastexcel
import polars as pl

from untaught.core.errors import InputError
from untaught.tables.layout import Layout, find_layout
from untaught.tables.rectangle import Cells, Hints, listed, name_key, row_number

# fastexcel warns of every empty column.
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)


def from_workbook(content: bytes, name: str, hints: Hints) -> Cells:
    try:
        book = fastexcel.read_excel(content)
        sheet, grid = _choose_sheet(book, name, hints)
        layout = find_layout(grid, name, hints, row_number)
        cells = layout.cells(_typed_body(book, sheet, grid, layout), row_number)
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"Cannot read {name} as a workbook. If it is a zip archive, unpack it; "
            "if it has a password, save a copy without one."
        ) from error
    cells.sheet = sheet
    others = [other for other in book.sheet_names if other != sheet]
    if others and hints.sheet is None:
        cells.notes.insert(0, f"Read the sheet {sheet!r}. Use --sheet for {listed(others)}.")
    return cells


def _choose_sheet(book: fastexcel.ExcelReader, name: str, hints: Hints) -> tuple[str, pl.DataFrame]:
    def load(sheet: str) -> fastexcel.ExcelSheet:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")

    sheets = book.sheet_names
    if hints.sheet is not None:
        known = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        known |= {name_key(sheet): sheet for sheet in sheets} | {sheet: sheet for sheet in sheets}
        chosen = known.get(str(hints.sheet)) or known.get(name_key(str(hints.sheet)))
        if chosen is None:
            raise InputError(f"{name} has no sheet {hints.sheet!r}, only {listed(sheets, 20)}.")
        return chosen, load(chosen).to_polars()
    if hints.fitted_sheet in sheets:
        return hints.fitted_sheet, load(hints.fitted_sheet).to_polars()
    # A cover sheet is passed over for a sheet that has many times its cells.
    best, most = (sheets[0], pl.DataFrame()), 0
    for sheet in filter(lambda sheet: sheet.visible == "visible", map(load, sheets)):
        grid = sheet.to_polars()
        count = sum(len(column) - column.null_count() for column in grid)
        if count > 3 * most or (best[1].width == 1 < grid.width and count > most):
            best, most = (sheet.name, grid), count
        if most >= 60 and best[1].width > 1:
            break
    return best


def _typed_body(
    book: fastexcel.ExcelReader, sheet: str, grid: pl.DataFrame, layout: Layout
) -> pl.DataFrame:
    """Read the table's rows again, so that numbers and dates keep their type and every digit."""
    first, count = int(layout.rows[0]), int(layout.rows[-1] - layout.rows[0] + 1)
    stored = book.load_sheet(
        sheet, header_row=None, skip_rows=first, n_rows=count, schema_sample_rows=None
    ).to_polars()[layout.rows - first]
    columns = []
    for position, text in zip(layout.columns, layout.cut(grid), strict=True):
        column = stored.to_series(position)
        # Some texts, such as NA, come back as gaps; and a flag among numbers as a number.
        lossless = column.dtype != pl.String and column.null_count() == text.null_count()
        columns.append((_narrowed(column) if lossless else _as_text(text)).alias(text.name))
    return pl.DataFrame(columns)


def _narrowed(column: pl.Series) -> pl.Series:
    """A workbook stores every number as a float, and every date or time as an instant."""
    if column.dtype == pl.Float64 and ((column % 1 == 0) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    if column.dtype == pl.Datetime:
        if (column.dt.year() < 1900).all():
            return column.dt.time()
        if (column.dt.truncate("1d") == column).all():
            return column.dt.date()
    return column


def _as_text(column: pl.Series) -> pl.Series:
    return column.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
