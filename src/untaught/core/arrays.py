"""Arrays in the form that kernels need."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from untaught.core.errors import InputError

Array: TypeAlias = NDArray[Any]


def read_only(array: Array) -> Array:
    """A read-only view. Numba compiles writable and read-only arguments separately, and users
    bring both, so kernels always get this one."""
    view = array.view()
    view.flags.writeable = False
    return view


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like `np.empty`, starting on a cache line so that no vector load straddles two."""
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % 64)


def refuse_non_finite(X: Any) -> None:
    """Raise an error that names the first NaN or infinity of a dense or sparse matrix, if any."""
    if isinstance(X, np.ndarray):
        rows, columns = np.nonzero(~np.isfinite(X))
    else:
        cells = X.tocoo()
        bad = ~np.isfinite(cells.data)
        rows, columns = cells.row[bad], cells.col[bad]
    if len(rows):
        row, column = int(rows[0]), int(columns[0])
        what = "NaN" if np.isnan(X[row, column]) else "infinity"
        raise InputError(
            f"X contains {what} at row {row}, column {column} (counted from 0). "
            "Fill or drop such values first; untaught.TableEncoder fills gaps."
        )
