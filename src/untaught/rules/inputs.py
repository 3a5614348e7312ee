"""Turns the forms in which people keep baskets into `Baskets`."""

from typing import Any

from untaught.rules.baskets import Baskets


def read_baskets(source: Any, **reading: Any) -> Baskets:
    """Lists of items."""
    return source if isinstance(source, Baskets) else Baskets.of_lists(source)
