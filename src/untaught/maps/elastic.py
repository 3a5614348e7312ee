"""Elastic maps: principal curves and surfaces made of springs."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from untaught.blocks import nearest_centers, rows_of
from untaught.blocks.rows import Rows
from untaught.core import progress
from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.estimator import Estimator, generator_from
from untaught.core.model_file import require
from untaught.core.threads import serial_blas
from untaught.maps.batch import Winners, at_most, flat_start, scaled
from untaught.maps.grid import Grid
from untaught.maps.growth import grow
from untaught.maps.projection import places_on, points_at

if TYPE_CHECKING:
    from untaught.charts.figure import Figure

_ROWS_PER_NODE = 25  # enough to find the shape


class ElasticMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A curve or a sheet through the middle of the rows.

    Rows pull on their nearest nodes, and the net resists stretching and bending. With both moduli
    at 0 the nodes are k-means's principal points; as `bending` grows they line up on PCA's axes.

    Parameters
    ----------
    n_components : 1 for a curve, 2 for a sheet
    shape : int, (rows, columns) for a sheet, or None
        Nodes along a side. None grows with the rows, up to 100 for a curve and 400 in all for a
        sheet, whose sides then follow the proportions of the rows.
    stretching, bending : float
        The energy is the rows' mean squared distance to their nodes, plus, per node, these times
        the net's squared first and second differences. They do not depend on the data's units.
    softening : sequence of float
        A flat start is fitted with the moduli times each of these in turn, and then times 1.
    init : "auto", "pca" or "grown"
        Start flat, or along a graph grown through the rows, which can follow a spiral. "auto"
        fits both and keeps the closer and smoother one.
    max_iter : int
        The most iterations at one stiffness.
    tol : float
        The share of rows that may still change their node at the end.
    random_state : int, RandomState or None

    Attributes
    ----------
    nodes_ : array of shape (n_nodes, n_features), numbered row by row
    shape_ : (rows, columns); a curve has one row
    energy_, n_iter_ : at the end of the last stage, which uses all the rows

    Examples
    --------
    >>> angles = np.linspace(0, np.pi, 400)
    >>> arc = np.column_stack([np.cos(angles), np.sin(angles)])
    >>> model = ElasticMap(1, random_state=0).fit(arc)
    >>> abs(model.project([[0.0, 1.2]])).round(1).tolist()
    [[0.0, 1.0]]

    References
    ----------
    Gorban and Zinovyev, "Elastic principal graphs and manifolds and their practical applications",
    Computing 75, 2005.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [Interval(Integral, 1, 2, closed="both")],
        "shape": [Interval(Integral, 2, None, closed="left"), "array-like", None],
        "stretching": [Interval(Real, 0, None, closed="left")],
        "bending": [Interval(Real, 0, None, closed="left")],
        "softening": ["array-like"],
        "init": [StrOptions({"auto", "pca", "grown"})],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, 1, closed="both")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        shape: Any = None,
        stretching: float = 0.002,
        bending: float = 0.5,
        softening: Sequence[float] = (1000, 100, 10),
        init: str = "auto",
        max_iter: int = 50,
        tol: float = 0.005,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.shape = shape
        self.stretching = stretching
        self.bending = bending
        self.softening = softening
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the shape on a sample of 25 rows a node, and settle it on all the rows."""
        self._validate_params()
        if not all(isinstance(factor, Real) and 0 < factor < np.inf for factor in self.softening):
            raise InputError(f"softening must hold positive numbers, not {self.softening!r}.")
        X = self._checked_rows(X, reset=True)
        grid = self._grid_for(len(X))
        rows, rng = rows_of(X, None, grid.size), generator_from(self.random_state)
        few = at_most(rows, max(_ROWS_PER_NODE * grid.size, 10_000), rng)

        with serial_blas(), progress.task("Fitting the elastic map") as advance:
            grown = None if self.init == "pca" else grow(few, self.n_components == 2, rng)
            if grown and self.shape is None and self.n_components == 2:
                height = max(round((grid.size / grown.aspect) ** 0.5), 2)
                grid = Grid(height, grid.size // height)
            net = _Net(grid, self.stretching, self.bending, self.max_iter, self.tol)
            flat, fits = flat_start(few, grid), []
            if grown:
                start = net.through(few, grown.points, grown.nodes_on(grid), flat)
                fits.append(net.settle(few, start, [1], advance)[0])
            if self.init != "grown" or not fits:
                fits.append(net.settle(few, flat, [*self.softening, 1], advance)[0])
            best, self.n_iter_ = net.settle(rows, min(fits, key=net.misfit).nodes, [1], advance)

        self.nodes_: Array = best.nodes
        self.shape_, self.n_components_ = (grid.height, grid.width), self.n_components
        self.energy_ = net.energy(best) / rows.scale / rows.scale
        return self

    def predict(self, X: Any) -> Array:
        """The number of each row's nearest node."""
        return nearest_centers(self._checked_rows(X, reset=False), self.nodes_)

    def transform(self, X: Any) -> Array:
        """Each row's place along the curve or on the sheet, counted in nodes from 0."""
        X = self._checked_rows(X, reset=False)
        return places_on(Grid.of(self.shape_), self.nodes_, X)[:, : self.n_components_]

    def inverse_transform(self, X: Any) -> Array:
        """The points of the curve or sheet at these places. Places beyond its edge stop there."""
        check_is_fitted(self)
        places = check_array(X, dtype=np.float64)
        if places.shape[1] != self.n_components_:
            raise InputError(
                f"X has {places.shape[1]} columns, but a place has {self.n_components_}."
            )
        places = np.pad(places, [(0, 0), (0, 2 - self.n_components_)])
        return points_at(Grid.of(self.shape_), self.nodes_, places)

    def project(self, X: Any) -> Array:
        """Each row moved onto the curve or sheet, in the rows' own columns."""
        return self.inverse_transform(self.transform(X))

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared distance from the rows to their projections."""
        projected = self.project(X)
        return -float(np.square(np.asarray(X, np.float64) - projected).sum(axis=1).mean())

    def plot(self, X: Any, labels: Any = None) -> "Figure":
        """Draw the net among the rows: beyond two columns, as seen on their principal plane."""
        from untaught.maps.prototype_plots import column_names, plot_net

        X = self._checked_rows(X, reset=False)
        return plot_net(X, labels, Grid.of(self.shape_), self.nodes_, column_names(self))

    def _grid_for(self, count: int) -> Grid:
        if self.n_components == 2:
            side = min(round((64 * count) ** 0.25), 20)
            grid = Grid.of(side if self.shape is None else self.shape)
            if min(grid.height, grid.width) == 1:
                raise InputError("A sheet needs two nodes each way; n_components=1 gives a curve.")
            return grid
        if np.ndim(self.shape):
            raise InputError(f"A curve's shape is its number of nodes, not {self.shape!r}.")
        return Grid.of((1, self.shape or min(round(2 * count**0.5), 100)))

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _check_loaded(self) -> None:
        self._validate_params()
        nodes = self.nodes_
        require(nodes.shape == (Grid.of(self.shape_).size, self.n_features_in_), "the nodes' shape")
        require(nodes.dtype == np.float64 and np.isfinite(nodes).all(), "the nodes' values")
        require(self.n_components_ in (1, 2), "the number of components")


class _Net:
    """The springs. With each row's node fixed, the least energy is one banded linear system."""

    def __init__(
        self, grid: Grid, stretching: float, bending: float, max_iter: int, tol: float
    ) -> None:
        def squared(down: int, across: int) -> Any:
            change = sparse.kron(_differences(grid.height, down), _differences(grid.width, across))
            return change.T @ change

        # Without the mixed term a stiff sheet could still twist into a saddle.
        bends = squared(2, 0) + 2 * squared(1, 1) + squared(0, 2)
        self._springs = (stretching * (squared(1, 0) + squared(0, 1)) + bending * bends).tocsr()
        reach = min(2 * grid.width if grid.height > 1 else 2, grid.size - 1)
        self._bands = np.array(
            [np.pad(self._springs.diagonal(k), (0, k)) for k in range(reach + 1)], np.float64
        )
        self._grid, self._max_iter, self._tol = grid, max_iter, tol

    def settle(
        self, rows: Rows, nodes: Array, stiffnesses: Sequence[float], advance: progress.Advance
    ) -> tuple[Winners, int]:
        winners, iterations = Winners(rows, nodes), 0
        for stiffness in stiffnesses:
            for iterations in range(1, self._max_iter + 1):
                winners.move_to(self._balanced(rows, winners.totals(), winners.nodes, stiffness))
                advance()
                if iterations > 1 and winners.moved <= self._tol * rows.count:
                    break
        return winners, iterations

    def through(self, rows: Rows, points: Array, labels: Array, nodes: Array) -> Array:
        """The net when each of `points` pulls on the node of its label."""
        totals = np.zeros((len(nodes), rows.width + 1))
        np.add.at(totals, labels, np.column_stack([points - rows.origin, np.ones(len(points))]))
        return self._balanced(rows, totals, nodes, 1)

    def energy(self, winners: Winners) -> float:
        errors = winners.rows.errors(winners.nodes, winners.labels)
        return float(errors.mean()) + self._strain(winners)

    def misfit(self, winners: Winners) -> float:
        """The energy with distances to the surface. Those to the nodes would reward folds."""
        rows, nodes = winners.rows, winners.nodes
        projected = points_at(self._grid, nodes, places_on(self._grid, nodes, rows.X))
        errors = np.square((rows.X - projected) * rows.scale).sum(axis=1)
        return float(errors.mean()) + self._strain(winners)

    def _strain(self, winners: Winners) -> float:
        nodes = scaled(winners.rows, winners.nodes)
        return float((nodes * (self._springs @ nodes)).sum()) / len(nodes)

    def _balanced(self, rows: Rows, totals: Array, nodes: Array, stiffness: float) -> Array:
        totals, bands = totals * (len(nodes) / totals[:, -1].sum()), stiffness * self._bands
        # A faint tie to where it stands holds a node that neither rows nor springs hold.
        tie = 1e-10 + 1e-14 * bands[0].max()
        bands[0] += totals[:, -1] + tie
        pulls = totals[:, :-1] + tie * (nodes - rows.origin)
        return np.ascontiguousarray(rows.origin + solveh_banded(bands, pulls, lower=True))


def _differences(count: int, order: int) -> Any:
    """The matrix that takes differences of this order along `count` nodes."""
    matrix = sparse.eye_array(count, format="csr")
    for _ in range(order):
        matrix = matrix[1:] - matrix[:-1]
    return matrix
