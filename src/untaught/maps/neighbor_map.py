"""The neighbor map estimator: a layout of reference rows, and a place for any other row."""

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.estimator import Estimator, generator_from
from untaught.core.model_file import require
from untaught.core.threads import run_blocks, serial_blas, spans
from untaught.decompose.pca import PCA
from untaught.kernels.linear import project
from untaught.maps.cells import Cells
from untaught.maps.graph import neighbor_graph
from untaught.maps.layout import lay_out
from untaught.maps.placing import place

if TYPE_CHECKING:
    from untaught.charts.figure import Figure

_MOST_COLUMNS = 100  # wider tables are searched by this many principal components
_SUMMARY_ROWS = 5000  # enough for a center, a scale and principal components
_PLACING_NEIGHBORS = 8
_FARTHEST = 1e15  # keeps squared distances finite in float32
_BATCH_ROWS, _BLOCK_CELLS = 2**18, 2**17


class NeighborMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A picture of a table in which similar rows lie together, in the manner of UMAP.

    The layout starts from the principal components, so groups keep their rough arrangement. Equal
    rows share one place. A saved model holds the rows that were laid out.

    Parameters
    ----------
    n_components : int
        The map's dimensions.
    n_neighbors : int
        The size of a neighborhood, with the row itself. More favors the large over the fine.
    min_dist : float from 0 to 1
        About how close neighbors come on the map.
    max_rows : int
        Of a longer table, a random sample of this size is laid out, and the rest is placed on it.
    random_state : int, RandomState or None

    Attributes
    ----------
    embedding_ : array of shape (n_samples, n_components)
        Each fitted row's place, which `transform` also gives it.
    n_sampled_ : int
        The number of rows that shaped the layout.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> model = NeighborMap(random_state=0).fit(X)
    >>> bool((model.transform(X[:3]) == model.embedding_[:3]).all())
    True
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [Interval(Integral, 1, _MOST_COLUMNS, closed="both")],
        "n_neighbors": [Interval(Integral, 2, None, closed="left")],
        "min_dist": [Interval(Real, 0, 1, closed="both")],
        "max_rows": [Interval(Integral, 2, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_neighbors: int = 15,
        min_dist: float = 0.1,
        max_rows: int = 100_000,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.min_dist = min_dist
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Give every row a place, in `embedding_`."""
        self._validate_params()
        X, rng = self._finite_rows(X, reset=True), generator_from(self.random_state)
        sample = rng.choice(len(X), min(len(X), self.max_rows), replace=False)
        self.n_sampled_ = len(sample)
        self._choose_units(X[sample[:_SUMMARY_ROWS]].astype(np.float64))
        rows, copy_of = _distinct(self._in_units(X[sample]))

        count = min(self.n_neighbors, len(rows))
        with progress.task("Finding neighbors"):
            self.cells_ = Cells.around(rows, max(count, _PLACING_NEIGHBORS))
            distances, neighbors = self.cells_.nearest(rows, count)
        self.places_: Array = np.zeros((1, self.n_components))
        if len(rows) > 1:
            graph = neighbor_graph(distances[:, 1:], neighbors[:, 1:])
            self.places_ = lay_out(graph, _start(rows, self.n_components), self.min_dist, rng)

        self.embedding_: Array = np.empty((len(X), self.n_components))
        self.embedding_[sample] = self.places_[copy_of]
        self._place(X, np.delete(np.arange(len(X)), sample), self.embedding_)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit, and return a copy of `embedding_`."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> Array:
        """Each row's place among its nearest laid-out rows, whichever rows come with it."""
        X = self._finite_rows(X, reset=False)
        result = np.empty((len(X), self._n_features_out))
        self._place(X, np.arange(len(X)), result)
        return result

    def plot(self, labels: Any = None) -> "Figure":
        """The fitted rows by the map's first two dimensions, colored by one label for each."""
        from untaught.charts.figure import Figure
        from untaught.charts.scatter import scatter

        check_is_fitted(self)
        return Figure(scatter(self.embedding_, labels, title="Neighbor map"), "Neighbor map")

    def _choose_units(self, rows: Array) -> None:
        """Medians, so that an outlier does not cost the other rows their digits in float32."""
        self.center_: Array = np.median(rows, axis=0)
        reach = np.abs(rows - self.center_).max(axis=1)
        self.scale_ = float(np.median(reach[reach > 0])) if reach.any() else 1.0
        self.basis_: Array | None = None
        if rows.shape[1] > _MOST_COLUMNS and reach.any():
            scaled = ((rows - self.center_) / self.scale_).clip(-_FARTHEST, _FARTHEST)
            self.basis_ = _directions(scaled, _MOST_COLUMNS)

    def _in_units(self, X: Array) -> Array:
        width = X.shape[1] if self.basis_ is None else self.basis_.shape[1]
        result = np.empty((len(X), width), np.float32)

        def convert(rows: slice) -> None:
            if self.basis_ is None:
                gaps = X[rows] - self.center_
            else:
                gaps = project(X[rows], self.center_, self.basis_)
            reach = _FARTHEST * self.scale_
            np.divide(gaps.clip(-reach, reach, out=gaps), self.scale_, out=result[rows])
            # Values too small to show in a squared distance become 0, as -0 does: rows at no
            # distance from each other then have equal bytes.
            result[rows] += np.float32(2**-30)
            result[rows] -= np.float32(2**-30)

        run_blocks(convert, spans(len(X), 1 + _BLOCK_CELLS // width))
        return result

    def _place(self, X: Array, wanted: Array, result: Array) -> None:
        count = min(_PLACING_NEIGHBORS, len(self.places_))
        with progress.task("Placing rows on the map", len(wanted)) as advance:
            for batch in spans(len(wanted), _BATCH_ROWS):
                rows = wanted[batch]
                found = self.cells_.nearest(self._in_units(X.take(rows, axis=0)), count)
                result[rows] = place(*found, self.places_)
                advance(len(rows))

    @property
    def _n_features_out(self) -> int:
        return int(self.places_.shape[1])

    def _check_loaded(self) -> None:
        self._validate_params()
        require(isinstance(self.cells_, Cells), "the reference rows")
        (total, width), places = self.cells_.rows.shape, self.places_
        require(places.ndim == 2 and len(places) == total and places.size, "the places' shape")
        require(places.dtype == np.float64 and np.isfinite(places).all(), "the places' values")
        require(self.embedding_.shape[1:] == places.shape[1:], "the embedding's shape")
        require(self.center_.shape == (self.n_features_in_,), "the center's shape")
        require(np.isfinite(self.center_).all() and 0 < self.scale_ < np.inf, "the units")
        shape = (width, width) if self.basis_ is None else self.basis_.shape
        require(shape == (self.n_features_in_, width), "the number of columns")


def _distinct(rows: Array) -> tuple[Array, Array]:
    """The distinct rows in order of appearance, and which of them each row is."""
    whole = rows.view(np.dtype((np.void, rows.strides[0]))).ravel()
    numbers: dict[object, int] = {}
    copy_of = np.array([numbers.setdefault(row, len(numbers)) for row in whole.tolist()])
    return rows[np.unique(copy_of, return_index=True)[1]], copy_of


def _start(rows: Array, dimensions: int) -> Array:
    """Principal components of the rows, with far ones drawn in so that they flatten nothing."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    drawn_in = rows / np.maximum(lengths / (4 * float(np.quantile(lengths, 0.9))), 1)
    directions = _directions(drawn_in[:_SUMMARY_ROWS].astype(np.float64), dimensions)
    with serial_blas():
        return np.pad(drawn_in @ directions, ((0, 0), (0, dimensions - directions.shape[1])))


def _directions(rows: Array, most: int) -> Array:
    return np.ascontiguousarray(PCA(min(most, *rows.shape)).fit(rows).components_.T)
