"""Rare levels, and common levels that are rare together."""

from dataclasses import dataclass

import numpy as np

from untaught.core.arrays import Array
from untaught.tables.levels import MISSING, Levels

_MOST_PAIRED = 24  # columns; the work grows with their square


@dataclass(frozen=True)
class Combinations:
    """Surprise, in nats. `alone[column][level]` is that of a level. `together[a, b]` is that of
    finding two of all columns' common levels in one row, given the rarer of them."""

    alone: list[Array]
    places: list[Array]  # where each column's levels lie in `together`; 0 for the rare ones
    counts: Array
    together: Array

    @classmethod
    def fit(cls, levels: Array, coders: list[Levels]) -> "Combinations":
        alone: list[Array] = []
        places: list[Array] = []
        size = 1
        for coder, column in zip(coders, levels.T, strict=True):
            counts = np.bincount(column % (len(coder.names) + 2), minlength=len(coder.names) + 2)
            # Where many levels are rare, meeting one more is no surprise.
            order = np.sort(counts[:-1])
            as_rare = np.cumsum(order)[np.searchsorted(order, np.maximum(counts, 1), "right") - 1]
            surprise = -np.log((np.where(order[0] <= 1, as_rare, 0) + 0.5) / (len(column) + 0.5))
            surprise[MISSING] = 0
            alone.append(surprise)
            if len(places) < _MOST_PAIRED:
                places.append(np.zeros(len(counts), np.int64))
                places[-1][: coder.common] = size + np.arange(coder.common)
                size += coder.common

        present = np.zeros((len(levels), size), np.float32)
        for place, column in zip(places, levels.T, strict=False):
            present[np.arange(len(levels)), place[column]] = 1
        pairs = present.T @ present
        single = np.diag(pairs)
        rarer = np.minimum.outer(single, single)
        chance = np.outer(single, single) / len(levels)
        # Only a pair that chance alone would have made common can be conspicuous by its absence.
        telling = (chance >= 5) & (pairs < chance / 2)
        together = np.where(telling, -np.log((pairs + 0.5) / (rarer + 0.5)), 0)
        together[0] = together[:, 0] = 0
        return cls(alone, places, pairs, together)

    def surprises(self, levels: Array) -> tuple[Array, Array]:
        """Each row's greatest surprise, and its two columns: one twice for a rare level."""
        greatest, columns = np.zeros(len(levels)), np.zeros((len(levels), 2), np.int64)

        def consider(surprise: Array, a: int, b: int) -> None:
            columns[surprise > greatest] = a, b
            np.maximum(greatest, surprise, out=greatest)

        for a, alone in enumerate(self.alone):
            consider(alone[levels[:, a]], a, a)
        places = [place[column] for place, column in zip(self.places, levels.T, strict=False)]
        for a in range(len(places)):
            for b in range(a):
                if self.together[np.ix_(self.places[a][:16], self.places[b][:16])].any():
                    consider(self.together[places[a], places[b]], a, b)
        return greatest, columns
