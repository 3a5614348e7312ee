"""What every format's reader is told and gives back, with the rules on names and sizes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from untaught.core.errors import InputError
from untaught.tables.spelling import tidy

MAX_COLUMNS = 50_000
MAX_CELL_BYTES = 10_000_000


class Hints(NamedTuple):
    """The user's options, then what is known from the table that a model was fitted on."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    fitted_columns: tuple[str, ...] = ()
    fitted_header: bool = True
    fitted_encoding: str | None = None
    fitted_sheet: str | None = None


def row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass
class Cells:
    """A rectangle of cells under unique names. `line_of` places one of its rows in the source."""

    frame: pl.DataFrame
    header: bool = True
    notes: list[str] = field(default_factory=list)
    line_of: Callable[[int], str] = row_number
    separator: str | None = None
    sheet: str | None = None


def name_key(name: str) -> str:
    """What is left of a column's name without letter case and spacing."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", tidy(name))).casefold()


def tidy_name(name: str) -> str:
    return " ".join(tidy(unicodedata.normalize("NFC", name).replace("\ufeff", "")).split())


def unique_names(names: Sequence[str], notes: list[str]) -> list[str]:
    """Name blank columns by position and number the repeats, leaving all other names alone."""
    taken, seen = set(names), set()
    repeats: Counter[str] = Counter()
    result = []
    for position, name in enumerate(names, 1):
        free = stem = name or f"column_{position}"
        while free in seen or (free != name and free in taken):
            repeats[stem] += 1
            free = f"{stem}_{repeats[stem] + 1}"
        seen.add(free)
        result.append(free)
    if changed := [new for old, new in zip(names, result, strict=True) if old != new]:
        notes.append(f"Columns with a blank or repeated name are called {listed(changed)}.")
    return result


def names_by_position(width: int, hints: Hints, name: str) -> list[str]:
    """Names for a table without a header: the fitted ones, or column_1, column_2 and so on."""
    if not hints.fitted_columns:
        return [f"column_{position + 1}" for position in range(width)]
    if width != len(hints.fitted_columns):
        raise InputError(
            f"Cannot match the columns of {name}: it has {width} and no header, and the model was "
            f"fitted on {len(hints.fitted_columns)}. Add a first row that names them."
        )
    return list(hints.fitted_columns)


def listed(items: Sequence[str], most: int = 5) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(repr(item[:60]) for item in items[:most]) + more


def check_width(width: int, name: str) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"There are {width:,} columns in {name}, and the limit is {MAX_COLUMNS:,}. "
            "If each column is one case, transpose the table."
        )


def oversized(where: str, name: str) -> InputError:
    return InputError(
        f"A cell on {where} of {name} is over the limit of {MAX_CELL_BYTES // 10**6} MB. "
        "Shorten it, or close its quote."
    )


def check_size(frame: pl.DataFrame, name: str, line_of: Callable[[int], str]) -> None:
    if frame.is_empty():
        raise InputError(f"There are no rows in {name}.")
    check_width(frame.width, name)
    for column in frame:
        if column.dtype == pl.String and column.estimated_size() > MAX_CELL_BYTES:
            rows = (column.str.len_bytes() > MAX_CELL_BYTES).arg_true()
            if len(rows):
                raise oversized(line_of(rows[0]), name)
