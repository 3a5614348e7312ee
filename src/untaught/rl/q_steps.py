"""Q-learning's two rules, choosing and updating, and the compiled loop over a transition table.

A schedule is (first, last, visits): its value is halfway from first to last after that many visits.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from untaught.kernels.jit import inlined, kernel

Array = NDArray[Any]
Schedule = tuple[float, float, float]


@inlined
def _uniform(random: Array) -> float:
    """SplitMix64 (Steele, Lea and Flood). Its state is one number, which a model file can keep."""
    random[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = random[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@inlined
def _scheduled(schedule: Schedule, visits: int) -> float:
    first, last, half = schedule
    return last + (first - last) * half / (half + visits)


@inlined
def _choose(q: Array, visits: Array, random: Array, epsilon: Schedule, state: int) -> int:
    n_actions, seen = q.shape[1], 0
    for action in range(n_actions):
        seen += visits[state, action]
    if _uniform(random) < _scheduled(epsilon, seen):
        return int(_uniform(random) * n_actions)
    # Ties go by lot. Before the first reward all actions tie, and a fixed pick would never find it.
    best, ties = 0, 1
    for action in range(1, n_actions):
        if q[state, action] > q[state, best]:
            best, ties = action, 1
        elif q[state, action] == q[state, best]:
            ties += 1
            if _uniform(random) * ties < 1:
                best = action
    return best


@inlined
def _update(
    q: Array,
    visits: Array,
    step_size: Schedule,
    discount: float,
    step: tuple[int, int, float, int, bool],
) -> None:
    state, action, target, following, terminated = step
    if not terminated:  # A time limit is no end: the state that it cuts off keeps its value.
        best = q[following, 0]
        for other in range(1, q.shape[1]):
            best = max(best, q[following, other])
        target += discount * best
    q[state, action] += _scheduled(step_size, visits[state, action]) * (target - q[state, action])
    visits[state, action] += 1


@kernel
def choose(q: Array, visits: Array, random: Array, epsilon: Schedule, state: int) -> int:
    """An epsilon-greedy action."""
    return _choose(q, visits, random, epsilon, state)


@kernel
def update(
    q: Array,
    visits: Array,
    step_size: Schedule,
    discount: float,
    step: tuple[int, int, float, int, bool],
) -> None:
    """Learn from one step: state, action, reward, next state, and whether that is terminal."""
    _update(q, visits, step_size, discount, step)


@inlined
def _draw(cumulative: Array, low: int, high: int, random: Array) -> int:
    """An index from `low` to `high` inclusive, by bisection."""
    if low < high:
        lot = _uniform(random)
        while low < high:
            middle = (low + high) >> 1
            if lot < cumulative[middle]:
                high = middle
            else:
                low = middle + 1
    return low


@kernel
def run_table(
    memory: tuple[Array, Array, Array],
    settings: tuple[Schedule, Schedule, float],
    table: tuple[Array, Array, Array, Array, Array, Array, Array, int],
    episode: tuple[int, int, float],
    totals: tuple[int, int, float],
    last_step: int,
    last_episode: int,
) -> tuple[tuple[int, int, float], tuple[int, int, float]]:
    """Learn until either count is reached. Returns the new `episode` and `totals`."""
    q, visits, random = memory
    epsilon, step_size, discount = settings
    offsets, cumulative, next_state, reward, terminated, starts, start_cumulative, limit = table
    state, length, earned = episode
    steps, episodes, total = totals
    while steps < last_step and episodes < last_episode:
        if length == 0:
            state = starts[_draw(start_cumulative, 0, len(starts) - 1, random)]
        action = _choose(q, visits, random, epsilon, state)
        pair = state * q.shape[1] + action
        outcome = _draw(cumulative, offsets[pair], offsets[pair + 1] - 1, random)
        following, ended = next_state[outcome], terminated[outcome]
        _update(q, visits, step_size, discount, (state, action, reward[outcome], following, ended))
        state, length, earned, steps = following, length + 1, earned + reward[outcome], steps + 1
        if ended or length >= limit:
            episodes, total, length, earned = episodes + 1, total + earned, 0, 0.0
    return (state, length, earned), (steps, episodes, total)
