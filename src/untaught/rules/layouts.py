"""Tells how a table holds its baskets, and takes them out."""

import re
from typing import Any

import numpy as np
import polars as pl

from untaught.core.errors import InputError
from untaught.rules.baskets import Baskets
from untaught.rules.lines import of_text
from untaught.rules.spellings import merge_spellings
from untaught.tables.kinds import as_text, guess_kind, name_words
from untaught.tables.read import Table
from untaught.tables.rectangle import listed
from untaught.tables.spelling import fold

_BASKET = re.compile(
    r"(order|basket|transaction|trans|txn|invoice|receipt|cart|session|ticket|bill|visit)"
    r"(id|no|nr|num|number|#)?|tid"
)
_PERSON = re.compile(r"(customer|user|member|client|person|patient)?(id|no|number)?")
# The most readable first.
_ITEMS = (
    re.compile(r"(item|product|article)s?(name|description|title)?|description|basket|tags?"),
    re.compile(r"(item|product|article|stock)(id|code|no|number)|sku|upc|ean"),
)
_QUANTITY = re.compile(r"quantity|qty|units|count")
_YES, _NO = ("1", "true", "t", "yes", "y", "x", "✓"), ("0", "false", "f", "no", "n", "")


def _named(table: Table, pattern: re.Pattern[str]) -> list[str]:
    return [name for name in table.values.columns if pattern.fullmatch("".join(name_words(name)))]


def _repeats(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and column.n_unique() < 0.95 * len(column)


def _holds_lists(column: pl.Series) -> bool:
    if column.dtype == pl.String:
        return column.head(500).drop_nulls().str.contains(r"^\[.*\]$").sum() * 2 > min(
            column.count(), 500
        )
    return isinstance(column.dtype, pl.List | pl.Array)


def item_column(table: Table) -> str | None:
    """The one column that holds lists, or else the one that is named like items."""
    lists = [column.name for column in table.values if _holds_lists(column)]
    for names in (lists, *(_named(table, pattern) for pattern in _ITEMS)):
        if len(names) > 1:
            raise InputError(
                f"The items of {table.name} could be in {listed(names)}. Choose with --item, "
                "or add --layout table to use every column."
            )
        if names:
            return names[0]
    return None


def tell_layout(table: Table, basket: list[str], item: str | None) -> str:
    """The layout of a table that is not simply one basket in each line."""
    values = table.values
    if not item and _flag_columns(table, basket, counts=False):
        return "flags"
    item = item or item_column(table)
    orders = basket or _named(table, _BASKET)
    repeated = [name for name in orders if name != item and _repeats(values[name])]
    if item and not repeated:
        cells = values[item].head(500)
        joined = cells.dtype == pl.String and cells.str.contains("[,;|]").sum() * 4 > len(cells)
        if joined or _holds_lists(cells):
            return "lines"
    if basket or (repeated and (item or values.width <= 3)):
        return "long"
    first = values.to_series(0)
    many = _repeats(first) and first.n_unique() > max(20, len(first) // 100)
    people = [name for name in _named(table, _PERSON) if _repeats(values[name])]
    if values.width == 2 and (item or people) and _repeats(first):
        return "long"
    in_runs = many and first.rle_id().n_unique() == first.n_unique()
    if in_runs and values.width == 2 and not any(column.dtype.is_float() for column in values):
        return "long"
    if _flag_columns(table, basket, counts=True):
        return "flags"
    narrow = values.width <= 3 and (in_runs or (many and first.dtype == pl.String))
    if (item and people) or repeated or (narrow and values.dtypes[1] == pl.String):
        raise InputError(
            f"Each row of {table.name} could be one item of a basket, or a case of its own. "
            "Name the columns with --basket and --item, or add --layout table. "
            f"It has {listed(values.columns, 10)}."
        )
    return "table"


def long_columns(table: Table, basket: list[str], item: str | None) -> tuple[list[str], str]:
    """The columns of baskets and of items, where they were not given."""
    item = item or item_column(table)
    others = [name for name in table.values.columns if name not in _named(table, _QUANTITY)]
    if not basket:
        basket = [name for name in _named(table, _BASKET) if name != item]
        if not basket and len(others) == 2:
            basket = [name for name in others if name != item][:1]
        basket = basket if len(basket) == 1 else []
    rest = [name for name in others if name not in basket]
    item = item or (rest[0] if len(rest) == 1 else None)
    if not basket or not item or item in basket:
        raise InputError(
            f"Name the columns of {table.name} that hold the baskets and the items, with --basket "
            f"and --item. It has {listed(table.values.columns, 10)}."
        )
    return basket, item


def _typed(table: Table, name: str) -> pl.Series:
    """A column as it was typed, so that the codes 1.10 and 1.1 stay apart."""
    cells = table.cells.to_series(table.values.columns.index(name))
    if cells.dtype.is_nested():
        raise InputError(f"Column {name!r} of {table.name} holds lists. Add --layout lines.")
    return as_text(cells)


def of_long(
    table: Table, basket: list[str], item: str, notes: list[str]
) -> tuple[Baskets, pl.Series]:
    """One item in each row. Baskets come in the order of their first rows."""
    parts = [pl.lit(_typed(table, name).str.strip_chars().replace("", None)) for name in basket]
    rows = pl.select(label=pl.concat_str(parts, separator=" / "), item=pl.lit(_typed(table, item)))
    for name in _named(table, _QUANTITY)[:1]:
        if table.values[name].dtype.is_numeric() and name not in (item, *basket):
            bought = (table.values[name] > 0).fill_null(True)
            if not bought.all():
                notes.append(f"Skipped rows whose {name} is 0 or less ({(~bought).sum():,}).")
                rows = rows.filter(bought)
    if nameless := rows["label"].null_count():
        if nameless * 5 > len(rows):
            raise InputError(
                f"{nameless:,} rows of {table.name} have no {listed(basket)}. Fill it in on every "
                "row, or choose another column with --basket."
            )
        notes.append(f"Skipped rows that name no basket ({nameless:,}).")
    groups = (
        rows.drop_nulls("label")
        .group_by(key=fold(pl.col("label")), maintain_order=True)
        .agg(pl.col("label").first(), "item")
    )
    return of_lists(groups["item"]), groups["label"]


def of_lists(column: pl.Series) -> Baskets:
    """A column of lists, or of text such as `tea, jam` or `['tea', 'jam']`."""
    if not column.dtype.is_nested():
        text = as_text(column).str.strip_chars()
        mark = next((mark for mark in ";|" if text.str.contains(mark, literal=True).any()), ",")
        mark = "," if _holds_lists(text) else mark
        cell = rf"""\s*("[^"]*"|'[^']*'|[^{mark}]+)"""
        column = text.str.replace(r"^[\[{](.*)[\]}]$", "$1").str.extract_all(cell)
        bare = pl.element().str.strip_chars().str.replace(r"""^["'](.*)["']$""", "$1")
        column = column.list.eval(bare)
    column = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    sizes = column.list.len().fill_null(0)
    return of_text(as_text(column.filter(sizes > 0).explode()), sizes.to_numpy())


def _ticks(column: pl.Series) -> pl.Series | None:
    """Where the item is present, or None if the column does not say."""
    if column.dtype.is_numeric():
        return None if (column < 0).any() else (column > 0).fill_null(False) & (column == column)
    if column.dtype.is_nested() or column.dtype == pl.Object:
        return None
    text = as_text(column).str.to_lowercase().fill_null("")
    return text.is_in(_YES) if text.is_in(_YES + _NO).all() else None


def _is_label(column: pl.Series) -> bool:
    word = "".join(name_words(column.name))
    if (_BASKET.fullmatch(word) or _PERSON.fullmatch(word)) and not _repeats(column):
        return True
    return guess_kind(column.head(2000)).kind in ("identifier", "date")


def _flag_columns(table: Table, basket: list[str], counts: bool) -> bool:
    """Whether all but the labels are yes or no; with `counts`, whole amounts, mostly 0."""
    shares = []
    for column in table.values.head(20_000):
        ticks = _ticks(column)
        if ticks is not None and column.dtype.is_numeric():
            amounts = column.cast(pl.Float64).fill_nan(None)
            if not (amounts % 1 == 0 if counts else amounts.is_in([0.0, 1.0])).all():
                ticks = None
        if ticks is not None and not (counts and ticks.all()):
            shares.append(int(ticks.sum()) / len(ticks))
        elif column.name not in basket and not _is_label(column):
            return False
    return len(shares) >= 2 and (
        not counts or (len(shares) >= 4 and sum(shares) < 0.35 * len(shares))
    )


def of_flags(table: Table, basket: list[str], notes: list[str]) -> Baskets:
    """One column for each item. Any amount above 0 counts."""
    from scipy.sparse import csc_array

    rows, labels = {}, []
    for column in table.values:
        ticks = _ticks(column)
        plain = ticks is not None and not (column.dtype.is_numeric() and (column > 1).any())
        if column.name in basket or (not plain and _is_label(column)):
            labels.append(column.name)
        elif ticks is None:
            raise InputError(
                f"Column {column.name!r} of {table.name} holds more than yes, no and amounts. "
                "Name it with --basket if it labels the rows, or use --layout table."
            )
        else:
            rows[column.name] = ticks.arg_true().to_numpy()
    if not rows:
        raise InputError(f"{table.name} has no column of yes and no, or of 0 and 1.")
    if labels:
        notes.append(f"Left out as labels: {listed(labels)}.")
    starts = np.cumsum([0, *map(len, rows.values())])
    parts = np.ones(starts[-1], bool), np.concatenate([*rows.values()]), starts
    matrix = csc_array(parts, shape=(table.values.height, len(rows)))
    return merge_spellings(of_matrix(matrix, pl.Series([*rows])))


def of_matrix(matrix: Any, items: pl.Series | None = None) -> Baskets:
    """A dense or sparse matrix with a row for each basket. Items default to column numbers."""
    from scipy.sparse import csr_array

    if matrix.ndim != 2 or (matrix < 0).sum():
        raise InputError("A matrix of baskets has a row for each, and no negative amounts.")
    held = csr_array(matrix > 0)
    items = pl.Series(np.arange(matrix.shape[1])) if items is None else items
    return Baskets.of_codes(items, held.indptr, held.indices)
