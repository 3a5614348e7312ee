"""What a policy would have earned, estimated from the log of another policy."""

from typing import Any, NamedTuple

import numpy as np

from untaught.core.arrays import Array
from untaught.core.errors import InputError

LEAST_EFFECTIVE_ROWS = 100
_LEAST_UNUSUAL_REWARDS = 10
_Z = 1.959964


class Estimate(NamedTuple):
    """A mean reward and its 95% interval."""

    value: float
    low: float
    high: float


class PolicyValue(NamedTuple):
    """Where the log cannot support them, the estimates are None and `problem` says why.

    `gain` is the doubly robust value less the logged one, paired row by row.
    """

    logged: Estimate
    effective_rows: float
    problem: str | None
    self_normalized: Estimate | None = None
    doubly_robust: Estimate | None = None
    gain: Estimate | None = None


def policy_value(
    rewards: Any, logged: Any, target: Any, predicted: Any = 0, predicted_target: Any = 0
) -> PolicyValue:
    """Estimate a target policy's mean reward. Each argument has one number for each row.

    `logged` and `target` are the probabilities that the two policies give to the logged action.
    `predicted` is a model's reward for that action, and `predicted_target` its reward under the
    target policy. Neither the target nor the model may have been fitted on these rows.
    Doubly robust estimation is from Dudik, Langford and Li (2011).
    """
    try:
        given = np.broadcast_arrays(rewards, logged, target, predicted, predicted_target)
        columns = np.array(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Give equally long sequences of numbers: {error}") from error
    if columns.ndim != 2 or columns.shape[1] < 2 or not np.isfinite(columns).all():
        raise InputError("Give one finite number for each row, and at least two rows.")
    rewards, logged, target, predicted, predicted_target = columns
    if not ((logged > 0) & (logged <= 1) & (target >= 0) & (target <= 1)).all():
        raise InputError("Probabilities must be from 0 to 1, and logged ones above 0.")

    weights = target / logged
    own, effective = _mean(rewards), _effective(weights)
    if problem := _problem(rewards, logged, weights):
        return PolicyValue(own, effective, problem)
    value = np.average(rewards, weights=weights)
    normalized = value + weights * (rewards - value) / weights.mean()
    robust = predicted_target + weights * (rewards - predicted)
    return PolicyValue(
        own, effective, None, _mean(normalized), _mean(robust), _mean(robust - rewards)
    )


def _problem(rewards: Array, logged: Array, weights: Array) -> str | None:
    # Weights average 1 exactly when the logger could take every action that the target takes.
    covered, slack = weights.mean(), max(3.3 * weights.std() / len(weights) ** 0.5, 0.02)
    if logged.min() > 0.999 and covered < 0.98:
        return "the logging policy is deterministic, so it never shows what other actions earn"
    if (effective := _effective(weights)) < LEAST_EFFECTIVE_ROWS:
        return (
            f"too few effective rows ({int(effective)}) took the policy's action; "
            f"it takes {LEAST_EFFECTIVE_ROWS}"
        )
    if covered < 1 - slack:
        return (
            f"there is no overlap in about {1 - covered:.0%} of rows, where the logging policy "
            "never takes the policy's action (or the probabilities are wrong)"
        )
    if covered > 1 + slack:
        return (
            f"the policy's actions occur {covered:.2f} times as often as the probabilities allow, "
            "so these are wrong or a context column was recorded after the action"
        )
    usual = np.median(rewards[weights > 0])
    if _effective(weights * (rewards != usual)) < _LEAST_UNUSUAL_REWARDS:
        return (
            f"too few effective rows with the policy's action have a reward other than {usual:g}; "
            f"it takes {_LEAST_UNUSUAL_REWARDS}"
        )
    return None


def _effective(weights: Array) -> float:
    """Kish's count of equally weighted rows that would be as informative."""
    if not weights.any():
        return 0.0
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / np.square(scaled).sum())


def _mean(terms: Array) -> Estimate:
    value, margin = float(terms.mean()), float(_Z * terms.std(ddof=1) / len(terms) ** 0.5)
    return Estimate(value, value - margin, value + margin)
