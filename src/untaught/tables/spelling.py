"""What every kind of cell shares: tidying, words for a gap, and shapes.

A cell's shape is its text with digits blanked: `$1,204.50` has the shape `$9,909.90`. A million
cells have few shapes, so Python studies each shape once and Polars does the rest.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl

# Gaps in any column, compared in lower case.
GAP_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "nat", "null", "(null)", "\\n", "(blank)"}
    | {"?", "-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "\u2026"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"}
    | {"#calc!", "#error!", "#nv", "#wert!", "#n/d", "#valeur!"}
)
# Gaps among numbers and dates, but answers in their own right among words.
_GAPS_AMONG_VALUES = GAP_WORDS | {
    *("none", "nil", "missing", "unknown", "undefined", "not available", "not applicable"),
    *("no data", "n/d", "n.d.", "k.a.", "tbd", "-nan", "0000-00-00", "0000-00-00 00:00:00"),
}
INFINITIES = frozenset(
    sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "\u221e")
)
# The apostrophe that keeps a spreadsheet from running text, and Excel's way to keep zeros.
_GUARD = r"^'(\s*[=+\-@])"
_WRAPPER = r'^="([^"]*)"$'
_HARD_SPACES = "\u00a0\u202f\u2009"
_PLAIN = {
    **{chr(0xFF10 + digit): str(digit) for digit in range(10)},
    **dict(zip("\uff0e\uff0c\uff0d\uff05\u2212\u2013\u2019", ".,-%--'", strict=True)),
    **dict.fromkeys(_HARD_SPACES, " "),
}
_TO_PLAIN = str.maketrans(_PLAIN)
_TO_SHAPE = str.maketrans("12345678", "9" * 8)

LineOf = Callable[[int], str]


def tidy(text: str) -> str:
    """The cell without outer spaces and spreadsheet wrapping."""
    text = text.strip()
    if text.startswith(("'", "=")):
        text = re.sub(_WRAPPER, r"\1", re.sub(_GUARD, r"\1", text).strip()).strip()
    return text


def tidy_all(cells: pl.Series) -> pl.Series:
    """`tidy` for a column."""
    cells = cells.str.strip_chars()
    if (cells.str.starts_with("'") | cells.str.starts_with("=")).any():
        cells = cells.str.replace(_GUARD, "$1").str.strip_chars()
        cells = cells.str.replace(_WRAPPER, "$1").str.strip_chars()
    return cells


def tidy_words(cells: pl.Series) -> pl.Series:
    """Tidied, with no-break spaces as ordinary ones."""
    cells = tidy_all(cells)
    return cells if _are_ascii(cells) else cells.str.replace_many(list(_HARD_SPACES), [" "])


def _are_ascii(cells: pl.Series) -> bool:
    return cells.str.len_bytes().equals(cells.str.len_chars())


def plain_all(cells: pl.Series) -> pl.Series:
    """Tidied, with typographic digits, signs and spaces as their ASCII twins."""
    cells = tidy_all(cells)
    return cells if _are_ascii(cells) else cells.str.replace_many(_PLAIN)


def is_missing(text: str) -> bool:
    """Whether the cell would count as a gap among numbers or dates."""
    return tidy(text).lower() in _GAPS_AMONG_VALUES


def are_missing(tidied: pl.Series) -> pl.Series:
    """`is_missing` for a column."""
    return tidied.str.to_lowercase().is_in(list(_GAPS_AMONG_VALUES))


def fold(expr: pl.Expr) -> pl.Expr:
    """The key under which spellings of one category match."""
    spaced = expr.str.strip_chars().str.replace_all(r"\s{2,}|[^\S ]", " ")
    # By way of upper case, so that a sharp s matches its capital form, SS.
    return spaced.str.normalize("NFKC").str.to_uppercase().str.to_lowercase()


def shape(text: str) -> str:
    """The shape of one cell. Zeros stay, since a leading one matters."""
    return tidy(text).translate(_TO_PLAIN).translate(_TO_SHAPE)


def count_shapes(texts: Sequence[str]) -> Counter[str]:
    """The shapes of the cells that are no gaps."""
    shapes: Counter[str] = Counter()
    for text, count in Counter("\0".join(texts).translate(_TO_SHAPE).split("\0")).items():
        if not is_missing(text):
            shapes[shape(text)] += count
    return shapes


def shapes_of(plain: pl.Series, digits: str = "12345678") -> pl.Series:
    """The shapes of a column that went through `plain_all`."""
    return plain.str.replace_many(list(digits), ["9"])


def spread(shapes: pl.Series, facts: Mapping[str, Any], schema: Mapping[str, Any]) -> pl.DataFrame:
    """One row of `facts` for each cell, by its shape; nulls for a shape that has none."""
    table = pl.DataFrame(list(facts.values()), schema=dict(schema), orient="row")
    keys = pl.Series(list(facts), dtype=pl.String)
    places = shapes.cast(pl.Enum(keys), strict=False).to_physical().cast(pl.UInt32)
    return table.select(pl.all().gather(places))


def quoted(cells: pl.Series, row: int, line_of: LineOf) -> str:
    """Such as `'abc' on line 12`."""
    cell = cells.slice(row, 1).to_list()[0]  # a list, where indexing would give a series
    return f"{str(cell)[:40]!r} on {line_of(row)}"
