"""Alpha reinforcement: every active connection into a response unit changes by one amount.

`weights` has a row for each response unit, and `active` says which association units fire.
"""

import numpy as np

from untaught.core.arrays import Array
from untaught.kernels.jit import kernel

_HANDFUL = 4


@kernel
def reinforce(weights: Array, active: Array, response: int, amount: float) -> None:
    """Add `amount` to the active connections into one response unit, and to no others."""
    for unit in range(len(active)):
        weights[response, unit] += amount * active[unit]


@kernel(fastmath={"reassoc"})
def correct_errors(
    weights: Array, activity: Array, wanted: Array, order: Array, step: float, continuous: bool
) -> int:
    """One pass that corrects each row whose wanted response does not lead. Returns their count."""
    errors = 0
    for row in order:
        active, right = activity[row], wanted[row]
        own, best, rival = 0.0, -np.inf, 0
        for response in range(len(weights)):
            excitation = 0.0
            for unit in range(len(active)):
                excitation += weights[response, unit] * active[unit]
            if response == right:
                own = excitation
            elif excitation > best:
                best, rival = excitation, response
        if own > best:
            continue
        errors += 1
        amount = step
        if continuous:  # Just enough to put the wanted response ahead of its rival by `step`.
            firing = 0
            for unit in range(len(active)):
                firing += active[unit]
            amount = (best - own + step) / (2 * firing)
        reinforce(weights, active, right, amount)
        reinforce(weights, active, rival, -amount)
    return errors


def take_turns(
    weights: Array, activity: Array, step: float, continuous: bool, random: np.random.Generator
) -> None:
    """One pass in which each response in turn is reinforced for the stimulus that it prefers.

    If the leading response were simply reinforced, it would soon lead on every stimulus.
    """
    count = len(weights)
    for _ in range(max(len(activity) // count, 1)):
        # A handful each: with the same stimuli, responses that start alike would stay alike.
        handfuls = activity[random.integers(len(activity), size=(count, _HANDFUL * count))]
        excitations = handfuls @ weights.T
        for response, (offered, excitation) in enumerate(zip(handfuls, excitations, strict=True)):
            lead = excitation[:, response] - np.delete(excitation, response, axis=1).max(axis=1)
            active = offered[lead.argmax()]
            reinforce(weights, active, response, step / active.sum() if continuous else step)
