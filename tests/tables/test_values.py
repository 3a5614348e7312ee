import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from untaught import InputError
from untaught.core.model_values import pack, unpack
from untaught.tables.values import fold, is_missing, looks_like_value, parse_values


def parse(columns, **options):
    if isinstance(columns, list):
        columns = {"x": columns}
    return parse_values(pl.DataFrame(columns), name="t.csv", **options)


def read(cells, **options):
    return parse(cells, **options).values["x"].to_list()


def reread(fitted, cells, was=None, **options):
    return read(cells, known=parse(fitted, separator=was).formats, **options)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" 12 ", 12),
        ("+12", 12),
        ("1,5", 1.5),
        ("0,123", 0.123),
        ("1234,567", 1234.567),
        (".5", 0.5),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1.234.567", 1234567),
        ("1 234", 1234),
        ("1\u00a0234,567", 1234.567),
        ("1\u202f234", 1234),
        ("1'234.5", 1234.5),
        ("1\u2019234", 1234),
        ("12,34,567", 1234567),
        ("$5", 5),
        ("-$5.25", -5.25),
        ("$-5.25", -5.25),
        ("($1,200.50)", -1200.5),
        ("$ (3.50)", -3.5),
        ("5,25 €", 5.25),
        ("CHF 20.-", 20),
        ("12.5 %", 12.5),
        ("(7)", -7),
        ("7.5-", -7.5),
        ("\u22127.5", -7.5),
        ("1.5E+03", 1500),
        ("1,234E-2", 0.01234),
        ("\uff11\uff12", 12),
        ("3.5 kg", 3.5),
        ('="123"', 123),
    ],
)
def test_number_spellings(text, number):
    assert read([text]) == [number]
    assert read(["1"] * 999 + [text])[-2:] == [1, number]
    assert looks_like_value(text)


@pytest.mark.parametrize(
    "text", ["12A", "1st", "1,2,3", "10.0.0.1", "1-2", "(5", "--5", "5k", "12 34", "10²", "May"]
)
def test_what_is_no_value_stays_text(text):
    assert read([text, text]) == [text, text]
    assert not looks_like_value(text)


def test_units_are_recorded_and_never_mixed():
    parsed = parse({"a": ["$1", "2 USD"], "b": ["5%", "6%"], "c": ["5 kg", "6 lb"]})
    assert [form.unit for form in parsed.formats.values()] == ["$", "%", ""]
    assert parsed.values.row(1) == (2, 6, "6 lb")
    assert read(["0.1", "0.2", "0.3", "40%"]) == [0.1, 0.2, 0.3, None]


def test_a_late_decimal_is_not_cut():
    values = parse(["1"] * 50_000 + ["12.7"]).values["x"]
    assert (values.dtype, values[0], values[-1]) == (pl.Float64, 1, 12.7)


def test_codes_keep_their_digits():
    assert read(["10001"] * 5000 + ["02134"])[-2:] == ["10001", "02134"]
    assert read(['="0123"', '="4567"']) == ["0123", "4567"]
    assert read(["12345678901234567", "NA"]) == [12345678901234567, None]
    assert read(["12345678901234567"] * 2 + ["1.5"])[0] == "12345678901234567"
    assert read(["1" * 25, "2" * 25]) == ["1" * 25, "2" * 25]
    assert read(["0", "10", "0"]) == [0, 10, 0]


def test_dirty_cells_are_missing_and_noted():
    cells = [*map(str, range(10)), "abc", "#DIV/0!", "None", " ", "inf"]
    parsed = parse(cells, line_of=lambda row: f"line {row + 2}")
    assert parsed.values["x"].to_list() == [*range(10), *[None] * 5]
    assert parsed.notes["x"] == [
        "1 cell is not a number and counts as missing: 'abc' on line 12",
        "1 cell is not a finite number and counts as missing: 'inf' on line 16",
    ]


def test_words_among_numbers():
    assert read(["0", "1", "2"] * 50 + ["3+"] * 4)[-1] == "3+"
    assert read([*map(str, range(50)), *["refused"] * 20])[49:51] == [49, None]
    assert read([*map(str, range(50)), *(f"C{n}" for n in range(20))])[0] == "0"


def test_sparse_columns_are_typed_by_the_cells_they_have():
    assert read([None] * 9000 + ["2.5"] + ["NA"] * 9000)[9000] == 2.5
    assert parse(["", "NA", None]).formats["x"].kind == "empty"


@pytest.mark.parametrize(
    ("columns", "options", "number"),
    [
        ({"x": ["1,234", "2,5"]}, {"separator": ","}, 1.234),
        ({"x": ["1,234", "2.5"]}, {"separator": ";"}, 1234),
        ({"x": ["1,234", "1,234,567"]}, {}, 1234),
        ({"x": ["1,234"], "y": ["0.5"]}, {"separator": ";"}, 1234),
        ({"x": ["1.234"], "y": ["0,5"]}, {}, 1234),
        ({"x": ["1,234"]}, {"separator": ","}, 1234),
        ({"x": ["1,234"]}, {"separator": ";"}, 1.234),
        ({"x": ["1,234"]}, {"decimal": ","}, 1.234),
        ({"x": ["1.234"]}, {"decimal": ",", "separator": ","}, 1234),
        ({"x": ["1.234"]}, {"separator": ","}, 1.234),
        ({"x": ["1.234"]}, {"separator": "\t"}, 1.234),
        ({"x": ["1.234"] * 5000 + ["7,5"]}, {}, 1234),
        ({"x": ["1.234"] * 5000 + ["7.5"]}, {"separator": ";"}, 1.234),
    ],
)
def test_clues_settle_the_mark(columns, options, number):
    assert read(columns, **options)[0] == number


@pytest.mark.parametrize(
    ("columns", "separator"),
    [
        ({"x": ["7", "1,234"]}, "\t"),
        ({"x": ["7", "1.234"]}, ";"),
        ({"x": ["7", "1,234"], "y": ["1.5"] * 2, "z": ["1,5"] * 2}, ","),
        ({"x": ["7.5", "1,234", "7,5"]}, ","),
    ],
)
def test_a_mark_without_a_clue_stops(columns, separator):
    with pytest.raises(InputError, match=r"'x' of t.csv holds '1.234' on row 2.*--decimal"):
        parse(columns, separator=separator)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[
            (text, date(2024, 1, 31))
            for text in (
                *("2024-01-31", "2024/1/31", "31.01.2024", "1/31/2024", "31/01/24", "31-Jan-24"),
                *("31 January 2024", "Jan 31, 2024", "Wed, January 31st 2024", "31JAN2024"),
                *("31. Januar 2024", "2024年1月31日"),
            )
        ],
        ("12/31/85", date(1985, 12, 31)),
        ("2024-03", date(2024, 3, 1)),
        ("March 2024", date(2024, 3, 1)),
        *[
            (text, datetime(2024, 1, 31, 13, 5))
            for text in (
                *("2024-01-31T13:05", "2024-01-31 13:05:00Z", "1/31/2024 1:05 PM"),
                *("2024-01-31T18:35:00+05:30", "2024-01-31 08:05:00-0500", "20240131T130500Z"),
                *("Wed, 31 Jan 2024 13:05:00 GMT", "31.01.2024 14.05.00 CET"),
            )
        ],
        ("2024-01-31 13:05:00.25", datetime(2024, 1, 31, 13, 5, 0, 250_000)),
        ("2024-01-31 13:05:00.123456789", datetime(2024, 1, 31, 13, 5, 0, 123_456)),
        ("18.00.00", time(18)),
        ("12:30 a.m.", time(0, 30)),
        ("12 PM", time(12)),
        ("7:05:09", time(7, 5, 9)),
    ],
)
def test_date_spellings(text, value):
    assert read([text, "n/a"]) == [value, None]
    assert looks_like_value(text)


def test_one_date_settles_the_order_throughout():
    assert read(["04-09-2012"] * 5000 + ["21-08-2013"])[0] == date(2012, 9, 4)
    assert read(["04/09/2012", "08/21/2013"])[0] == date(2012, 4, 9)
    assert read({"x": ["04-09-2012"], "y": ["21-08-2013"]}) == [date(2012, 9, 4)]


def test_dates_that_read_both_ways_stop():
    with pytest.raises(InputError, match=r"'04-09-2012' on row 2.*--date-order dmy or mdy"):
        parse(["01-01-2012", "04-09-2012"])
    with pytest.raises(InputError, match="--date-order dmy or ymd"):
        parse(["24-01-31"])
    with pytest.raises(InputError, match="other way round"):
        parse(["21/08/2013", "08/22/2013"])
    days = [read(["04-09-12"], date_order=order)[0] for order in ("dmy", "mdy", "ymd")]
    assert days == [date(2012, 9, 4), date(2012, 4, 9), date(2004, 9, 12)]


def test_mixed_and_impossible_dates():
    parsed = parse(["2024-01-31"] * 3 + ["2 Feb 2024 10:00", "13/02/2024", "2024-02-30"])
    assert parsed.values["x"].to_list()[2:] == [
        *(datetime(2024, 1, 31), datetime(2024, 2, 2, 10), datetime(2024, 2, 13), None)
    ]
    assert "'2024-02-30' on row 6" in parsed.notes["x"][0]
    assert read(["10.11.12", "18.00.00"]) == [time(10, 11, 12), time(18)]


def test_gap_words_that_are_values():
    assert read(["FR", "NA", "DE", "n/a"]) == ["FR", "NA", "DE", None]
    assert read(["EMEA", "NA"]) == ["EMEA", "NA"]
    assert read(["Yes", "No", "NA"]) == ["Yes", "No", None]
    assert read(["Mild", "None", "NA", "?"]) == ["Mild", "None", None, None]
    assert read(["+", "-"]) == ["+", "-"]
    assert is_missing(" #N/A ") and not is_missing("0")


def test_spellings_of_a_category_become_the_commonest():
    cells = ["new  york", " New York", "New York ", "NEW YORK", "Oslo"]
    assert read(cells) == ["New York"] * 4 + ["Oslo"]
    keys = pl.select(fold(pl.lit(pl.Series([" Große\u00a0 Str", "GROSSE STR"])))).to_series()
    assert keys.to_list() == ["grosse str"] * 2
    names = [f" id{n}x" for n in range(20_000)] + ["N/A"]
    assert read(names)[-2:] == ["id19999x", None]


def test_truth_values():
    assert read(["TRUE", "false ", "NA"]) == [True, False, None]
    assert read(["true", "false", "maybe"]) == ["true", "false", "maybe"]


def test_native_types():
    parsed = parse(
        {
            "*": pl.Series([1.5, float("nan")], dtype=pl.Float32),
            "small": pl.Series([1, 2], dtype=pl.UInt8),
            "huge": pl.Series([2**64 - 1, 1], dtype=pl.UInt64),
            "money": [Decimal("1.234"), Decimal("2.000")],
            "level": pl.Series(["a", "a "], dtype=pl.Categorical),
            "list": [[1], [2]],
        },
        decimal=",",
    )
    assert parsed.values.rows() == [
        (1.5, 1, str(2**64 - 1), 1.234, "a", [1]),
        (None, 2, "1", 2.0, "a", [2]),
    ]
    assert list(parsed.notes) == ["*"]


@pytest.mark.parametrize(
    ("fitted", "cell", "value"),
    [
        (["21-08-2013"], "04-09-2012", date(2012, 9, 4)),
        (["08-21-2013"], "04-09-2012", date(2012, 4, 9)),
        (["21-08-2013"], "12/25/2012", date(2012, 12, 25)),
        (["21-08-2013"], "", None),
        (["18.00.00"], "10.11.12", time(10, 11, 12)),
        (["18.00.00"], "NA", None),
        (["1,5"], "1,234", 1.234),
        (["1,5"], "1.234", 1234),
        (["1,5"], "2.5", 2.5),
        (["1.5"], "1,234", 1234),
        (["1"], "007", 7),
        (["0.5"], "12%", 0.12),
        (["02134"], "10001", "10001"),
        (["02134"], 2134, "02134"),
        (["FR", "DE"], "NA", "NA"),
        (["Male"], "NA", None),
        (["true"], "0", False),
        (["true"], False, False),
    ],
)
def test_new_rows_are_read_as_at_fitting(fitted, cell, value):
    assert reread(fitted, [cell]) == [value]


def test_a_new_file_in_another_spelling_is_read_right_or_refused():
    fitted = {"x": ["1.5"], "y": ["2.5"]}
    assert reread(fitted, {"x": ["1,234"], "y": ["2,5"]}) == [1.234]
    with pytest.raises(InputError, match="--decimal"):
        reread(fitted, {"x": ["1,234"], "y": ["2"]}, was=",", separator=";")
    dates = {"x": ["21/08/2013"], "y": ["22/08/2013"]}
    assert reread(dates, {"x": ["04/09/2012"], "y": ["08/22/2013"]}) == [date(2012, 4, 9)]


@pytest.mark.parametrize(
    ("fitted", "cells", "message"),
    [
        (["1"], ["low", "high"], "'low' on row 1, where the model needs a number"),
        (["2024-01-31"], [45000], "needs a date"),
        (["2024-01-31"], ["45000"], "needs a date"),
        (["2024-01-31"], ["18:00"], "needs a date"),
        (["$5"], ["€5"], r"learned it in \$"),
        (["12%"], [0.12], "in percent"),
    ],
)
def test_new_rows_of_another_kind_are_refused(fitted, cells, message):
    with pytest.raises(InputError, match=message):
        reread(fitted, cells)


def test_formats_can_be_saved():
    formats = parse({"a": ["1,5 €"], "b": ["FR"], "c": ["21/08/2013"]}).formats
    assert unpack(pack(formats, {}, "formats"), {}) == formats


@pytest.mark.parametrize("seed", range(40))
def test_random_spellings_read_back(seed):
    rng = random.Random(seed)
    size = rng.choice([30, 600])
    group, mark = rng.choice([",.", ".,", " ,", "'.", "\u00a0,", ("", "."), ("", ",")])
    unit = rng.choice(["{}", "{}", "${}", "{} €", "{}%", "EUR {}"])
    minus = rng.choice(["-{}", "({})", "\u2212{}", "{}-"])
    places = rng.randint(1, 4)
    numbers = [round(rng.uniform(-1, 1) * 10 ** rng.randint(0, 8), places) for _ in range(size)]
    numbers[rng.randrange(size)] = 0.5

    def spell(number):
        digits = f"{abs(number):,.{places}f}".translate({44: group, 46: mark})
        return (minus if number < 0 else "{}").format(unit.format(digits))

    days = ["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"]
    days = rng.sample([*days, rng.choice(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"])], rng.randint(1, 2))
    clock = rng.choice([" %H:%M:%S", " %I:%M:%S %p", " %H:%M:%S+00:00"])
    moments = [datetime(1980, 1, 1) + timedelta(seconds=rng.randrange(2**30)) for _ in numbers]
    cells = {
        "number": [*map(spell, numbers), "n/a"],
        "moment": [*(moment.strftime(rng.choice(days) + clock) for moment in moments), ""],
    }
    values = parse(cells).values
    assert values["number"].to_list() == [*numbers, None]
    assert values["moment"].to_list() == [*moments, None]


def test_a_short_year_among_iso_dates_is_not_the_first_century():
    assert read(["2024-01-31"] * 3 + ["21-08-13"], date_order="dmy")[-1] == date(2013, 8, 21)
