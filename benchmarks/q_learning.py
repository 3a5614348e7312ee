"""Q-learning with its defaults, beside the exact optimum and a textbook loop over Gymnasium."""

from functools import partial

import gymnasium as gym
import numpy as np
from harness import header, main, row, timed

from untaught.rl import QLearning, exact_return, make_env, transition_table

NAMES = ("Taxi-v4", "CliffWalking-v1", "FrozenLake-v1", "FrozenLake8x8-v1")


def learn(env, steps=None, seed=0):
    return QLearning(seed=seed).learn(env, steps)


def textbook(env, steps):
    q, random = np.zeros((env.observation_space.n, env.action_space.n)), np.random.default_rng(0)
    state, _ = env.reset(seed=0)
    for _ in range(steps):
        action = random.integers(q.shape[1]) if random.random() < 0.1 else q[state].argmax()
        following, reward, terminated, truncated, _ = env.step(int(action))
        target = reward + (0 if terminated else 0.99 * q[following].max())
        q[state, action] += 0.1 * (target - q[state, action])
        state = env.reset()[0] if terminated or truncated else following


def defaults(data):
    """Exact greedy returns after learning with the defaults, over five seeds."""
    header("Environment", "Seconds", "Worst return", "Mean return", "Best possible")
    for name in NAMES:
        env = make_env(name)
        table = transition_table(env)
        limit = table.time_limit or 200
        learn(env, 10)
        runs = [timed(partial(learn, env, seed=seed), most=1) for seed in range(5)]
        returns = [exact_return(table, limit, agent.policy) for _, agent in runs]
        seconds = float(np.median([each for each, _ in runs]))
        row(name, seconds, min(returns), float(np.mean(returns)), exact_return(table, limit))


def speed(data):
    """Steps a second on Taxi."""
    header("Loop", "Steps a second")
    env = make_env("Taxi-v4")
    for name, work, steps in (
        ("From the table", partial(learn, env), 10_000_000),
        ("Real steps", partial(learn, gym.Wrapper(env)), 30_000),
        ("Textbook loop in Python", partial(textbook, env), 30_000),
    ):
        work(10)
        row(name, f"{steps / timed(partial(work, steps), most=2)[0]:,.0f}")


if __name__ == "__main__":
    main(defaults, speed)
