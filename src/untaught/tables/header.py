"""Tells, from a table's first rows, where it starts and which rows name its columns."""

import re
from enum import Enum, auto
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from untaught.tables.rectangle import Hints, name_key, tidy_name
from untaught.tables.values import is_missing, looks_like_value

Row = list[str]  # stripped, with "" for an empty cell

_JUDGED_COLUMNS = 200
_JUDGED_ROWS = 30
_YEAR = re.compile(r"(19|20)\d\d")
_PERIOD = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}.*|\d{4}-\d\d|.*[^\W\d]{3}.*")
_UNIT = re.compile(r"\(.+\)|\[.+\]")
_RULE = re.compile(r"[-=_:+\u2013\u2014]+")
COMMENT = re.compile(r"(#+|//|%)(\s|$)|##|```")


class Kind(Enum):
    GAP = auto()
    VALUE = auto()
    TEXT = auto()


class Top(NamedTuple):
    """The rows that name the columns (none, one or two), and the first row of data."""

    header_rows: list[int]
    first_row: int
    spare_row: int | None = None  # of two header rows, one that the names can do without


def kind_of(cell: str) -> Kind:
    if not cell or is_missing(cell):
        return Kind.GAP
    return Kind.VALUE if looks_like_value(cell) else Kind.TEXT


def column_kinds(rows: list[Row]) -> list[Kind]:
    """What most filled cells are, for each of the first columns."""
    kinds = []
    for column in zip(*(row[:_JUDGED_COLUMNS] for row in rows[:_JUDGED_ROWS]), strict=True):
        cells = list(map(kind_of, column))
        values, texts = cells.count(Kind.VALUE), cells.count(Kind.TEXT)
        kinds.append(Kind.VALUE if values > texts else Kind.TEXT if texts else Kind.GAP)
    return kinds


def filled(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if cell]


def find_top(head: list[Row], hints: Hints) -> Top:
    used = [index for index, row in enumerate(head) if any(row)]
    rows = [head[index] for index in used]
    start = _first_full_row(head, used)
    row, below = rows[start], rows[start + 1 :]
    header = is_header(row, below, hints) if hints.header is None else hints.header
    if not header and start and _names_some_columns(rows[start - 1], rows[start:], hints):
        start, header = start - 1, True
        row, below = rows[start], rows[start + 1 :]
    if not header:
        # Sparse rows above the first full one are data too, unless they read as titles.
        kinds = column_kinds(rows[start:])
        while start and _is_sparse_data(rows[start - 1], kinds, used[start] - used[start - 1]):
            start -= 1
        return Top([], used[start])

    main = used[start]
    if start and used[start - 1] == main - 1 and _spans_columns(rows[start - 1], row):
        other = main - 1
    elif len(below) > 1 and _continues_header(row, below[0], below[1:]):
        other = used[start + 1]
    else:
        return Top([main], main + 1)
    if len(filled(head[other])) > len(filled(row)):
        main, other, row = other, main, head[other]
    names = [row[position] for position in sorted({*filled(row), *filled(head[other])})]
    enough = all(names) and len(set(names)) == len(names) and not any(map(looks_like_value, names))
    spare = other if enough or _is_rule(head[other]) else None
    return Top(sorted([main, other]), max(main, other) + 1, spare)


def _is_rule(row: Row) -> bool:
    """Whether the row holds dashes alone: a line under the header, or units where none apply."""
    return all(_RULE.fullmatch(cell) for cell in row if cell)


def _first_full_row(head: list[Row], used: list[int]) -> int:
    """The position in `used` of the first row that is too wide to be a title or a comment."""
    rows = [head[index] for index in used]
    spans = [filled(row) for row in rows]
    comments = [bool(COMMENT.match(row[span[0]])) for row, span in zip(rows, spans, strict=True)]
    plain = [span for span, comment in zip(spans, comments, strict=True) if not comment] or spans
    wide = [span for span in plain if len(span) > 1] or plain
    width = median_low(map(len, wide[len(wide) // 2 :]))
    for position, (row, span) in enumerate(zip(rows, spans, strict=True)):
        following = spans[position + 1] if position + 1 < len(rows) else []
        if comments[position]:
            # "#" may name a column of row numbers, and NumPy writes its header as a comment.
            below = rows[position + 1 :]
            if len(span) < max(width, 2) or not below or comments[position + 1]:
                continue
            if Kind.VALUE not in map(kind_of, below[0][:_JUDGED_COLUMNS]) and row[span[0]] != "#":
                continue
        apart = bool(following) and used[position + 1] > used[position] + 1
        next_is_text = bool(following) and all(
            kind_of(cell) != Kind.VALUE for cell in rows[position + 1][:_JUDGED_COLUMNS]
        )
        if len(span) == 1 and width > 1:
            continue
        if len(span) < width and len(span) < len(following):
            if apart or (next_is_text and span[-1] < following[-1]):
                continue
        elif apart and next_is_text and _is_title_block(rows, used, position):
            continue
        if len(span) * 2 > width:
            return position
    return 0


def _is_title_block(rows: list[Row], used: list[int], position: int) -> bool:
    """Whether an empty line and then a header follow a line that is as wide as the table."""
    below = rows[position + 2 :]
    joined = bool(below) and used[position + 2] == used[position + 1] + 1
    kinds = zip(column_kinds(below), map(kind_of, rows[position + 1]), strict=False)
    return joined and (Kind.VALUE, Kind.TEXT) in kinds


def is_header(row: Row, below: list[Row], hints: Hints, default: bool = True) -> bool:
    """Whether `row` differs from the rows below as names do. `default` decides among mere words."""
    if hints.fitted_columns:
        fitted = set(map(name_key, hints.fitted_columns))
        matches = sum(name_key(cell) in fitted for cell in row)
        if matches * 2 > min(len(fitted), len(filled(row))):
            return True
        default = hints.fitted_header and (matches > 0 or len(row) != len(fitted))
    row = row[:_JUDGED_COLUMNS]
    own = list(map(kind_of, row))
    pairs = list(zip(own, column_kinds(below), strict=False))
    words, numbers = pairs.count((Kind.TEXT, Kind.VALUE)), pairs.count((Kind.VALUE, Kind.VALUE))
    if _is_axis(row, own, below):
        return True
    recurs = _recurring(row, own, below)
    if words:
        return words > numbers or (words == numbers and not recurs)
    if Kind.VALUE in own:
        return False
    return default and recurs * 2 <= own.count(Kind.TEXT)


def _recurring(row: Row, kinds: list[Kind], below: list[Row]) -> int:
    """How many of the row's words appear again in their column, as categories do."""
    others = [other for other in below[:200] if other[: len(row)] != row] or below
    return sum(
        kind == Kind.TEXT and any(other[position] == row[position] for other in others)
        for position, kind in enumerate(kinds)
    )


def _is_axis(row: Row, kinds: list[Kind], below: list[Row]) -> bool:
    """Whether the row's values are years, dates or steps that name columns: 2021, 2022, 2023."""
    positions = [position for position, kind in enumerate(kinds) if kind == Kind.VALUE]
    cells = [row[position] for position in positions]
    under = [[other[position] for position in positions] for other in below[:_JUDGED_ROWS]]
    if not cells or not under or len(set(cells)) < len(cells):
        return False
    for pattern in (_YEAR, _PERIOD):
        if all(map(pattern.fullmatch, cells)):
            alike = [bool(pattern.fullmatch(cell)) for other in under for cell in other if cell]
            return sum(alike) * 4 < len(alike) and (len(cells) > 1 or Kind.TEXT in kinds)
    if len(cells) < 2 or not all(re.fullmatch(r"\d{1,9}", cell) for cell in cells):
        return False
    steps = {int(right) - int(left) for left, right in pairwise(cells)}
    # Ratings such as 1, 2, 3 are data when the rows below hold the like.
    small = all(re.fullmatch(r"\d{0,2}", cell) for other in under for cell in other)
    if steps == {1} and int(cells[0]) <= 1:
        fractions = any("." in cell or "," in cell for cell in under[0])
        return len(cells) >= 8 or (not small and (fractions or len(cells) >= 4))
    return len(cells) >= 8 and len(steps) == 1


def _names_some_columns(row: Row, below: list[Row], hints: Hints) -> bool:
    """Whether a row with many blank cells is the header all the same."""
    span = filled(row)
    if hints.header is False or COMMENT.match(row[span[0]]):
        return False
    if len(span) == 1 and span[0] == filled(below[0])[0]:
        return False
    return is_header(row, below, hints, default=False)


def _is_sparse_data(row: Row, kinds: list[Kind], distance: int) -> bool:
    span = filled(row)
    if COMMENT.match(row[span[0]]):
        return False
    pairs = list(zip(map(kind_of, row), kinds, strict=False))
    if (Kind.TEXT, Kind.VALUE) in pairs:
        return False
    short = " " not in row[span[0]]
    return (Kind.VALUE, Kind.VALUE) in pairs or (distance == 1 and (short or len(span) > 1))


def _spans_columns(above: Row, row: Row) -> bool:
    """Whether `above` names groups of columns, as merged cells do, and is not a title."""
    span, named = filled(above), filled(row)
    if COMMENT.match(above[span[0]]) or above[span[0]].endswith(":"):
        return False
    repeats = len({row[position] for position in named}) < len(named)
    if len(span) == 1:
        return span[0] > named[0] and repeats
    return span[0] != named[0] or span[-1] - span[0] >= len(span) or repeats


def _continues_header(header: Row, row: Row, below: list[Row]) -> bool:
    """Whether `row` holds units or the second half of the names, and is not the first case."""
    row = row[:_JUDGED_COLUMNS]
    own, kinds = list(map(kind_of, row)), column_kinds(below)
    if row == header[: len(row)]:
        return False
    if _is_rule(row):
        return True
    if Kind.VALUE in own:
        return not all(header[position] for position in filled(row)) and _is_axis(row, own, below)
    words = [
        cell
        for cell, pair in zip(row, zip(own, kinds, strict=True), strict=True)
        if pair == (Kind.TEXT, Kind.VALUE)
    ]
    if not words or _recurring(row, own, below):
        return False
    if all(map(_UNIT.fullmatch, words)) or len(set(words)) > 2:
        return True
    # Two words beside a name may be a case's answers, such as "refused" and "pending".
    if len(set(words)) == 2 and not (all(header) and own.count(Kind.TEXT) > len(words)):
        return True
    unlabelled = Kind.TEXT in kinds and own.count(Kind.TEXT) == len(words)
    completes = not all(header[position] for position in filled(row))
    return unlabelled and (completes or len(words) * 2 >= kinds.count(Kind.VALUE))


def joined_names(rows: list[Row]) -> list[str]:
    """One name for each column. A name in the upper of two rows spans the blanks to its right."""
    if len(rows) == 1:
        return [tidy_name(cell) for cell in rows[0]]
    names, group = [], ""
    for upper, lower in zip(*rows, strict=True):
        group = upper or (group if lower else "")
        names.append(tidy_name(lower if group == lower else f"{group} {lower}"))
    return names
