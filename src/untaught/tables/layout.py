"""Finds the table in a grid of text, from a text file or a worksheet alike.

Only the head and the tail are looked at cell by cell. Whatever is left out gets a note.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from untaught.core.errors import InputError
from untaught.tables.footer import is_footnote, is_total, total_label
from untaught.tables.header import COMMENT, Row, column_kinds, filled, find_top, joined_names
from untaught.tables.rectangle import Cells, Hints, listed, names_by_position, unique_names

Indexes = NDArray[np.int64]

_SAMPLE_CELLS = 200_000
_SAMPLE_ROWS = 500


@dataclass
class Layout:
    """Which rows and columns of a grid are the table."""

    rows: Indexes
    columns: list[int]
    names: list[str]  # "" where the header has none
    header_rows: list[int]
    notes: list[str]

    def cut(self, grid: pl.DataFrame) -> pl.DataFrame:
        first, count = int(self.rows[0]), len(self.rows)
        whole = self.rows[-1] - first + 1 == count
        body = grid.slice(first, count) if whole else grid[self.rows]
        return body if len(self.columns) == grid.width else body[:, self.columns]

    def cells(self, body: pl.DataFrame, place: Callable[[int], str]) -> Cells:
        body = body.clone()
        body.columns = unique_names(self.names, self.notes)
        rows = self.rows
        return Cells(body, bool(self.header_rows), self.notes, lambda row: place(int(rows[row])))


def find_layout(grid: pl.DataFrame, name: str, hints: Hints, place: Callable[[int], str]) -> Layout:
    """`place` gives the line or row number of one of the grid's rows, for notes."""
    blank = _empty_rows(grid)
    keep = ~blank
    used = np.flatnonzero(keep)
    if not len(used):
        raise InputError(f"There is nothing in {name}: it is empty.")
    sample = min(_SAMPLE_ROWS, max(20, _SAMPLE_CELLS // grid.width))
    offset = int(used[0])
    head = _rows(grid.slice(offset, sample))
    top = find_top(head, hints)
    header = [head[index] for index in top.header_rows]
    header_rows = [offset + index for index in top.header_rows]
    first_row = offset + top.first_row

    notes: list[str] = []

    def skip(rows: Indexes, what: str) -> None:
        if len(rows):
            keep[rows] = False
            texts = [" ".join(filter(None, row)) for row in _rows(grid[rows[:2]])]
            where = place(int(rows[0])) + (f" and {len(rows) - 1:,} more" if len(rows) > 1 else "")
            notes.append(f"Skipped {what} ({where}): {listed(texts)}.")

    skip(used[used < (header_rows or [first_row])[0]], "text above the table")
    keep[:first_row] = False
    if top.spare_row is not None:
        skip(np.array([offset + top.spare_row]), "a second header row")
    elif len(header) > 1:
        notes.append(f"Joined two header rows, from {place(header_rows[0])}, into column names.")
    for index in header_rows:
        repeats = _repeats(index, grid)
        skip(repeats[keep[repeats]], "the header where it is repeated")
    body = [row for row in head[top.first_row :] if any(row) and row not in header]
    skip(_comments(grid, keep), "comments among the rows")
    if keep.any():
        skip(_footnotes(grid, keep, body, sample), "text below the table")
        totals, doubtful = _totals(grid, keep, body)
        skip(totals, "a row of totals")
        notes += [
            f"Kept {place(row)} as data: it is labelled as a total, but is not the sum of the rest."
            for row in doubtful
        ]
    rows = np.flatnonzero(keep)
    if not len(rows):
        raise InputError(
            f"There is a header in {name}, but no rows. If that line is data, add --no-header."
        )
    if empty := int(np.count_nonzero(blank[rows[0] : rows[-1]])):
        notes.append(f"Skipped {empty:,} empty {'row' if empty == 1 else 'rows'} in the table.")

    layout = Layout(rows, list(range(grid.width)), [""] * grid.width, header_rows, notes)
    if header:
        layout.names = joined_names([head[at] for at in top.header_rows if at != top.spare_row])
        leading = filled(header[0])[0]
        if layout.names[leading].startswith("# ") and _is_commented_header(header[0], body):
            layout.names[leading] = layout.names[leading][2:]
    # Without a header, a batch's empty column still holds its place among the fitted ones.
    if header or grid.width != len(hints.fitted_columns):
        _drop_unnamed_empty_columns(layout, grid, hints)
    if not header:
        layout.names = names_by_position(len(layout.columns), hints, name)
        if hints.header is None:
            notes.append(
                f"Read {place(int(rows[0]))} as data, so the columns are known by their position. "
                "If it names them, add --header."
            )
    return layout


def _rows(frame: pl.DataFrame) -> list[Row]:
    return [[cell.strip() if cell else "" for cell in row] for row in frame.rows()]


def _is_commented_header(header: Row, body: list[Row]) -> bool:
    """True of NumPy's "# x,y", and not of "# of rooms"."""
    return len(header[filled(header)[0]].split()) == 2 and bool(body)


def _blank(column: pl.Series) -> NDArray[np.bool_]:
    return (column.str.strip_chars().fill_null("") == "").to_numpy()


def _blank_in(columns: list[pl.Series], rows: Indexes) -> Indexes:
    """Those of `rows` that are blank in all the columns. Most are ruled out by the first."""
    for column in columns:
        if not len(rows):
            break
        if column.null_count() < len(column):
            rows = rows[_blank(column if len(rows) == len(column) else column.gather(rows))]
    return rows


def _empty_rows(grid: pl.DataFrame) -> NDArray[np.bool_]:
    empty = np.zeros(grid.height, dtype=bool)
    columns = sorted(grid, key=pl.Series.null_count)
    if columns:
        # Comparing is far quicker than stripping, and a blank cell starts outside "!" to "~".
        suspects = ((columns[0] < "!") | (columns[0] > "~")).fill_null(True).arg_true()
        empty[_blank_in(columns, suspects.to_numpy().astype(np.int64))] = True
    return empty


def _repeats(index: int, grid: pl.DataFrame) -> Indexes:
    """The rows that are the same as this one."""
    (row,) = _rows(grid.slice(index, 1))
    span = filled(row)
    # A later file's byte-order mark sticks to its first name, so the last is looked for.
    last = grid.to_series(span[-1])
    found: Indexes = (last == last[index]).arg_true().to_numpy().astype(np.int64)
    for position in span[:8]:
        cells = grid.to_series(position).gather(found).str.strip_chars(' \t\r\n\ufeff"')
        found = found[(cells == row[position]).fill_null(False).to_numpy()]
    return found


def _comments(grid: pl.DataFrame, keep: NDArray[np.bool_]) -> Indexes:
    """Rows that start like a comment and stop short of the last column, where most rows do not."""
    first = grid.to_series(0)
    rows: Indexes = first.str.starts_with("#").arg_true().to_numpy().astype(np.int64)
    rows = rows[keep[rows]]
    if grid.width == 1 or len(rows) * 2 > np.count_nonzero(keep):
        return rows[:0]
    rows = rows[first.gather(rows).str.contains(f"^(?:{COMMENT.pattern})").to_numpy()]
    return _blank_in(grid.get_columns()[1:], rows)


def _footnotes(
    grid: pl.DataFrame, keep: NDArray[np.bool_], head: list[Row], sample: int
) -> Indexes:
    rows = np.flatnonzero(keep)
    tail = rows[1:][-sample:]
    texts = _rows(grid[tail])
    gaps = np.flatnonzero(np.diff(rows) > 1) + 1 - (len(rows) - len(tail))
    # Empty rows set notes apart only if the table itself is not full of them.
    gaps = gaps[gaps >= len(tail) - 20] if len(gaps) <= max(2, len(rows) // 10) else gaps[:0]
    full = [row for row in head if len(filled(row)) > 1] or head
    kinds = column_kinds(full)
    end = len(tail)
    while end and is_footnote(
        texts[end - 1], full[:30], kinds, apart=_follows_gap(texts, gaps, end - 1)
    ):
        end -= 1
    return tail[end:]


def _follows_gap(tail: list[Row], gaps: Indexes, index: int) -> bool:
    """Whether nothing but short rows lie between the last empty row and this one."""
    before = gaps[(gaps >= 0) & (gaps <= index)]
    return bool(len(before)) and all(len(filled(row)) <= 2 for row in tail[before[-1] : index])


def _totals(
    grid: pl.DataFrame, keep: NDArray[np.bool_], head: list[Row]
) -> tuple[Indexes, list[int]]:
    """The totals at either end, and the rows that only have the label of one."""
    rows = np.flatnonzero(keep)
    head = head[: min(30, len(rows))]
    kinds = column_kinds(head)
    tail = _rows(grid[rows[-4:]])[::-1]
    labelled = next((at for at, row in enumerate(tail) if not total_label(row)), len(tail))
    ends = [(int(rows[-1 - at]), tail[at]) for at in range(max(labelled, 1))]
    (first,) = _rows(grid[rows[:1]])
    if len(rows) > len(ends) and total_label(first):
        ends.append((int(rows[0]), first))
    ends = [(index, row) for index, row in ends if total_label(row) or not all(row[: len(kinds)])]
    if not ends or len(ends) == len(rows):
        return rows[:0], []
    mask = keep.copy()
    mask[[index for index, _ in ends]] = False
    others = grid[:, : len(kinds)].filter(pl.Series(mask))
    head = [row for row in head if all(row != end for _, end in ends)]
    totals = sorted(index for index, row in ends if is_total(row, others, head, kinds))
    doubtful = [index for index, row in ends if total_label(row) and index not in totals]
    return np.array(totals, dtype=np.int64), doubtful


def _drop_unnamed_empty_columns(layout: Layout, grid: pl.DataFrame, hints: Hints) -> None:
    def is_void(position: int) -> bool:
        if layout.names[position] or f"column_{position + 1}" in hints.fitted_columns:
            return False
        column = grid.to_series(position)
        if (column[int(layout.rows[0])] or "").strip():
            return False
        return bool(_blank(column)[layout.rows].all())

    layout.columns = [position for position in layout.columns if not is_void(position)]
    layout.names = [layout.names[position] for position in layout.columns]
