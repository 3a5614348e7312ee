"""Checks whether groups come back when the method is fitted again on other rows."""

from dataclasses import replace

import numpy as np

from untaught.core.arrays import Array
from untaught.jobs.methods import Method, count_distinct, draw

STABLE = 0.7
_ROWS = 20_000
_DEEP, _ROWS_A_GROUP = 8, 200
_SHARE = 0.8  # Without replacement: repeated rows would look like dense spots.


def group_stability(
    method: Method, features: Array, labels: Array, k: int, valleys: Array
) -> Array:
    """For each group, how well it matches its closest counterpart after a refit, from 0 to 1.

    There are two refits. Where they disagree on whether any group holds, a third decides.
    Large groups behind deep `valleys` (z-scores, if known) need fewer rows to come back.
    """
    random = np.random.default_rng([method.seed, 1])
    judged = draw(np.arange(len(features)), _ROWS, random)
    most = _ROWS
    if len(valleys) and valleys.min() >= _DEEP:
        smallest = np.bincount(labels[judged] + 1, minlength=k + 1)[1:].min() / len(judged)
        most = int(np.clip(_ROWS_A_GROUP / (smallest + 1e-9), _ROWS / 4, _ROWS))

    def refit() -> Array:
        rows = draw(features, min(round(_SHARE * len(features)), most), random)
        size = method.k and count_distinct(rows, enough=method.k)
        model = replace(method, k=size, seed=int(random.integers(2**31))).fit(rows)
        return best_matches(labels[judged], model.predict(features[judged]), k)

    matches = [refit(), refit()]
    if (matches[0].max() >= STABLE) != (matches[1].max() >= STABLE):
        matches.append(refit())
    return np.asarray(np.median(matches, axis=0))


def best_matches(labels: Array, others: Array, k: int) -> Array:
    """The highest correlation of membership between each group and any group of `others`.

    Unlike overlap, correlation gives a large group no credit for resembling the whole table.
    """
    both = cross_counts(labels, others, k) / len(labels)
    own, other = both.sum(axis=1, keepdims=True), both.sum(axis=0)
    spread = np.sqrt(np.abs(own * (1 - own) * other * (1 - other)))
    correlation = (both - own * other) / np.where(spread > 1e-7, spread, np.inf)
    return np.asarray(correlation[1:, 1:].max(axis=1, initial=0).clip(0, 1))


def cross_counts(labels: Array, others: Array, k: int) -> Array:
    """How many rows have each pair of labels. The first row and column are those of -1."""
    width = int(others.max()) + 2
    pairs = (labels.astype(np.int64) + 1) * width + others + 1
    return np.bincount(pairs, minlength=(k + 1) * width).reshape(k + 1, width)
