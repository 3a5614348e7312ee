"""The base of every estimator. It stands apart because scikit-learn takes a second to import."""

import os
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import (
    _check_sample_weight,
    check_is_fitted,
    check_random_state,
    validate_data,
)

from untaught.core.arrays import Array, refuse_non_finite
from untaught.core.model_file import Saved


class Estimator(Saved, BaseEstimator):
    """A scikit-learn estimator that can be saved."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which `untaught.load` reads back."""
        check_is_fitted(self, msg="This %(name)s is not fitted yet. Call fit before save.")
        super().save(path)

    def _checked_rows(self, X: Any, reset: bool, **options: Any) -> Any:
        """`X` as C-ordered float32 or float64. Without `reset` it must match the fitted columns.

        NaN and infinity pass: kernels notice them for free, and then call `refuse_non_finite`.
        """
        if not reset:
            check_is_fitted(self)
        options = {"dtype": [np.float64, np.float32], "order": "C", **options}
        return validate_data(self, X, reset=reset, ensure_all_finite=False, **options)

    def _finite_rows(self, X: Any, reset: bool) -> Array:
        """`_checked_rows` for dense rows, where no kernel would notice NaN or infinity."""
        rows: Array = self._checked_rows(X, reset)
        if not np.isfinite(rows.min()) or not np.isfinite(rows.max()):
            refuse_non_finite(rows)
        return rows


def checked_weights(sample_weight: Any, X: Any) -> Array | None:
    """One float64 weight for each row, none negative and not all zero; or None."""
    if sample_weight is None:
        return None
    weights: Array = _check_sample_weight(
        sample_weight, X, dtype=np.float64, ensure_non_negative=True
    )
    return weights


def generator_from(random_state: Any) -> np.random.Generator:
    """A NumPy generator for scikit-learn's `random_state`."""
    if isinstance(random_state, int | np.integer):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
