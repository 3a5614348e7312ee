"""Reads a file or a user's frame into a `Table`: first its cells, then their values."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from untaught.tables.frames import from_frame
from untaught.tables.rectangle import Hints, check_size, name_key
from untaught.tables.sources import from_file
from untaught.tables.values import ColumnFormat, parse_values


@dataclass(frozen=True)
class Reading:
    """How a table was read, so that the next one like it can be read the same way."""

    columns: tuple[str, ...]
    header: bool
    encoding: str | None
    sheet: str | None
    formats: dict[str, ColumnFormat]
    needed: tuple[str, ...] | None = None  # Only these may stop the reading. None means all.


@dataclass(frozen=True)
class Table:
    """The same rows twice: `cells` as the user typed them, and their `values`.

    `notes` tell what was skipped or assumed, and `column_notes` do so for columns of `values`.
    `decimal` is the mark that `write_rows` needs for `cells` to read back to the same values.
    """

    name: str
    path: Path | None
    cells: pl.DataFrame
    values: pl.DataFrame
    notes: list[str]
    column_notes: dict[str, list[str]]
    reading: Reading
    decimal: str = "."


def read_table(
    source: Any,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
) -> pl.DataFrame:
    """Read a table as people save it, and return its typed values as a Polars frame.

    Parameters
    ----------
    source : a path (CSV, TSV, Excel, Parquet, Arrow, JSON Lines, .npy; gzipped or not), "-" for
        standard input, an open file, a pandas, Polars or Arrow frame, or a 2-D array or list.
    sheet : a worksheet's name, or its number from 1. Default: the first that holds a table.
    encoding : the encoding of a text file. Default: UTF-8.
    separator, header, decimal, date_order : the character between cells, whether a row names the
        columns, the decimal mark, and the order of a date's parts. Default: told from the table.

    >>> read_table([["city", "rent"], ["Oslo", "1 250,50"]]).row(0)
    ('Oslo', 1250.5)
    """
    return load_table(
        source,
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        header=header,
        decimal=decimal,
        date_order=date_order,
    ).values


def load_table(
    source: Any,
    *,
    like: Reading | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
) -> Table:
    """`read_table` with the cells and notes kept. `like` is the reading of an earlier table."""
    if isinstance(source, Table):
        return source
    hints = Hints(sheet, encoding, separator, header)
    if like:
        hints = hints._replace(
            fitted_columns=like.columns,
            fitted_header=like.header,
            fitted_encoding=like.encoding,
            fitted_sheet=like.sheet,
        )
    path = None
    if hasattr(source, "read") and callable(source.read):
        name = "the table"
        found = from_file(source, name, hints)
    elif not isinstance(source, str | os.PathLike):
        name = "the table"
        found = from_frame(source, name, hints)
    elif os.fspath(source) == "-":
        name = "standard input"
        found = from_file(None, name, hints)
    else:
        path = Path(os.path.expanduser(source))
        name = path.name or str(path)
        found = from_file(path, name, hints)
    check_size(found.frame, name, found.line_of)

    cells = found.frame
    parsed = parse_values(
        cells.rename(_fitted_spellings(cells.columns, like.columns)) if like else cells,
        name=name,
        decimal=decimal,
        date_order=date_order,
        known=like.formats if like else {},
        needed=like.needed if like else None,
        separator=found.separator,
        line_of=found.line_of,
    )
    values = parsed.values
    reading = Reading(tuple(values.columns), found.header, encoding, found.sheet, parsed.formats)
    path = path and path.resolve()
    return Table(name, path, cells, values, found.notes, parsed.notes, reading, parsed.decimal)


def _fitted_spellings(names: list[str], fitted: tuple[str, ...]) -> dict[str, str]:
    """Pair the names that differ only in letter case and spacing, where one pairing is possible."""
    exact = set(names) & set(fitted)
    loose = [name for name in names if name not in exact]
    wanted = [name for name in fitted if name not in exact]
    offers, demands = Counter(map(name_key, loose)), Counter(map(name_key, wanted))
    spelling = {key: name for name in wanted if offers[key := name_key(name)] == demands[key] == 1}
    return {name: spelling[name_key(name)] for name in loose if name_key(name) in spelling}
