import gymnasium as gym
import numpy as np
import pytest

import untaught as ut
from untaught.rl import UCB, EpsilonGreedy, LinearBandit, ThompsonSampling, policy_value

every = pytest.mark.parametrize("kind", [EpsilonGreedy, UCB, ThompsonSampling, LinearBandit])


class Machines(gym.Env):
    action_space = gym.spaces.Discrete(3, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.normal(size=2), {}

    def step(self, action):
        return np.zeros(2), float(self.np_random.random() < action / 4), True, False, {}


@every
def test_learns_and_resumes_exactly(kind, tmp_path):
    whole = kind(3).learn(Machines(), 1000)
    kind(3).learn(Machines(), 500).save(tmp_path / "half")
    resumed = ut.load(tmp_path / "half").learn(Machines(), 500)
    assert whole.best([0, 0]) == 2 and whole.counts_[2] > 600
    assert np.array_equal(whole.expected([1, 1]), resumed.expected([1, 1]))


@every
def test_probabilities_are_those_used(kind):
    bandit = kind(["a", "b"], epsilon=0.3).update(list("aabb"), [0, 1, 1, 1], np.ones((4, 1)))
    choices = [bandit.choose([1]) for _ in range(3000)]
    for name in "ab":
        assert sum(1 / p for arm, p in choices if arm == name) == pytest.approx(3000, rel=0.13)


@every
def test_a_better_new_arm_takes_over_under_delayed_feedback(kind):
    random, bandit = np.random.default_rng(0), kind(2)
    for batch in range(40):
        if batch == 10:
            bandit.add_arm()
        arms = np.array([bandit.act([1]) for _ in range(20)])
        bandit.update(arms, random.normal(1000 + 50 * arms, 30), np.ones((20, 1)))
    assert bandit.counts_[2] > 450


@every
@pytest.mark.parametrize(
    ("arms", "rewards", "message"),
    [([0, 1], [1, np.nan], "finite"), ([0, 5], [1, 1], "Unknown arm"), ([0, 1], [1], "shape")],
)
def test_a_bad_batch_changes_nothing(kind, arms, rewards, message):
    bandit = kind(2)
    with pytest.raises(ut.InputError, match=message):
        bandit.update(arms, rewards, np.ones((2, 1)))
    assert not bandit.counts_.any()


def test_linear_bandit_is_ridge_regression():
    random = np.random.default_rng(0)
    x, y, arms = random.normal(size=(60, 3)), random.normal(5, 1, 60), random.integers(2, size=60)
    bandit = LinearBandit(2).update(arms, y, x)
    for arm in range(2):
        rows = np.column_stack([np.ones(60), x])[arms == arm]
        weights = np.linalg.solve(rows.T @ rows + np.eye(4), rows.T @ (y[arms == arm] - y.mean()))
        assert bandit.expected([1, 2, 3])[arm] == pytest.approx(y.mean() + weights @ [1, 1, 2, 3])
    for wrong in ([1, 2], [1, 2, np.inf], None, "text"):
        with pytest.raises(ut.InputError):
            bandit.act(wrong)


def test_intervals_cover_the_true_value():
    random, covered = np.random.default_rng(0), []
    for _ in range(600):
        chance = random.uniform(0.15, 0.8, 1500)
        taken = random.random(1500) < chance
        rewards = random.random(1500) < np.where(taken, chance, 0.2)
        value = policy_value(rewards, np.where(taken, chance, 1 - chance), taken, 0.3, 0.3)
        if not value.problem:
            estimates = (value.self_normalized, value.doubly_robust)
            covered.append([each.low < 0.475 < each.high for each in estimates])
    assert len(covered) > 590
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


@pytest.mark.parametrize(
    ("rows", "logged", "problem"),
    [
        (2000, 1, "deterministic"),
        (50, 0.5, "too few"),
        (2000, 0.9, "overlap"),
        (2000, 0.1, "wrong"),
    ],
)
def test_unsupported_logs(rows, logged, problem):
    value = policy_value(np.arange(rows), logged, np.arange(rows) % 2)
    assert problem in value.problem and value.doubly_robust is None
