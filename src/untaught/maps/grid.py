"""The lattice of a Kohonen or elastic map: where its nodes lie, and which of them touch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from untaught.core.arrays import Array
from untaught.core.errors import InputError

MOST_NODES = 40_000


@dataclass(frozen=True)
class Grid:
    """Nodes are numbered row by row, one unit apart. Odd hexagonal rows are shifted by a half."""

    height: int
    width: int
    hexagonal: bool = False

    @classmethod
    def of(cls, shape: Any, hexagonal: bool = False) -> "Grid":
        """The grid for a user's `shape`: one side, or (rows, columns)."""
        sides = np.array([shape, shape] if np.ndim(shape) == 0 else shape)
        if sides.shape != (2,) or sides.dtype.kind not in "iu" or sides.min() < 1:
            raise InputError(f"shape must be one or two positive whole numbers, not {shape!r}.")
        grid = cls(int(sides[0]), int(sides[1]), hexagonal)
        if not 2 <= grid.size <= MOST_NODES:
            raise InputError(f"A map takes 2 to {MOST_NODES:,} nodes, not {grid.size:,}.")
        return grid

    @property
    def size(self) -> int:
        return self.height * self.width

    @property
    def numbers(self) -> Array:
        return np.arange(self.size).reshape(self.height, self.width)

    @cached_property
    def places(self) -> Array:
        """Each node's x and y."""
        y, x = np.divmod(np.arange(self.size), self.width)
        if self.hexagonal:
            return np.column_stack([x + y % 2 / 2, y * np.sqrt(0.75)])
        return np.column_stack([x, y]).astype(np.float64)

    @cached_property
    def triangles(self) -> Array:
        """Three nodes each, tiling the grid. On a single line, a segment repeats its last node."""
        at = self.numbers
        if min(at.shape) == 1:
            return np.minimum(np.arange(self.size - 1)[:, None] + [0, 1, 1], self.size - 1)
        a, b, c, d = at[:-1, :-1], at[:-1, 1:], at[1:, :-1], at[1:, 1:]
        leaning = (np.arange(self.height - 1) % 2 == 0)[:, None] & self.hexagonal
        halves = np.where(leaning, [[a, b, c], [b, d, c]], [[a, b, d], [a, d, c]])
        return np.asarray(halves.transpose(0, 2, 3, 1).reshape(-1, 3))

    @cached_property
    def edges(self) -> Array:
        """The pairs of nodes that share a side."""
        pairs = np.sort(self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        pairs = np.column_stack(np.divmod(np.unique(pairs @ [self.size, 1]), self.size))
        return np.asarray(pairs[np.isclose(self.gaps(*pairs.T), 1)])

    def gaps(self, first: Array, second: Array) -> Array:
        """Distances on the grid between nodes."""
        return np.asarray(np.hypot(*(self.places[first] - self.places[second]).T))

    @cached_property
    def lines(self) -> tuple[Array, Array]:
        """The horizontal and the vertical line that each node lies on."""
        y, x = np.divmod(np.arange(self.size), self.width)
        return y, 2 * x + y % 2 if self.hexagonal else x

    def bells(self, radius: float) -> tuple[Array, Array]:
        """A Gaussian neighborhood as two factors: between horizontal and vertical lines."""

        def bell(lines: Array, step: float) -> Array:
            at = np.arange(lines.max() + 1) * step / radius
            # The floor keeps products clear of subnormal numbers, which are very slow.
            return np.asarray(np.exp(-np.minimum((at[:, None] - at) ** 2 / 2, 200)))

        down, across = (np.sqrt(0.75), 0.5) if self.hexagonal else (1, 1)
        return bell(self.lines[0], down), bell(self.lines[1], across)

    def blurred(self, values: Array, radius: float) -> Array:
        """For each node, the sum of all nodes' rows of `values`, weighted by the neighborhood."""
        down, across = self.bells(radius)
        sheet = np.zeros((len(down), len(across), values.shape[1]))
        sheet[self.lines] = values
        sheet = (down @ (across @ sheet).reshape(len(down), -1)).reshape(sheet.shape)
        return np.asarray(sheet[self.lines])
