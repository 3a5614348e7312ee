import csv
import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from untaught import InputError, read_table
from untaught.tables.write import with_results, write_rows


def read_back(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_cells_stay_as_typed_and_values_are_parsed(tmp_path):
    path = tmp_path / "a[1].csv"
    path.write_bytes(
        b"\xef\xbb\xbfprice,zip,country,id\r\n1.50,02134,NA,12345678901234567\r\n"
        b"NA,10001,FR,12345678901234568\r\n\r\n"
    )
    table = read_table(path)
    assert table.cells.row(0) == ("1.50", "02134", "NA", "12345678901234567")
    assert table.values.to_dict(as_series=False) == {
        "price": [1.5, None],
        "zip": ["02134", "10001"],
        "country": ["NA", "FR"],
        "id": [12345678901234567, 12345678901234568],
    }


def test_a_late_decimal_is_not_cut(tmp_path):
    (tmp_path / "a.csv").write_text("n\n" + "1\n" * 50_000 + "12.7\n")
    assert read_table(tmp_path / "a.csv").values["n"][-1] == 12.7


@pytest.mark.parametrize("build", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames(build):
    data = {"x": [1.5, 2.5], "name": ["a", "b"]}
    assert read_table(build(data)).values.to_dict(as_series=False) == data


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "Cannot read"),
        (b"a,b\n", "no rows"),
        (b"a,b\n1,2\n3,caf\xe9\n", "Line 3 .* not UTF-8"),
        (b"a,b\n1,2\n3,4,5\n", "Cannot read"),
        (b"PAR1 damaged PAR1", "Cannot read"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "a.csv")


@pytest.mark.parametrize("source", [None, 3, np.arange(3), "no such file.csv", "."])
def test_what_is_no_table_is_refused(source):
    with pytest.raises(InputError):
        read_table(source)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    risky = ["=1+1", "@SUM(A1)", "+cmd", "-2+3", " =A1"]
    safe = ["-3.5", "+1e-3", "-", "a=b", 'x,"y"\nz']
    rows = pl.DataFrame({"=name": risky + safe})
    write_rows(rows, tmp_path / "rows.csv")
    written = [cell for (cell,) in read_back(tmp_path / "rows.csv")]
    assert written == ["'=name", *("'" + cell for cell in risky), *safe]
    assert rows["=name"].to_list() == risky + safe


def test_types_that_csv_lacks_are_written_as_text(tmp_path):
    rows = pl.DataFrame({"tags": [["a", "b"]], "wait": [datetime.timedelta(seconds=61)]})
    write_rows(rows, tmp_path / "rows.csv")
    assert read_back(tmp_path / "rows.csv")[1] == ['["a", "b"]', "0:01:01"]


def test_input_columns_named_like_results_are_kept():
    rows = pl.DataFrame({"cluster": [1], "cluster_input": [2]})
    joined = with_results(rows, pl.DataFrame({"cluster": [3]}))
    assert joined.row(0, named=True) == {"cluster_input_input": 1, "cluster_input": 2, "cluster": 3}
