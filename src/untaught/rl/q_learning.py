"""Tabular Q-learning (Watkins, 1989) for Gymnasium environments with discrete states."""

import math
import time
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np

from untaught.core import progress
from untaught.core.errors import InputError
from untaught.core.model_file import Saved, require
from untaught.rl import q_steps
from untaught.rl.environments import Env, Source, episode_limit, finite_reward, numbering, opened
from untaught.rl.evaluation import evaluate
from untaught.rl.q_steps import Array, Schedule
from untaught.rl.transitions import TransitionTable, exact_return, transition_table

_TABLE_STEPS, _REAL_STEPS = 20_000_000, 500_000
_BURST = 500_000  # Compiled steps between two looks at the clock and at Ctrl-C.
_NEVER = 2**62
_NO_EPISODE = (0, 0, 0.0)


class QLearning(Saved):
    """Learns the value of each action in each state, and acts on the best.

    `step_size` and `epsilon` are each a constant or a schedule `(first, last, visits)`, which is
    halfway from first to last after that many visits: of the state and action for `step_size`, of
    the state for `epsilon`. So rare states go on learning and exploring when common ones settle.

    >>> agent = QLearning(seed=0).learn("untaught/Corridor-v0", steps=10_000)
    >>> agent.act(3)
    1

    `q_` holds the values, a row for each state, and `visits_` the updates of each.
    """

    def __init__(
        self,
        *,
        discount: float = 0.995,
        step_size: float | Schedule = (1.0, 0.0, 50.0),
        epsilon: float | Schedule = (1.0, 0.2, 1000.0),
        seed: int = 0,
    ) -> None:
        self.discount = discount
        self.step_size = step_size
        self.epsilon = epsilon
        self.seed = seed

    def learn(
        self,
        env: Source,
        steps: int | None = None,
        *,
        episodes: int | None = None,
        seconds: float | None = None,
        until: float | None = None,
    ) -> Self:
        """Go on learning until the first of the limits is met, or the greedy return is `until`.

        With no limit, this takes 20 million steps from a published table or 500,000 real ones.
        """
        settings = self._settings()
        _check_limits(steps, episodes, seconds, until)
        with opened(env) as world:
            self._meet(world)
            table = transition_table(world)
            if steps is None and episodes is None and seconds is None:
                steps = _REAL_STEPS if table is None else _TABLE_STEPS
            last_step = min(_NEVER, self.steps + int(steps or _NEVER))
            last_episode = min(_NEVER, self.episodes + int(episodes or _NEVER))
            run: Callable[[int, int, float], None]
            if table is None:
                run = partial(self._run_real, world, settings)
            else:
                run = partial(self._run_table, _sampler(table, episode_limit(world)), settings)
            run(self.steps, last_episode, math.inf)  # Compiles, before the clock starts.
            deadline = time.monotonic() + (seconds or math.inf)
            with progress.task("Learning", steps) as advance:
                while self.steps < last_step and self.episodes < last_episode:
                    before, mark = self.steps, _next_mark(self.steps)
                    run(min(mark, last_step, before + _BURST), last_episode, deadline)
                    advance(self.steps - before)
                    if self.steps == mark:
                        self.history_.append(self.totals_)
                        if until is not None and self._earns(until, world, table):
                            break
                    if time.monotonic() >= deadline:
                        break
        if not np.isfinite(self.q_).all():
            raise InputError("The values overflowed. Scale the rewards down.")
        return self

    def act(self, observation: Any) -> int:
        """The action of the highest value, and the first of them in a tie."""
        if not hasattr(self, "q_"):
            raise InputError("This agent has not learned yet. Call learn(env) first.")
        best = self.q_[self.numbering_.state(observation)].argmax()
        return int(best) + self.numbering_.first_action

    @property
    def steps(self) -> int:
        """The steps learned from, over all calls of `learn`."""
        return self.totals_[0]

    @property
    def episodes(self) -> int:
        return self.totals_[1]

    @property
    def policy(self) -> Array:
        """What `act` does, as the chance of each action in each state."""
        chances = np.zeros(self.q_.shape)
        chances[np.arange(len(chances)), self.q_.argmax(axis=1)] = 1
        return chances

    @property
    def curve(self) -> list[tuple[int, float]]:
        """Steps so far, and the mean return of the training episodes since the previous point."""
        marks = [(0, 0, 0.0), *self.history_, self.totals_]
        return [
            (steps, (total - marks[at][2]) / (episodes - marks[at][1]))
            for at, (steps, episodes, total) in enumerate(marks[1:])
            if episodes > marks[at][1]
        ]

    def check_fits(self, env: Env) -> None:
        """Refuse an environment with other spaces than those learned in."""
        ours, theirs = self.numbering_, numbering(env)
        if ours != theirs:
            raise InputError(
                f"The agent learned with {ours.n_states:,} states and {ours.n_actions} actions, "
                f"but this environment has other spaces ({theirs.n_states:,} states, "
                f"{theirs.n_actions} actions)."
            )

    def _meet(self, env: Env) -> None:
        if hasattr(self, "q_"):
            self.check_fits(env)
            return
        self.numbering_ = numbering(env)
        shape = self.numbering_.n_states, self.numbering_.n_actions
        self.q_: Array = np.zeros(shape)
        self.visits_: Array = np.zeros(shape, np.int64)
        self.random_: Array = np.random.SeedSequence(self.seed).generate_state(1, np.uint64)
        self.totals_ = (0, 0, 0.0)  # steps, finished episodes, and their summed return
        self.history_: list[tuple[int, int, float]] = []
        self.episode_ = _NO_EPISODE  # the one under way: its state, steps and return
        self.actions_: list[int] = []  # and its actions, if its steps are real

    def _run_table(
        self, sampler: Any, settings: Any, last_step: int, last_episode: int, deadline: float
    ) -> None:
        memory = self.q_, self.visits_, self.random_
        self.episode_, self.totals_ = q_steps.run_table(
            memory, settings, sampler, self.episode_, self.totals_, last_step, last_episode
        )

    def _run_real(
        self, env: Env, settings: Any, last_step: int, last_episode: int, deadline: float
    ) -> None:
        epsilon, step_size, discount = settings
        q, visits, spaces, limit = self.q_, self.visits_, self.numbering_, episode_limit(env)
        state, length, earned = self._rejoin(env)
        while self.steps < last_step and self.episodes < last_episode:
            if length == 0:
                state, self.actions_ = self._reset(env), []
            action = q_steps.choose(q, visits, self.random_, epsilon, state)
            observation, paid, terminated, truncated, _ = env.step(action + spaces.first_action)
            reward = finite_reward(paid)
            following = state if terminated else spaces.state(observation)
            step = state, action, reward, following, bool(terminated)
            q_steps.update(q, visits, step_size, discount, step)
            self.actions_.append(action)
            state, length, earned = following, length + 1, earned + reward
            steps, episodes, total = self.totals_
            if terminated or truncated or length >= limit:
                episodes, total, length, earned = episodes + 1, total + earned, 0, 0.0
            self.episode_, self.totals_ = (state, length, earned), (steps + 1, episodes, total)
            if time.monotonic() >= deadline:
                break

    def _reset(self, env: Env) -> int:
        """Each episode has a seed of its own, so that it can be replayed."""
        seed = int(self.seed) + ((self.episodes + 1) << 32)
        return self.numbering_.state(env.reset(seed=seed)[0])

    def _rejoin(self, env: Env) -> tuple[int, int, float]:
        """Replay the episode under way, since no environment can be saved. Drop it if it strays."""
        state, length, _ = self.episode_
        if length == 0 or length != len(self.actions_):
            return _NO_EPISODE
        self._reset(env)
        for action in self.actions_:
            observation, _, terminated, truncated, _ = env.step(
                action + self.numbering_.first_action
            )
            if terminated or truncated:
                return _NO_EPISODE
        return self.episode_ if self.numbering_.state(observation) == state else _NO_EPISODE

    def _earns(self, target: float, env: Env, table: TransitionTable | None) -> bool:
        if table is not None:
            earned = exact_return(table, episode_limit(env), self.policy)
            return earned >= target or math.isclose(earned, target)
        # The interval's low end: of many checks, one mean would be high by luck.
        played = evaluate(env, self, episodes=200, steps=self.steps // 4, seed=self.steps)
        return played.mean - played.margin >= target

    def _settings(self) -> tuple[Schedule, Schedule, float]:
        if not 0 <= self.discount <= 1:
            raise InputError(f"The discount must be from 0 to 1, not {self.discount}.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"The seed must be a whole number from 0, not {self.seed!r}.")
        epsilon = _schedule(self.epsilon, "epsilon")
        return epsilon, _schedule(self.step_size, "step_size"), float(self.discount)

    def _check_loaded(self) -> None:
        self._settings()
        if not hasattr(self, "q_"):
            return
        shape = self.numbering_.n_states, self.numbering_.n_actions
        require(self.q_.shape == self.visits_.shape == shape and self.q_.size, "the table's shape")
        require(self.q_.dtype == np.float64 and np.isfinite(self.q_).all(), "the values")
        require(self.visits_.dtype == np.int64 and self.visits_.min() >= 0, "the visits")
        require(self.random_.shape == (1,) and self.random_.dtype == np.uint64, "the random state")
        for counts in (self.episode_, self.totals_):
            require(
                [*map(type, counts)] == [int, int, float] and min(counts[:2]) >= 0, "the counts"
            )
        require(self.episode_[0] < shape[0], "the current state")


def _schedule(value: Any, name: str) -> Schedule:
    try:
        first, last, visits = map(float, value if np.ndim(value) else (value, value, 1))
        if 0 <= first <= 1 and 0 <= last <= 1 and 0 < visits < math.inf:
            return first, last, visits
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be from 0 to 1, or (first, last, visits), not {value!r}.")


def _check_limits(
    steps: int | None, episodes: int | None, seconds: float | None, until: float | None
) -> None:
    for name, limit in (("steps", steps), ("episodes", episodes), ("seconds", seconds)):
        if limit is not None and not 0 < limit < math.inf:
            raise InputError(f"{name} must be a finite number above 0, not {limit}.")
    if until is not None and not math.isfinite(until):
        raise InputError(f"until must be a finite return, not {until}.")


def _next_mark(steps: int) -> int:
    """Four marks in each doubling of the steps, wherever a call of `learn` began or ended."""
    stride = 1 << max(6, steps.bit_length() - 3)
    return (steps // stride + 1) * stride


def _sampler(table: TransitionTable, limit: int) -> tuple[Any, ...]:
    """The table as `run_table` draws from it, with probabilities summed within each pair."""
    summed = np.cumsum(table.probability)
    cumulative = summed - (summed - table.probability)[table.offsets[table.pair]]
    starts = np.flatnonzero(table.start)
    outcomes = table.offsets, cumulative, table.next_state, table.reward, table.terminated
    return *outcomes, starts, np.cumsum(table.start[starts]), limit
