"""Formats, frames, later batches and what is refused."""

import datetime
import gzip
import io
import subprocess
import sys

import click
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from click.testing import CliRunner

from untaught import InputError, read_table
from untaught.cli.reading import reading_options
from untaught.core.model_values import pack, unpack
from untaught.tables.read import load_table
from untaught.tables.rectangle import MAX_CELL_BYTES, MAX_COLUMNS

DATA = {"x": [1.5, 2.5, None], "name": ["a", "b", "c"]}


def load(content, **options):
    return load_table(io.BytesIO(content), **options)


def test_cells_stay_as_typed_and_values_are_parsed(tmp_path):
    path = tmp_path / "a[1].csv"
    path.write_text(
        "price,zip,country,id\n1.50,02134,NA,12345678901234567\nNA,10001,FR,12345678901234568\n"
    )
    table = load_table(path)
    assert table.cells.row(0) == ("1.50", "02134", "NA", "12345678901234567")
    assert table.values["price"].to_list() == [1.5, None]
    assert (table.name, table.path) == ("a[1].csv", path)
    assert load_table(table) is table


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("form", ["csv", "parquet", "ipc", "ipc_stream", "ndjson", "json", "excel"])
def test_formats_are_told_by_content(tmp_path, form, packed):
    file = io.BytesIO()
    getattr(pl.DataFrame(DATA), f"write_{form}")(file)
    (tmp_path / "table").write_bytes(gzip.compress(file.getvalue()) if packed else file.getvalue())
    assert read_table(tmp_path / "table").to_dict(as_series=False) == DATA


def test_json_lines_keep_late_and_nested_fields():
    content = b"# log\n" + b'{"a": 1}\n' * 200 + b'\n{"a": 2.5, "b": {"c": "x"}, "d": [1]}\n'
    assert load(content).values.row(-1, named=True) == {"a": 2.5, "b.c": "x", "d": "[1]"}


def test_npy_is_read_but_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[1, 2], [3, 4]], dtype=">i4"))
    assert read_table(tmp_path / "a.npy").rows() == [(1, 2), (3, 4)]
    np.save(tmp_path / "a.npy", np.array([[{}]], dtype=object))
    with pytest.raises(InputError, match="pickled"):
        read_table(tmp_path / "a.npy")


def test_workbook(tmp_path):
    path, day = tmp_path / "a.xlsx", datetime.date(2024, 2, 1)
    rows = [("NA", 1.234, day, 7, "02134"), ("FR", 1e-12, day, 8, "10001")]
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("About").write_column(0, 0, ["Sales", "by country"])
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Sales in 2024")
        names = ["country", "share", "day", "units", "zip"]
        for at, row in enumerate([names, *rows, ("Total", None, None, 15), (), ["Source: till"]]):
            sheet.write_row(3 + at, 1, row)
    table = load_table(path)
    assert table.cells.columns == names
    assert table.cells.rows() == rows
    assert table.notes[0] == "Read the sheet 'Data'. Use --sheet for 'About'."
    assert "(row 7)" in table.notes[-1]
    assert read_table(path, sheet="about").columns == read_table(path, sheet=1).columns == ["Sales"]
    with pytest.raises(InputError, match="only 'About', 'Data'"):
        read_table(path, sheet="Other")


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, dict])
def test_frames(build):
    assert read_table(build(DATA)).to_dict(as_series=False) == DATA


@pytest.mark.parametrize("build", [list, np.array, lambda rows: np.array(rows, dtype=object)])
def test_arrays(build):
    values = read_table(build([[1, 2.5], [3, float("nan")]]))
    assert values.to_dict(as_series=False) == {"column_1": [1, 3], "column_2": [2.5, None]}


def test_a_pandas_index_is_kept_when_it_means_something():
    frame = pd.DataFrame(DATA)
    assert read_table(frame.iloc[[2, 0]]).columns == ["x", "name"]
    assert read_table(frame.set_index("name")).row(0) == ("a", 1.5)
    assert read_table(frame.set_axis(["p", "q", "r"]))["index"].to_list() == ["p", "q", "r"]


def test_pandas_needs_no_pyarrow():
    script = """if True:
        import sys; sys.modules["pyarrow"] = None
        import pandas as pd, untaught as ut
        print(ut.read_table(pd.DataFrame({
            "s": ["a", None], "c": pd.Categorical(["u", None]), "n": pd.array([None, 2], "Int64"),
            "mixed": [1, "2.5"],
        })).rows())"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == "[('a', 'u', None, 1.0), (None, None, 2, 2.5)]"


def test_the_next_batch_is_read_like_the_first():
    first = "Café;Day;Net Spend\nx;21/08/2013;1,5\ny;04/09/2012;2,25\n".encode("cp1252")
    arrays = {}
    like = unpack(pack(load(first, encoding="cp1252").reading, arrays, "reading"), arrays)
    expected = {"Café": "z", "Day": datetime.date(2024, 2, 1), "Net Spend": 1.234}
    batch = load("net_spend;DAY;café\n1,234;01/02/2024;z\n".encode("cp1252"), like=like)
    assert batch.values.to_dicts() == [expected]
    assert batch.cells.columns == ["net_spend", "DAY", "café"]
    assert load(b"z;01/02/2024;1,234", like=like).values.to_dicts() == [expected]
    assert load(b"z;01/02/2024;", like=like).values.to_dicts() == [expected | {"Net Spend": None}]
    with pytest.raises(InputError, match="fitted on 3"):
        load(b"1;2\n", like=like)


def test_a_batch_of_words_without_a_header_keeps_its_first_row():
    like = load(b"red,big\nblue,small\n", header=False).reading
    assert load(b"green,tiny\n", like=like).values.rows() == [("green", "tiny")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n", "empty"),
        (b",,\n,,\n", "empty"),
        (b"a,b\n", "header .* but no rows"),
        (b"a,b\n1,2\n3,caf\xe9\n", "Line 3 .* not UTF-8.*--encoding"),
        ("a,b\n1,2\n".encode("utf-16"), "--encoding utf-16"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (b"PAR1\x15 damaged PAR1", "as Parquet"),
        (b"PK\x03\x04 damaged", "as a workbook"),
        (gzip.compress(b"a,b\n1,2\n")[:-9], "cut short"),
        (b'{"a": 1}\n{"a": \n', "Line 2"),
        (b"a," * MAX_COLUMNS + b"a\n", "limit is 50,000"),
        (b"a,b\n1,2\n3," + b"x" * (MAX_CELL_BYTES + 1), "line 3 .* limit of 10 MB"),
        (b"a,b\n3," + b"x" * (MAX_CELL_BYTES + 1), "line 2 .* limit of 10 MB"),
    ],
    ids=range(14),
)
def test_bad_files_get_one_clear_line(content, message):
    with pytest.raises(InputError, match=message) as caught:
        load(content)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "Expected a path"),
        (np.arange(3), "shape"),
        ([[1, 2], [3]], "row 2"),
        ([], "no rows"),
        ("no such file.csv", "No such file"),
        (".", "is a folder"),
    ],
)
def test_what_is_no_table_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source)


def test_options_and_standard_input_reach_the_reader():
    @click.command()
    @reading_options
    def command(reading):
        click.echo(read_table("-", **reading).rows())

    arguments = ["--no-header", "--separator", "tab", "--decimal", ",", "--encoding", "utf-16"]
    result = CliRunner().invoke(command, arguments, input="é\t1,234\n".encode("utf-16"))
    assert result.output == "[('é', 1.234)]\n"
