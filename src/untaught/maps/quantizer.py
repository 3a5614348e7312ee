"""Kohonen's winner-takes-all network, the online form of k-means."""

from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from untaught.blocks import nearest_centers, rows_of
from untaught.blocks.rows import Rows
from untaught.cluster.seeding import kmeans_plus_plus, sample
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.estimator import Estimator, generator_from
from untaught.core.model_file import require
from untaught.kernels.neighbors import Neighbors
from untaught.maps.batch import scaled
from untaught.maps.online import compete

if TYPE_CHECKING:
    from untaught.charts.figure import Figure

_MEMORY = 0.05  # the share of its wins that a unit carries into the next pass


class VectorQuantizer(Estimator):
    """Learns a codebook one row at a time, so that a small whole number can stand for each row.

    The nearest unit wins the row and moves to the mean of all that it has won. A unit that wins
    nothing, or little that its neighbor could not, is moved to rows that are served badly.

    Parameters
    ----------
    n_codes : int
    n_epochs : int
        Passes of `fit` over the shuffled rows. `partial_fit` makes one, in the given order.
    random_state : int, RandomState or None

    Attributes
    ----------
    codebook_ : array of shape (n_codes, n_features)
    wins_ : array of shape (n_codes,)
        How many rows each unit stands for. After `fit` none is 0, given enough distinct rows.

    Examples
    --------
    >>> model = VectorQuantizer(2, random_state=0).fit([[0.0], [0.0], [8.0], [8.0]])
    >>> codes = model.encode([[1.0], [7.0]])
    >>> codes.dtype.name, model.decode(codes).tolist()
    ('uint8', [[0.0], [8.0]])

    References
    ----------
    MacQueen, "Some methods for classification and analysis of multivariate observations", 1967.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_codes": [Interval(Integral, 1, 2**16, closed="both")],
        "n_epochs": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(self, n_codes: int = 16, *, n_epochs: int = 5, random_state: Any = None) -> None:
        self.n_codes = n_codes
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn a new codebook from these rows."""
        self._validate_params()
        rows = rows_of(self._checked_rows(X, reset=True), None, self.n_codes)
        rng = generator_from(self.random_state)
        codebook, wins = self._seeds(rows, rng), np.zeros(self.n_codes)
        with progress.task("Learning the codebook", self.n_epochs) as advance:
            for epoch in range(self.n_epochs):
                if epoch:
                    _reassign(rows, codebook, wins, rng)
                    wins *= _MEMORY
                codebook = compete(rows, rng.permutation(rows.count), codebook, wins)
                advance()
        self.wins_: Array = _revive(rows, codebook)
        self.codebook_: Array = codebook
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from one more batch, of any size."""
        self._validate_params()
        first = not hasattr(self, "codebook_")
        rows = rows_of(self._checked_rows(X, reset=first), None, self.n_codes)
        rng = generator_from(self.random_state)
        if first:
            codebook, wins = self._seeds(rows, rng), np.zeros(self.n_codes)
        else:
            codebook, wins = self.codebook_.copy(), self.wins_.copy()
            _reassign(rows, codebook, wins, rng)
        self.codebook_, self.wins_ = compete(rows, np.arange(rows.count), codebook, wins), wins
        return self

    def predict(self, X: Any) -> Array:
        """The number of each row's nearest unit."""
        return nearest_centers(self._checked_rows(X, reset=False), self.codebook_)

    def encode(self, X: Any) -> Array:
        """Like `predict`, in the smallest unsigned type: one byte a row for up to 256 codes."""
        return self.predict(X).astype(np.min_scalar_type(len(self.codebook_) - 1))

    def decode(self, codes: Any) -> Array:
        """The codebook's row for each code. `codes` may have any shape, such as an image's."""
        check_is_fitted(self)
        codes, count = np.asarray(codes), len(self.codebook_)
        if codes.size and (codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= count):
            raise InputError(f"Codes must be integers from 0 to {count - 1}, as encode gives them.")
        return np.asarray(self.codebook_.take(codes.astype(np.intp), axis=0))

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the sum of squared distances from the rows to their units, as for `KMeans`."""
        rows = rows_of(self._checked_rows(X, reset=False), None, 1)
        errors = rows.errors(self.codebook_, nearest_centers(rows.X, self.codebook_))
        return -float(errors.sum()) / rows.scale / rows.scale

    def plot(self, X: Any) -> "Figure":
        """Draw the rows, colored by code, and the units: beyond two columns, on the main plane."""
        from untaught.maps.prototype_plots import column_names, plot_codebook

        return plot_codebook(self._checked_rows(X, reset=False), self.codebook_, column_names(self))

    def _seeds(self, rows: Rows, rng: np.random.Generator) -> Array:
        seeds = kmeans_plus_plus(
            sample(rows, 32 * self.n_codes, rng), min(self.n_codes, rows.count), rng
        )
        return np.resize(seeds, (self.n_codes, rows.width))

    def _check_loaded(self) -> None:
        self._validate_params()
        book, wins = self.codebook_, self.wins_
        require(book.shape[1:] == (self.n_features_in_,) and book.size > 0, "the codebook's shape")
        require(book.dtype == np.float64 and np.isfinite(book).all(), "the codebook's values")
        require(wins.shape == (len(book),) and wins.dtype == np.float64, "the units' wins")


def _reassign(rows: Rows, codebook: Array, wins: Array, rng: np.random.Generator) -> None:
    """Merge units into their neighbors and restart them among `rows`, for as long as that pays."""
    if len(codebook) < 2:
        return
    units, own = scaled(rows, codebook), np.arange(len(codebook))
    centered = units - np.median(units, axis=0)
    centered /= np.abs(centered).max() or 1.0
    pairs = Neighbors(centered).nearest(centered, 2)[1]
    mates = np.where(pairs[:, 0] == own, pairs[:, 1], pairs[:, 0])
    # Ward's formula: what the merge adds to the squared error of all the rows won so far.
    shares = wins / np.maximum(wins + wins[mates], 1e-300)
    costs = shares * wins[mates] * np.square(units - units[mates]).sum(axis=1)
    costs[(wins > 0) & (wins[mates] == 0)] = np.inf  # its idle mate goes instead

    errors = rows.errors(codebook, nearest_centers(rows.X, codebook))
    touched, zeros = np.zeros(len(own), bool), np.zeros(rows.count, np.int32)
    for unit in np.argsort(costs, kind="stable"):
        mate = mates[unit]
        if touched[unit] or (wins[unit] and touched[mate]):
            continue
        running = errors.cumsum()
        start = rows.take(np.searchsorted(running, rng.random(1) * running[-1]))
        lowered = np.minimum(errors, rows.errors(start, zeros))
        if (errors - lowered).sum() <= costs[unit]:
            return
        if wins[unit]:
            codebook[mate] += shares[unit] * (codebook[unit] - codebook[mate])
            wins[mate] += wins[unit]
            touched[mate] = True
        codebook[unit], wins[unit], touched[unit], errors = start[0], 0, True, lowered


def _revive(rows: Rows, codebook: Array) -> Array:
    """Move idle units onto the worst served rows, until none is idle. Returns each unit's wins."""
    while True:
        labels = nearest_centers(rows.X, codebook)
        wins = np.bincount(labels, minlength=len(codebook)).astype(np.float64)
        errors, idle = rows.errors(codebook, labels), np.flatnonzero(wins == 0)
        if not len(idle) or not errors.any():
            return wins
        for unit in idle:
            if errors.any():
                codebook[unit] = rows.X[errors.argmax()]
                errors = np.minimum(errors, rows.errors(codebook, np.full_like(labels, unit)))
