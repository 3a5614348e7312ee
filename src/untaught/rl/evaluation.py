"""Plays whole episodes in the real environment, with no exploration and no learning."""

import copy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import stdtrit

from untaught.core.errors import InputError
from untaught.rl.environments import Source, episode_limit, finite_reward, opened

_FEWEST_EPISODES = 10


class Agent(Protocol):
    def act(self, observation: Any, /) -> Any: ...


@dataclass(frozen=True)
class Evaluation:
    """For each episode, its undiscounted return, its steps, and whether a time limit cut it."""

    returns: list[float]
    lengths: list[int]
    truncated: list[bool]

    @property
    def mean(self) -> float:
        return float(np.mean(self.returns))

    @property
    def margin(self) -> float:
        """Half the width of the mean's 95% interval, by Student's t."""
        size = len(self.returns)
        return float(stdtrit(size - 1, 0.975) * np.std(self.returns, ddof=1) / np.sqrt(size))

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "mean_return": self.mean,
            "interval": [self.mean - self.margin, self.mean + self.margin],
            "episodes": len(self.returns),
            "mean_length": float(np.mean(self.lengths)),
            "truncated_share": float(np.mean(self.truncated)),
        }


def evaluate(
    env: Source,
    agent: Agent | None = None,
    *,
    episodes: int = 1000,
    steps: int = 100_000,
    seed: int = 0,
) -> Evaluation:
    """Play `episodes`, or as many as begin within `steps` (at least 10).

    Without `agent`, the actions are random.
    """
    if episodes < 2:
        raise InputError(f"An interval needs at least 2 episodes, not {episodes}.")
    played, taken = Evaluation([], [], []), 0
    world_seed, action_seed = np.random.SeedSequence(seed).generate_state(2).tolist()
    with opened(env) as world:
        actions, limit = copy.deepcopy(world.action_space), episode_limit(world)
        actions.seed(action_seed)
        for episode in range(episodes):
            if taken >= steps and episode >= _FEWEST_EPISODES:
                break
            observation, _ = world.reset(seed=None if episode else world_seed)
            earned, length, terminated, truncated = 0.0, 0, False, False
            while not (terminated or truncated) and length < limit:
                action = actions.sample() if agent is None else agent.act(observation)
                observation, reward, terminated, truncated, _ = world.step(action)
                earned, length = earned + finite_reward(reward), length + 1
            taken += length
            played.returns.append(earned)
            played.lengths.append(length)
            played.truncated.append(not terminated)
    return played
