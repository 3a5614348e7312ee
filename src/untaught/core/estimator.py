"""The base of every estimator. It stands apart because scikit-learn takes a second to import."""

import os

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from untaught.core.model_file import Saved


class Estimator(Saved, BaseEstimator):
    """A scikit-learn estimator that can be saved."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, which `untaught.load` reads back."""
        check_is_fitted(self, msg="This %(name)s is not fitted yet. Call fit before save.")
        super().save(path)
