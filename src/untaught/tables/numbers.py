"""Reads numbers in the spellings that people and spreadsheets use."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from untaught.tables.spelling import INFINITIES, are_missing, plain_all, shapes_of, spread

_CURRENCY = (
    r"(?:US|AU|CA|NZ|HK|[ACRS])?\$|[€£¥₹₩₽₺₪₫₴₦฿]|zł|Kč|kr\.?|Rs\.?|Fr\."
    "|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
)
# A list, since any letters would make numbers of seats (12A), ranks (1st) and streets.
_MEASURE = (
    r"[%‰]|°[CF]?|[mk]?g|lbs?|oz|[mck]m|(?<= )[mshlLtKWV]|ft|mi|m[lL]|k?m[²2³]|km/h|m/s|mph"
    "|ms|sec|min|hrs?|hours?|days?|weeks?|months?|years?|yrs?|kWh?|[kh]?Pa|[kMG]?Hz|[kKMGT]B|pcs"
)
_NUMBER = re.compile(
    rf"(?P<before>[(+-]? ?(?:(?P<currency>{_CURRENCY}) ?[(+-]? ?)?)"
    r"(?P<body>(?P<digits>[.,]?[09](?:[09.,' ]*[09])?(?:\.(?!-))?)(?P<power>[eE][+-]?[09]+)?)"
    r"(?:[.,]-)?"  # A whole price, as in 20.-
    rf"(?P<after>[)-]? ?(?P<unit>{_CURRENCY}|{_MEASURE})?[)-]?)"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:[09]*|9[09]{{0,2}}([{other}' ])[09]{{3}}(?:\1[09]{{3}})*{indian})(?:[{mark}][09]*)?"
    )
    for mark, other, indian in ((".", ",", "|9[09]?(?:,[09]{2})+,[09]{3}"), (",", ".", ""))
}
_SAME_UNIT = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "lbs": "lb"}


class Layout(NamedTuple):
    """How to read the numbers of one shape."""

    start: int
    length: int
    sign: int
    unit: str
    mark: str  # The decimal mark that the shape proves, if any.
    doubt: str  # The mark in `1,234` or `1.234`, which could be either kind.
    whole: bool
    padded: bool


_SCHEMA = dict(Layout.__annotations__)


@lru_cache(maxsize=1 << 14)
def number_layout(shape: str) -> Layout | None:
    """None where the shape is no number."""
    if len(shape) > 400 or not (match := _NUMBER.fullmatch(shape)):
        return None
    signs = "".join(sign for sign in match["before"] + match["after"] if sign in "()+-")
    digits = match["digits"]
    marks = [mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits)]
    if not marks or signs not in ("", "+", "-", "()") or (match["currency"] and match["unit"]):
        return None
    if match["power"] and len(marks) == 2:
        marks = [mark for mark in marks if mark in digits] or marks
    unit = match["currency"] or match["unit"] or ""
    return Layout(
        start=match.start("body"),
        length=len(match["body"]),
        sign=-1 if signs in ("-", "()") else 1,
        unit=_SAME_UNIT.get(unit, unit),
        mark=marks[0] if len(marks) == 1 else "",
        doubt=digits.strip("09' ") if len(marks) == 2 and re.search("[.,]", digits) else "",
        whole=not match["power"] and (len(marks) == 2 or marks[0] not in digits),
        padded=len(shape) > 1 and shape[0] == "0" and shape.isdigit(),
    )


def quick_numbers(cells: pl.Expr, sample: Counter[str]) -> tuple[pl.Expr, str]:
    """The cast that suits the sample, null where it fails, and the decimal mark it takes."""
    marks = _count_marks(sample)
    if marks[","] > marks["."]:
        pointed = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        return pl.when(~cells.str.contains(".", literal=True)).then(pointed), ","
    n_long = sum(count for shape, count in sample.items() if len(shape) > 15 and shape.isdigit())
    layouts = {shape: number_layout(shape) for shape in sample}
    if n_long * 2 < sample.total() and any(
        layout and ("." in shape or not layout.whole) for shape, layout in layouts.items()
    ):
        return cells.cast(pl.Float64, strict=False), "."
    # Cells that start with a zero and go on may be codes: they are left for a closer look.
    padded = cells.str.starts_with("0") & (cells.str.len_bytes() > 1)
    return pl.when(~padded).then(cells.cast(pl.Int64, strict=False)), ""


def _count_marks(shapes: Counter[str]) -> Counter[str]:
    marks: Counter[str] = Counter()
    for shape, count in shapes.items():
        if (layout := number_layout(shape)) and layout.mark:
            marks[layout.mark] += count
    return marks


class Numbers:
    """A column on its way to numbers: what a quick cast read, and the layout of the rest.

    `unread` and `infinite` hold row indices; `clue` is the decimal mark that the column proves.
    """

    def __init__(self, cells: pl.Series, quick: pl.Series, mark: str, sample: Counter[str]):
        self.cells, self._quick_mark = cells, mark
        if mark and not quick.is_finite().all():
            quick = quick.set(~quick.is_finite().fill_null(True), None)
        self._survey(quick, _count_marks(sample))
        if len(self._marks) > 1:
            self.survey_all()

    def survey_all(self) -> None:
        """Set the quick cast aside, and look at every cell."""
        self._quick_mark = ""
        self._survey(pl.Series(dtype=pl.Int64).clear(len(self.cells)), Counter())

    def _survey(self, quick: pl.Series, marks: Counter[str]) -> None:
        self._quick, self._marks = quick, marks
        self._rest: pl.DataFrame | None = None
        self.unread = self.infinite = _NO_ROWS
        self.unit, self.is_code = "", False
        if quick.null_count() == self.cells.null_count():
            return
        rows = (quick.is_null() & self.cells.is_not_null()).arg_true()
        text = plain_all(self.cells.gather(rows))
        shapes = shapes_of(text)
        counts = Counter(dict(shapes.rename("shape").value_counts().iter_rows()))
        layouts = {shape: found for shape in counts if (found := number_layout(shape))}
        units: Counter[str] = Counter()
        for shape, layout in layouts.items():
            units[layout.unit] += counts[shape]
        n_bare = units.pop("", 0) + quick.count()
        self.unit = max(sorted(units), key=units.__getitem__, default="")
        if self.unit == "%" and units["%"] < n_bare and self._are_fractions(quick):
            self.unit = ""  # A stray 12% among 0.12 and 0.3 is not twelve.
        layouts = {key: found for key, found in layouts.items() if found.unit in ("", self.unit)}
        self._marks = marks + _count_marks(Counter({shape: counts[shape] for shape in layouts}))
        rest = spread(shapes, layouts, _SCHEMA).with_columns(row=rows, text=text)
        self._rest = rest.filter(pl.col("start").is_not_null())
        failed = rest.filter(pl.col("start").is_null())
        infinite = failed["text"].str.to_lowercase().is_in(list(INFINITIES))
        self.infinite = failed["row"].filter(infinite)
        self.unread = failed["row"].filter(~infinite & ~are_missing(failed["text"]))
        self.is_code = not self._quick_mark and self._holds_codes(layouts)

    @staticmethod
    def _are_fractions(quick: pl.Series) -> bool:
        return quick.dtype == pl.Float64 and bool((quick.abs() <= 1).all())

    def _holds_codes(self, layouts: dict[str, Layout]) -> bool:
        if not all(layout.whole and not layout.doubt for layout in layouts.values()):
            # As floats, long identifiers would lose their last digits.
            return self._quick.gt(2**53).sum() * 2 > self.cells.count()
        if any(layout.padded for layout in layouts.values()):
            return True
        long = any(layout.length > 18 for layout in layouts.values())
        return long and self._convert(".", pl.Int64).null_count() > 0

    @property
    def clue(self) -> str:
        """The mark that nearly all telling cells use, or nothing."""
        for mark, count in self._marks.items():
            if count >= 0.9 * self._marks.total():
                return mark
        return ""

    @property
    def is_mixed(self) -> bool:
        """Whether both decimal marks are common in the column."""
        return bool(self._marks) and not self.clue

    def settle(self, mark: str) -> None:
        """Look again where the quick cast took another mark than this one."""
        if self._quick_mark and self._quick_mark != mark:
            self.survey_all()

    def first_doubt(self, marks: str) -> int | None:
        """The first row that reads both ways and holds one of `marks`."""
        if self._rest is None:
            return None
        rows = self._rest["row"].filter(self._rest["doubt"].is_in(list(marks)))
        return int(rows[0]) if len(rows) else None

    def values(self, mark: str) -> pl.Series:
        """The numbers, with `mark` as the decimal mark wherever a cell leaves it open."""
        rest = self._rest
        if rest is None or rest.is_empty():
            return self._quick
        if not self._quick_mark and (rest["whole"] & (rest["doubt"] != mark)).all():
            whole = self._convert(mark, pl.Int64)
            if not whole.null_count():
                return self._quick.clone().scatter(rest["row"], whole)
        numbers = self._convert(mark, pl.Float64)
        return self._quick.cast(pl.Float64).clone().scatter(rest["row"], numbers)

    def _convert(self, mark: str, dtype: type[pl.DataType]) -> pl.Series:
        assert self._rest is not None
        body = pl.col("text").str.slice(pl.col("start"), pl.col("length"))
        with_point = body.str.replace_many([",", " ", "'"], [""])
        with_comma = body.str.replace_many([".", " ", "'", ","], ["", "", "", "."])
        is_comma = pl.col("mark").is_in([",", ""] if mark == "," else [","])
        if self._rest.select(is_comma.any()).item():
            with_point = pl.when(is_comma).then(with_comma).otherwise(with_point)
        return self._rest.select(with_point.cast(dtype, strict=False) * pl.col("sign")).to_series()


_NO_ROWS = pl.Series(dtype=pl.UInt32)
