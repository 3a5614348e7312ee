"""Cells from what is already in memory: pandas, Polars and Arrow frames, arrays and lists."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from untaught.core.errors import InputError
from untaught.tables.header import is_header
from untaught.tables.rectangle import Cells, Hints, check_width, names_by_position, unique_names


def from_frame(source: Any, name: str, hints: Hints) -> Cells:
    if nw.dependencies.is_pandas_dataframe(source):
        return _from_pandas(source, name, hints)
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame):
        return _named(source.columns, source.get_columns(), name)
    if isinstance(source, Mapping):
        return _named(list(map(str, source)), list(map(_series, source.values())), name)
    if isinstance(source, list | tuple):
        return _from_rows(source, name, hints)
    if isinstance(source, np.ndarray):
        return _from_array(source, name, hints)
    if hasattr(source, "column_names") and hasattr(source, "columns"):  # Arrow allows repeats
        return _named(source.column_names, list(map(pl.Series, source.columns)), name)
    try:
        return from_frame(nw.from_native(source, eager_only=True).to_polars(), name, hints)
    except TypeError as error:
        if hasattr(source, "__array__"):
            return _from_array(np.asarray(source), name, hints)
        raise InputError(
            "Expected a path, a pandas, Polars or Arrow frame, or a 2-D array, "
            f"but got {type(source).__name__}."
        ) from error


def _named(names: Sequence[str], columns: list[pl.Series], name: str, header: bool = True) -> Cells:
    check_width(len(columns), name)
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"The columns of {name} differ in length.")
    notes: list[str] = []
    frame = pl.DataFrame(dict(zip(unique_names(names, notes), columns, strict=True)))
    return Cells(frame, header, notes)


def _from_array(array: Any, name: str, hints: Hints) -> Cells:
    if array.dtype.names and array.ndim == 1:
        return _named(array.dtype.names, [_series(array[key]) for key in array.dtype.names], name)
    if array.ndim != 2:
        raise InputError(f"Expected rows and columns, but {name} has the shape {array.shape}.")
    check_width(array.shape[1], name)
    names = names_by_position(array.shape[1], hints, name)
    columns = array.T if np.ma.isMaskedArray(array) else np.asarray(array).T
    return _named(names, list(map(_series, columns)), name, header=False)


def _from_rows(rows: Sequence[Any], name: str, hints: Hints) -> Cells:
    if all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        check_width(len(keys), name)
        return from_frame({key: [row.get(key) for row in rows] for key in keys}, name, hints)
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list | tuple | np.ndarray) or len(row) != len(rows[0]):
            raise InputError(f"Expected a list of rows of one length, but see row {number}.")
    check_width(len(rows[0]), name)
    header = hints.header
    if header is None and all(isinstance(cell, str) for cell in rows[0]):
        top = [["" if cell is None else str(cell) for cell in row] for row in rows[:30]]
        header = is_header(top[0], top[1:], hints, default=False)
    names = list(map(str, rows[0])) if header else names_by_position(len(rows[0]), hints, name)
    columns = zip(*(rows[1:] if header else rows), strict=True)
    series = list(map(_series, columns)) or [pl.Series() for _ in names]
    return _named(names, series, name, bool(header))


def _from_pandas(frame: Any, name: str, hints: Hints) -> Cells:
    """Column by column through NumPy, because Polars' own conversion needs pyarrow."""
    check_width(frame.shape[1], name)
    header = list(frame.columns) != list(range(frame.shape[1]))
    if header or tuple(map(str, frame.columns)) == hints.fitted_columns:
        labels = (label if isinstance(label, tuple) else (label,) for label in frame.columns)
        names = [" ".join(filter(None, map(str, label))) for label in labels]
    elif hints.fitted_columns:
        names = names_by_position(frame.shape[1], hints, name)
    else:
        names = list(map(str, frame.columns))
    columns = [column for _, column in frame.items()]
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        # Unnamed whole numbers are row positions, even after filtering or shuffling.
        if (index.name is not None or index.dtype.kind not in "iu") and index.name not in names:
            names.insert(0, "index" if index.name is None else str(index.name))
            columns.insert(0, index.to_series())
    return _named(names, list(map(_pandas_column, columns)), name, header)


def _pandas_column(column: Any) -> pl.Series:
    if zone := getattr(column.dtype, "tz", None):
        instants = pl.Series(column.dt.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        return instants.dt.convert_time_zone(getattr(zone, "key", "UTC"))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _series(column.to_numpy())
    cells = column.astype(object).to_numpy(copy=True)
    cells[column.isna().to_numpy()] = None
    return _series(cells)


def _series(cells: Any) -> pl.Series:
    """One column in its own type. Cells of several types become text, to be parsed like a file."""
    if isinstance(cells, pl.Series):
        return cells
    if isinstance(cells, np.ndarray) and cells.dtype.kind != "O" and not np.ma.isMaskedArray(cells):
        if cells.dtype.kind == "c":
            raise InputError("Complex numbers are not supported. Give their parts as columns.")
        if cells.dtype.kind in "mM" and np.datetime_data(cells.dtype)[0] != "ns":
            cells = cells.astype(f"{cells.dtype.kind}8[us]")
        elif cells.dtype.kind == "S":
            cells = np.char.decode(cells, "utf-8", "backslashreplace")
        elif cells.dtype.kind == "f" and cells.itemsize not in (4, 8):
            cells = cells.astype(np.float64)
        native = np.ascontiguousarray(cells, cells.dtype.newbyteorder("="))
        return pl.Series(native, nan_to_null=True)
    if isinstance(cells, str) or not hasattr(cells, "__iter__"):
        raise InputError(f"Expected a column of cells, but got one {type(cells).__name__}.")
    items = cells.tolist() if isinstance(cells, np.ndarray) else cells
    items = [item.item() if isinstance(item, np.generic) else item for item in items]
    items = [None if isinstance(item, float) and item != item else item for item in items]
    types = set(map(type, items)) - {type(None)}
    if len(types) <= 1 or types == {int, float}:
        try:
            column = pl.Series(items, dtype=pl.Float64 if float in types else None)
            if column.dtype != pl.Object and dict not in types:
                return column
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            pass
    return pl.Series([None if item is None else str(item) for item in items], dtype=pl.String)
