"""Predicts each number from the rest of its row. What is left over shows a broken relation, or,
where nothing predicts a column, an extreme value."""

from dataclasses import dataclass

import numpy as np

from untaught.anomaly.columns import Seen
from untaught.core.arrays import Array
from untaught.kernels.linear import project

_MOST_TERMS = 400
_ROWS_PER_TERM = 4
_ROWS_PER_CURVED_TERM = 20
_BEND = 3.0  # curves are not extended past this many deviations
_FINEST = 0.02  # deviations; a relation is never trusted to hold more exactly


@dataclass(frozen=True)
class Relations:
    """`(terms - center) @ weights` is what the other columns fail to explain of each number.

    The terms are the features and, if `curved`, two curves of each number. Empty weights stand for
    a table too wide for its rows: each number is then judged alone.
    """

    curved: bool
    center: Array
    weights: Array
    spreads: Array

    @classmethod
    def fit(cls, seen: Seen, allowance: Array) -> "Relations":
        (count, width), numbers = seen.features.shape, seen.gaps.shape[1]
        most = width + 2 * numbers
        curved = most <= min(count / _ROWS_PER_CURVED_TERM, _MOST_TERMS / 2)
        linked = 1 < width <= min(count / _ROWS_PER_TERM, _MOST_TERMS)
        terms = _terms(seen.features, numbers, curved).astype(np.float64)
        # Far rows would pull the fit toward themselves. The first fit goes without them, and the
        # later ones without the rows that broke a relation.
        offsets = terms[:, :numbers] - np.median(terms[:, :numbers], axis=0)
        worst = np.abs(offsets / _spreads(offsets)).max(axis=1, initial=0)
        spreads = np.ones(numbers)
        for _ in range(3):
            normal = terms[worst <= max(4, np.quantile(worst, 0.92))]
            center = normal.mean(axis=0)
            weights = (
                _regressions(normal - center, width, allowance) if linked else np.empty((0, 0))
            )
            model = cls(curved, center, weights[:, :numbers], spreads)
            misses = model.misses(seen) * spreads
            spreads = _spreads(np.where(seen.gaps, np.nan, misses))
            worst = np.abs(misses / spreads).max(axis=1, initial=0)
        return cls(curved, center, model.weights, np.hypot(spreads, allowance[:numbers]))

    def misses(self, seen: Seen) -> Array:
        """Each number less its prediction, in `spreads`. A gap misses nothing."""
        numbers = len(self.spreads)
        if self.weights.size:
            terms = _terms(seen.features, numbers, self.curved)
            misses = project(terms, self.center, self.weights / self.spreads)
            # A prediction that leans on a filled gap is less sure.
            rows = np.flatnonzero(seen.gaps.any(axis=1))
            doubt = self.weights[:numbers] * np.hypot(self.spreads, 0.2)[:, None] / self.spreads
            misses[rows] /= np.sqrt(1 + np.einsum("ij,jk->ik", seen.gaps[rows], doubt**2))
        else:
            misses = (seen.features[:, :numbers] - self.center[:numbers]) / self.spreads
        misses[seen.gaps] = 0
        return np.asarray(misses)

    def score(self, seen: Seen) -> Array:
        return np.asarray(np.abs(self.misses(seen)).max(axis=1, initial=0))

    def pulls(self, features: Array, column: int) -> Array:
        """How far each feature of one row moves the prediction of `column`."""
        width, numbers = len(features), len(self.spreads)
        pulls = np.zeros(width)
        if self.weights.size:
            terms = _terms(features[None], numbers, self.curved)[0]
            parts = (self.center - terms) * self.weights[:, column]
            np.add.at(pulls, _sources(width, numbers, len(terms)), parts)
            pulls[column] = 0
        return pulls


def _terms(features: Array, numbers: int, curved: bool) -> Array:
    if not curved:
        return features
    bent = features[:, :numbers].clip(-_BEND, _BEND)
    return np.hstack([features, np.abs(bent), bent * bent * np.float32(1 / _BEND)])


def _sources(width: int, numbers: int, terms: int) -> Array:
    """The feature behind each term."""
    return np.append(np.arange(width), np.resize(np.arange(numbers), terms - width))


def _regressions(centered: Array, width: int, allowance: Array) -> Array:
    """All the ridge regressions at once, from blocks of one inverse covariance."""
    count, terms = centered.shape
    sources = _sources(width, (terms - width) // 2, terms)
    covariance = centered.T @ centered / count
    # A drifting column is a poor guide to the others.
    ridge = 1e-4 + allowance[sources] ** 2 + (terms / count) ** 2 * np.diag(covariance)
    precision = np.linalg.inv(covariance + np.diag(ridge))
    weights = np.empty((terms, width))
    for column in range(width):
        own = np.flatnonzero(sources == column)
        weights[:, column] = precision[:, own] @ np.linalg.inv(precision[np.ix_(own, own)])[:, 0]
    return weights


def _spreads(misses: Array) -> Array:
    """A deviation for each column that neither anomalies inflate nor a long tail exceeds by far."""
    spreads = np.ones(misses.shape[1])
    for j, column in enumerate(np.sort(np.abs(misses.T))):
        if count := np.count_nonzero(~np.isnan(column)):
            bulk, tail = (
                column[int(0.92 * (count - 1))] / 1.75,
                column[int(0.99 * (count - 1))] / 2.58,
            )
            # A column that is mostly one value has no bulk to go by.
            spreads[j] = (
                np.clip(tail, bulk, 1.2 * bulk) if bulk > 0.1 * tail or bulk > 0.3 else tail
            )
            spreads[j] = max(spreads[j], _FINEST) if column[count - 1] > 0 else 1
    return spreads
