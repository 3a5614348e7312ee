"""Reads baskets from a file, a frame or a matrix, and keeps how it did so."""

import io
import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse

from untaught.core.errors import InputError
from untaught.rules import layouts, lines
from untaught.rules.baskets import Baskets
from untaught.rules.inputs import holds_lists
from untaught.rules.spellings import merge_spellings
from untaught.rules.table_items import ItemColumn, of_columns
from untaught.tables import sources as files
from untaught.tables.kinds import as_text
from untaught.tables.plans import plan_columns, resolve_names
from untaught.tables.read import Reading, Table, load_table
from untaught.tables.rectangle import Hints, listed

LAYOUTS = {
    "lines": "one basket in each row",
    "long": "one item in each row",
    "flags": "one column for each item",
    "table": "a table, with each column's values as items",
}


@dataclass(frozen=True)
class Recipe:
    """How baskets were read, so that later ones can be read the same way."""

    layout: str
    basket: tuple[str, ...] = ()
    item: str | None = None
    columns: tuple[ItemColumn, ...] = ()
    reading: Reading | None = None


@dataclass(frozen=True)
class Loaded:
    """Baskets with their origin. `labels` names each basket, where the source does."""

    baskets: Baskets
    recipe: Recipe
    labels: pl.Series | None = None
    notes: list[str] = field(default_factory=list)
    name: str = "the baskets"
    path: Path | None = None


def load_baskets(
    source: Any,
    *,
    layout: str | None = None,
    basket: str | None = None,
    item: str | None = None,
    like: Recipe | None = None,
    known: Collection[str] = (),
    **reading: Any,
) -> Loaded:
    """`read_baskets` with notes and labels kept. `like` and `known` come from a fitted model."""
    if layout not in (None, *LAYOUTS):
        raise InputError(f"The layout is one of {', '.join(LAYOUTS)}, not {layout!r}.")
    if isinstance(source, pl.Series):
        source = source.to_frame()
    elif getattr(source, "ndim", 0) == 1 and not issparse(source):
        source = list(source)
    if holds_lists(source) and layout in (None, "lines") and not (basket or item):
        return Loaded(merge_spellings(Baskets.of_lists(source)), Recipe("lines"))
    if issparse(source) or _is_flag_array(source, layout):
        return Loaded(layouts.of_matrix(source), Recipe("flags"))
    if like and like.layout == "table":
        layout = layout or "table"

    name, path, text = "the table", None, None
    if hasattr(source, "read") or isinstance(source, str | os.PathLike):
        name, path, source, text = _opened(source, reading)
    found = None
    if layout in (None, "lines") and not (basket or item):
        found = _from_lines(source, text, name, layout, known, reading)
    if found is None:
        fitted = like.reading if like and layout == "table" else None
        try:
            table = replace(load_table(source, like=fitted, **reading), name=name)
        except InputError as error:
            raise InputError(str(error).replace(" of the table", f" of {name}")) from error
        found = _from_table(table, layout, basket, item, like)
    return replace(found, name=name, path=path)


def _is_flag_array(source: Any, layout: str | None) -> bool:
    if not isinstance(source, np.ndarray) or source.dtype.kind not in "biuf":
        return False
    return layout == "flags" or (layout is None and bool(((source == 0) | (source == 1)).all()))


def _opened(source: Any, reading: dict[str, Any]) -> tuple[str, Path | None, Any, str | None]:
    """The name, the path, a source that can be read again, and the text if it is delimited."""
    path, name, file = None, "the table", source
    if not hasattr(source, "read"):
        path = None if os.fspath(source) == "-" else Path(source).expanduser()
        name, file = (path.name or str(path)) if path else "standard input", path
    content = files.content_of(file, name)
    if isinstance(content, str):
        content, reading["encoding"] = content.encode(errors="replace"), "utf-8"
    content = files.unpacked(content, name) if content[:2] == b"\x1f\x8b" else content[:]
    again = path if path and path.is_file() else _Reread(content)
    if content.startswith((*files.WORKBOOKS, *files.TYPED)) or reading.get("sheet") is not None:
        return name, path, again, None
    content = files.as_utf8(content, name, Hints(encoding=reading.get("encoding")))
    return name, path, again, None if files.JSON.match(content) else str(content, "utf-8")


class _Reread(io.BytesIO):
    """Gives all its bytes at every `read`, since a pipe gives them only once."""

    def read(self, size: int | None = -1, /) -> bytes:
        return self.getvalue()


def _from_lines(
    source: Any,
    text: str | None,
    name: str,
    layout: str | None,
    known: Collection[str],
    reading: dict[str, Any],
) -> Loaded | None:
    """None unless each line, or each row of cells, is a basket."""
    header, notes = reading.get("header"), []
    if text is not None:
        rows = lines.split_lines(text, name, reading.get("separator"), known)
    else:
        table = load_table(source, **reading)
        if any(dtype.is_nested() or dtype == pl.Object for dtype in table.cells.dtypes):
            return None
        if layout is None and table.values.select(pl.col(pl.String)).width * 2 < table.values.width:
            return None
        cells = pl.DataFrame([as_text(column).fill_null("") for column in table.cells])
        if cells.width == 1 and cells.to_series().str.contains("[,;|]").any():
            return None
        rows, notes = list(map(list, cells.iter_rows())), table.notes
        if table.reading.sheet is not None:  # A sheet's first row may be a basket.
            headless: dict[str, Any] = reading | {"header": False}
            whole = load_table(source, **headless)
            cells = pl.DataFrame([as_text(column).fill_null("") for column in whole.cells])
            rows, notes = list(map(list, cells.iter_rows())), whole.notes
        elif table.reading.header:
            rows, header = [cells.columns, *rows], True
    if layout is None and not lines.are_baskets(rows, name, header, known):
        return None
    baskets, labels = lines.of_rows(rows, name, header, known, notes)
    return Loaded(baskets, Recipe("lines"), labels, notes)


def _from_table(
    table: Table, layout: str | None, basket: str | None, item: str | None, like: Recipe | None
) -> Loaded:
    keys = resolve_names([basket], table) if basket else []
    item = resolve_names([item], table)[0] if item else None
    if like and like.item and {like.item, *like.basket} <= set(table.values.columns):
        layout, keys, item = layout or like.layout, keys or [*like.basket], item or like.item
    layout, notes = layout or layouts.tell_layout(table, keys, item), [*table.notes]
    labels = as_text(table.values[keys[0]]) if keys else None
    if layout == "long":
        keys, item = layouts.long_columns(table, keys, item)
        baskets, labels = layouts.of_long(table, keys, item, notes)
    elif layout == "lines":
        item = item or layouts.item_column(table) or table.values.columns[-1]
        baskets = layouts.of_lists(table.values[item])
    elif layout == "flags":
        baskets = layouts.of_flags(table, keys, notes)
    else:
        columns = like.columns if like and like.columns else _item_columns(table, keys, notes)
        if not any(column.plan.name in table.values.columns for column in columns):
            names = listed([column.plan.name for column in columns])
            raise InputError(f"{table.name} has none of the model's columns: {names}.")
        baskets = of_columns(columns, [column.codes(table) for column in columns])
        return Loaded(baskets, Recipe(layout, (), None, columns, table.reading), labels, notes)
    if item and baskets.items.is_empty():
        raise InputError(f"Column {item!r} of {table.name} holds no items. Choose one with --item.")
    return Loaded(baskets, Recipe(layout, tuple(keys), item), labels, notes)


def _item_columns(table: Table, keys: list[str], notes: list[str]) -> tuple[ItemColumn, ...]:
    plans = plan_columns(table, keys, (), {})
    notes += [f"Column {plan.name!r} is {plan.why}." for plan in plans if not plan.used]
    if not any(plan.used for plan in plans):
        raise InputError(
            f"{table.name} has no column whose values could be items. If each line is a basket, "
            "add --layout lines."
        )
    return tuple(ItemColumn.fit(plan, table) for plan in plans if plan.used)
