"""The contextual bandit: a ridge regression for each arm, and optimism where it is unsure."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from untaught.core.arrays import Array
from untaught.core.errors import InputError
from untaught.core.model_file import require
from untaught.kernels.jit import kernel
from untaught.rl.bandits import Arm, Bandit, first_unusable, share_among_best

_MAX_CELLS = 2**28  # 2 GiB of factors


class LinearBandit(Bandit):
    """LinUCB (Li, Chu, Langford and Schapire, 2010) on a vector of numbers.

    Each arm has an intercept that starts at the mean of all rewards, and the bonus is `optimism`
    deviations of the reward for each unit of doubt, so the rewards' units do not matter. Features
    should be of about unit size, as those of `TableEncoder` are. The rest is as in `Bandit`.

    >>> bandit = LinearBandit(["coat", "hat"])
    >>> _ = bandit.update(["coat", "coat", "hat", "hat"], [1, 0, 0, 1], [[-1], [1], [-1], [1]])
    >>> bandit.best([-1]), bandit.best([1])
    ('coat', 'hat')
    """

    def __init__(
        self, arms: int | Iterable[Arm], *, optimism: float = 1, epsilon: float = 0, seed: int = 0
    ) -> None:
        super().__init__(arms, epsilon=epsilon, seed=seed)
        if not isinstance(optimism, int | float | np.number) or not 0 <= optimism < math.inf:
            raise InputError(f"optimism must be a number, 0 or more, not {optimism!r}.")
        self.optimism = float(optimism)
        # For each arm, R of a QR factorization, which unlike an updated inverse does not drift.
        # Two more columns hold the rotated rewards and the rotated prior of the intercept. Arms
        # come last, so that one pass scores them all. The first observation sets the size.
        self.factors_ = np.zeros((0, 2, len(self.arms)))

    def expected(self, observation: Any = None) -> Array:
        context = self._contexts(observation, 1)
        return _bounds(self.factors_, self.moments_, context, 0.0, False)

    def add_arm(self, arm: Arm | None = None) -> Self:
        super().add_arm(arm)
        self.factors_ = np.concatenate([self.factors_, _prior(len(self.factors_), 1)], axis=2)
        return self

    def _shares(self, observation: Any) -> Array:
        context = self._contexts(observation, 1)
        return share_among_best(_bounds(self.factors_, self.moments_, context, self.optimism, True))

    def _absorb(self, places: Array, rewards: Array, observation: Any) -> None:
        contexts = self._contexts(observation, len(places))
        _rotate_in(self.factors_, places, rewards, contexts)

    def _contexts(self, observation: Any, rows: int) -> Array:
        """`rows` checked contexts, end to end."""
        if observation is None:
            raise InputError("A LinearBandit needs the observation: a vector of numbers.")
        try:
            given = np.array(observation, np.float64, order="C", ndmin=1)
        except (TypeError, ValueError) as error:
            raise InputError(f"An observation must be a vector of numbers: {error}.") from error
        flat = given.ravel()
        size = len(self.factors_) or len(flat) // rows + 1
        if len(flat) != rows * (size - 1) or (rows > 1 and len(given) != rows):
            raise InputError(
                f"Expected {rows} observation(s) of {size - 1} numbers, not shape {given.shape}."
            )
        if (bad := first_unusable(flat)) >= 0:
            raise InputError(f"Feature {bad % (size - 1) + 1} is {flat[bad]}; it must be finite.")
        if not len(self.factors_):
            if size * size * len(self.arms) > _MAX_CELLS:
                raise InputError(
                    f"{size - 1:,} features for {len(self.arms):,} arms would take over 2 GiB. "
                    "Use fewer features, for example through PCA."
                )
            self.factors_ = _prior(size, len(self.arms))
        return flat

    def _check_loaded(self) -> None:
        super()._check_loaded()
        factors, size = self.factors_, len(self.factors_)
        require(factors.shape == (size, size + 2, len(self.arms)), "the number of features")
        require(factors.dtype == np.float64 and np.isfinite(factors).all(), "the regressions")
        require((factors[range(size), range(size)] > 0).all(), "the regressions")


def _prior(size: int, arms: int) -> Array:
    factor = np.eye(size, size + 2)
    factor[:1, -1] = 1
    return np.repeat(factor[:, :, None], arms, axis=2)


@kernel
def _bounds(
    factors: Array, moments: Array, context: Array, optimism: float, try_new: bool
) -> Array:
    size, _, arms = factors.shape
    total, mean, squares = moments[arms, 0], moments[arms, 1], moments[arms, 2]
    solved = np.empty((size + 1, arms))  # its last row is the squared doubt
    bounds = np.empty(arms)
    for arm in range(arms):
        bounds[arm] = solved[size, arm] = 0.0
    for i in range(size):
        for arm in range(arms):
            solved[i, arm] = context[i - 1] if i else 1.0
        for j in range(i):
            for arm in range(arms):
                solved[i, arm] -= factors[j, i, arm] * solved[j, arm]
        for arm in range(arms):
            part = solved[i, arm] = solved[i, arm] / factors[i, i, arm]
            bounds[arm] += part * (factors[i, size, arm] + mean * factors[i, size + 1, arm])
            solved[size, arm] += part * part
    variance = squares / total if squares > 0 else 1.0
    for arm in range(arms):
        bounds[arm] += optimism * math.sqrt(variance * solved[size, arm])
        if try_new and moments[arm, 0] == 0:
            bounds[arm] = np.inf
    return bounds


@kernel
def _rotate_in(factors: Array, places: Array, rewards: Array, contexts: Array) -> None:
    """Add rows to the regressions by Givens rotations."""
    size = len(factors)
    row = np.empty(size + 2)
    for index in range(len(places)):
        arm = places[index]
        row[0], row[size], row[size + 1] = 1.0, rewards[index], 0.0
        for i in range(1, size):
            row[i] = contexts[index * (size - 1) + i - 1]
        for i in range(size):
            length = math.sqrt(factors[i, i, arm] ** 2 + row[i] ** 2)
            cosine, sine = factors[i, i, arm] / length, row[i] / length
            for j in range(i, size + 2):
                kept = factors[i, j, arm]
                factors[i, j, arm] = cosine * kept + sine * row[j]
                row[j] = cosine * row[j] - sine * kept
