"""Kohonen's self-organizing map."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from untaught.blocks import nearest_centers, rows_of
from untaught.blocks.rows import Rows
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.estimator import Estimator, generator_from
from untaught.core.model_file import require
from untaught.core.threads import serial_blas, spans
from untaught.kernels.neighbors import Neighbors
from untaught.maps.batch import Winners, at_most, flat_start, scaled
from untaught.maps.grid import Grid
from untaught.maps.online import compete
from untaught.maps.projection import places_on

if TYPE_CHECKING:
    from untaught.charts.figure import Figure

_ROWS_PER_NODE = 25  # enough to put a map in order
_FULL_EPOCHS = 3
_FIRST_RATE, _LAST_RATE = 0.5, 0.02


class SelfOrganizingMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A grid of prototypes in which neighbors resemble each other.

    Each row pulls on its nearest node, and less on that node's neighbors on the grid. The grid
    starts on the principal plane, and the neighborhood shrinks from a quarter of it to `radius`.

    Parameters
    ----------
    shape : int, (rows, columns) or None
        None gives a square of about 5 sqrt(n) nodes, at most 30 x 30.
    topology : "square" or "hexagonal"
    algorithm : "batch" or "online"
        Move all nodes at once to weighted means, or move them after every row.
    radius : float
        The last standard deviation of the neighborhood, in nodes. A smaller one lowers the
        quantization error and raises the topographic error.
    n_epochs : int
        Passes over the rows. All but the last three see a sample of 25 rows a node.
    random_state : int, RandomState or None

    Attributes
    ----------
    nodes_ : array of shape (n_nodes, n_features), numbered row by row
    places_ : array of shape (n_nodes, 2), each node's x and y in the units of `transform`
    planes_ : array of shape (n_features, rows, columns), each column's values over the grid
    u_matrix_ : array of shape (rows, columns), each node's mean distance to those that it touches
    hits_ : array of shape (rows, columns), how many rows each node won
    labels_, quantization_error_, topographic_error_
        `predict` and the two errors, for all the fitted rows.

    Examples
    --------
    >>> rows = np.linspace(0, 1, 100)[:, None]
    >>> model = SelfOrganizingMap((1, 5), random_state=0).fit(rows)
    >>> model.predict([[0.0], [0.5], [1.0]]).tolist(), model.topographic_error_
    ([0, 2, 4], 0.0)

    References
    ----------
    Kohonen, "Essentials of the self-organizing map", Neural Networks 37, 2013.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "shape": [Interval(Integral, 2, None, closed="left"), "array-like", None],
        "topology": [StrOptions({"square", "hexagonal"})],
        "algorithm": [StrOptions({"batch", "online"})],
        "radius": [Interval(Real, 0, None, closed="neither")],
        "n_epochs": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        shape: Any = None,
        *,
        topology: str = "square",
        algorithm: str = "batch",
        radius: float = 0.8,
        n_epochs: int = 30,
        random_state: Any = None,
    ) -> None:
        self.shape = shape
        self.topology = topology
        self.algorithm = algorithm
        self.radius = radius
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Put the map in order, and measure it."""
        self._validate_params()
        X = self._checked_rows(X, reset=True)
        side = min(round((25 * len(X)) ** 0.25), 30)
        grid = Grid.of(side if self.shape is None else self.shape, self.topology == "hexagonal")
        rows, rng = rows_of(X, None, grid.size), generator_from(self.random_state)
        few = at_most(rows, max(_ROWS_PER_NODE * grid.size, 4000), rng)

        widest = max(grid.height / 4, grid.width / 4, self.radius)
        shrinking = np.geomspace(self.radius, widest, max(self.n_epochs - _FULL_EPOCHS, 0))[::-1]
        epochs = [(few, float(radius)) for radius in shrinking]
        epochs += [(rows, self.radius)] * min(self.n_epochs, _FULL_EPOCHS)
        with serial_blas(), progress.task("Ordering the map", len(epochs)) as advance:
            nodes = flat_start(few, grid)
            if self.algorithm == "batch":
                winners = _batch(grid, nodes, epochs, advance)
            else:
                winners = Winners(rows, _online(grid, nodes, epochs, rng, advance))

        self.shape_, self.topology_ = (grid.height, grid.width), self.topology
        self.nodes_: Array = winners.nodes
        self.labels_: Array = winners.labels
        self.hits_ = np.bincount(self.labels_, minlength=grid.size).reshape(self.shape_)
        self.u_matrix_ = _u_matrix(grid, scaled(rows, self.nodes_)) / rows.scale
        self.quantization_error_ = _mean_distance(rows, self.nodes_, self.labels_)
        self.topographic_error_ = _torn_share(rows, grid, self.nodes_)
        return self

    def predict(self, X: Any) -> Array:
        """The number of each row's nearest node; `divmod(number, columns)` is its cell."""
        return nearest_centers(self._checked_rows(X, reset=False), self.nodes_)

    def transform(self, X: Any) -> Array:
        """Each row's x and y on the grid, between its nearest node and that node's neighbors."""
        X = self._checked_rows(X, reset=False)
        return places_on(self._grid, self.nodes_, X)

    def quantization_error(self, X: Any) -> float:
        """The mean distance from a row to its nearest node."""
        X = self._checked_rows(X, reset=False)
        return _mean_distance(rows_of(X, None, 1), self.nodes_, nearest_centers(X, self.nodes_))

    def topographic_error(self, X: Any) -> float:
        """The share of rows whose two nearest nodes touch neither at a side nor at a corner."""
        X = self._checked_rows(X, reset=False)
        return _torn_share(rows_of(X, None, 1), self._grid, self.nodes_)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the quantization error."""
        return -self.quantization_error(X)

    def plot(self, X: Any = None, labels: Any = None) -> "Figure":
        """Draw the U-matrix. Cells show how many rows of `X` they win, or their commonest label."""
        from untaught.maps.prototype_plots import plot_distances

        check_is_fitted(self)
        return plot_distances(
            self._grid, self.u_matrix_, None if X is None else self.predict(X), labels
        )

    def plot_planes(self, columns: Sequence[int | str] | None = None) -> "Figure":
        """Draw one plane for each of `columns` (names or numbers), or for all."""
        from untaught.maps.prototype_plots import column_names, plot_planes

        check_is_fitted(self)
        return plot_planes(self._grid, self.nodes_, column_names(self), columns)

    @property
    def planes_(self) -> Array:
        return self.nodes_.T.reshape(-1, *self.shape_)

    @property
    def places_(self) -> Array:
        return self._grid.places

    @property
    def _grid(self) -> Grid:
        return Grid.of(self.shape_, self.topology_ == "hexagonal")

    @property
    def _n_features_out(self) -> int:
        return len(self.shape_)

    def _check_loaded(self) -> None:
        self._validate_params()
        nodes = self.nodes_
        require(nodes.shape == (self._grid.size, self.n_features_in_), "the nodes' shape")
        require(nodes.dtype == np.float64 and np.isfinite(nodes).all(), "the nodes' values")
        require(self.u_matrix_.shape == self.shape_, "the U-matrix")


def _batch(
    grid: Grid, nodes: Array, epochs: list[tuple[Rows, float]], advance: progress.Advance
) -> Winners:
    winners = Winners(epochs[0][0], nodes)
    for rows, radius in epochs:
        if rows is not winners.rows:
            winners = Winners(rows, winners.nodes)
        totals = grid.blurred(winners.totals(), radius)
        winners.move_to(rows.origin + totals[:, :-1] / totals[:, -1:])
        advance()
    return winners


def _online(
    grid: Grid,
    nodes: Array,
    epochs: list[tuple[Rows, float]],
    rng: np.random.Generator,
    advance: progress.Advance,
) -> Array:
    rates, wins = np.geomspace(_FIRST_RATE, _LAST_RATE, len(epochs)), np.zeros(grid.size)
    for (rows, radius), rate in zip(epochs, rates, strict=True):
        nodes = compete(rows, rng.permutation(rows.count), nodes, wins, (grid, radius, rate))
        advance()
    return nodes


def _u_matrix(grid: Grid, nodes: Array) -> Array:
    ends = grid.edges.ravel()
    lengths = np.linalg.norm(nodes[ends[::2]] - nodes[ends[1::2]], axis=1)
    return (np.bincount(ends, lengths.repeat(2)) / np.bincount(ends)).reshape(grid.height, -1)


def _mean_distance(rows: Rows, nodes: Array, labels: Array) -> float:
    return float(np.sqrt(rows.errors(nodes, labels)).mean()) / rows.scale


def _torn_share(rows: Rows, grid: Grid, nodes: Array) -> float:
    middle = np.median(nodes, axis=0)
    unit = float(np.abs(nodes - middle).max()) or 1.0
    search, torn = Neighbors((nodes - middle) / unit), 0
    for block in spans(rows.count, 2**15):
        pairs = search.nearest((rows.X[block] - middle) / unit, 2)[1]
        torn += int(np.count_nonzero(grid.gaps(*pairs.T) > 1.5))
    return float(torn / rows.count)
