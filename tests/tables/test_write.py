import csv
import datetime
import zipfile

import fastexcel
import polars as pl
import pytest

from untaught import InputError
from untaught.tables.read import load_table
from untaught.tables.write import check_format, with_results, write_rows

TYPED = {
    "zip": ["02134", "10001", None],
    "id": ["12345678901234567", "12345678901234568", "3"],
    "country": ["NA", "FR", "DE"],
    "price": ["-1.234,50 €", "2,5 €", "--"],
    "plain": ["1.50", "-2", ""],
    "day": ["04-09-2012", "21-08-2013", None],
    "note": ["=1+1", "https://example.org", "<r>a & b</r>"],
}


def read_back(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    risky = ["=1+1", "@SUM(A1)", "+cmd", "-2+3", " =A1", "\u00a0=A1", '="1"', "-inf", "\tx"]
    safe = ["-3.5", "+1e-3", "-", "a=b", 'x,"y"\nz', "-1.234,5", "-$5", "-1 200 €", "-5%", "é"]
    rows = pl.DataFrame({"=name": risky + safe})
    write_rows(rows, tmp_path / "rows.csv")
    written = [cell for (cell,) in read_back(tmp_path / "rows.csv")]
    assert written == ["'=name", *("'" + cell for cell in risky), *safe]
    assert rows["=name"].to_list() == risky + safe


def test_codes_are_written_as_typed(tmp_path):
    write_rows(pl.DataFrame(TYPED), tmp_path / "rows.csv")
    assert read_back(tmp_path / "rows.csv")[1][:6] == [cells[0] for cells in TYPED.values()][:6]


@pytest.mark.parametrize("format", ["csv", "parquet", "xlsx"])
def test_rows_read_back_to_the_same_values(tmp_path, format):
    table = load_table(pl.DataFrame(TYPED))
    write_rows(table.cells, tmp_path / f"rows.{format}")
    assert load_table(tmp_path / f"rows.{format}").values.rows() == table.values.rows()


def test_a_workbook_holds_text_and_numbers_and_nothing_that_runs(tmp_path):
    path = tmp_path / "rows.xlsx"
    native = {"=big": [2**60, 1, 2], "when": [datetime.date(2024, 1, 31)] * 3}
    write_rows(pl.DataFrame(TYPED | native | {"score": [0.5, float("nan"), None]}), path)
    sheet = fastexcel.read_excel(path).load_sheet(0).to_polars()
    assert sheet.select("zip", "id", "plain", "=big", "when", "score").row(0) == (
        *("02134", "12345678901234567", 1.5, str(2**60), datetime.datetime(2024, 1, 31), 0.5),
    )
    assert sheet["note"].to_list() == TYPED["note"]
    with zipfile.ZipFile(path) as book:
        markup = book.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in markup and b"<hyperlink" not in markup


def test_what_a_sheet_cannot_hold_is_refused(tmp_path):
    check_format("xlsx", 1_048_575, 16_384)
    check_format("csv", 10**9, 10**5)
    for size in ((1_048_576, 1), (1, 16_385)):
        with pytest.raises(InputError, match="--format csv"):
            check_format("xlsx", *size)
    with pytest.raises(InputError, match="Row 2 of column 'note'"):
        write_rows(pl.DataFrame({"note": ["a", "a" * 32_768]}), tmp_path / "rows.xlsx")
    with pytest.raises(InputError, match="csv, parquet or xlsx"):
        write_rows(pl.DataFrame({"a": [1]}), tmp_path / "rows.ods")
    assert not list(tmp_path.iterdir())


def test_types_that_csv_lacks_are_written_as_text(tmp_path):
    rows = pl.DataFrame({"tags": [["a", "b"]], "wait": [datetime.timedelta(seconds=61)]})
    write_rows(rows, tmp_path / "rows.csv")
    assert read_back(tmp_path / "rows.csv")[1] == ['["a", "b"]', "0:01:01"]


def test_a_table_without_text(tmp_path):
    write_rows(pl.DataFrame({"a": [-1], "b": [0.5]}), tmp_path / "rows.csv")
    assert read_back(tmp_path / "rows.csv") == [["a", "b"], ["-1", "0.5"]]


def test_input_columns_named_like_results_are_kept():
    rows = pl.DataFrame({"cluster": [1], "cluster_input": [2], "Map_X": [4]})
    joined = with_results(rows, pl.DataFrame({"cluster": [3], "map_x": [5]}))
    assert joined.columns == [
        *("cluster_input_input", "cluster_input", "Map_X_input", "cluster", "map_x")
    ]
    assert joined.row(0) == (1, 2, 4, 3, 5)


def test_a_workbook_does_not_decide_what_a_point_means(tmp_path):
    write_rows(pl.DataFrame({"people": ["1.234", "980"]}), tmp_path / "rows.xlsx")
    sheet = fastexcel.read_excel(tmp_path / "rows.xlsx").load_sheet(0).to_polars()
    assert sheet["people"].to_list() == ["1.234", "980"]
