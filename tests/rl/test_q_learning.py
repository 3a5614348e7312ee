import _thread
import threading
import time

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from gymnasium.wrappers import TimeLimit, TransformObservation, TransformReward

import untaught as ut
from untaught.rl import QLearning, evaluate, exact_return, make_env, transition_table

CORRIDOR = "untaught/Corridor-v0"
CORRIDOR_VALUES = np.array([[-10, 1.8098, 3.122, 4.58, 6.2], [3.122, 4.58, 6.2, 8, 10]]).T
both_loops = pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper], ids=["table", "real"])


class Treadmill(gym.Env):
    """One state, whose one action pays 1."""

    observation_space = action_space = Discrete(1)
    initial_state_distrib = (1.0,)

    def __init__(self, ends=False, reward=1.0):
        self.P = {0: {0: [(1.0, 0, reward, ends)]}}

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return *self.P[0][0][0][1:], False, {}


def test_value_iteration_and_exact_returns():
    table = transition_table(make_env(CORRIDOR))
    np.testing.assert_allclose(ut.rl.value_iteration(table, 0.9)[1:6], CORRIDOR_VALUES)
    assert exact_return(table, 100) == 8
    assert exact_return(table, 2) == -2
    assert exact_return(table, 100, np.tile([1.0, 0.0], (7, 1))) == -12


@both_loops
def test_the_corridor_with_textbook_settings(wrap):
    env = wrap(make_env(CORRIDOR))
    agent = QLearning(step_size=0.5, discount=0.9, epsilon=0.2).learn(env, episodes=300)
    assert agent.episodes == 300
    assert evaluate(env, agent, episodes=5).returns == [8] * 5
    agent = QLearning(step_size=0.5, discount=0.9, epsilon=1).learn(env, 5000)
    np.testing.assert_allclose(agent.q_[1:6], CORRIDOR_VALUES, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "least"), [("Taxi-v4", 7.93), ("CliffWalking-v1", -13), ("FrozenLake8x8-v1", 0.85)]
)
def test_the_defaults_solve(name, least):
    env = make_env(name)
    assert exact_return(transition_table(env), 200, QLearning().learn(env).policy) >= least - 1e-9


def test_the_table_loop_draws_as_the_environment_does():
    table = transition_table(make_env("FrozenLake-v1"))
    steps, episodes, total = QLearning(epsilon=1).learn("FrozenLake-v1", 1_000_000).totals_
    assert total / episodes == pytest.approx(exact_return(table, 100, np.full((16, 4), 0.25)), 0.1)
    played = evaluate("FrozenLake-v1")
    assert steps / episodes == pytest.approx(np.mean(played.lengths), 0.1)


@both_loops
@pytest.mark.parametrize(("ends", "value"), [(False, 10), (True, 1)])
def test_a_time_limit_still_bootstraps_and_an_end_does_not(wrap, ends, value):
    env = wrap(TimeLimit(Treadmill(ends), 1))
    agent = QLearning(discount=0.9, step_size=1).learn(env, 300)
    assert agent.q_[0, 0] == pytest.approx(value)
    assert agent.episodes == 300


@pytest.mark.parametrize("name", ["FrozenLake8x8-v1", "Taxi-v4"])
@both_loops
def test_resuming_gives_the_same_agent(wrap, name, tmp_path):
    QLearning(seed=3).learn(wrap(make_env(name)), 1554).save(tmp_path / "whole")
    half = QLearning(seed=3).learn(wrap(make_env(name)), 777)
    assert half.episode_[1] > 0
    half.save(tmp_path / "half")
    ut.load(tmp_path / "half").learn(wrap(make_env(name)), 777).save(tmp_path / "resumed")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()


def test_wrappers_count():
    assert QLearning().learn(CORRIDOR, 3000).act(1) == 1
    swapped = TransformReward(make_env(CORRIDOR), lambda r: -r if abs(r) == 10 else r)
    assert QLearning().learn(swapped, 3000).act(1) == 0
    space = MultiDiscrete([2, 4], start=[5, 0])
    split = TransformObservation(make_env(CORRIDOR), lambda s: np.array([5 + s // 4, s % 4]), space)
    assert evaluate(split, QLearning().learn(split, 3000), episodes=2).mean == 8


def test_a_table_that_real_steps_may_leave_is_not_used():
    class Generous(FrozenLakeEnv):
        def step(self, action):
            state, reward, *rest = super().step(action)
            return state, reward + 1, *rest

    assert transition_table(FrozenLakeEnv()) is not None
    assert transition_table(Generous()) is None
    assert transition_table(gym.make("Taxi-v4", fickle_passenger=True)) is None


def test_blackjack_has_tuples_for_states():
    agent = QLearning().learn("Blackjack-v1", 8000)
    assert [agent.act((20, 10, 0)), agent.act((21, 10, 1))] == [0, 0]
    assert evaluate("Blackjack-v1", agent).mean > -0.28  # Random play loses about 0.39.
    with pytest.raises(ut.InputError, match="outside"):
        agent.act((20, 10))


@both_loops
def test_until_and_seconds_stop_learning(wrap):
    env = wrap(make_env(CORRIDOR))
    agent = QLearning().learn(env, until=8)
    assert agent.steps < 2000
    assert evaluate(env, agent, episodes=2).mean == 8
    assert QLearning().learn(env, 10**15, seconds=0.05).steps > 0


def test_ctrl_c_leaves_an_agent_that_can_go_on():
    agent = QLearning().learn(CORRIDOR, 10)
    threading.Timer(0.2, _thread.interrupt_main).start()
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        agent.learn(CORRIDOR, seconds=20)
    assert time.monotonic() - began < 10
    assert agent.learn(CORRIDOR, 1000).act(3) == 1


@both_loops
@pytest.mark.parametrize("reward", [np.nan, np.inf])
def test_a_reward_must_be_finite(wrap, reward):
    with pytest.raises(ut.InputError, match="finite"):
        QLearning().learn(wrap(Treadmill(reward=reward)), 10)


def test_bad_settings_and_spaces_are_refused(tmp_path):
    for name in ("discount", "epsilon", "step_size"):
        with pytest.raises(ut.InputError, match=name):
            QLearning(**{name: 2}).learn(CORRIDOR)
    env = Treadmill()
    env.action_space = Box(0, 1)
    with pytest.raises(ut.InputError, match="Discrete actions"):
        QLearning().learn(env)
    agent = QLearning().learn(CORRIDOR, 10)
    with pytest.raises(ut.InputError, match="other spaces"):
        agent.learn("FrozenLake-v1")
    agent.episode_ = (7, 1, 0.0)
    agent.save(tmp_path / "model")
    with pytest.raises(ut.InputError, match="current state"):
        ut.load(tmp_path / "model")
