"""Bandits: agents that choose one of several arms, again and again, and learn which pays."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.model_file import Saved, require
from untaught.kernels.jit import kernel

Arm = int | str

_LARGEST = 1e100  # sums of squares stay finite below this
_POSTERIOR_DRAWS = 100


class Choice(NamedTuple):
    """An arm, and the probability with which it was drawn. Log both."""

    arm: Arm
    probability: float


class Bandit(Saved):
    """What all bandits share. Choosing changes no estimate, so feedback may come at any time.

    Parameters
    ----------
    arms : how many there are, or their names (text or whole numbers).
    epsilon : the share of choices made uniformly at random.
    seed : of all random choices.

    Attributes
    ----------
    counts_, means_ : each arm's number of rewards, and their mean.
    """

    def __init__(self, arms: int | Iterable[Arm], *, epsilon: float = 0, seed: int = 0) -> None:
        if not isinstance(epsilon, int | float | np.number) or not 0 <= epsilon <= 1:
            raise InputError(f"epsilon must be a share from 0 to 1, not {epsilon!r}.")
        given = range(arms) if isinstance(arms, Integral) else arms
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputError(f"arms must be a count or a list of names, not {arms!r}.")
        self.arms: list[Arm] = []
        self.epsilon = float(epsilon)
        self.seed = seed
        self._places: dict[Arm, int] = {}
        for arm in given:
            self._register(arm)
        if not self.arms:
            raise InputError("A bandit needs at least one arm.")
        self.random_ = np.random.RandomState(seed)
        # A row for each arm and a last one for all: count, mean, sum of squared deviations.
        self.moments_ = np.zeros((len(self.arms) + 1, 3))
        self.binary_ = True

    @property
    def counts_(self) -> Array:
        return self.moments_[:-1, 0].astype(np.int64)

    @property
    def means_(self) -> Array:
        return self.moments_[:-1, 1].copy()

    def choose(self, observation: Any = None) -> Choice:
        """Draw an arm, exploring as the method does, and tell its exact probability."""
        place, chance = _draw(self._shares(observation), self.epsilon, self.random_.random_sample())
        return Choice(self.arms[place], chance)

    def act(self, observation: Any = None) -> Arm:
        """The arm of `choose` alone."""
        return self.choose(observation).arm

    def best(self, observation: Any = None) -> Arm:
        """The tried arm with the highest expected reward. No exploring, and nothing random."""
        expected = np.where(self.counts_ > 0, self.expected(observation), -np.inf)
        return self.arms[int(expected.argmax())]

    def expected(self, observation: Any = None) -> Array:
        """Each arm's expected reward."""
        return self.means_

    def update(self, arm: Any, reward: Any, observation: Any = None) -> Self:
        """Learn from one reward, or from equally long sequences. A bad batch changes nothing."""
        try:
            rewards = np.array(reward, np.float64, ndmin=1)
        except (TypeError, ValueError) as error:
            raise InputError(f"Rewards must be numbers: {error}.") from error
        names = (arm,) if isinstance(arm, str) or not hasattr(arm, "__iter__") else arm
        try:
            places = np.array([self._places[name] for name in names], np.int64)
        except (KeyError, TypeError) as error:
            raise InputError(f"Unknown arm: {error}. Add a new one with add_arm.") from error
        if rewards.shape != places.shape:
            raise InputError(f"Got {len(places)} arms but rewards of shape {rewards.shape}.")
        if (bad := first_unusable(rewards)) >= 0:
            raise InputError(f"Reward {bad + 1} is {rewards[bad]}; rewards must be finite.")
        if len(places):
            self._absorb(places, rewards, observation)
            self.binary_ &= _add_moments(self.moments_, places, rewards)
        return self

    def add_arm(self, arm: Arm | None = None) -> Self:
        """Offer one more arm, by default the next number. The others keep what they learned."""
        self._register(len(self.arms) if arm is None else arm)
        self.moments_ = np.insert(self.moments_, -1, 0, axis=0)
        return self

    def learn(self, env: Any, steps: int = 10_000) -> Self:
        """Play a Gymnasium environment for its immediate rewards. Arm i is its action i."""
        space = env.action_space
        if not hasattr(space, "start") or getattr(space, "n", None) != len(self.arms):
            raise InputError(f"This bandit has {len(self.arms)} arms, but the actions are {space}.")
        ended = True
        for _ in range(steps):
            if ended:
                observation, _ = env.reset(seed=self._episode_seed())
            arm, seen = self.act(observation), np.array(observation, object)
            observation, reward, terminated, truncated, _ = env.step(
                int(space.start) + self._places[arm]
            )
            self.update(arm, reward, seen)
            ended = terminated or truncated
        return self

    def _episode_seed(self) -> int:
        # From the saved stream, so that a loaded bandit meets the same episodes.
        return int(self.random_.randint(2**31 - 1))

    def _register(self, arm: Any) -> None:
        if not isinstance(arm, str | Integral):
            raise InputError(f"An arm's name must be text or a whole number, not {arm!r}.")
        if arm in self._places:
            raise InputError(f"There is already an arm {arm!r}.")
        name = str(arm) if isinstance(arm, str) else int(arm)
        self._places[name] = len(self.arms)
        self.arms.append(name)

    def _shares(self, observation: Any) -> Array:
        """Each arm's probability, before `epsilon`."""
        raise NotImplementedError

    def _absorb(self, places: Array, rewards: Array, observation: Any) -> None:
        """Learn what the moments do not hold."""

    def _variances(self) -> Array:
        """Each arm's variance, with two rewards' worth of the overall one against early luck."""
        counts, _, squares = self.moments_.T
        overall = squares[-1] / counts[-1] if squares[-1] else 1.0
        return np.asarray((squares[:-1] + 2 * overall) / (counts[:-1] + 1))

    def _check_loaded(self) -> None:
        moments = self.moments_
        require(moments.shape == (len(self.arms) + 1, 3), "the number of arms")
        require(moments.dtype == np.float64 and np.isfinite(moments).all(), "the rewards")
        require((moments[:, ::2] >= 0).all(), "the counts")
        require(isinstance(self.random_, np.random.RandomState), "the random state")


class EpsilonGreedy(Bandit):
    """Takes the arm with the best mean, but a random one in a share `epsilon` of choices.

    >>> EpsilonGreedy(["a", "b"], epsilon=0.2).update(["a", "b"], [0, 1]).choose()
    Choice(arm='b', probability=0.9)
    """

    def __init__(self, arms: int | Iterable[Arm], *, epsilon: float = 0.1, seed: int = 0) -> None:
        super().__init__(arms, epsilon=epsilon, seed=seed)

    def _shares(self, observation: Any) -> Array:
        return share_among_best(np.where(self.counts_ > 0, self.means_, np.inf))


class UCB(Bandit):
    """Takes the arm with the highest upper confidence bound, in the rewards' own units.

    The bound is mean + sqrt(2 variance log(t) / n) + deviation log(t) / n, after UCB-V
    (Audibert, Munos and Szepesvari, 2009), with the overall deviation in place of a known range.
    """

    def _shares(self, observation: Any) -> Array:
        total, _, squares = self.moments_[-1]
        counts = self.counts_
        doubt = math.log(total + 1) / np.maximum(counts, 1)
        deviation = math.sqrt(squares / max(total, 1))
        bounds = self.means_ + np.sqrt(2 * self._variances() * doubt) + deviation * doubt
        return share_among_best(np.where(counts > 0, bounds, np.inf))


class ThompsonSampling(Bandit):
    """Takes each arm as often as it is likely to be the best (Thompson, 1933).

    Posteriors are beta while every reward is 0 or 1, and normal otherwise. The arm is drawn from
    the winners of 100 posterior draws, so the logged probability is the one really used.
    """

    def _shares(self, observation: Any) -> Array:
        counts, means = self.counts_, self.means_
        shape = (_POSTERIOR_DRAWS, len(counts))
        if self.binary_:
            draws = self.random_.beta(1 + counts * means, 1 + counts * (1 - means), shape)
        elif counts.min() < 2:
            return share_among_best(-counts.astype(np.float64))
        else:
            draws = means + np.sqrt(self._variances() / counts) * self.random_.normal(size=shape)
        return np.bincount(draws.argmax(axis=1), minlength=len(counts)) / _POSTERIOR_DRAWS


@kernel
def first_unusable(values: Array) -> int:
    for index in range(len(values)):
        if not abs(values[index]) < _LARGEST:
            return index
    return -1


@kernel
def share_among_best(scores: Array) -> Array:
    """Overwrite scores with equal probabilities for the highest, and 0 for the rest."""
    top, ties = -np.inf, 0
    for score in scores:
        if score > top:
            top, ties = score, 0
        ties += score == top
    for arm in range(len(scores)):
        scores[arm] = 1 / ties if scores[arm] == top else 0.0
    return scores


@kernel
def _draw(shares: Array, epsilon: float, uniform: float) -> tuple[int, float]:
    chosen, probability = 0, 0.0
    for arm in range(len(shares)):
        chance = (1 - epsilon) * shares[arm] + epsilon / len(shares)
        if chance > 0 and uniform >= 0:
            chosen, probability = arm, chance
            uniform -= chance
    return chosen, probability


@kernel
def _add_moments(moments: Array, places: Array, rewards: Array) -> bool:
    """Welford's update. Tells whether all these rewards are 0 or 1."""
    binary = True
    for index in range(len(places)):
        reward = rewards[index]
        binary &= reward == 0 or reward == 1
        for row in (places[index], len(moments) - 1):
            gap = reward - moments[row, 1]
            moments[row, 0] += 1
            moments[row, 1] += gap / moments[row, 0]
            moments[row, 2] += gap * (reward - moments[row, 1])
    return binary
