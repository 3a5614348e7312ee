"""Decides what a column is, from its name and a sample of its values."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from untaught.core.arrays import Array

KINDS = ("number", "category", "flag", "date", "identifier", "text", "constant")

# What a name's last word suggests. The values must agree, so a wrong hint does little harm.
_IDENTIFIERS = {"id", "uid", "udi", "uuid", "guid", "key", "idx", "sku", "ssn", "isbn", "phone"}
_SERIALS = {"no", "nr", "num", "number", "index", "row", "#"}
_CODES = {
    *("code", "type", "kind", "class", "category", "group", "segment", "cluster", "status"),
    *("region", "channel", "store", "branch", "site", "department", "state", "country", "district"),
    *("zip", "zipcode", "postcode", "postal", "plz", "gender", "sex", "race", "color", "colour"),
    *("method", "plan", "brand", "model", "label", "species", "origin", "occupation", "marital"),
}
_REMARKS = {"comment", "comments", "note", "notes", "remark", "remarks", "description", "text"}
# Any of these words in a name says that it measures something.
_MEASURES = {
    *("of", "per", "count", "total", "sum", "amount", "price", "cost", "income", "salary", "value"),
    *("revenue", "sales", "spend", "balance", "population", "area", "size", "age", "year", "score"),
    *("rating", "quantity", "qty", "days", "hours", "visits", "children", "rooms", "x", "y", "z"),
}
_YES_OR_NO = [{"0", "1"}, {"no", "yes"}, {"n", "y"}, {"false", "true"}, {"f", "t"}, {"off", "on"}]
_FEW_LEVELS = 50


class Guess(NamedTuple):
    kind: str
    why: str
    by_shape: bool = False  # an identifier that nothing but its values marks as one


def guess_kind(sample: pl.Series) -> Guess:
    """`sample` is spread over the column, in order, and holds two values if the column does."""
    present = sample.drop_nulls()
    if present.is_empty():
        return Guess("constant", "it has no values")
    if sample.dtype.is_nested() or sample.dtype in (pl.Object, pl.Binary):
        return Guess("text", "its cells are not single values")
    distinct = present.n_unique()
    if distinct == 1:
        ticked = str(present[0]).casefold() in ("1", "1.0", "x", "y", "yes", "true", "✓")
        if ticked and len(present) < 0.9 * len(sample):
            return Guess("flag", "ticked or empty")
        return Guess("constant", "it has one value throughout")
    if sample.dtype.is_temporal() and sample.dtype != pl.Duration:
        return Guess("date", "dates and times say when, not what")
    if distinct == 2 and set(as_text(present.unique()).str.to_lowercase()) in _YES_OR_NO:
        return Guess("flag", "yes or no")
    words = name_words(sample.name)
    if sample.dtype.is_numeric() or sample.dtype == pl.Duration:
        return _of_numbers(words, as_numbers(present), distinct)
    return _of_text(words, as_text(present), distinct)


def _of_numbers(words: list[str], values: Array, distinct: int) -> Guess:
    if not np.array_equal(values, np.rint(values)):
        return Guess("number", "")
    low, high, last = values.min(), values.max(), words[-1]
    repeated = distinct <= _FEW_LEVELS and len(values) >= 4 * distinct
    if words in (["year"], ["yr"]) and low >= 1800 and high <= 2200:
        return Guess("date", "years say when, not what")
    if last in _IDENTIFIERS or words == ["unnamed", "0"]:
        return Guess("category", "named as a code") if repeated else _NAMED_IDENTIFIER
    if _MEASURES.intersection(words):
        return Guess("number", "")
    if last in _SERIALS and (distinct == len(values) or len(words) > 1) and not repeated:
        counts_up = high - low < 1.2 * distinct or low >= 1e4
        if (counts_up and last != "index") or _is_a_count_of_rows(values, distinct):
            return _NAMED_IDENTIFIER
    if last in _CODES and len(values) >= 2 * distinct:
        return Guess("category", "whole numbers, named as a code")
    if len(values) >= 10 * distinct and (distinct == 2 or (low, high, distinct) == (1, 3, 3)):
        return Guess("category", "so few whole numbers are likely codes")
    if _is_a_count_of_rows(values, distinct):
        return Guess("identifier", "it numbers the rows", by_shape=True)
    if _are_long_serial_numbers(values, distinct):
        return Guess("identifier", "long whole numbers of one length, all different", by_shape=True)
    return Guess("number", "")


_NAMED_IDENTIFIER = Guess("identifier", "it is named as an identifier")


def _is_a_count_of_rows(values: Array, distinct: int) -> bool:
    """Distinct values that rise in even steps, or that fill their range in any order."""
    if distinct < max(10, 0.99 * len(values)):
        return False
    steps = np.diff(values)
    even = np.mean(np.abs(steps - np.median(steps)) <= 0.02 * np.abs(np.median(steps))) > 0.9
    return bool(even or np.ptp(values) < 1.2 * distinct)


def _are_long_serial_numbers(values: Array, distinct: int) -> bool:
    """Unlike amounts, serial numbers share a length, and rise or spread evenly over their range."""
    low, high = values.min(), values.max()
    if (
        distinct < max(10, 0.97 * len(values))
        or low < 1e5
        or high >= 10 ** (np.log10(low) // 1 + 1)
    ):
        return False
    places = (
        (np.sort(values) - low) / (high - low) if high > low else np.linspace(0, 1, len(values))
    )
    unevenness = np.abs(places - np.linspace(0, 1, len(values))).max()
    return bool(unevenness < 0.02 + 1.8 / np.sqrt(len(values)) or (np.diff(values) >= 0).all())


def _of_text(words: list[str], values: pl.Series, distinct: int) -> Guess:
    unique_share = distinct / len(values)
    length = 1 + values.head(500).str.count_matches(" ", literal=True).to_numpy().mean()
    if (words[-1] in _REMARKS and length >= 2) or (
        length >= 4 and unique_share > 0.2 and distinct > 10
    ):
        return Guess("text", "it is free text")
    if words[-1] in _IDENTIFIERS and (distinct > _FEW_LEVELS or unique_share > 0.25):
        return _NAMED_IDENTIFIER
    if unique_share > 0.9:
        return Guess("identifier", "nearly every row has its own value")
    return Guess("category", "")


def name_words(name: str) -> list[str]:
    """`customerID (new)` gives customer, id. There is always a last word."""
    bare = re.sub(r"[(\[].*?[)\]]", " ", name)
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).casefold()) or [""]


def as_numbers(column: pl.Series) -> Array:
    """Float64 with NaN for gaps. Dates count days from 1970, times and durations seconds."""
    if column.dtype == pl.Duration:
        column = column.dt.total_microseconds() / 1e6
    elif column.dtype == pl.Time:
        column = column.to_physical() / 1e9
    elif column.dtype.is_temporal():
        column = column.dt.epoch("s") / 86_400
    return column.cast(pl.Float64, strict=False).to_numpy()


def as_text(column: pl.Series) -> pl.Series:
    """Values as the text of a category, so that 2, 2.0 and "2" are one level."""
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text
