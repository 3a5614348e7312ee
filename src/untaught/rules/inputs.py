"""Turns the forms in which people keep baskets into `Baskets`."""

from collections.abc import Iterator, Mapping
from typing import Any

from untaught.rules.baskets import Baskets
from untaught.rules.spellings import merge_spellings


def read_baskets(
    source: Any,
    *,
    layout: str | None = None,
    basket: str | None = None,
    item: str | None = None,
    **reading: Any,
) -> Baskets:
    """Baskets from lists of items, a sparse matrix, or anything that `read_table` takes.

    Parameters
    ----------
    layout : "lines" (a basket in each line or row), "long" (an item in each row), "flags" (a 0/1
        column for each item) or "table" (column=value items). Default: told from the content.
    basket : the column that tells baskets apart, or several with commas between them.
    item : the column of items, or of lists of them. Other keywords go to `read_table`.

    >>> read_baskets([["Tea", "jam"], [" tea"], ["tea"]]).items.to_list()
    ['jam', 'tea']
    """
    if isinstance(source, Baskets):
        return source
    if isinstance(source, Iterator) and not hasattr(source, "read"):
        source = list(source)
    if holds_lists(source) and layout in (None, "lines") and not (basket or item or reading):
        return merge_spellings(Baskets.of_lists(source))

    from untaught.rules.sources import load_baskets  # Lists do without the table readers.

    return load_baskets(source, layout=layout, basket=basket, item=item, **reading).baskets


def holds_lists(source: Any) -> bool:
    """Whether `source` is a sequence of baskets, rather than of records."""
    return isinstance(source, list | tuple) and not (source and isinstance(source[0], Mapping))
