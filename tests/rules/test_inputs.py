import gzip
import io

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from untaught.core.errors import InputError
from untaught.rules.inputs import read_baskets

ITEMS = ["bread", "green tea", "jam", "lemon", "oats", "whole milk"]
RANDOM = np.random.default_rng(0)
LISTS = [RANDOM.permutation(ITEMS)[: RANDOM.integers(1, 5)].tolist() for _ in range(60)]
FLAGS = np.array([[item in basket for item in ITEMS] for basket in LISTS]).astype(int)
LONG = [(100 + at, item) for at, basket in enumerate(LISTS) for item in basket]


def contents(source, **options):
    read = read_baskets(source, **options)
    return [sorted(read.items[part]) for part in np.split(read.members, read.starts[1:-1])]


def text(rows, mark=",", end="\n"):
    return "".join(mark.join(map(str, row)) + end for row in rows)


PADDED = [basket + [""] * (4 - len(basket)) for basket in LISTS]
FILES = {
    "commas": text(LISTS),
    "spaced": text(LISTS, " , ", "\r\n"),
    "semicolons": "\ufeff" + text(LISTS, ";"),
    "tabs": text(LISTS, "\t"),
    "quoted words": text([[f'"{item}"' for item in basket] for basket in LISTS], " "),
    "padded": text(PADDED),
    "header": "Item 1,Item 2,Item 3,Item 4\n" + text(PADDED),
    "title": "Sales in May\n\n" + text(LISTS),
    "comment": "# from the till\n" + text(LISTS),
    "labels": text([f"T{at}", *basket] for at, basket in enumerate(LISTS)),
    "counts": text([len(basket), *basket] for basket in LISTS),
    "case": text(LISTS).replace("jam", "JAM", 3),
    "long": "Order ID,Product,Qty\n" + text((*row, 2) for row in LONG) + "100,eggs,-1\n",
    "long, unnamed": text(LONG),
    "flags": text([ITEMS, *FLAGS]),
    "flags with ids": text([["id", *ITEMS], *([at, *row] for at, row in enumerate(FLAGS))]),
    "amounts": text([ITEMS, *FLAGS * RANDOM.integers(1, 4, FLAGS.shape)]),
    "joined": "order,items\n" + text((at, f'"{", ".join(b)}"') for at, b in enumerate(LISTS)),
}


@pytest.mark.parametrize("form", FILES)
def test_files_give_the_same_baskets(form, tmp_path):
    path = tmp_path / "baskets.gz"
    path.write_bytes(gzip.compress(FILES[form].encode()))
    options = {"layout": "flags"} if form == "amounts" else {}
    assert contents(path, **options) == list(map(sorted, LISTS))
    assert contents(io.StringIO(FILES[form]), **options) == list(map(sorted, LISTS))


@pytest.mark.parametrize(
    "source",
    [
        pl.DataFrame({"who": range(60), "bought": LISTS}),
        pl.Series(LISTS),
        pl.DataFrame(LONG, ["invoice", "item"], orient="row"),
        pl.DataFrame(FLAGS.astype(bool), ITEMS),
        pl.DataFrame(PADDED, orient="row"),
    ],
)
def test_frames_give_the_same_baskets(source):
    assert contents(source) == list(map(sorted, LISTS))


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_matrices_number_their_items(form):
    assert contents(form([[1, 0, 1], [0, 0, 0], [0, 1, 0]])) == [[0, 2], [], [1]]


def test_numbered_items_of_equal_baskets_are_not_cut_into_ranges():
    assert contents(io.StringIO("1 3 5 \n2 3 6 \n1 4 5 \n" * 9))[:2] == [[1, 3, 5], [2, 3, 6]]


def test_a_table_gives_values_and_ranges_but_no_identifiers():
    table = pl.DataFrame({"id": range(90), "age": [*range(10, 40)] * 3, "plan": ["a", "b"] * 45})
    items = read_baskets(table).items.to_list()
    assert items == ["age < 20", "20 <= age < 30", "age >= 30", "plan=a", "plan=b"]


def test_a_first_line_like_no_other_needs_a_choice():
    content = "Shopping in May\n" + text(LISTS)
    with pytest.raises(InputError, match="--no-header"):
        read_baskets(io.StringIO(content))
    assert len(read_baskets(io.StringIO(content), header=True)) == 60
    assert len(read_baskets(io.StringIO(content), header=False)) == 61


def test_unclear_columns_need_a_choice():
    content = "customer,day,item\n" + text((at % 7, at, item) for at, item in LONG)
    with pytest.raises(InputError, match="--basket"):
        read_baskets(io.StringIO(content))
    assert contents(io.StringIO(content), basket="customer,day") == list(map(sorted, LISTS))
    with pytest.raises(InputError, match="--layout"):
        read_baskets(io.StringIO(text((at, ITEMS.index(item)) for at, item in LONG)))
