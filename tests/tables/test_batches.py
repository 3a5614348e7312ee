"""New rows for a fitted encoder, and written rows read again."""

import io

import numpy as np
import polars as pl
import pytest

from untaught import InputError, TableEncoder
from untaught.tables.read import load_table
from untaught.tables.write import with_results, write_rows

FITTED = "town,size,day\nSão Paulo,1.5,2024-01-31\nOslo,2.5,2024-02-01\nOslo,4.25,2024-02-02\n"
FITTED += "São Paulo,3.5,2024-02-03\n"


def load(text, saved="utf-8", **options):
    return load_table(io.BytesIO(text.encode(saved)), **options)


def encode(batch, **options):
    encoder = TableEncoder(**options).fit(load(FITTED))
    return encoder.transform(load(batch, like=encoder.reading_))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_batch_is_never_garbled_by_the_fitted_encoding(encoding):
    like = load(FITTED, encoding, encoding=encoding).reading
    assert load(FITTED, encoding, like=like).values["town"][0] == "São Paulo"
    assert load(FITTED, like=like, encoding="utf-8").values["town"][0] == "São Paulo"
    with pytest.raises(InputError, match="utf-8"):
        load(FITTED, like=like)


@pytest.mark.parametrize(
    "batch",
    [
        "town,size,day\nSão Paulo,1.5,2024-01-31\n",
        "São Paulo,1.5,2024-01-31\n",
        "town,size,day\nSão\u00a0Paulo,1.5,\n",
        "town,size,day\nSÃO PAULO,1.5,soon\n",
        "town,size,paid\nSão Paulo,1.5,01/02/2024\n",
    ],
)
def test_one_row_is_encoded_as_at_fitting(batch):
    np.testing.assert_array_equal(encode(batch), encode(FITTED)[:1])


def test_a_used_column_may_be_empty_but_not_something_else():
    assert np.isfinite(encode("town,size\nOslo,\nOslo,\n")).all()
    assert np.isfinite(encode("town,size\n,1.5\n,2.5\n")).all()
    with pytest.raises(InputError, match="'size'"):
        encode("town,size\nOslo,big\n")


@pytest.mark.parametrize(("column", "cell"), [("size", "2.5"), ("town", "Oslo")])
def test_a_batch_of_one_column(column, cell):
    expected = encode(FITTED, only=[column])[1:2]
    np.testing.assert_array_equal(encode(f"{column}\n{cell}\n", only=[column]), expected)


@pytest.mark.parametrize(
    ("text", "options", "values", "separator"),
    [
        ("=a;b\n1,234;x\n2,345;y\n", {}, [1.234, 2.345], ";"),
        ('=a,b\n"1,234",x\n"2,345",y\n', {"decimal": ","}, [1.234, 2.345], ";"),
        ("=a,b\n1.234,x\n2.345,y\n", {"decimal": ","}, [1234, 2345], ";"),
        ("=a;b\n1,234;x\n2,5;y\n", {}, [1.234, 2.5], ","),
    ],
)
def test_written_rows_read_back(tmp_path, text, options, values, separator):
    table, path = load(text, **options), tmp_path / "rows.csv"
    rows = with_results(table.cells, pl.DataFrame({"map_x": [0.12345, -1.125]}))
    write_rows(rows, path, table.decimal)
    assert path.read_text().startswith(f"'=a{separator}b")
    again = load_table(path).values.to_dict(as_series=False)
    assert again == {"=a": values, "b": ["x", "y"], "map_x": [0.12345, -1.125]}


@pytest.mark.parametrize("start", ["", "\ufeff", "sep=,\n"])
def test_late_surprises_in_a_large_file(tmp_path, start):
    path, row = tmp_path / "a[1].csv", "12,10001," + "long words " * 8 + "\n"
    path.write_text(f"{start}n,zip,note\n{row * 50_000}12.7,02134,x\n", encoding="utf-8")
    table = load_table(path)
    path.write_text("")
    assert table.values.row(-1) == (12.7, "02134", "x")
    assert table.cells.row(0) == ("12", "10001", "long words " * 8)
