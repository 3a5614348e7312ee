"""Ways to find the principal axes. Callers hold BLAS to one thread."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from untaught.core.arrays import Array, refuse_non_finite
from untaught.core.errors import InputError
from untaught.core.threads import run_blocks, spans
from untaught.decompose.moments import Moments, centered, moments_of, ordered_sum

# Below this share of the largest variance, the rounding of products hides a variance.
_FLOAT32_RESOLVES, _FLOAT64_RESOLVES = 1e-6, 1e-11
# Up to this many columns, float64 products cost little more than reading the rows.
_NARROW = 32
_OVERSAMPLES = 6
_STRICT_STEPS = 7


class Axes(NamedTuple):
    """Directions as rows, the sum of squares along each, largest first, and the sum along all."""

    mean: Array
    squares: Array
    directions: Array
    total: float
    scatter: Array | None = None


def dense_axes(X: Array, wanted: int, solver: str, rng: np.random.Generator) -> Axes:
    """The first `wanted` axes by the cheapest route that can tell them from rounding."""
    if solver == "full":
        return _by_svd(X, wanted)
    count, width = X.shape
    side, block = min(X.shape), wanted + _OVERSAMPLES
    # Both costs are in passes over the data: products and their eigenvectors, or Krylov steps.
    cheaper = side * (1 + 10 * side / max(X.shape)) > 55 * block
    tall = width <= 1000 and count >= 10 * width
    iterate = 8 * block <= side and (
        solver == "randomized" or (solver == "auto" and cheaper and side > 200 and not tall)
    )

    def solve(precision: Any) -> Axes:
        if not iterate and (count >= width or solver == "covariance_eigh"):
            return axes_of_moments(X, moments_of(X, precision), wanted)
        mean, gaps, total = centered(X, precision)
        _refuse_unless_finite(X, total)
        long = gaps if count >= width else gaps.T
        squares, vectors = _krylov(long, wanted, rng) if iterate else _by_products(long, wanted)
        if count < width:
            weights = vectors.T.astype(precision)
            parts = run_blocks(lambda span: weights @ gaps[:, span], spans(width, 2048))
            vectors = _orthonormal(np.hstack(parts, dtype=np.float64).T)
        return Axes(mean, squares, vectors.T, total)

    def resolved(axes: Axes, share: float) -> bool:
        # Centering leaves n rows only n - 1 directions.
        return bool(axes.squares[min(wanted, count - 1) - 1] >= share * axes.squares[0])

    # Near a square, the eigenvectors cost more than the products, and float32 would gain little.
    mostly_products = width > _NARROW and (iterate or max(X.shape) >= 4 * side)
    if X.dtype == np.float32 and mostly_products and _squares_fit_float32(X):
        axes = solve(np.float32)
        if resolved(axes, _FLOAT32_RESOLVES):
            return axes
    axes = solve(np.float64)
    if axes.scatter is not None or resolved(axes, _FLOAT64_RESOLVES):
        return axes
    return _by_svd(X, wanted)


def axes_of_moments(X: Array, moments: Moments, wanted: int) -> Axes:
    """The first `wanted` axes of a scatter matrix. `X` is searched for the cause of a NaN."""
    scatter, total = moments.scatter, float(moments.scatter.trace())
    _refuse_unless_finite(X, total)
    squares, vectors = _leading(scatter, wanted)
    spread = np.sqrt(scatter.diagonal().clip(0))
    faintest = spread.min(where=spread > 0, initial=np.inf) ** 2
    if squares[-1] < _FLOAT64_RESOLVES * squares[0] and faintest < 1e-6 * squares[0]:
        # Columns in very different units: a square root of the matrix keeps twice the digits.
        unit = np.where(spread > 0, spread, 1.0)
        values, turn = _leading(scatter / np.outer(unit, unit), len(unit))
        _, singular, directions = linalg.svd((turn * np.sqrt(values)).T * spread)
        squares, vectors = singular[:wanted] ** 2, directions[:wanted].T
    return Axes(moments.mean, squares, vectors.T, total, scatter)


def sparse_axes(X: Any, wanted: int, rng: np.random.Generator) -> Axes:
    """The first `wanted` axes of a sparse matrix, which stays sparse."""
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    X.sum_duplicates()
    count, width = X.shape
    mean = X.sum(axis=0) / count
    _refuse_unless_finite(X, float(mean.sum()))
    # Only a mostly filled column can have a mean far above its spread. Center those outright.
    filled = np.bincount(X.indices, minlength=width) > count / 2
    if filled.any():
        X = X - sparse.csr_array(np.ones((count, 1))) @ sparse.csr_array((mean * filled)[None])
    rest = X.sum(axis=0) / count
    total = float(X.data @ X.data - count * rest @ rest)
    _refuse_unless_finite(X, total)
    if total <= 0:
        return Axes(mean, np.zeros(wanted), np.eye(wanted, width), 0.0)

    turned = X.T

    def times(vectors: Array) -> Array:
        return np.asarray(X @ vectors - rest @ vectors)

    def turned_times(vectors: Array) -> Array:
        return np.asarray(turned @ vectors - np.multiply.outer(rest, vectors.sum(axis=0)))

    side = min(count, width)
    if side > max(100, 5 * wanted):
        first, second = (times, turned_times) if count >= width else (turned_times, times)
        squares, vectors = _lanczos(lambda v: second(first(v)) / total, side, wanted, rng)
        squares *= total
    elif count >= width:
        scatter = (turned @ X).toarray() - count * np.outer(rest, rest)
        return axes_of_moments(X, Moments(count, mean, scatter), wanted)
    else:
        products = (X @ turned).toarray()
        products -= products.mean(axis=0)
        squares, vectors = _leading(products - products.mean(axis=1, keepdims=True), wanted)
    if count < width:
        vectors = _orthonormal(turned_times(vectors))
    return Axes(mean, squares, vectors.T, total)


def _by_svd(X: Array, wanted: int) -> Axes:
    mean, gaps, total = centered(X, np.float64)
    _refuse_unless_finite(X, total)
    _, singular, directions = linalg.svd(gaps, full_matrices=False, overwrite_a=True)
    return Axes(mean, singular[:wanted] ** 2, directions[:wanted], total)


def _by_products(long: Array, wanted: int) -> tuple[Array, Array]:
    """The leading eigenpairs of `long.T @ long`, exactly."""
    side = long.shape[1]
    blocks = spans(len(long), 2048)
    return _leading(ordered_sum(lambda b: long[b].T @ long[b], blocks, (side, side)), wanted)


def _krylov(long: Array, wanted: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The leading eigenpairs of `long.T @ long`, by block Lanczos with full reorthogonalization.

    Directions that stand out settle to rounding in a few steps. Those within noise have nearly
    equal variances and would take dozens, so later steps ask only for a fraction of a percent.
    """
    side, size = long.shape[1], wanted + _OVERSAMPLES
    blocks = spans(len(long), max(4 * size, 128, 2**18 // side))

    def image_of(vectors: Array) -> Array:
        cast = vectors.astype(long.dtype)
        return ordered_sum(lambda b: (long[b] @ cast).T @ long[b], blocks, (size, side)).T

    basis = newest = _orthonormal(rng.normal(size=(side, size)))
    small, before = np.zeros((0, 0)), np.zeros(wanted)
    strict = 1e-6 if long.dtype == np.float32 else 1e-10
    for step in range(1, side // size + 1):
        image = image_of(newest)
        overlap = basis.T @ image
        small = np.pad(small, (0, size))
        small[-size:] = overlap.T
        squares = np.linalg.eigvalsh(small)[::-1][:wanted].clip(0)
        tolerance = strict if step < _STRICT_STEPS else 6e-3
        settled = squares - before <= tolerance * squares + 1e-14 * squares[0]
        if settled.all() or step == side // size:
            break
        # Twice, since what the first round leaves may be rounding alone.
        newest = _orthonormal(image - basis @ overlap)
        newest = _orthonormal(newest - basis @ (basis.T @ newest))
        basis, before = np.hstack([basis, newest]), squares
    return squares, basis @ _leading(small, wanted)[1]


def _lanczos(
    times: Callable[[Array], Array], side: int, wanted: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    operator = LinearOperator((side, side), times, dtype=np.float64)
    values, vectors = eigsh(operator, wanted, v0=rng.normal(size=side), tol=1e-8)
    return values[::-1].clip(0), vectors[:, ::-1]


def _leading(matrix: Array, wanted: int) -> tuple[Array, Array]:
    """The largest eigenvalues, and their vectors as columns, from a matrix's lower triangle."""
    side = len(matrix)
    values, vectors = np.zeros(0), matrix
    if 6 * wanted < side:
        values, vectors = linalg.eigh(matrix, subset_by_index=(side - wanted, side - 1))
    # LAPACK's search for a subset can come back short when eigenvalues tie.
    if len(values) < wanted:
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:wanted].clip(0), vectors[:, ::-1][:, :wanted]


def _orthonormal(columns: Array) -> Array:
    """An orthonormal basis whose first k columns span the first k given, for every k."""
    products = columns.T @ columns
    # Cholesky is several times faster than Householder, and as exact on well separated columns.
    lengths = np.sqrt(products.diagonal())
    if lengths.min() > 1e-100 and lengths.max() < 1e100:
        values = np.linalg.eigvalsh(products / np.outer(lengths, lengths))
        if values[0] > 1e-3 * values[-1]:
            factor = np.linalg.cholesky(products) / lengths[:, None]
            return np.asarray(columns @ (np.linalg.inv(factor) / lengths).T)
    return np.asarray(linalg.qr(columns, mode="economic", check_finite=False)[0])


def _squares_fit_float32(X: Array) -> bool:
    spread = np.ptp(X[:: 1 + len(X) // 64], axis=0).max()
    return bool(1e-8 < spread < 1e8)


def _refuse_unless_finite(X: Any, total: float) -> None:
    if not np.isfinite(total):
        refuse_non_finite(X)
        raise InputError("Some values are too large to square. Rescale or drop them first.")
