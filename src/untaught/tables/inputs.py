"""Lets an estimator take a path, a frame or an array, by scikit-learn's rules for the last."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
from narwhals.dependencies import is_into_dataframe
from sklearn.utils.validation import check_is_fitted, validate_data

from untaught.tables.read import Table, load_table


def table_for(estimator: Any, X: Any, reset: bool) -> Table:
    """Read `X`. With `reset`, the estimator remembers how, and later input is read the same way.

    An array has no names, so its columns stand for the fitted ones in order.
    """
    if not reset:
        check_is_fitted(estimator)
    if is_table(X):
        table = load_table(X, like=None if reset else estimator.reading_)
    else:
        table = load_table(
            validate_data(estimator, X, reset=reset, dtype=None, ensure_all_finite=False)
        )
        if not reset:
            names = dict(zip(table.values.columns, estimator.reading_.columns, strict=True))
            table = replace(table, values=table.values.rename(names))
    if reset:
        estimator.reading_, estimator.n_features_in_ = table.reading, table.values.width
    return table


def is_table(X: Any) -> bool:
    """Whether `X` is a path or a frame, rather than a bare array."""
    if isinstance(X, np.ndarray):
        return False
    return isinstance(X, Table | str | os.PathLike) or is_into_dataframe(X) or hasattr(X, "collect")
