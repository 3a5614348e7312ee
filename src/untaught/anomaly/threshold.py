"""Turns the scores of held-out rows into the score above which a row is flagged."""

import math

import numpy as np

from untaught.core.arrays import Array

_GROSS = 1e-4  # a score this unlikely under the bulk's tail is no normal row
_THRIFT = 5  # the tail is cut at this many times under the ceiling
_MOST_ANOMALIES = 0.15


def rows_needed(false_alarms: float) -> int:
    """The fewest rows whose highest score a fresh row exceeds at no more than this rate."""
    return math.ceil(1 / false_alarms) - 1


def normal_scores(scores: Array, innocent: float) -> Array:
    """The sorted scores, less those that lie far beyond the tail of the rest and above
    `innocent`."""
    scores = np.sort(scores)
    kept = scores[: math.ceil(len(scores) * (1 - _MOST_ANOMALIES))]
    # Grow from the bulk: while a tail goes on smoothly, each step takes in more of it.
    while True:
        reach = max(
            innocent, *(_tail_score(kept, _GROSS, each) for each in ((0.6, 0.9), _knots(kept)))
        )
        size = int(np.searchsorted(scores, reach, "right"))
        if size <= len(kept):
            return kept
        kept = scores[:size]


def threshold(normal: Array, false_alarms: float) -> float:
    """The higher of two: the conformal quantile, which holds the ceiling for any distribution,
    and a point well out on the tail, so that clean data raises few alarms at all."""
    rate = false_alarms / _THRIFT
    # With enough rows, the conformal quantile can itself aim under the ceiling.
    aim = rate if rate * len(normal) >= 2 else false_alarms
    rank = math.ceil((len(normal) + 1) * (1 - aim))
    conformal = float(normal[min(rank, len(normal)) - 1])
    return max(conformal, _tail_score(normal, rate, _knots(normal))) + 1e-6


def _knots(scores: Array) -> tuple[float, float]:
    """Two quantiles as far out on the tail as this many scores can tell."""
    return (0.9, 0.99) if len(scores) >= 1000 else (0.8, 0.97) if len(scores) >= 200 else (0.5, 0.9)


def _tail_score(scores: Array, chance: float, knots: tuple[float, float]) -> float:
    """The score exceeded with this `chance`, if the tail through two quantiles is exponential."""
    low, high = np.quantile(scores, knots)
    slope = (high - low) / math.log((1 - knots[0]) / (1 - knots[1]))
    return float(high + slope * math.log((1 - knots[1]) / chance))
