"""Turns a mixed table into features on which distances mean something."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.estimator import Estimator
from untaught.core.model_file import require
from untaught.core.threads import run_blocks, spans
from untaught.tables.gaps import fill_gaps, fit_precision
from untaught.tables.inputs import table_for
from untaught.tables.levels import MISSING, Levels
from untaught.tables.overlap import overlaps
from untaught.tables.plans import Plan, plan_columns, sample_rows
from untaught.tables.read import Table
from untaught.tables.scales import Scale

_RELATION_ROWS = 4_000  # overlaps and the filling of gaps are learned on this many


class TableEncoder(TransformerMixin, Estimator):
    """Decides what each column is, leaves out what would mislead, and weighs the rest.

    Identifiers, constants, dates and free text are left out. Numbers are standardized, after a
    logarithm if they are skewed. Two different categories lie as far apart as two numbers that
    differ by one deviation. Columns that say the same thing share one weight.

    Parameters
    ----------
    ignore, only : names of columns
        Leave these out, or use nothing else.
    kinds : mapping from a column's name to its kind
        "number", "category", "flag", "date", "identifier", "text" or "constant".

    Attributes
    ----------
    columns_ : list of dict
        Each column's `name` and `kind`, whether it is `used`, and `why`.
    feature_columns_ : list of str
        The column that each feature comes from.

    Examples
    --------
    >>> table = pl.DataFrame({"id": [7, 8, 9], "age": [20, 30, 40], "plan": ["a", "b", "a"]})
    >>> TableEncoder().fit(table).get_feature_names_out().tolist()
    ['age', 'plan=b']
    """

    def __init__(
        self,
        *,
        ignore: Sequence[str] | None = None,
        only: Sequence[str] | None = None,
        kinds: Mapping[str, str] | None = None,
    ) -> None:
        self.ignore = ignore
        self.only = only
        self.kinds = kinds

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a path, a frame or a 2-D array."""
        table = table_for(self, X, reset=True)
        if table.values.height < 2:
            raise InputError(f"{table.name} has only one row (1 sample); it takes at least two.")
        self.plans_ = plan_columns(table, self.ignore or (), self.only or (), self.kinds or {})
        if not self.used:
            reasons = [f"{plan.name[:40]!r} is {plan.why}" for plan in self.plans_[:3]]
            raise InputError(
                f"{table.name} has no usable column: {'; '.join(reasons)}. "
                "To use one anyway, give its kind with --as COLUMN=KIND (kinds= in Python)."
            )

        sample = replace(
            table, values=table.values[sample_rows(table.values.height, _RELATION_ROWS)]
        )
        blocks = [np.nan_to_num(_block(plan, plan.read(sample))) for plan in self.used]
        weighed = {plan.name: plan for plan in _share_weights(self.used, blocks)}
        self.plans_ = [weighed.get(plan.name, plan) for plan in self.plans_]
        self.reading_ = replace(table.reading, needed=tuple(plan.name for plan in self.used))
        self.precision_ = fit_precision(self._with_gaps(sample))
        return self

    def transform(self, X: Any) -> Array:
        """Float32 features. Columns are found by name, in any order; others are passed over."""
        return fill_gaps(self._with_gaps(table_for(self, X, reset=False)), self.precision_)

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """`fit`, then `transform`, reading the table once."""
        table = table_for(self, X, reset=True)
        return self.fit(table).transform(table)

    def blank_rows(self, table: Table) -> Array:
        """Which rows have no value in any used column, so that their features are all guesses."""
        blank = np.ones(table.values.height, bool)
        for plan in self.used:
            values = plan.read(table)
            blank &= values == MISSING if isinstance(plan.coder, Levels) else np.isnan(values)
            if not blank.any():
                break
        return blank

    def inverse_transform(self, X: Any) -> pl.DataFrame:
        """Features, such as centers, in the used columns' own units. Rare levels give null."""
        check_is_fitted(self)
        blocks = np.split(np.asarray(X), np.cumsum([*map(_width, self.used)])[:-1], axis=1)
        columns: dict[str, Any] = {}
        for plan, block in zip(self.used, blocks, strict=True):
            assert plan.coder
            features = block[:, 0] if isinstance(plan.coder, Scale) else block
            columns[plan.name] = plan.coder.decode(features / plan.weight)
        return pl.DataFrame(columns)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A number keeps its name. A category gives `column=level` for each of its features."""
        check_is_fitted(self)
        names = []
        for plan in self.used:
            if isinstance(plan.coder, Levels):
                levels = plan.coder.classes[-_width(plan) :]
                names += [f"{plan.name}={'(other)' if each is None else each}" for each in levels]
            else:
                names.append(plan.name)
        return np.array(names, dtype=object)

    @property
    def used(self) -> list[Plan]:
        """The plans of the columns that become features, in order."""
        return [plan for plan in self.plans_ if plan.used]

    @property
    def columns_(self) -> list[dict[str, Any]]:
        fields = ("name", "kind", "used", "why")
        return [{field: getattr(plan, field) for field in fields} for plan in self.plans_]

    @property
    def feature_columns_(self) -> list[str]:
        return [plan.name for plan in self.used for _ in range(_width(plan))]

    def _with_gaps(self, table: Table) -> Array:
        used = self.used
        require_columns(table, [plan.name for plan in used])
        columns = run_blocks(lambda plan: plan.read(table), used)
        features = np.empty((table.values.height, sum(map(_width, used))), np.float32)

        def encode(rows: slice) -> None:
            blocks = [_block(plan, read[rows]) for plan, read in zip(used, columns, strict=True)]
            np.concatenate(blocks, axis=1, out=features[rows])

        run_blocks(encode, spans(len(features), 16_384))
        return features

    def _check_loaded(self) -> None:
        require(all(plan.coder and plan.weight > 0 for plan in self.used), "the columns' plans")
        width = sum(map(_width, self.used))
        require(self.precision_.shape in ((0, 0), (width, width)), "the number of features")
        require(self.precision_.dtype == np.float64, "the features' relations")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def require_columns(table: Table, names: list[str]) -> None:
    given = set(table.values.columns)
    if missing := [repr(name) for name in names if name not in given]:
        raise InputError(
            f"{table.name} lacks columns that the model needs: {', '.join(missing[:20])}."
        )


def _width(plan: Plan) -> int:
    return plan.coder.patterns.shape[1] if isinstance(plan.coder, Levels) else 1


def _block(plan: Plan, values: Array) -> Array:
    """One column's features. A missing number is still NaN."""
    if isinstance(plan.coder, Levels):
        return np.take(plan.coder.patterns * np.float32(plan.weight), values, axis=0)
    assert plan.coder
    return (plan.coder.encode(values) * plan.weight).astype(np.float32)[:, None]


def _share_weights(plans: list[Plan], blocks: list[Array]) -> list[Plan]:
    """Leave out each copy of an earlier column, and divide the weight among near copies."""
    alike = overlaps(blocks)
    copied = {
        column: min(originals)
        for column, others in enumerate(alike)
        if (originals := [other for other, share in others if share == 1 and other < column])
    }
    weighed = []
    for column, plan in enumerate(plans):
        others = [(other, share) for other, share in alike[column] if other not in copied]
        if column in copied:
            plan = plan.left_out(f"it repeats {plans[copied[column]].name}")
        elif others:
            names = ", ".join(plans[other].name for other, _ in others[:3])
            why = f"{plan.why}; shares its weight with {names}{' and more' * (len(others) > 3)}"
            plan = replace(plan, weight=(1 + sum(share for _, share in others)) ** -0.5, why=why)
        weighed.append(plan)
    return weighed
