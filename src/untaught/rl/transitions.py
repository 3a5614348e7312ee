"""An environment's published transition table as flat arrays, and the exact answers it gives."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers
from numpy.typing import NDArray

from untaught.core.errors import InputError

Floats = NDArray[np.float64]

_MAX_SWEEPS = 100_000
_ONLY_WATCHING = (wrappers.OrderEnforcing, wrappers.PassiveEnvChecker, wrappers.TimeLimit)


@dataclass(frozen=True, eq=False)
class TransitionTable:
    """Every outcome that can happen. Those of action `a` in state `s`, the pair
    `s * n_actions + a`, lie from `offsets[pair]` up to `offsets[pair + 1]`."""

    n_states: int
    n_actions: int
    offsets: NDArray[np.int64]
    probability: Floats
    next_state: NDArray[np.int64]
    reward: Floats
    terminated: NDArray[np.bool_]
    start: Floats
    time_limit: int | None

    @property
    def pair(self) -> NDArray[np.int64]:
        """For each outcome, `state * n_actions + action`."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def action_values(self, values: Floats, discount: float = 1.0) -> Floats:
        """The worth of each action in each state, if the next states are worth `values`."""
        later = np.where(self.terminated, 0.0, values[self.next_state])
        gains = self.probability * (self.reward + discount * later)
        return np.add.reduceat(gains, self.offsets[:-1]).reshape(self.n_states, self.n_actions)


def transition_table(env: gym.Env[Any, Any]) -> TransitionTable | None:
    """The table in `P` and `initial_state_distrib`, as Gymnasium's toy-text worlds publish it.

    None if there is none, or if a wrapper or subclass may make real steps differ from it.
    """
    limits = []
    while isinstance(env, gym.Wrapper):
        if type(env) not in _ONLY_WATCHING:
            return None
        if isinstance(env, wrappers.TimeLimit):
            limits.append(int(env._max_episode_steps))
        env = env.env
    states, actions = env.observation_space, env.action_space
    if not (isinstance(states, gym.spaces.Discrete) and isinstance(actions, gym.spaces.Discrete)):
        return None
    published, start = getattr(env, "P", None), getattr(env, "initial_state_distrib", None)
    if published is None or start is None or states.start or actions.start or _may_stray(env):
        return None
    n_states, n_actions = int(states.n), int(actions.n)
    try:
        outcomes = [
            [outcome for outcome in published[state][action] if outcome[0] > 0]
            for state in range(n_states)
            for action in range(n_actions)
        ]
        flat = np.array([each for listed in outcomes for each in listed], dtype=np.float64)
        probability, next_state, reward, terminated = flat.T.copy()
    except (LookupError, TypeError, ValueError):  # This `P` is something else, or has gaps.
        return None
    table = TransitionTable(
        n_states,
        n_actions,
        np.cumsum([0, *map(len, outcomes)], dtype=np.int64),
        probability,
        next_state.astype(np.int64),
        reward,
        terminated != 0,
        np.array(start, dtype=np.float64),
        min(limits, default=None),
    )
    _check(table)
    return table


def _may_stray(env: gym.Env[Any, Any]) -> bool:
    """Whether a subclass replaces the `step` or `reset` that the table was written for."""
    owners = [vars(each) for each in (env, *type(env).__mro__) if each is not gym.Env]
    replaced = any(sum(name in owner for owner in owners) > 1 for name in ("step", "reset"))
    # Taxi's fickle passenger changes destination outside the table.
    return replaced or bool(getattr(env, "fickle_passenger", False))


def _check(table: TransitionTable) -> None:
    pair = table.pair
    totals = np.bincount(pair, table.probability, len(table.offsets) - 1)
    outside = (table.next_state < 0) | (table.next_state >= table.n_states)
    for pairs, fault in (
        (pair[~np.isfinite(table.reward)], "has a reward that is not finite"),
        (pair[outside], "leads to a state outside the observation space"),
        (np.flatnonzero(np.abs(totals - 1) > 1e-6), "has probabilities that do not add up to 1"),
    ):
        if len(pairs):
            state, action = divmod(int(pairs[0]), table.n_actions)
            raise InputError(
                f"In the environment's table, action {action} in state {state} {fault}."
            )
    start = table.start
    if start.shape != (table.n_states,) or start.min() < 0 or not abs(start.sum() - 1) < 1e-6:
        raise InputError("initial_state_distrib must hold a probability for each state, 1 in all.")


def value_iteration(table: TransitionTable, discount: float) -> Floats:
    """The exact action values, of shape (states, actions), with no time limit."""
    if not 0 <= discount <= 1:
        raise InputError(f"The discount must be from 0 to 1, not {discount}.")
    values = np.zeros(table.n_states)
    for _ in range(_MAX_SWEEPS):
        q = table.action_values(values, discount)
        values, before = q.max(axis=1), values
        if np.abs(values - before).max() <= 1e-13 * np.abs(values).max():
            return q
    raise InputError(f"The values do not settle at a discount of {discount}. Use a lower one.")


def exact_return(table: TransitionTable, horizon: int, policy: Floats | None = None) -> float:
    """The mean undiscounted return of episodes cut at `horizon` steps.

    `policy` holds the chance of each action in each state. Without it, this is the most that any
    policy earns, even one that watches the clock.
    """
    values = np.zeros(table.n_states)
    for _ in range(horizon):
        q = table.action_values(values)
        values, before = q.max(axis=1) if policy is None else (q * policy).sum(axis=1), values
        if np.array_equal(values, before):
            break
    return float(table.start @ values)
