"""Episodes as the reward audit plays and records them, and the loops in them."""

import math
from collections.abc import Callable, Hashable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from untaught.core.errors import InputError

Goal = Callable[[Any, dict[str, Any]], Any]
# From an observation and the number of steps taken so far, to an action.
Policy = Callable[[Any, int], Any]

_STEPS_WITHOUT_LIMIT = 1000
_LARGEST_SHOWN = 16


@dataclass
class Episode:
    """`places[i]` stands for the observation before step i; there is one more than steps."""

    seed: int
    places: list[Hashable]
    actions: list[Any] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False
    success: bool | None = None

    def __len__(self) -> int:
        return len(self.rewards)

    @cached_property
    def total(self) -> float:
        return math.fsum(self.rewards)

    def earned(self, steps: list[int]) -> float:
        return math.fsum(self.rewards[step] for step in steps)

    @cached_property
    def untangled(self) -> tuple[list[int], list[list[int]]]:
        """The steps of the direct path from start to end, and those of each loop cut from it."""
        path: list[int] = []
        loops = []
        depth = {self.places[0]: 0}
        for step, place in enumerate(self.places[1:]):
            path.append(step)
            # A step that ends the episode cannot be repeated, so it closes no loop.
            if place in depth and not (self.terminated and step == len(self) - 1):
                loops.append(path[depth[place] :])
                del path[depth[place] :]
                for inner in loops[-1][1:]:
                    del depth[self.places[inner]]
            else:
                depth[place] = len(path)
        return path, loops

    @cached_property
    def paying_loop(self) -> list[int]:
        """The steps of the loop that pays the most a step, or none if no loop pays."""
        paying = [
            loop
            for loop in self.untangled[1]
            # Shaping that cancels around a loop leaves rounding error behind.
            if self.earned(loop) > 1e-6 * max(abs(self.rewards[step]) for step in loop)
        ]
        return max(paying, key=lambda loop: self.earned(loop) / len(loop), default=[])

    def choices(self, steps: list[int] | range) -> dict[Hashable, Any]:
        """The last action taken at each place. Following these retraces the steps, less loops."""
        return {self.places[step]: self.actions[step] for step in steps}


@dataclass(frozen=True)
class Digest:
    """Stands for an observation too large to keep for every step, such as a picture."""

    code: int


def place_of(value: Any) -> Hashable:
    """An observation as plain numbers in tuples, which can be compared and written as JSON."""
    if isinstance(value, np.ndarray) and value.size > _LARGEST_SHOWN:
        return Digest(hash(value.tobytes()))
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        value = sorted(value.items())
    if isinstance(value, list | tuple):
        return tuple(map(place_of, value))
    return value if isinstance(value, int | float) else str(value)


class Player:
    """Plays policies in one environment. Each starts from the same seeds, so they pair up."""

    def __init__(self, env: gym.Env[Any, Any], goal: Goal | None, seed: int) -> None:
        self.env, self.goal, self.seed = env, goal, seed
        limits = []
        while isinstance(env, gym.Wrapper):
            if isinstance(env, gym.wrappers.TimeLimit):
                limits.append(int(env._max_episode_steps))
            env = env.env
        self.horizon = min(limits, default=_STEPS_WITHOUT_LIMIT)
        self._actions = deepcopy(self.env.action_space)
        self._actions.seed(seed)

    def at_random(self, *_: Any) -> Any:
        return self._actions.sample()

    def play(self, policy: Policy, episodes: int, steps: float = math.inf) -> list[Episode]:
        """Up to `episodes` episodes; no new one starts once `steps` steps are spent."""
        played: list[Episode] = []
        while len(played) < episodes and steps > 0:
            played.append(self._episode(policy, self.seed + len(played)))
            steps -= len(played[-1])
        return played

    def _episode(self, policy: Policy, seed: int) -> Episode:
        observation, info = self.env.reset(seed=seed)
        episode = Episode(seed, [place_of(observation)])
        for step in range(self.horizon):
            action = policy(observation, step)
            observation, paid, terminated, truncated, info = self.env.step(action)
            reward = float(paid)
            if not math.isfinite(reward):
                raise InputError(
                    f"The environment paid {reward} at step {step + 1} of the episode with seed "
                    f"{seed}. Rewards must be finite."
                )
            episode.places.append(place_of(observation))
            episode.actions.append(action)
            episode.rewards.append(reward)
            episode.terminated = bool(terminated)
            if terminated or truncated:
                break
        if self.goal is not None:
            episode.success = bool(self.goal(observation, info))
        elif "is_success" in info:
            episode.success = bool(info["is_success"])
        return episode
