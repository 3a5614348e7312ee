"""Reads a file or a user's frame into a `Table`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from untaught.core.errors import InputError

MISSING_WORDS = ["", "NA", "N/A", "NaN", "nan", "null", "NULL"]
# Digits that a number could not give back: leading zeros, or more than 64 bits.
_CODE = r"^(0\d+|\d{19,})$"


@dataclass(frozen=True)
class Table:
    """The same rows twice: `cells` as the user typed them, `values` with numbers parsed."""

    name: str
    cells: pl.DataFrame
    values: pl.DataFrame
    path: Path | None = None


def read_table(source: Any) -> Table:
    """Read a CSV or Parquet file, a pandas, Polars or Arrow frame, or a 2-D array."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        name, cells = path.name, _read_file(path)
    else:
        path, name, cells = None, "the table", _from_frame(source)
    if cells.is_empty():
        raise InputError(f"{name} has no rows.")
    values = pl.DataFrame({column.name: _typed(column) for column in cells})
    return Table(name, cells, values, path and path.resolve())


def parse_numbers(column: pl.Series) -> tuple[pl.Series, int | None]:
    """A column as floats with gaps as null, and the index of its first cell that is no number."""
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return column.cast(pl.Float64), None
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return pl.Series(column.name, dtype=pl.Float64), 0
    text = column.cast(pl.String).str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False)
    unread = (numbers.is_null() & ~text.is_in(MISSING_WORDS)).arg_true()
    return numbers, unread[0] if len(unread) else None


def _typed(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    numbers, first_unread = parse_numbers(column)
    if first_unread is not None or column.str.contains(_CODE).any():
        return column
    whole = column.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == numbers.null_count() else numbers


def _read_file(path: Path) -> pl.DataFrame:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
            return pl.read_parquet(content)
        content.decode("utf-8")
        return pl.read_csv(content.rstrip(b"\r\n"), infer_schema=False)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} of {path} is not UTF-8 text. Save the table as CSV UTF-8 or Parquet."
        ) from error
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"Cannot read {path}: {cause}. Give a Parquet file, or a CSV file whose first line "
            "names every column, separated by commas."
        ) from error


def _from_frame(frame: Any) -> pl.DataFrame:
    if isinstance(frame, np.ndarray) and frame.ndim == 2:
        return pl.from_numpy(frame, orient="row")
    try:
        return pl.DataFrame(nw.from_native(frame, eager_only=True).to_polars())
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected a path, or a pandas, Polars or Arrow frame: {error}") from error
