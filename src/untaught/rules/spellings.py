"""Keeps spacing and letter case from splitting one item into several."""

import unicodedata

import numpy as np
import polars as pl

from untaught.rules.baskets import Baskets


def item_key(item: object) -> str:
    """What the spellings of one item share."""
    return unicodedata.normalize("NFC", " ".join(str(item).split())).casefold()


def merge_spellings(baskets: Baskets) -> Baskets:
    """Each item under its commonest spelling. Blank items are dropped."""
    if baskets.items.dtype != pl.String:
        return baskets
    given = baskets.items.to_list()
    names, keys = [" ".join(name.split()) for name in given], list(map(item_key, given))
    if names == given and len(set(keys) - {""}) == len(keys):
        return baskets
    commonest_last = np.argsort(baskets.counts, kind="stable")
    spelling = {keys[at]: names[at] for at in commonest_last if keys[at]}
    kept = sorted(spelling, key=spelling.__getitem__)
    place = {key: at for at, key in enumerate(kept)}
    codes = np.array([place.get(key, -1) for key in keys])
    items = pl.Series([spelling[key] for key in kept], dtype=pl.String)
    return Baskets.of_codes(items, baskets.starts, codes[baskets.members])
