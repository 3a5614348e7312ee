"""Takes one column from cells to values: a guess, a check of the guess, and a conversion."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from untaught.core.errors import InputError
from untaught.tables.dates import Dates, date_layout, quick_dates
from untaught.tables.formats import Clues, ColumnFormat, decimal_marks
from untaught.tables.numbers import Numbers, number_layout, quick_numbers
from untaught.tables.spelling import (
    LineOf,
    are_missing,
    count_shapes,
    quoted,
    tidy_all,
)
from untaught.tables.words import ANY_TRUTH, TRUTH, read_labels, read_names, read_truth

_SAMPLE_ROWS = 200
_NOUNS = {"number": "number", "date": "date", "time": "time", "boolean": "true or false value"}
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def spread_rows(height: int) -> list[int]:
    """The rows of a sample."""
    if height <= _SAMPLE_ROWS:
        return list(range(height))
    # Steps of the golden ratio fall in with no period that the rows may have.
    return sorted({int(row) for row in np.arange(_SAMPLE_ROWS) * 0.6180339887 % 1 * height})


@dataclass
class ColumnReader:
    """Call `plan`, `survey` and one `finish_` method; then see `values`, `format` and `notes`."""

    cells: pl.Series
    table: str
    line_of: LineOf
    known: ColumnFormat | None
    numbers: Numbers | None = None
    dates: Dates | None = None
    format: ColumnFormat = field(default=ColumnFormat("text"))
    notes: list[str] = field(default_factory=list)
    needs_comma: bool = False  # Only something outside the column says that `1,234` is a fraction.

    def __post_init__(self) -> None:
        self.name = self.cells.name
        self.cells = self.values = _standard(self.cells, self.known)

    def plan(self, cells: pl.Expr, sample: pl.Series) -> pl.Expr | None:
        """Guess the kind, and give the quickest way to read it."""
        texts = sample.drop_nulls().to_list()
        self._shapes = count_shapes(texts)
        if self._shapes.total() < min(len(self.cells), _SAMPLE_ROWS) / 10 < len(self.cells) / 10:
            present = self.cells.filter(~are_missing(tidy_all(self.cells)))
            texts = present.gather(spread_rows(len(present))).to_list()
            self._shapes = count_shapes(texts)
        self._kind = self.known.kind if self.known else _guess(self._shapes)
        self._is_names = len(self.cells) > 10_000 and len(set(texts)) == _SAMPLE_ROWS
        if self._kind == "number":
            cast, self._mark = quick_numbers(cells, self._shapes)
            return cast
        if self._kind == "date":
            return quick_dates(cells, self._shapes)
        return cells.unique() if self._kind == "text" and not self._is_names else None

    def survey(self, quick: pl.Series | None) -> None:
        """Hold the guess against the whole column. What does not bear it out is text."""
        if self._kind == "number":
            assert quick is not None
            numbers = Numbers(self.cells, quick, self._mark, self._shapes)
            if numbers.is_code and not self.known:
                self._read_text(None, is_code=True)
            elif self._accepts(numbers.unread):
                self.numbers = numbers
            else:
                self._read_text(None)
        elif self._kind in ("date", "time"):
            dates = Dates(self.cells, quick, prefer_time=self._kind == "time")
            if (dates.is_mixed and self._is_plainly_dates()) or self._accepts(dates.unread):
                self.dates = dates
            else:
                self._read_text(None)
        elif self._kind == "boolean":
            values, unread = read_truth(self.cells, ANY_TRUTH if self.known else TRUTH)
            if self.known or unread.is_empty():
                self._accepts(unread)
                self.values, self.format = values, ColumnFormat("boolean")
                self._note(unread, "not true or false", "not true or false")
            else:
                self._read_text(None)
        else:
            self._read_text(quick)

    def _is_plainly_dates(self) -> bool:
        # Version numbers such as 1.13.20 read in some order or other, too.
        return all(form.count(".") < 2 or len(form) > 8 for form in self._shapes)

    def _accepts(self, unread: pl.Series) -> bool:
        """Whether the cells that were not read are slips in a column of values."""
        if unread.is_empty():
            return True
        present = self.cells.filter(~are_missing(tidy_all(self.cells)))
        if self.known:
            if len(unread) * 2 > len(present):
                raise self._wrong_kind(unread[0])
            return True
        n_words = self.cells.gather(unread).n_unique()
        n_levels = present.n_unique() - n_words
        if n_levels <= 12 and len(unread) > n_words + 1:
            return False  # A level such as "3+" among 0, 1 and 2.
        allowed = max(0.05 * len(present), min(3, max(1, len(present) // 5)))
        if n_levels > 20 and n_words <= 3:
            allowed = len(present)  # The file's own words for a gap, such as "refused".
        return len(unread) <= allowed and len(unread) * 2 < len(present)

    def _read_text(self, distinct: pl.Series | None, is_code: bool = False) -> None:
        kept = self.known.kept_words if self.known else None
        if self._is_names:
            self.values = read_names(self.cells)
        else:
            distinct = self.cells.unique() if distinct is None else distinct
            self.values, kept, self.notes = read_labels(self.cells, distinct, kept)
        width = self.known.code_width if self.known else 0
        if width:
            is_digits = self.values.str.contains("^[0-9]+$").fill_null(False)
            self.values = self.values.str.zfill(width).zip_with(is_digits, self.values)
        elif is_code and self.values.str.starts_with("0").any():
            sizes = self.values.str.len_bytes().drop_nulls().unique()
            width = sizes[0] if len(sizes) == 1 else 0
        kind = "text" if self.known or self.values.count() else "empty"
        self.format = ColumnFormat(kind, code_width=width, kept_words=kept or ())

    def finish_numbers(self, numbers: Numbers, clues: Clues, separator: str) -> None:
        """Choose the decimal mark, and convert."""
        choices = decimal_marks(clues, self.name, separator, self.known)
        is_hint = not (clues.option or clues.seen or (self.known and self.known.decimal))
        # A point is a decimal point unless something speaks against it; a semicolon casts doubt.
        doubted = ",." if len(choices) > 1 else "" if choices else ","
        if is_hint and choices == {","}:
            doubted = "."
        mark = next(iter(choices)) if len(choices) == 1 else "."
        numbers.settle(numbers.clue or ("" if "." in doubted else mark))
        if not numbers.clue and numbers.first_doubt(doubted) is not None:
            numbers.settle("")  # The clue may lie in a cell that the sample passed over.
        if numbers.is_mixed and not clues.option:
            doubted = ",."
        if numbers.clue:
            mark = numbers.clue
        elif (row := numbers.first_doubt(doubted)) is not None:
            raise self._error(
                row,
                "whose mark could set off decimals or thousands. Name the decimal mark with "
                "--decimal . or --decimal , (decimal= in Python).",
            )
        self.needs_comma = (
            mark == "," and not numbers.clue and numbers.first_doubt(",.") is not None
        )
        self._note(numbers.unread, "not a number", "not numbers")
        self.values = numbers.values(mark)
        self._drop_infinite(numbers.infinite)
        is_sure = numbers.clue or (len(choices) == 1 and not is_hint)
        if not is_sure and self.values.dtype == pl.Int64 and numbers.first_doubt(",.") is None:
            mark = ""
        self.format = ColumnFormat("number", numbers.unit, mark, separator=separator)
        self._match_unit()

    def _match_unit(self) -> None:
        low, high = self.values.min(), self.values.max()
        fractions = isinstance(low, float) and isinstance(high, float) and -1 <= low <= high <= 1
        self.format = replace(self.format, fractions=fractions)
        if not self.known or (unit := self.format.unit) == self.known.unit or low is None:
            return
        row = self.values.is_not_null().arg_true()[0]
        if unit and self.known.unit:
            raise self._error(row, f"but the model learned it in {self.known.unit}. Convert it.")
        if unit == "%" and self.known.fractions:
            self.values, self.format = self.values / 100, replace(self.format, unit="")
        elif self.known.unit == "%" and fractions and not self.known.fractions and (low or high):
            raise self._error(
                row, "but the model learned it in percent. Write the cells with a % sign."
            )

    def finish_dates(self, dates: Dates, clues: Clues) -> None:
        """Choose the order of day, month and year, and convert."""
        kind = "time" if dates.is_time else "date"
        if self.known and self.known.kind != kind and self.cells.count() > len(dates.unread):
            if dates.values("").count():
                raise self._wrong_kind(self.cells.is_not_null().arg_true()[0])
            kind = self.known.kind
        if dates.is_mixed:
            raise self._error(
                dates.unread[0],
                "but other dates there have day and month the other way round. Write them all in "
                "one order, such as 2024-01-31.",
            )
        choices, likely = clues.choices(self.name), dates.likely_orders()
        orders = [order for order in dates.orders if order in choices] or likely
        if len(orders) > 1 and (row := dates.first_doubt(orders)) is not None:
            raise self._error(
                row,
                f"and every date there reads {' or '.join(map(_ORDER_WORDS.__getitem__, orders))}. "
                f"Say which with --date-order {' or '.join(orders)} (date_order= in Python).",
            )
        self.values = dates.values(orders[0] if orders else "")
        if kind == "time":
            self.values = (
                self.values if dates.is_time else pl.Series([None] * len(self.cells), dtype=pl.Time)
            )
        self.format = ColumnFormat(kind, date_order=orders[0] if len(orders) == 1 else "")
        self._note(dates.unread, f"not a {kind}", f"not {kind}s")

    def finish_native(self) -> None:
        """A column that came with a type of its own."""
        dtype = self.cells.dtype
        kinds = {pl.Int64: "number", pl.Float64: "number", pl.Boolean: "boolean", pl.Time: "time"}
        kinds |= {pl.Date: "date", pl.Datetime: "date"}
        self.format = ColumnFormat(kinds.get(dtype.base_type(), "other"))
        if self.known and self.known.kind != self.format.kind and self.cells.count():
            if self.known.kind != "number" or dtype != pl.Boolean:
                raise self._wrong_kind(self.cells.is_not_null().arg_true()[0])
            self.values, self.format = self.cells.cast(pl.Int64), ColumnFormat("number")
        if self.format.kind == "number":
            self._drop_infinite(None)
            self._match_unit()

    def leave_unread(self) -> None:
        """Pass on, as they came, the cells of a column that cannot be read and is not needed."""
        self.numbers = self.dates = None
        self.values, self.format, self.needs_comma = self.cells, ColumnFormat("other"), False
        self.notes = ["Left as typed: the model does not use it, and its cells are unclear"]

    def _drop_infinite(self, rows: pl.Series | None) -> None:
        if self.values.dtype == pl.Float64 and not self.values.is_finite().all():
            found = (~self.values.is_finite()).arg_true()
            self.values = self.values.clone().scatter(found, None)
            rows = found if rows is None else pl.concat([rows, found]).sort()
        if rows is not None:
            self._note(rows, "not a finite number", "not finite numbers")

    def _note(self, rows: pl.Series, one: str, many: str) -> None:
        if rows.is_empty():
            return
        first = quoted(self.cells, rows[0], self.line_of)
        self.notes.append(
            f"1 cell is {one} and counts as missing: {first}"
            if len(rows) == 1
            else f"{len(rows):,} cells are {many} and count as missing, such as {first}"
        )

    def _wrong_kind(self, row: int) -> InputError:
        assert self.known
        return self._error(
            row,
            f"where the model needs a {_NOUNS.get(self.known.kind, 'word')}. Correct the cells or "
            "leave them empty.",
        )

    def _error(self, row: int, rest: str) -> InputError:
        cell = quoted(self.cells, row, self.line_of)
        return InputError(f"Column {self.name[:80]!r} of {self.table} holds {cell}, {rest}")


def _guess(shapes: Counter[str]) -> str:
    """The kind that half of the sample could be."""
    votes: Counter[str] = Counter()
    for form, count in shapes.items():
        if number_layout(form):
            votes["number"] += count
        elif date_layout(form):
            votes["date"] += count
        elif form.lower() in TRUTH:
            votes["boolean"] += count
    return next((kind for kind, count in votes.items() if count * 2 > shapes.total()), "text")


def _standard(cells: pl.Series, known: ColumnFormat | None) -> pl.Series:
    """The column in one of few types; as text where it is yet to be read."""
    dtype = cells.dtype
    if dtype == pl.String or dtype.is_nested():
        return cells
    if dtype in (pl.Categorical, pl.Enum, pl.Null):
        return cells.cast(pl.String)
    if known and known.kind in ("text", "boolean") and (dtype.is_numeric() or dtype == pl.Boolean):
        # A frame holds whole codes as floats once one is missing.
        return cells.cast(pl.String).str.strip_suffix(".0")
    if known and known.kind == "text" and dtype.is_temporal():
        return cells.dt.to_string()
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and not dtype.scale):
        whole = cells.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == cells.null_count() else cells.cast(pl.String)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return cells.cast(pl.Float64) if dtype.is_numeric() else cells
