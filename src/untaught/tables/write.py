"""Joins results to the input's rows, and writes them as CSV, Parquet or an Excel workbook."""

import json
from pathlib import Path

import polars as pl

from untaught.core.errors import InputError
from untaught.tables.numbers import number_layout
from untaught.tables.spelling import plain_all, shapes_of

FORMATS = ("csv", "parquet", "xlsx")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_575, 16_384, 32_767
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
# Text that a sheet can hold as a number and show unchanged, trailing zeros aside.
_SHEET_NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?$"
_MAYBE_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"


def with_results(rows: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """Append the result columns. An input column of the same name, in any case, gains `_input`."""
    reserved = {name.casefold() for name in results.columns}
    taken = reserved | {name.casefold() for name in rows.columns}
    renamed = {}
    for name in rows.columns:
        if name.strip().casefold() in reserved:
            free = name.strip()
            while free.casefold() in taken:
                free += "_input"
            taken.add(free.casefold())
            renamed[name] = free
    return rows.rename(renamed).hstack(results)


def check_format(format: str, rows: int, columns: int) -> None:
    """Refuse a format that is unknown, or too small for the table with its result columns."""
    if format not in FORMATS:
        raise InputError(f"Rows are written as csv, parquet or xlsx, not {format!r}.")
    limits = (("rows", rows, _SHEET_ROWS), ("columns", columns, _SHEET_COLUMNS))
    for what, count, limit in limits:
        if format == "xlsx" and count > limit:
            raise InputError(
                f"An Excel sheet holds {limit:,} {what}, and the result has {count:,}. "
                "Use --format csv or --format parquet."
            )


def write_rows(rows: pl.DataFrame, path: Path, decimal: str = ".") -> None:
    """Write every cell as it is, in the format that the path's suffix names.

    With a comma for `decimal`, CSV gets semicolons, and decimal commas in columns of floats.
    """
    format = path.suffix.lower().removeprefix(".")
    check_format(format, rows.height, rows.width)
    if format == "csv":
        _write_csv(rows, path, decimal)
    else:
        (_write_parquet if format == "parquet" else _write_xlsx)(rows, path)


def _write_parquet(rows: pl.DataFrame, path: Path) -> None:
    storable = {c.name: _flat(c) if c.dtype == pl.Object else c for c in rows}
    with path.open("wb") as file:
        pl.DataFrame(storable).write_parquet(file)


def _write_csv(rows: pl.DataFrame, path: Path, decimal: str) -> None:
    header = pl.Series(rows.columns, dtype=pl.String)
    header = _defused(header, header.str.contains(_FORMULA).arg_true())
    body = pl.DataFrame({str(index): _flat(column) for index, column in enumerate(rows)})
    columns = {column.name: column for column in body}
    for suspects in body.select(_suspect_rows(pl.col(pl.String)).implode()):
        columns[suspects.name] = _defused(columns[suspects.name], suspects[0])
    separator = ";" if decimal == "," else ","
    with path.open("wb") as file:
        for part in (header.to_frame().transpose(), pl.DataFrame(columns)):
            part.write_csv(
                file, include_header=False, separator=separator, decimal_comma=decimal == ","
            )


def _suspect_rows(text: pl.Expr) -> pl.Expr:
    # Comparing is much quicker than matching. It lets through cells that start with a digit or
    # an ASCII letter, which is nearly all.
    return ((text < "0") | ((text >= "=") & (text < "A")) | (text >= "\x7f")).arg_true()


def _defused(text: pl.Series, rows: pl.Series) -> pl.Series:
    """With an apostrophe before each of these cells that a spreadsheet would run."""
    if rows.is_empty():
        return text
    rows = rows.filter(
        ~text.gather(rows).cast(pl.Float64, strict=False).is_finite().fill_null(False)
    )
    rows = rows.filter(text.gather(rows).str.contains(_FORMULA))
    if rows.is_empty():
        return text
    cells = text.gather(rows)
    shapes = shapes_of(plain_all(cells))
    harmless = [
        shape for shape in shapes.unique() if shape in ("", "-", "+") or number_layout(shape)
    ]
    is_risky = ~shapes.is_in(harmless) | cells.str.contains("=", literal=True)
    return text.clone().scatter(rows.filter(is_risky), "'" + cells.filter(is_risky))


def _flat(column: pl.Series) -> pl.Series:
    """As text where CSV and sheets lack the type."""
    if column.dtype.is_nested():
        texts = [
            cell if cell is None else json.dumps(cell, default=str, ensure_ascii=False)
            for cell in column.to_list()
        ]
    elif column.dtype in (pl.Duration, pl.Binary, pl.Object):
        texts = [cell if cell is None else str(cell) for cell in column.to_list()]
    else:
        return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column
    return pl.Series(column.name, texts, dtype=pl.String)


def _write_xlsx(rows: pl.DataFrame, path: Path) -> None:
    import xlsxwriter

    columns = [_for_sheet(_flat(column)) for column in rows]
    options = {"constant_memory": True, "use_zip64": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet("rows")
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        patterns = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        styles = {key: book.add_format({"num_format": code}) for key, code in patterns.items()}
        styles[pl.Int64] = book.add_format({"num_format": "0"})

        # Each type's own method is called, since `write` makes formulas and links of text.
        def write_text(row: int, index: int, text: str, style: object) -> None:
            if text.startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter would take this for its own markup, and write it unescaped.
                sheet.write_rich_string(row, index, text[:1], text[1:2], text[2:])
            else:
                sheet.write_string(row, index, text, style)

        methods = {pl.String: write_text, pl.Boolean: sheet.write_boolean}
        methods |= dict.fromkeys((pl.Date, pl.Datetime, pl.Time), sheet.write_datetime)
        writers = []
        for index, column in enumerate(columns):
            kind = column.dtype.base_type()
            writers.append((methods.get(kind, sheet.write_number), styles.get(kind)))
            width = max(len(column.name) + 2, 20 if kind in (pl.Datetime, pl.String) else 16)
            sheet.set_column(index, index, min(width, 40))
            write_text(0, index, column.name, bold)
        body = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
        for number, row in enumerate(body.iter_rows(), 1):
            for index, (cell, (write, style)) in enumerate(zip(row, writers, strict=True)):
                if cell is not None:
                    write(number, index, cell, style)


def _for_sheet(column: pl.Series) -> pl.Series:
    """As numbers or dates where a sheet holds every cell exactly, and otherwise as text."""
    dtype = column.dtype
    if dtype.is_float():
        return column.set(~column.is_finite().fill_null(True), None)
    if dtype in (pl.Date, pl.Datetime):
        if getattr(dtype, "time_zone", None) or not column.dt.year().is_between(1901, 9999).all():
            return column.dt.to_string()
        return column
    if not (dtype == pl.String or dtype.is_numeric()):
        return column
    text = column.cast(pl.String)
    sizes = text.str.len_chars()
    if len(long := (sizes > _CELL_CHARACTERS).arg_true()):
        raise InputError(
            f"Row {long[0] + 1} of column {column.name[:80]!r} has more than the "
            f"{_CELL_CHARACTERS:,} characters that an Excel cell holds. Use --format csv or "
            "--format parquet."
        )
    filled = text.set((text.str.strip_chars() == "").fill_null(False), None)
    if not filled.str.contains(_SHEET_NUMBER).all():
        return text
    has_point = filled.str.contains(".", literal=True)
    if has_point.any() and filled.filter(has_point).str.contains(_MAYBE_THOUSANDS).all():
        return text
    # Excel keeps 15 digits: enough for any measurement, too few for some identifiers.
    if ((filled.str.strip_prefix("-").str.len_bytes() > 15) & ~has_point).any() or (
        sizes > 25
    ).any():
        return text
    return filled.cast(pl.Float64 if has_point.any() else pl.Int64)
