"""Opens an environment from whatever names it, and numbers its states."""

import math
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete, Tuple

from untaught.core.errors import InputError
from untaught.rl import worlds  # noqa: F401  (registers the small worlds)

Env = gym.Env[Any, Any]
Source = Env | str | os.PathLike[str]

# Where an episode is cut if the environment has not ended it, and names no time limit.
LONGEST_EPISODE = 10_000
_MAX_VALUES = 50_000_000


def make_env(source: Source) -> Env:
    """An environment from a Gymnasium id, `module:Name` or a grid's text file, or as it is."""
    if isinstance(source, gym.Env):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected one Gymnasium environment, not a {type(source).__name__}.")
    name = os.fspath(source)
    if name not in gym.registry and os.path.isfile(name):
        return gym.make("untaught/GridWorld-v0", path=name)
    if name.lower().endswith(".txt"):
        raise InputError(f"There is no file {name}.")
    return _own(name) if ":" in name else _registered(name)


@contextmanager
def opened(source: Source) -> Iterator[Env]:
    """`make_env`, closing afterwards what it made."""
    env = make_env(source)
    try:
        yield env
    finally:
        if env is not source:
            env.close()


def _registered(name: str) -> Env:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*is out of date")  # The error says so too.
            return gym.make(name)
    except (gym.error.Error, ImportError) as error:
        raise InputError(
            f"Cannot open the environment {name!r}: {str(error).rstrip('.')}. "
            "Give a Gymnasium id, module:Name, or a grid's text file."
        ) from error


def _own(source: str) -> Env:
    module_name, _, name = source.rpartition(":")
    if os.getcwd() not in sys.path:  # An installed command does not look here by itself.
        sys.path.append(os.getcwd())
    try:
        module = import_module(module_name.removesuffix(".py"))
        env = getattr(module, name)() if hasattr(module, name) else None
    except Exception as error:  # The user's code can fail in any way.
        raise InputError(f"Cannot open {source}: {type(error).__name__}: {error}") from error
    if env is None and name in gym.registry:
        return _registered(name)
    if not isinstance(env, gym.Env):
        raise InputError(
            f"{module_name} has no class or function {name} that makes a gymnasium.Env."
        )
    return env


def episode_limit(env: Env) -> int:
    """The most steps that an episode may take."""
    limits = []
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.TimeLimit):
            limits.append(int(env._max_episode_steps))
        env = env.env
    return min(limits, default=LONGEST_EPISODE)


def finite_reward(reward: Any) -> float:
    try:
        if math.isfinite(value := float(reward)):
            return value
    except (TypeError, ValueError):
        pass
    raise InputError(f"The environment gave the reward {reward}, which is not a finite number.")


class Numbering(NamedTuple):
    """The lowest value and the size of each part of a state, and the same for the actions."""

    parts: tuple[tuple[int, int], ...]
    first_action: int
    n_actions: int

    @property
    def n_states(self) -> int:
        return math.prod(size for _, size in self.parts)

    def state(self, observation: Any) -> int:
        """The row of `observation` in a table of values."""
        values = observation if isinstance(observation, tuple) else np.ravel(observation).tolist()
        index = 0
        for value, (low, size) in zip(values, self.parts, strict=False):
            if not (low <= value < low + size and value == int(value)):
                break
            index = index * size + int(value) - low
        else:
            if len(values) == len(self.parts):
                return index
        raise InputError(f"The observation {observation!r} is outside the observation space.")


def numbering(env: Env) -> Numbering:
    """Refuses spaces that a table of values cannot hold."""
    states, actions = (getattr(env, name, None) for name in ("observation_space", "action_space"))
    parts: Any = states.spaces if isinstance(states, Tuple) else [states]
    if isinstance(states, MultiDiscrete):
        bounds = zip(states.nvec.flat, states.start.flat, strict=True)
        parts = [Discrete(int(size), start=int(low)) for size, low in bounds]
    if not all(isinstance(part, Discrete) for part in parts):
        raise InputError(
            "Q-learning needs discrete states (Discrete, MultiDiscrete or a Tuple of Discrete), "
            f"but the observation space is a {type(states).__name__}. Bin it with a wrapper, "
            "such as gymnasium.wrappers.DiscretizeObservation."
        )
    if not isinstance(actions, Discrete):
        raise InputError(
            f"Q-learning needs Discrete actions, but these are a {type(actions).__name__}."
        )
    sizes = tuple((int(part.start), int(part.n)) for part in parts)
    found = Numbering(sizes, int(actions.start), int(actions.n))
    if found.n_states * found.n_actions > _MAX_VALUES:
        raise InputError(
            f"{found.n_states:,} states with {found.n_actions:,} actions are too many for a table, "
            f"which holds up to {_MAX_VALUES:,} values. Use fewer, coarser states."
        )
    return found
