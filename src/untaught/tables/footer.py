"""Tells which of a table's last rows are notes or totals. In doubt, a row is data."""

import re

import polars as pl

from untaught.tables.header import COMMENT, Kind, Row, filled, kind_of

_NOTE = re.compile(
    r"(sources?|notes?|quelle|fuente|fonte|bron|hinweis|anmerkung|nb|n\.b\.)\s*\d*\s*:"
    r"|(generated|exported|printed|downloaded|created|last updated)( on| by| at| from|:)"
    r"|[*†‡©¹²³]|copyright\b|\(?\d+ (rows?|records?)\b|end of (report|file|data)|[-=_]{3,}$",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(total(s|e|es|t|en)?|totaal|sum(me|ma|a)?|somme"
    r"|(ins)?gesamt\w*|average|avg|mean|mittelwert|moyenne|итого|合计|合計)(\W.{0,30})?",
    re.IGNORECASE,
)


def is_footnote(row: Row, head: list[Row], kinds: list[Kind], *, apart: bool) -> bool:
    """Whether a last row is a note. `apart` says that an empty row parts it from the table."""
    span = filled(row)
    first, text = span[0], row[span[0]]
    column = [other[first] for other in head if other[first] and other != row]
    marked = _NOTE.match(text) or COMMENT.match(text)
    if marked and any(cell[0] == text[0] and not text[0].isalnum() for cell in column):
        marked = None
    if len(row) == 1:
        return bool(marked) and (apart or kinds == [Kind.VALUE])
    pairs = list(zip(map(kind_of, row), kinds, strict=False))
    if marked:
        worded = " " in text or text.endswith(":") or len(span) == 1
        valued = (Kind.VALUE, Kind.VALUE) in pairs
        misfit = apart or len(span) < len(row) or (Kind.TEXT, Kind.VALUE) in pairs
        return worded and misfit and (not valued or ":" in text)
    if first > 0 or kind_of(text) != Kind.TEXT or (Kind.VALUE, Kind.VALUE) in pairs:
        return False
    if text.istitle() and kinds[0] != Kind.VALUE:  # a name, with the rest of its row unknown
        return False
    longest = max((len(cell.split()) for cell in column if cell != text), default=0)
    prose = len(text.split()) >= max(4, longest + 2)
    if len(span) == 1:
        return prose or (apart and " " in text) or (kinds[0] == Kind.VALUE and " " in text)
    return (apart or prose) and (Kind.TEXT, Kind.VALUE) in pairs and len(span) < len(row)


def total_label(row: Row) -> str | None:
    """The row's first word if it is one for a total, such as "Total" or "Summe"."""
    words = [cell for cell in row[:20] if kind_of(cell) == Kind.TEXT]
    return words[0] if words and _TOTAL.fullmatch(words[0]) else None


def is_total(row: Row, others: pl.DataFrame, head: list[Row], kinds: list[Kind]) -> bool:
    """Whether `row` sums up `others`. A firm may be called Total, so its label alone won't do."""
    label = total_label(row)
    own = list(map(kind_of, row[: len(kinds)]))
    numbers = [at for at, kind in enumerate(own) if kind == kinds[at] == Kind.VALUE]
    vacant = [
        at
        for at in range(len(kinds))
        if not row[at] and all(other[at] for other in head if other != row)
    ]
    if label is None:
        if Kind.TEXT in own or not vacant or not numbers or others.height < 3:
            return False
        return all(_adds_up(row[at], others.to_series(at), mean=False) for at in numbers[:5])
    position = row.index(label)
    if not numbers:
        return False
    if position < len(kinds) and kinds[position] == Kind.VALUE:
        return True
    if (others.to_series(position) == label).any():
        return False
    averaged = label.lower().startswith(("av", "me", "mi", "mo"))
    return (bool(vacant) and label.rstrip(":").isalpha() and len(head) > 2) or any(
        _adds_up(row[at], others.to_series(at), mean=averaged) for at in numbers[:5]
    )


def _adds_up(cell: str, column: pl.Series, *, mean: bool) -> bool:
    """Compare under either decimal mark, as the column's own is not yet known."""
    texts = pl.concat([pl.Series(column.name, [cell]), column]).str.replace(r"^\(|\u2212", "-")
    for mark in ".,":
        digits = texts.str.replace_all(rf"[^0-9{mark}-]", "").str.replace(",", ".", literal=True)
        numbers = digits.cast(pl.Float64, strict=False)
        claimed, parts = numbers[0], numbers[1:].drop_nulls()
        if claimed and len(parts) > 1:
            actual = float(parts.sum()) / (len(parts) if mean else 1)
            if abs(actual - claimed) <= abs(claimed) * (0.01 if mean else 0.001):
                return True
    return False
