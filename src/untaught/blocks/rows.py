"""What a fitting loop may ask of its rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Any, Protocol, Self

import numpy as np

from untaught.core.arrays import Array, read_only
from untaught.core.threads import run_blocks, spans
from untaught.kernels.simd import LANES

WEIGHT, COUNT = -2, -1  # the last two columns of a table of sums


class Tracker(Protocol):
    """Each row's nearest center, kept up to date as the centers move."""

    labels: Array

    def move_to(self, centers: Array) -> None: ...

    def runner_up(self) -> Array:
        """Squared distances to the second nearest center. Ask before the first move."""


class Rows(ABC):
    """Centers are float64, in the rows' own units. Squared distances are multiplied by
    `scale ** 2`, so that they neither overflow nor vanish."""

    origin: Array  # sums are taken from here, which keeps their digits under a large offset
    scale: float
    squares: float  # the rows' squared distances from the origin, summed without weights
    row_cost: int  # stored values in a typical row
    resolution: float  # distances below this share of a row's size are rounding

    def __init__(self, X: Any, weights: Array | None, centers: int) -> None:
        """`centers` says about how many will be fitted, which decides how the rows are laid out."""
        self.X, self.centers = X, centers
        self.count, self.width = X.shape
        # Kernels read an empty array as "all ones".
        self.weights = read_only(np.empty(0) if weights is None else weights)

    @abstractmethod
    def take(self, indices: Array) -> Array:
        """These rows as dense float64."""

    @abstractmethod
    def track(self, centers: Array) -> Tracker: ...

    @abstractmethod
    def project(self, direction: Array) -> Array:
        """Each row's dot product with `direction`. Equal rows give equal results."""

    @abstractmethod
    def norms(self) -> Array:
        """Each row's squared distance from the origin, roughly."""

    @abstractmethod
    def rough_scorer(self) -> Callable[[Array, Array], object]:
        """A function of up to `TILE` centers and `scores`, float32 of `TILE` rows padded to whole
        vectors, that fills `scores[center, row]` with approximate squared distances."""

    @abstractmethod
    def _fill_errors(self, rows: slice, centers: Array, labels: Array, errors: Array) -> None: ...

    @abstractmethod
    def _add_moves(self, rows: slice, labels: Array, summed: Array, sums: Array) -> int: ...

    def subset(self, indices: Array, weights: Array) -> Self:
        return type(self)(self.X[indices], weights, self.centers)

    def unweighted(self) -> Self:
        plain = copy(self)
        plain.weights = self.weights[:0]
        return plain

    def all_weights(self) -> Array:
        return self.weights if len(self.weights) else np.ones(self.count)

    def weighted(self, values: Any) -> Array:
        return np.asarray(values * self.weights if len(self.weights) else values)

    def errors(self, centers: Array, labels: Array) -> Array:
        """Each row's squared distance to the center of its label, times its weight."""
        errors, centers = np.empty(self.count), read_only(centers)
        run_blocks(
            lambda rows: self._fill_errors(rows, centers, labels[rows], errors[rows]),
            self.tasks(),
        )
        return self.weighted(errors)

    def update_sums(self, sums: Array, labels: Array, summed: Array, expected: int) -> int:
        """Move each row from `sums[summed[row]]` (-1: nowhere) to `sums[labels[row]]`.

        A row of `sums` holds weighted column sums, then `WEIGHT` and `COUNT`. About `expected` rows
        should move; returns how many did. The parts depend on sizes alone and merge in order.
        """
        work = expected * (self.row_cost + 16) + 2 * self.count
        parts = min(work // (4 * sums.size + 2**18), self.count)
        if parts < 2:
            return self._add_moves(slice(0, self.count), labels, summed, sums)

        def summarize(rows: slice) -> tuple[int, Array]:
            changes = np.zeros_like(sums)
            return self._add_moves(rows, labels[rows], summed[rows], changes), changes

        parts = 1 << min(parts, max(8, work // 2**25)).bit_length() - 1  # so that threads tie
        moved = 0
        for count, changes in run_blocks(summarize, spans(self.count, -(-self.count // parts))):
            sums += changes
            moved += count
        return moved

    def tasks(self, passes: float = 1) -> list[slice]:
        """The threads' turns at work that reads each value `passes` times."""
        return spans(
            self.count, LANES * (1 + int(2**20 / passes) // (LANES * (self.row_cost + 16)))
        )
