"""Text files as people save or type them."""

import csv
import io
import random

import pytest

from untaught import InputError
from untaught.tables.read import load_table

HEAD = "name,age,spend\n"
BODY = "Ann,31,10.5\nBob,45,20.25\nCy,27,4.0\nDi,52,7.25\n"
CLEAN = HEAD + BODY
ROWS = [("Ann", 31, 10.5), ("Bob", 45, 20.25), ("Cy", 27, 4.0), ("Di", 52, 7.25)]


def load(text, **options):
    return load_table(io.BytesIO(text.encode()), **options)


SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.strip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "declared": "sep=:\n" + CLEAN.replace(",", ":"),
    "padded": CLEAN.replace(",", ", "),
    "padded quotes": CLEAN.replace("age", ' "age" '),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows": HEAD + BODY.replace("\n", ",\n"),
    "margins": ",,,\n" + "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,\n , ,\n",
    "title": "Customers\n" + CLEAN,
    "title with a comma": "Customers, north\n" + CLEAN,
    "title as wide as the table": "Customers, north, all ages\n\n" + CLEAN,
    "title block": "Report,,\nExported:,2024-01-31,\n,,\n" + CLEAN,
    "comments": '# made by 5" disk, a, b, c\n# second\n' + CLEAN.replace("Cy", "# checked\nCy"),
    "commented header": "# " + CLEAN,
    "units": HEAD + ",years,EUR\n" + BODY,
    "rule": HEAD + "----,---,-----\n" + BODY,
    "groups of columns": "Buyer,,Till\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "each line in one cell": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "footnotes": CLEAN + "\nSource: till, 2024\n* provisional\n",
    "closing sentence": CLEAN + "All figures are in euros\n",
    "row count": CLEAN + "(4 rows)\n",
    "total": CLEAN + "Total,155,42\n",
    "total and mean": CLEAN + "Total,,42\nAverage,38.75,10.5\n\nSource: till\n",
    "total on top": HEAD + "Total,155,42\n" + BODY,
    "total without a label": CLEAN + ",155,42\n",
    "repeated header": CLEAN.replace("Cy", "\ufeff" + HEAD + "Cy"),
}


@pytest.mark.parametrize("form", SAME)
def test_reads_like_the_clean_file(form):
    values = load(SAME[form]).values
    assert values.columns == ["name", "age", "spend"]
    assert values.rows() == ROWS


def test_what_is_skipped_is_told():
    assert load(CLEAN).notes == []
    assert load("Customers\n" + CLEAN + "Total,155,42\nSource: till\n").notes == [
        "Skipped text above the table (line 1): 'Customers'.",
        "Skipped text below the table (line 8): 'Source: till'.",
        "Skipped a row of totals (line 7): 'Total 155 42'.",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "Total,33,9.5",
        "Eve,,",
        "Eve",
        "Mary Ann,,",
        "#7,33,9.5",
        ",33,9.5",
        "Eve,refused,refused",
        "Eve,refused,pending",
        "Mary Ann Lee Smith,,",
        "* Eve,33,9.5",
    ],
)
@pytest.mark.parametrize("template", [CLEAN + "{}\n", HEAD + "{}\n" + BODY])
def test_odd_rows_of_data_are_kept(line, template):
    table = load(template.format(line))
    assert table.cells.columns == ["name", "age", "spend"]
    assert table.cells.height == 5


@pytest.mark.parametrize(
    ("head", "names"),
    [
        ("", ["column_1", "column_2", "column_3"]),
        (",age,spend\n", ["column_1", "age", "spend"]),
        (",,spend\n", ["column_1", "column_2", "spend"]),
        ("x,x,x_2\n", ["x", "x_3", "x_2"]),
        ('" full\nname ",^a.*$,*\n', ["full name", "^a.*$", "*"]),
        ("name,2023,2024\n", ["name", "2023", "2024"]),
        ("name,2024-01-31,2024-02-29\n", ["name", "2024-01-31", "2024-02-29"]),
        ("name,age,\n,,in EUR\n", ["name", "age", "age in EUR"]),
        ("name,Buyer,\n,n,sum\n", ["name", "Buyer n", "Buyer sum"]),
        ("name,Sales,\n,2023,2024\n", ["name", "Sales 2023", "Sales 2024"]),
        ("age,spend\n", ["column_1", "age", "spend"]),
        ("#,age,spend\n", ["#", "age", "spend"]),
    ],
)
def test_headers(head, names):
    table = load(head + BODY)
    assert table.values.columns == names
    assert table.values.rows() == ROWS


def test_a_sparse_first_row_without_a_header_is_data():
    assert load("Eve,,\n" + BODY).cells.height == 5


def test_options_overrule_the_guess():
    assert load("1,2\n3,4\n", header=True).values.to_dicts() == [{"1": 3, "2": 4}]
    assert load("a,b\nc,d\n", header=False).values.rows() == [("a", "b"), ("c", "d")]
    assert load("a:b\n1:2\n", separator=":").values.rows() == [(1, 2)]


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("price\n1,5\n2,25\n3\n", ["1,5", "2,25", "3"]),
        ("remark\ngood\nslow, but fine\nbad\n", ["good", "slow, but fine", "bad"]),
        ("city\nNew York\nSan Jose\n", ["New York", "San Jose"]),
    ],
)
def test_one_column(text, cells):
    assert load(text).cells.to_dict(as_series=False) == {text.split()[0]: cells}


def test_quotes_as_typed_never_join_rows():
    cells = load('item,n\n5" nail,1\n7" nail,2\n"Big" Joe,3\n"a,""b""\nc",4\n').cells
    assert cells["item"].to_list() == ['5" nail', '7" nail', '"Big" Joe', 'a,"b"\nc']


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + '"Eve,1,2\nFay,3,4\n', "quote opens on line 6"),
        (CLEAN + '"E\nve",1,2\nLee, Fay,3,4\n', "more cells on line 8"),
        (HEAD + BODY * 5000 + "Lee, Fay,3,4\n", "more cells on line 20002"),
    ],
    ids=["open quote", "long row", "late long row"],
)
def test_rows_that_cannot_be_placed_are_named(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize("seed", range(200))
def test_any_dialect_gives_the_same_values(seed):
    pick = random.Random(seed)
    separator = pick.choice(",;\t|")
    mark = "." if separator == "," else pick.choice(".,")
    words = ["red", "dark blue", "a, b", 'say "hi"', "x;y", "two\nlines", "Zoë", "p|q"]
    makers = {
        "count": lambda: pick.randint(-500, 5000),
        "price": lambda: pick.randint(0, 9999) + pick.choice([0.25, 0.5, 0.75]),
        "colour": lambda: pick.choice(words),
        "stock": lambda: pick.choice([None, 7, 12, 340]),
    }
    names = ["count", "price", *pick.sample(["colour", "stock"], pick.randint(0, 2))]
    pick.shuffle(names)
    rows = [tuple(makers[name]() for name in names) for _ in range(pick.randint(3, 40))]

    text, margin = io.StringIO(), [""] * pick.choice([0, 0, 2])
    quoting = pick.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\r\n")
    writer.writerows(pick.choice([[], [["Stock list"]], [["# exported"], ["Shop 4"], []]]))
    header = pick.random() < 0.8
    writer.writerows([names + margin] if header else [])
    for row in rows:
        cells = [str(cell).replace(".", mark) if cell is not None else "" for cell in row]
        writer.writerows([cells + margin] + [[]] * (pick.random() < 0.05))
    writer.writerows(pick.choice([[], [[], ["Source: the till"]], [[""] * len(names)]]))
    ending = pick.choice(["\n", "\r\n", "\r"])
    table = load(pick.choice(["", "\ufeff"]) + text.getvalue().replace("\r\n", ending))

    assert table.values.rows() == rows
    assert (table.values.columns == names) == header
