import datetime

import numpy as np
import polars as pl
import pytest

from untaught import InputError, TableEncoder


def test_each_column_is_listed_with_its_kind():
    frame = pl.DataFrame(
        {
            "age": [20, 30, 40],
            "name": ["a", "b", "c"],
            "dirty": ["1", "2", "oops"],
            "same": [7, 7, None],
            "day": [datetime.date(2020, 1, day) for day in (1, 2, 3)],
        }
    )
    columns = TableEncoder().fit(frame).columns_
    assert [each["kind"] for each in columns] == ["number", "text", "text", "constant", "date"]
    assert [each["used"] for each in columns] == [True, False, False, False, False]
    assert "row 3 holds 'oops'" in columns[2]["why"]


def test_gaps_get_the_median():
    frame = pl.DataFrame({"x": [1.0, 2.0, 9.0, None, np.nan, np.inf]})
    expected = (np.array([1, 2, 9, 2, 2, 2]) - 4) / np.std([1, 2, 9])
    np.testing.assert_allclose(TableEncoder().fit_transform(frame)[:, 0], expected, rtol=1e-6)


@pytest.mark.parametrize(("scale", "shift"), [(1e200, 0), (1e-200, 0), (1, 1e9)])
def test_units_do_not_matter(scale, shift):
    X = np.random.default_rng(0).normal(size=(50, 3))
    expected = (X - X.mean(axis=0)) / X.std(axis=0)
    np.testing.assert_allclose(TableEncoder().fit_transform(X * scale + shift), expected, atol=1e-5)


def test_new_rows_are_matched_by_name_and_checked():
    encoder = TableEncoder().fit(pl.DataFrame({"a": [0, 2], "b": [0, 20]}))
    assert encoder.transform(pl.DataFrame({"b": [30], "c": ["x"], "a": ["00"]})).tolist() == [
        [-1, 2]
    ]
    assert encoder.transform(pl.DataFrame({"a": [None], "b": [None]})).tolist() == [[0, 0]]
    with pytest.raises(InputError, match=r"lacks .* 'b'"):
        encoder.transform(pl.DataFrame({"a": [1]}))
    with pytest.raises(InputError, match=r"Row 2 .* 'ten' in column 'b'"):
        encoder.transform(pl.DataFrame({"a": [1, 1], "b": ["1", "ten"]}))


@pytest.mark.parametrize(
    ("data", "message"), [({"a": [1]}, "only one row"), ({"a": ["x", "y"]}, "no number column")]
)
def test_tables_with_nothing_to_learn(data, message):
    with pytest.raises(InputError, match=message):
        TableEncoder().fit(pl.DataFrame(data))
