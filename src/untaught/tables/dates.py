"""Reads dates and times of day. Times with a zone become UTC."""

import re
from collections import Counter
from datetime import date
from functools import lru_cache

import numpy as np
import polars as pl

from untaught.core.arrays import Array
from untaught.tables.spelling import are_missing, plain_all, shapes_of, spread

ORDERS = ("dmy", "mdy", "ymd")
# English, German, French and Spanish. A name may be cut to three letters or more.
_MONTH_NAMES = (
    "january januar janvier enero",
    "february februar février febrero",
    "march märz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8}
_ZONE_HOURS |= {"pdt": -7, "jst": 9, "aest": 10, "aedt": 11}

_NAME = r"(?P<name>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<day>99?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>9999|99)"
_DATES = (
    r"(?P<year>9999)(?P<gap>[-/.])(?P<month>99?)(?P=gap)(?P<day>99?)",
    r"(?P<year>9999)年(?P<month>99?)月(?P<day>99?)日",
    r"(?P<year>9999)(?P<month>99)(?P<day>99)(?=T)",
    rf"(?P<day>99?)(?P<open>[-/]|\. ?)(?P<month>99?)(?P=open){_YEAR}",
    rf"{_DAY}(?:[-/ ]| of | de )?{_NAME}(?:[-/ ]|, | de )?{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}(?:[-/ ]|, ?){_YEAR}",
    rf"(?P<year>9999)[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
    rf"{_NAME}(?:[-/ ]|, )(?P<year>9999)",
    r"(?P<year>9999)[-/](?P<month>99)$",
    r"(?P<month>99?)/(?P<year>9999)$",
)
_CLOCK = (
    r"(?P<hour>99?)(?:(?:[:.]|(?<=T99))(?P<minute>99)"
    r"(?:[:.]?(?P<second>99)(?:[.,](?P<fraction>9{1,6})9*)?)?|(?= ?[ap]\.?m))"
    rf"(?: ?(?P<half>[ap])\.?m\.?)?(?: ?(?P<zone>{'|'.join(_ZONE_HOURS)}))?"
    r"(?: ?(?P<east>[+-])(?P<zone_hour>99?)(?::?(?P<zone_minute>99))?(?: UTC)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_PATTERNS = [
    *(re.compile(rf"{_WEEKDAY}{day}(?:(?:T|,? +| at ){_CLOCK})?", re.I) for day in _DATES),
    re.compile(rf"(?=99?:|99?(?:\.99)? ?[ap]|99?\.99\.99$){_CLOCK}", re.I),
]
_FIELDS = ("year", "month", "day", "hour", "minute", "second", "fraction")
_FIELDS_AND_ZONE = (*_FIELDS, "zone_hour", "zone_minute")
# A layout holds where each field stands, and what the shape itself says.
_SCHEMA = dict.fromkeys(
    [f"{field}_{part}" for field in _FIELDS_AND_ZONE for part in ("at", "size")]
    + ["named_month", "half", "named_zone", "east", "open"],
    pl.Int16,
)
_OPEN = {"-": 1, "/": 2, ".": 3}
_ISO = re.compile(r"9999-99-99(?:([T ])99:99(:99(\.9{1,6})?)?(Z?))?")


@lru_cache(maxsize=1 << 12)
def date_layout(shape: str) -> tuple[int, ...] | None:
    """A row of `_SCHEMA`, or None where the shape is no date or time."""
    if len(shape) > 64 or "9" not in (shape := shape.replace("0", "9")):
        return None
    for pattern in _PATTERNS:
        if not (match := pattern.fullmatch(shape)):
            continue
        found = {key: text.lower() for key, text in match.groupdict().items() if text}
        if "name" in found and found["name"] not in _MONTHS:
            continue
        spans = [match.span(field) if field in found else (0, 0) for field in _FIELDS_AND_ZONE]
        return (
            *(number for start, end in spans for number in (start, end - start)),
            _MONTHS.get(found.get("name", ""), 0),
            {"a": 1, "p": 2}.get(found.get("half", ""), 0),
            _ZONE_HOURS.get(found.get("zone", ""), 0),
            -1 if found.get("east") == "-" else 1,
            _OPEN.get(found.get("open", "")[:1], 0),
        )
    return None


def quick_dates(cells: pl.Expr, sample: Counter[str]) -> pl.Expr | None:
    """Polars' fixed-format parser, where the sample's commonest shape is ISO 8601."""
    shapes = Counter(shape.replace("0", "9") for shape in sample.elements())
    if not shapes or not (match := _ISO.fullmatch(shapes.most_common(1)[0][0])):
        return None
    gap, seconds, fraction, zone = match.groups()
    if gap:
        clock = "%H:%M" + (":%S" if seconds else "") + ("%.f" if fraction else "") + zone
        return cells.str.to_datetime(
            f"%Y-%m-%d{gap}{clock}", time_unit="us", strict=False, cache=False
        )
    return cells.str.to_date("%Y-%m-%d", strict=False, cache=False)


class Dates:
    """A column on its way to dates: what the quick parser read, and each reading of the rest.

    `orders` lists the readings that fit best; it is empty where the order does not matter.
    """

    def __init__(self, cells: pl.Series, quick: pl.Series | None, prefer_time: bool = False):
        self.cells = cells
        self._quick = pl.Series(dtype=pl.Date).clear(len(cells)) if quick is None else quick
        # The quick parser takes 21-08-13 for the year 21.
        if len(
            early := (
                self._quick < pl.Series([date(1000, 1, 1)]).cast(self._quick.dtype)
            ).arg_true()
        ):
            self._quick = self._quick.scatter(early, None)
        self.orders: list[str] = []
        self.is_time = self._has_clock = self.is_mixed = False
        self._readings: dict[str, Array] = {}
        self.unread = pl.Series(dtype=pl.UInt32)
        if self._quick.null_count() == cells.null_count():
            return
        self._rows = (self._quick.is_null() & cells.is_not_null()).arg_true()
        rest = cells.gather(self._rows)
        if pl.select(pl.lit(rest).approx_n_unique()).item() > len(rest) / 10:
            distinct, self._places = rest, np.arange(len(rest))
        else:
            distinct = rest.unique()
            self._places = rest.cast(pl.Enum(distinct)).to_physical().to_numpy()
        text = plain_all(distinct)
        self._read(_fields(text), np.bincount(self._places), prefer_time)
        failed = np.isnat(self._readings[(self.orders or ORDERS)[0]])
        failed[failed] = ~are_missing(text.filter(failed)).to_numpy()
        self.unread = self._rows.filter(failed[self._places])

    def _read(self, fields: dict[str, Array], counts: Array, prefer_time: bool) -> None:
        year, month, day = fields["year"], fields["month"], fields["day"]
        is_open, is_short = fields["open"] > 0, fields["year_size"] == 2
        clock = _clock(fields)
        swap, turn = is_open, is_open & is_short
        days = {
            "dmy": _days(year, month, day, is_short),
            "mdy": _days(year, np.where(swap, day, month), np.where(swap, month, day), is_short),
            "ymd": _days(np.where(turn, day, year), month, np.where(turn, year, day), is_short),
        }
        days["ymd"][is_open & (~is_short | (fields["day_size"] == 1))] = np.datetime64("NaT")
        self._readings = {order: days[order] + clock for order in ORDERS}
        fits = {order: ~np.isnat(self._readings[order]) for order in ORDERS}
        scores = {order: int(counts[fits[order]].sum()) for order in ORDERS}

        # 18.00.00 has the shape of a date, and is a time when more of the column reads that way.
        dotted = (fields["open"] == _OPEN["."]) & is_short & (fields["hour_size"] == 0)
        times = np.where(
            dotted, _clock(fields | {"hour": day, "minute": month, "second": year}), clock
        )
        is_time = (dotted | (fields["year_size"] == 0) & (fields["hour_size"] > 0)) & ~np.isnat(
            times
        )
        best = max(scores.values())
        if counts[is_time].sum() + prefer_time > best + self._quick.count():
            self.is_time = True
            moments = np.where(is_time, np.datetime64(0, "us") + times, np.datetime64("NaT", "us"))
            self._readings = dict.fromkeys(ORDERS, moments)
            return
        self._has_clock = bool((fields["hour_size"] > 0)[fields["year_size"] > 0].any())
        if not (is_open & (fits["dmy"] | fits["mdy"] | fits["ymd"])).any():
            return
        self.orders = [order for order in ORDERS if scores[order] == best]
        self._year_first_is_likely = bool((fields["open"] == _OPEN["-"]).any())
        # Cells that only the other order explains, unless they are a slip or two among many.
        only = [counts[fits[a] & ~fits[b]].sum() for a, b in (("dmy", "mdy"), ("mdy", "dmy"))]
        self.is_mixed = self.orders != ["ymd"] and bool(min(only) > 0.1 * max(only))

    def likely_orders(self) -> list[str]:
        """`orders`, less year-first where nothing speaks for it: 21/08/13 seldom means 2021."""
        if len(self.orders) < 2 or "ymd" not in self.orders or self._year_first_is_likely:
            return self.orders
        spans = {
            order: np.ptp(moments[~np.isnat(moments)]) for order, moments in self._readings.items()
            if order in self.orders
        }  # fmt: skip
        return self.orders if spans.pop("ymd") < min(spans.values()) else list(spans)

    def first_doubt(self, orders: list[str]) -> int | None:
        """The first row that `orders` read differently."""
        moments = np.array([self._readings[order].view(np.int64) for order in orders])
        differs = (moments != moments[0]).any(axis=0)[self._places]
        return int(self._rows[int(differs.argmax())]) if differs.any() else None

    def values(self, order: str) -> pl.Series:
        """Date, Datetime or Time, as the cells have it."""
        if not self._readings:
            return self._quick
        has_clock = self.is_time or self._has_clock or self._quick.dtype == pl.Datetime
        dtype = pl.Datetime("us") if has_clock else pl.Date()
        rest = pl.Series(self._readings[order or "dmy"]).cast(dtype).gather(self._places)
        if len(rest) < len(self.cells):
            rest = self._quick.cast(dtype).clone().scatter(self._rows, rest)
        return rest.dt.time() if self.is_time else rest


def _fields(text: pl.Series) -> dict[str, Array]:
    """Each cell's layout and the numbers in its fields, 0 where it has none."""
    shapes = shapes_of(text, "012345678")
    layouts = {shape: found for shape in shapes.unique() if (found := date_layout(shape))}
    table = spread(shapes, layouts, _SCHEMA).fill_null(0)
    numbers = {
        field: pl.lit(text).str.slice(f"{field}_at", f"{field}_size").cast(pl.Int32, strict=False)
        if table[f"{field}_size"].max() else pl.lit(0, pl.Int32)
        for field in _FIELDS_AND_ZONE
    }  # fmt: skip
    fields = {
        column.name: column.to_numpy() for column in table.with_columns(**numbers).fill_null(0)
    }
    fields["month"] = fields["month"] + fields["named_month"]
    fields["day"] = np.where(fields["day_size"] == 0, 1, fields["day"])
    return fields


def _days(year: Array, month: Array, day: Array, is_short: Array) -> Array:
    year = np.where(is_short, year + np.where(year < 50, 2000, 1900), year)
    valid = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0)
    # Calendar arithmetic is slow, so it is done once for each month in the range.
    first = months.min()
    starts = np.arange(first, months.max() + 2).astype("datetime64[M]").astype("datetime64[D]")
    days = starts[months - first] + (day - 1).astype("timedelta64[D]")
    valid &= days < starts[months - first + 1]
    return np.where(valid, days, np.datetime64("NaT", "D"))


def _clock(fields: dict[str, Array]) -> Array:
    """The time since midnight UTC; NaT where no clock shows it."""
    hour, minute, second, half = (fields[key] for key in ("hour", "minute", "second", "half"))
    is_day_end = (hour == 24) & (minute == 0) & (second == 0)
    valid = ((hour < np.where(half > 0, 13, 24)) | is_day_end) & (minute < 60) & (second < 60)
    hour = np.where(half > 0, hour % 12 + 12 * (half - 1), hour) - fields["named_zone"]
    offset = fields["east"] * (fields["zone_hour"] * 60 + fields["zone_minute"])
    seconds = (hour.astype(np.int64) * 60 + minute - offset) * 60 + second
    fraction = fields["fraction"] * 10 ** (6 - fields["fraction_size"].astype(np.int64))
    clock = (seconds * 1_000_000 + fraction).astype("timedelta64[us]")
    return np.where(valid, clock, np.timedelta64("NaT", "us"))
